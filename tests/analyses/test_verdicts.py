"""A verdict counts only what was computed, and differs from what was published."""

import json

import polars as pl
import pytest

from eigenindex.analyses.trust import intervals, sensitivity, uncertainty
from eigenindex.pca_ops.statistics import bootstrap
from tests.support import factor_data


@pytest.fixture(autouse=True)
def _few_refits(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 12)
    monkeypatch.setattr(bootstrap, "REPLICATES", 20)
    monkeypatch.setattr(intervals, "REPLICATES", 20)


def facts(project, *kinds):
    return json.loads(project.value(f"SELECT facts FROM x_notices WHERE kind IN {kinds}"))


def test_one_entity_has_no_ranks_to_compare(project):
    frame = factor_data(15, 3).with_columns(year=pl.col("id") + 2000, id=0)
    printed = project.index(frame, period="year", intervals=True, sensitivity=True).run().out
    assert "Skipped sensitivity: no period has two ranked rows" in printed
    assert "Skipped rank intervals" in printed
    assert "other methods" not in printed
    assert "90%" not in printed
    views = set(project.column("SELECT view_name FROM duckdb_views()"))
    assert not views & {"x_methods", "x_uncertainty", "x_leave_one_out", "x_influence"}


def test_a_method_that_repeats_another_is_not_counted(project):
    project.index(factor_data(15, 4), components=1, sensitivity=True).run()
    repeats = project.sql("SELECT method, same_as FROM x_methods WHERE same_as NOT NULL").rows()
    assert repeats == [("variance_weighted", "first_component"), ("varimax", "first_component")]
    assert facts(project, "verdict")["methods"] == 5
    # Frozen weights differ from those of the new rows, but the method is still the same one.
    project.load(factor_data(16, 4)).define(frozen=True, gates=False).run()
    assert facts(project, "verdict")["repeating"] == ["variance_weighted", "varimax"]


def test_the_top_is_that_of_a_period_with_an_order(project):
    frame = factor_data(13, 3).with_columns(year=2020 + pl.col("id") // 12)
    printed = project.index(frame, period="year", sensitivity=True, gates=False).run().out
    assert "The top 5 of 2020 are" in printed


def test_fills_are_varied_only_where_they_differ(project):
    frame = factor_data(15, 3)
    assert "other fills" not in project.index(frame, missing="mean", sensitivity=True).run().out
    assert project.figure("uncertainty_choices", "fills") == 1
    project.load(frame.with_columns(a=frame["a"].clone().scatter([1], None))).run()
    varied = facts(project, "uncertainty", "uncertain")["varied"]
    assert varied == ["fills", "scales", "methods", "weights"]


def test_influence_names_the_entity_by_its_label_and_says_how_many_were_tried(project, monkeypatch):
    monkeypatch.setattr(sensitivity, "INFLUENCE_CANDIDATES", 9)
    frame = factor_data(30, 4).with_columns(town=pl.format("Town {}", "id"))
    frame = frame.with_columns(a=frame["a"].clone().scatter([7], 25))
    project.index(frame, label="town", sensitivity=True).run()
    first = project.value("SELECT id FROM x_influence LIMIT 1")
    assert facts(project, "influence")["entity"] == f"Town {first} ({first})"
    assert facts(project, "influence")["tried"] == project.value("SELECT count(*) FROM x_influence")
