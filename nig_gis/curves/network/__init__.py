"""Fitting warp layers to the curves."""
