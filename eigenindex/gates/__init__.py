"""The gates: what keeps a bad run from replacing a good one.

A `snapshot` sums up each period of a run's data, and a `step` measures the way from one period,
or run, to the next. `inspection` chooses the steps to judge; `columns` and `rows` judge them
against the index's earlier steps. `ranking` compares the finished rankings.
"""
