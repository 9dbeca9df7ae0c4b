"""The commands, and the work of each on one input."""
