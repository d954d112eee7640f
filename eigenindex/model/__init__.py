"""The fitted model: what a run learns from the data, and how it scores a row.

Source rows arrive as a `batch`. `preparation` turns them into the values that are analysed, and
`fit` makes of their statistics the model that `index` defines. `description` has the tables and
notices about a model, and `sql_form` writes it as a query. The arithmetic is in `pca_ops`, and
this package ties it to a definition's settings and names.
"""
