"""Zones on a grid: in memory and in files."""
