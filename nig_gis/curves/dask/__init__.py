"""Layers in partitions, which no one process holds."""
