"""The first pass over a source's rows, and the faults that it finds.

`totals` sums up the rows in one pass, and `problems` turns those totals into the list of all that
is wrong. Only a table with a fault is read again, to count the bad rows and show some of them.
"""
