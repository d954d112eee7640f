"""Reading an open source, as often as a run needs to, without holding it in memory.

The rows are cut into `partitions`, which threads or Dask workers read side by side. The `reader`
turns one partition into batches of arrays, and `passes` runs a job over all of them.
"""
