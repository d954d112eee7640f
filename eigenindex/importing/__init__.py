"""Saved files to DuckDB tables, and from a table to a draft of its definition.

`readers` make a `grid` of text from a file or a sheet. `layout` finds the table in it and
reshapes it, and `cells` gives each column a type. `files` runs those steps, `databases` stores the
table, and `drafting` proposes an index on it.
"""
