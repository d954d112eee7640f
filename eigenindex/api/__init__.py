"""The Python API: ranking a table in memory, and running a definition, with no server.

The package `eigenindex` exports its public names. `fitting` fits an `Index` to a table, and `index`
scores tables with it. Both reach the stages of a scheduled run through `stages`, one segment at a
time, so that they give the same figures as a run.
"""
