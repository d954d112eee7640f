"""The second step of an import: find the table in a grid of text.

`cutting` is the entry. It has `header` find the rows that name the columns, and `names` join them,
and it cuts off the titles and notes. `annotations` and `printed` then undo what publishers do to a
table for the eye. `rows` describes single rows for all of these.
"""
