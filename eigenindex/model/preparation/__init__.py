"""How a source's values become the values that a model analyses, and which rows it is fitted on.

`steps` defines a preparation and applies it. `learning` finds its caps, fills and scales from the
fitted rows, and `selection` says which rows those are.
"""
