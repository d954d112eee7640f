"""Everything between a user's table and the batches of arrays that a run computes on.

`opening` is the way in. It asks one of the `connectors` for a relation, lets `reshape` rearrange it
where the definition asks for that, and has `resolving` find the definition's columns in it. The
result is a `source.Source`, whose rows the stages then read through `scan.passes`.
"""
