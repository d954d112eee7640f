"""Regression on the kept components."""

import polars as pl
from numpy.testing import assert_allclose

from tests.support import factor_data


def test_regression_predicts_rows_without_a_target(project):
    frame = factor_data(400).with_columns(truth=3 * pl.col("a") - pl.col("b") + 7)
    frame = frame.with_columns(goal=pl.when(pl.col("id") >= 10).then("truth"))
    project.index(frame, regress="goal", components=5).run()
    assert_allclose(
        project.column("SELECT coefficient FROM x_regression"), [7, 3, -1, 0, 0, 0], atol=1e-9
    )
    assert_allclose(project.column("SELECT predicted FROM x_scores ORDER BY id"), frame["truth"])
    assert project.figure("regression_folds", "goal") == 10
