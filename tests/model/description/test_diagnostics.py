"""The diagnostics say what is true, and what was skipped."""

import re

import numpy as np
import polars as pl
import pytest
import yaml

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


def skew_warnings(frame, entry):
    indicators = {"a": entry, "b": "free", "c": "free"}
    index = eigenindex.fit(frame, entity="id", indicators=indicators)
    return index.notices.filter(kind="skew")["message"].to_list()


@pytest.mark.parametrize(
    ("outliers", "entry", "advised"),
    [
        ([400], {}, "transform"),
        ([400, 0], {}, "winsorize"),
        ([1e9], {}, "winsorize"),
        ([9000, 8000, 7000], {"winsorize": 0.01}, "winsorize"),
    ],
)
def test_the_advice_on_an_outlier_ends_the_warning(outliers, entry, advised):
    frame = factor_data(60, 3)
    amounts = np.random.default_rng(0).lognormal(3, 0.8, 60)
    amounts[: len(outliers)] = outliers
    frame = frame.with_columns(a=amounts)
    (warning,) = skew_warnings(frame, {"direction": "lower", **entry})
    remedy = yaml.safe_load(re.search("`({.*})`", warning)[1])
    assert list(remedy) == ["direction", advised]
    assert not skew_warnings(frame, remedy)


def test_the_cap_that_a_filled_indicator_has_is_not_advised_again():
    amounts = np.full(100, np.nan)
    amounts[:20] = [-900, *range(19)]
    frame = factor_data(100, 3).with_columns(a=pl.Series(amounts).fill_nan(None))
    indicators = {"a": {"direction": "free", "winsorize": 0.02}, "b": "free", "c": "free"}
    index = eigenindex.fit(frame, entity="id", indicators=indicators, missing="median")
    (warning,) = index.notices.filter(kind="skew")["message"]
    assert "winsorize: 0.02" not in warning


def test_no_logarithm_is_advised_for_a_low_outlier_and_no_cap_that_leaves_a_constant():
    frame = factor_data(60, 3)
    ratings = np.array([1, *np.tile([7, 8, 9], 20)[1:]])
    assert "winsorize: 0.02" in skew_warnings(frame.with_columns(a=ratings), "free")[0]
    rare = np.array([5, *np.zeros(59)])
    assert skew_warnings(frame.with_columns(a=rare), "free")[0].endswith("Check the value.")


def test_the_advice_on_skew_says_how_to_keep_the_directions():
    # Only the outlier makes `a` rise with the others.
    frame = factor_data(60, 3).with_columns(a=20 - pl.col("b"))
    top = frame["b"].arg_max()
    frame = frame.with_columns(a=frame["a"].clone().scatter(top, 900))
    indicators = dict.fromkeys("abc", "higher")
    (warning,) = skew_warnings(frame, "higher")
    assert "also set `method: squared_loadings`" in warning
    indicators["a"] = yaml.safe_load(re.findall("the entry `(.*?)`", warning)[0])
    with pytest.raises(eigenindex.InputError, match="against the declared direction"):
        eigenindex.fit(frame, entity="id", indicators=indicators)
    eigenindex.fit(frame, entity="id", indicators=indicators, method="squared_loadings")


def test_a_rows_share_of_the_variance_counts_its_weight():
    frame = skewed(5).with_columns(w=pl.when(pl.col("id") == 0).then(0.2).otherwise(1.0))
    index = eigenindex.fit(frame, entity="id", indicators=list("abc"), fit_weight="w")
    a, w = frame["a"].to_numpy(), frame["w"].to_numpy()
    squares = w * (a - np.average(a, weights=w)) ** 2
    share = index.table("diagnostics").filter(statistic="dominance")["value"].item()
    assert share == pytest.approx(squares[0] / squares.sum())
