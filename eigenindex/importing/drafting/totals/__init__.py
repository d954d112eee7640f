"""Finds the rows of a table that stand for other rows: totals, subtotals and averages of groups.

Such a row distorts a ranking, so a draft must not rank it. But a row that only looks like one
must not be dropped silently either. The search therefore has two outcomes. A row is a total *on
evidence*, and is left out, or it is *suspected*, and the user decides.

Read the modules in this order:

1. `entities` gives the table one row for each entity.
2. `evidence` runs the whole search. It draws on `names`, `codes` and `sums` for evidence, and on
   `suspects` for suspicions. `figures` has the tests of a row's numbers that they share.
3. `settling` has the suspects decided, and takes the totals out of the draft.
"""
