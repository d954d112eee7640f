"""Finds rows that are the sums of other rows, at any depth and wherever they stand.

Among thousands of candidates, some add up by coincidence. So each sum comes with its *expected
coincidences*: how many sums as good the same search would turn up in a table without totals. That
is the chance of one match, from `amounts`, times the number of tries that it took to find it.

`search` is the entry. `chains` finds subtotals that adjoin their parts, and `subsets` the parts of
a given whole anywhere in the table.
"""
