"""What is said about a fitted model: its figures, its notices and its tables.

`diagnostics` and `audit` examine a model as it is fitted, and record their `findings` in it.
`tables` lays a model out for the views. `naming`, `labelling` and `repeats` put the notices into
the form that readers see.
"""
