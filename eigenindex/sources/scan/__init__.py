"""Reading an open source in batches, on threads or on a Dask cluster."""
