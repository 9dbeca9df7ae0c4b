"""Softmax zones: faces, the model, its kernels and rasters."""
