"""A fitted model as SQL, which scores new rows in plain DuckDB, without eigenindex.

`query` is the way in. It reads and validates the rows by `inputs`, and scores them by `selects`,
with `completion` for gaps under `missing: pca`. `padding` lets the models of many periods share
one query.
"""
