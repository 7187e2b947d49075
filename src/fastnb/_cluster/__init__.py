"""Runs the readers, the counting and the scoring as Dask tasks. Dask is imported only to connect."""
