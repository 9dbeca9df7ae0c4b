"""Zones on a grid: in memory, in files and in pictures."""
