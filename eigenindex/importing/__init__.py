"""Saved files to DuckDB tables.

A text file or a sheet becomes a `grid` of text. `layout` finds the table in it, `columns` gives
each column a type, and `panels` and `combining` reshape the result when asked to. `files` runs
those steps and `writing` stores the table.
"""
