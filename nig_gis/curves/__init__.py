"""Smoothing: borders, start curves, targets, the warp layers and export."""
