"""Rank intervals and sensitivity together: what they ignore, and when they are skipped."""

import polars as pl
import pytest

from eigenindex.analyses.trust import refitting
from tests.pipeline.test_time import panel
from tests.support import factor_data

BOTH = {"intervals": True, "sensitivity": True}


def test_intervals_and_comparisons_ignore_row_and_column_order(project):
    frame = panel()
    project.index(frame, period="year", fit={"base": [2019, 2020]}, **BOTH).run()
    views = ["x_leave_one_out", "x_influence", "x_methods"]
    queries = ["SELECT id, year, rank_low, rank_high FROM x_scores"] + [
        f"SELECT * REPLACE (round(rank_correlation, 9) AS rank_correlation) FROM {v}" for v in views
    ]
    first = [project.sql(f"{query} ORDER BY ALL") for query in queries]
    assert (first[0]["rank_high"] > first[0]["rank_low"]).any()
    project.load(frame.sample(fraction=1, shuffle=True, seed=1)).define(indicators=list("ecdba"))
    project.run("--force")
    for query, expected in zip(queries, first, strict=True):
        assert project.sql(f"{query} ORDER BY ALL").equals(expected)


def test_what_cannot_be_compared_is_listed_with_its_reason(project, monkeypatch):
    project.index(factor_data(), matrix="covariance", **BOTH).run()
    skipped = dict(
        project.sql("SELECT method, skipped FROM x_methods WHERE skipped NOT NULL").rows()
    )
    assert list(skipped) == ["varimax", "squared_loadings"]
    assert "correlation matrix" in skipped["varimax"]
    monkeypatch.setattr(refitting, "MOST_ROWS", 50)
    printed = project.run("--force").out
    assert "Skipped rank intervals" in printed
    assert "Skipped sensitivity" in printed
    assert "rank_low" not in project.sql("FROM x_scores").columns


@pytest.mark.usefixtures("few_refits")
def test_one_entity_has_no_ranks_to_compare(project):
    frame = factor_data(15, 3).with_columns(year=pl.col("id") + 2000, id=0)
    printed = project.index(frame, period="year", intervals=True, sensitivity=True).run().out
    assert "Skipped sensitivity: no period has two ranked rows" in printed
    assert "Skipped rank intervals" in printed
    assert "other methods" not in printed
    assert "90%" not in printed
    views = set(project.column("SELECT view_name FROM duckdb_views()"))
    assert not views & {"x_methods", "x_uncertainty", "x_leave_one_out", "x_influence"}
