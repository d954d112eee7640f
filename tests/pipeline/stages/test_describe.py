"""What a run records of the reasons that were accepted."""

import json

import polars as pl
import pytest

from tests.pipeline.test_time import panel


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"by": "half"}])
def test_every_accepted_reason_is_stored(project, keys):
    frame = panel(range(2000, 2016), rows=80).with_columns(half=pl.col("id") % 2)
    project.index(frame, period="year", missing="mean", **keys).run()
    # Each period loses 60% of a column's values, which is a reason of its own.
    project.change("UPDATE t SET a = NULL WHERE id // 2 % 5 < 3")
    project.run(code=3)
    held = json.loads(project.value("SELECT seen FROM _eigenindex.attempts WHERE status = 'held'"))
    project.run("--accept")
    accepted = project.value("SELECT accepted FROM x_runs WHERE is_current").splitlines()
    assert len(accepted) == len(held) > 13
