"""The engine's environment and its processes: setting up the one, and running the others."""
