"""Ranks among peers, and scores rolled up by group."""

import polars as pl
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import factor_data


def test_peer_ranks_and_rollup(project):
    frame = factor_data(90).with_columns(
        year=pl.col("id") // 45, state=pl.col("id") % 4, people=pl.col("id") + 1.0
    )
    frame = frame.with_columns(pl.col("id") % 45, a=frame["a"].clone().scatter([2], None))
    keys = {"peer_group": "state", "rollup": {"by": "state", "weight": "people"}, "grades": 2}
    project.index(frame, period="year", **keys).run()
    rows = project.sql("FROM x_scores").join(frame, on=["id", "year"])
    expected = rows.select(pl.col("score").rank("min", descending=True).over("year", "state"))
    assert_array_equal(rows["peer_rank"], expected.to_series())
    mean = (pl.col("score") * pl.col("people")).sum() / pl.col("people").sum()
    means = rows.group_by("year", "state").agg(mean).sort("year", "score", descending=[False, True])
    rolled = project.sql("FROM x_rollup ORDER BY year, rank")
    assert_allclose(rolled["year", "state", "score"], means)
    assert rolled.filter(pl.col("coverage") < 1)["state", "year"].rows() == [(2, 0)]
    project.change("UPDATE t SET state = NULL WHERE id = 0")
    assert "leaves out 2 ranked rows" in project.run().out
