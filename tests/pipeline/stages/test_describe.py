"""What a run records of the reasons that were accepted."""

import json

import polars as pl
import pytest

from tests.support import factor_data


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"by": "half"}])
def test_every_accepted_reason_is_stored(project, keys):
    frame = factor_data(400, 20).with_columns(half=pl.col("id") % 2)
    project.index(frame, missing="mean", min_observed=0.3, **keys).run()
    # Each column loses 60% of its values, which is a reason of its own.
    gaps = [
        pl.when((pl.col("id") // 2 + place) % 5 > 2).then(name).alias(name)
        for place, name in enumerate(project.keys["indicators"])
    ]
    project.load(frame.with_columns(gaps))
    project.run(code=3)
    held = json.loads(project.value("SELECT seen FROM _eigenindex.attempts WHERE status = 'held'"))
    project.run("--accept")
    accepted = project.value("SELECT accepted FROM x_runs WHERE is_current").splitlines()
    assert len(accepted) == len(held) > 13
