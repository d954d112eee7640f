"""The diagnostics say what is true, and what was skipped."""

import numpy as np
import polars as pl
import pytest

import eigenindex
from tests.support import factor_data


def skewed(lowest):
    frame = factor_data(60, 3)
    return frame.with_columns(a=frame["a"].clone().scatter([0, 1], [60, lowest]))


def test_diagnostics_speak_up(project):
    frame = factor_data(200)
    noise = np.random.default_rng(5).normal(size=200)
    common = frame.select(pl.sum_horizontal(list("abcd"))).to_series().to_numpy()
    noise -= np.polyval(np.polyfit(common, noise, 1), common)
    frame = frame.with_columns(f=pl.col("a") * 2, g=noise, e=frame["e"].clone().scatter([17], 90))
    printed = project.index(frame, indicators=dict.fromkeys("abcdefg", "free")).run().out
    assert "'a' with 'f' (r = 1.000)" in printed
    assert "Almost no weight falls on 'g'" in printed
    assert "'17' makes up" in printed
    assert "because 'a' and 'f' can be computed" in printed
    assert project.figure("kmo") is None
    assert project.figure("skewness", "e") > 10
    assert project.value("SELECT indicator FROM x_unusual WHERE id = 17") == "e"
    correlation = "SELECT correlation FROM x_correlations WHERE indicator = 'b' AND other = 'c'"
    assert project.value(correlation) == pytest.approx(np.corrcoef(frame["b"], frame["c"])[0, 1])


def test_slow_diagnostics_are_listed_as_skipped(project):
    frame = factor_data(20, 600)
    printed = project.index(frame, indicators=frame.columns[1:], keep_inputs=False).run().out
    skipped = project.column("SELECT subject FROM x_diagnostics WHERE statistic = 'skipped'")
    assert {"correlation_diagnostics", "contributions_and_changes", "scorer"} <= set(skipped)
    assert "keep_inputs: true" in printed


@pytest.mark.parametrize(("lowest", "advised"), [(5, True), (0, False)])
def test_a_logarithm_is_advised_only_where_it_can_be_taken(lowest, advised):
    index = eigenindex.fit(skewed(lowest), entity="id", indicators=list("abc"))
    assert ("transform: log" in index.notices.filter(kind="skew")["message"][0]) == advised


def test_a_rows_share_of_the_variance_counts_its_weight():
    frame = skewed(5).with_columns(w=pl.when(pl.col("id") == 0).then(0.2).otherwise(1.0))
    index = eigenindex.fit(frame, entity="id", indicators=list("abc"), fit_weight="w")
    a, w = frame["a"].to_numpy(), frame["w"].to_numpy()
    squares = w * (a - np.average(a, weights=w)) ** 2
    share = index.table("diagnostics").filter(statistic="dominance")["value"].item()
    assert share == pytest.approx(squares[0] / squares.sum())
