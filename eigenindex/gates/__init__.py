"""The gates, which keep a run with broken data from replacing a good one.

A gate that finds a fault gives a `reasons.Reason`, and any reason holds the run until it is
accepted. The data is judged in three separate jobs:

1. `measuring` reads figures from each period and those before it, and judges nothing.
2. `deciding` compares every reading with that measure's own history, and works out how far the odd
   values move the ranking. An oddity that hardly moves it is only a note.
3. `diagnosing` names the likeliest cause, and puts it into words.

`inspection` takes a run through them. `timeline` puts its periods in a line, `trials` chooses the
steps to judge, and `faults` turns each trial into reasons, with the harm that `weighing` finds.
`memory` carries the history from run to run, and `fitted_rows` stands in for it on the first run of
a kept model.

The other gates need no history of values. `periods` judges the series of periods, `ranking`
compares the finished ranking with the published one, `provenance` asks where the data came from,
and `segments` looks across segments.

tests/reference/test_drill.py measures how many broken loads and real updates they hold.
"""
