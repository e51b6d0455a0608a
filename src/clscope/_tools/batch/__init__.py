"""Batches: many cases, each in a process of its own, here or on a Dask cluster."""
