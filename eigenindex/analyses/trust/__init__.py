"""How much a ranking depends on the sample, the method, and single indicators or entities.

`variants` declares the analysis, and `refitting` holds the table in memory for it. `intervals`
resamples the entities. `sensitivity` tries other `methods`, and leaves out one indicator or entity
at a time. `uncertainty` varies the fills, scales, methods and weights together.
"""
