"""The tools for working with DuckDB and its files, which know nothing of an index.

`connections` opens databases and limits their memory, `disk` waits for and replaces files, `sql`
quotes names and values, and `columns` reads a user's columns as keys, groups and numbers.
"""
