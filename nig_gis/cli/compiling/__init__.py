"""Compiling kernels ahead of their use."""
