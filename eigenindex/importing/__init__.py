"""Turn saved files into a DuckDB table, and draft the definition of an index on that table.

This package serves `eigenindex import` and `eigenindex init`. A run does not use it. A file goes
through these steps, which `files.read_files` calls in order:

1. `readers` turn a text file or a sheet into a `grid.Grid` of text cells. A file that has its own
   types, such as Parquet, goes straight to step 4.
2. `layout` finds the header and the rows of data among titles, notes and headings.
3. `cells` gives each column its type. The result is a `table.ImportedTable`.
4. `shaping` brings the table to one row per entity and period, and combines several files.

Then `databases` stores the table, and `drafting` proposes an index on it.

Most steps are heuristics, and all follow one principle: a guess is not a decision. What the file
proves is done and reported. What it only suggests stops the import, with the option that settles
it (see `doubts`). The words that the heuristics know are in `vocabulary` and `groups`.
"""
