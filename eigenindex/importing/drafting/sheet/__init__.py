"""An indicator sheet: the table in which an index's authors list its indicators and pillars.

`init --indicators` takes one. `reading` turns the file into entries, one for each indicator and
each pillar. `outline` matches those with the data's columns, and builds the tree of pillars.
"""
