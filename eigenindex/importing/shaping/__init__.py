"""The fourth step of an import: bring typed tables to one row per entity and period.

A *wide* table has that shape already, with a column for each indicator. A *long* one has a row for
each entity, period and series, and one column of values. A *dimension* is a column that helps to
tell rows apart, and its *levels* are its distinct values.

`roles` says what a column's name is usually for, and `dimensions` finds the dimensions. `finding`
decides which is the entity, the period and the series, with `breakdowns` and `units` for the rest,
and gives a `shape.Shape`. `orientation` recognizes a table with a column for each entity.
`reshaping` changes a table's shape, and `combining` makes one table of several files.
"""
