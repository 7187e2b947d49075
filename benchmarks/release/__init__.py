"""fastnb beside its release 0.2.0: `python -m benchmarks.release`."""
