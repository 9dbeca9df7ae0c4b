"""The curves that the network starts from, and those that it aims for."""
