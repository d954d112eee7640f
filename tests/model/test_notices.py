"""Notices say what is true, once, and in the names that readers know."""

import json

import numpy as np
import polars as pl
import pytest

import eigenindex
from eigenindex.errors import InputError
from eigenindex.messages.language import Language
from eigenindex.messages.notices import worded_notice
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.repeats import said_once
from eigenindex.model.description.tables import notices_table
from tests.support import factor_data


def notice(project, kind):
    return project.sql(f"FROM x_notices WHERE kind = '{kind}'").row(0, named=True)


def test_a_frozen_models_warnings_follow_new_labels(project):
    frame = factor_data(30, 3).with_columns(d=pl.col("a") * 3, people=2)
    indicators = {"a": {"per": "people", "transform": "log"}, "b": {}, "c": {}, "d": {}}
    project.index(frame, indicators=indicators, frozen=True).run("--refit")
    indicators["a"]["label"] = "产值"
    project.define(indicators=indicators).run()
    found = notice(project, "near_duplicates")
    assert "'ln(产值 / people)' with 'd'" in found["message"]
    assert json.loads(found["facts"])["pairs"][0][:2] == ["a", "d"]
    assert "ln(产值 / people)" in Language("zh").word(worded_notice(found["kind"], found["facts"]))
    described = project.sql("SELECT per, transform FROM x_indicators WHERE indicator = 'a'")
    assert described.row(0) == ("people", "log")


def test_a_warning_of_many_periods_is_said_once():
    periods = [Findings(period=str(year)) for year in range(2020, 2023)]
    for n, found in enumerate(periods):
        found.warn("low_kmo", kmo=0.4 + n / 100)
        found.warn("tiny_weights", indicators=["a"], total=1)
        found.inform("geometric")
    (_, kmo), (_, tiny), (level, _) = said_once(notices_table(periods), "2021")
    assert "0.410" in kmo
    assert "2020 and 2022 have a warning of this kind too" in kmo
    assert tiny.startswith("In 2020, 2021 and 2022: Almost no weight")
    assert level == "info"


def test_a_free_indicator_has_no_direction_to_check():
    # The second component gives `c` a weight against its correlation with the score.
    for seed in range(40):
        frame = factor_data(30, 4, seed=seed, factors=3)
        keys = {"method": "variance_weighted", "component_scores": "unit", "components": 3}
        index = eigenindex.fit(frame, entity="id", indicators=dict.fromkeys("abcd", "free"), **keys)
        if (index.table("audit").filter(statistic="correlation")["value"] < 0).any():
            break
    else:
        pytest.fail("no indicator goes against the score")
    assert "against_the_index" not in index.notices["kind"]


def test_a_broken_promise_is_told_in_the_declared_direction():
    indicators = {"a": "higher", "b": "higher", "c": "lower"}
    with pytest.raises(InputError, match=r"declared lower, weight \+.*more c raises the score"):
        eigenindex.fit(factor_data(30, 3), entity="id", indicators=indicators, normalize="minmax")


def skewed(lowest):
    frame = factor_data(60, 3)
    return frame.with_columns(a=frame["a"].clone().scatter([0, 1], [60, lowest]))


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


def test_new_rows_beyond_a_frozen_scale_are_named(project):
    frame = factor_data(20, 3)
    project.index(frame, method="topsis", frozen=True, gates=False)
    assert "outside the fitted range" not in project.run("--refit").out
    best = frame.max().drop("id")
    new = pl.concat([best + 0.1, best + 0.2]).insert_column(0, pl.Series("id", [20, 21]))
    project.load(pl.concat([frame, new])).run()
    assert project.column("SELECT id FROM x_scores WHERE rank = 1 AND id >= 20").size == 2
    found = notice(project, "beyond_scale")
    assert found["level"] == "warning"
    assert "2 rows lie outside the fitted range of 'a', 'b' and 'c': 20 and 21" in found["message"]


def test_a_row_that_a_geometric_mean_puts_last_is_named(project):
    frame = factor_data(20, 3)
    keys = {"method": "equal_weights", "normalize": "minmax", "aggregate": "geometric"}
    project.index(frame, frozen=True, gates=False, **keys).run("--refit")
    new = frame.max().with_columns(id=pl.lit(20, pl.Int64), b=frame["b"].min() - 0.01)
    middling = frame.filter(pl.all_horizontal(pl.col(n) > pl.col(n).min() for n in "abc"))
    project.load(pl.concat([middling, new])).run()
    facts = json.loads(notice(project, "zero_scores")["facts"])
    assert (facts["rows"], facts["indicators"]) == (["20"], ["b"])
    assert project.value("SELECT score FROM x_scores WHERE id = 20") == 0
