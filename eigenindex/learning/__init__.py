"""The passes over a source in which a model learns from the rows that it is fitted on.

Before the fit, `preparer` learns how to prepare the indicators, with help from `completion` and
`whole_columns`, and `polychoric_matrix` estimates the correlations behind ratings. After the fit,
`post_fit_steps` orders the steps of `dominance`, `score_scale`, `side_columns` and `clusters`.
`row_statistics` has the tools that they all share, and `rank_scales` serves `explain`.

The mathematics is in `pca_ops` and `model`. This package brings the rows to it, a batch at a time.
"""
