"""Saved files to DuckDB tables, and from a table to a draft of its definition.

`readers` make a `grid` of text from a file or a sheet. `layout` finds the table in it, and
`cells` gives each column a type. `shaping` finds a long table's dimensions, makes it wide, and
combines several. `files` runs those steps, `databases` stores the table, and `drafting` proposes an
index on it.
"""
