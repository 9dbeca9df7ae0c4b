"""Every wall of every feature: shared ones, the streets that they face, and their ground."""
