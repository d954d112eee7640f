"""From indicators and components to one score.

Values pass through `transforms` and `normalizations`. A `recipe` says which of the `weightings`
and `aggregations` combine them. Fitting it gives a `solution`, with a `tree` of `nodes` unless the
score comes straight from the components. `scoring` applies that to rows, and `grades` divides the
scores into classes.
"""
