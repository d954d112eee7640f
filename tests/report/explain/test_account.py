"""What `explain` says of an entity's score and its change."""

import re

import polars as pl
import pytest

from tests.report.explain.asking import panel, said, where
from tests.support import factor_data


@pytest.mark.parametrize(
    ("missing", "mark"),
    [
        ("carry_forward", r"[\d.]+ \(carried forward\)"),
        pytest.param("interpolate", r"[\d.]+ \(interpolated\)", marks=pytest.mark.long),
        pytest.param("median", r"missing \(filled in\)", marks=pytest.mark.long),
    ],
)
def test_a_filled_or_capped_value_is_marked(project, missing, mark):
    row = (pl.col("id") == 3) & (pl.col("year") == 2021)
    frame = panel([2020, 2021, 2022]).with_columns(where(row, "a", None), where(row, "b", 16.0))
    indicators = {"a": {}, "b": {"winsorize": 0.05}, "c": {}}
    project.index(frame, period="year", missing=missing, indicators=indicators).run()
    account = said(project, "3", "--to", "2021")
    assert re.search(rf" a {mark}", account)
    assert "b 16 (capped in the score)" in account
    assert len(re.findall(mark, account)) == 2  # in the change, and in the score's parts


@pytest.mark.long
def test_a_value_from_before_a_division_was_added_keeps_its_name(project):
    project.index(factor_data(20).with_columns(people=2.0), gates="off").run()
    project.define(indicators={"a": {"per": "people"}} | {name: {} for name in "bcde"}).run()
    assert re.search(r"a / people [\d.]+ \(a\) [\d.]+ ", said(project, "3"))


def test_scores_of_two_periods_own_models_come_with_a_caveat(project):
    project.index(panel([2020, 2021]), period="year", fit="per_period").run()
    assert "the two scores are not on one scale" in said(project, "3")
    assert "give --from." in said(project, "3", "--to", "2020")
    assert "one scale" not in said(project, "3", "--from-run", "1")


def test_a_geometric_mean_of_0_names_its_cause(project):
    frame = factor_data(20, 3).with_columns(where(pl.col("id") == 3, "b", 0.0))
    keys = {"normalize": "minmax", "method": "equal_weights", "aggregate": "geometric"}
    project.index(frame, high_score="bad", **keys).run()
    account = said(project, "3")
    assert "The geometric mean is 0 because of 'b'" in account
    assert not re.search("inf|counts against it", account)
    assert account.endswith("There is no other run to compare with.")


def test_a_lone_entity_is_not_compared_with_a_median(project):
    frame = factor_data(20).with_columns(year=pl.col("id") + 2000, id=1)
    project.index(frame, period="year").run()
    account = said(project, "1")
    assert "alone is ranked in 2019" in account
    assert "median" not in account
