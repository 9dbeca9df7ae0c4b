"""Smoothing a large layer tile by tile, on threads or on Dask."""
