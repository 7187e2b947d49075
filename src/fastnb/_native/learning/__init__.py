"""Kernels that learn by passes over a sample."""
