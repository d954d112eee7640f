"""The gates, which keep a run with broken data from replacing a good one.

A gate that finds a fault gives a `reasons.Reason`, and any reason holds the run until it is
accepted. Most gates look at the data, before anything is fitted:

1. `snapshot` sums up each period of the run's data, and `memory` has what the current run knew.
2. `timeline` puts the periods in a line, and `steps` measures the change from each to the next.
3. `inspection` chooses the steps to judge. `rows` and `columns` judge each against the changes that
   are usual for this index, and `periods` judges the series of periods as a whole.

`ranking` compares the finished ranking with the published one. `provenance` asks where the data
came from and whether it is new, and `segments` has the gates that look across segments.

Their thresholds were set by judgement, and the comment on each says what it is meant to separate.
tests/reference/test_drill.py measures how many broken loads and real updates they hold.
"""
