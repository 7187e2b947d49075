"""The kernels of the default text model: its terms, counts, coordinate descent and scorer."""
