"""Rows that stand for other rows, and would distort a ranking.

`entities` gives the table a row for each entity. `evidence` finds the totals by their names, their
`codes` and their `sums`, and `suspicion` the rows that only resemble totals in their `figures`,
their `forms` or as `means` of others. `settling` leaves out the first kind, and has the user decide
about the second.
"""
