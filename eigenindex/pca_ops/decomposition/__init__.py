"""Principal components and factors, with their tests of significance.

A run summarises its rows as `moments`, finds their `spectrum`, decides by `retention` how many
`components` to keep, and fixes their signs and any `rotation`. The other modules serve settings
that an index may have: a common factor, polychoric correlations, regression and filling gaps.
"""
