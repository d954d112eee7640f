"""Rank intervals and sensitivity."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import spearmanr

import eigenindex
from eigenindex.analyses.trust import refitting
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.solution import solve
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.statistics.bootstrap import Sample, rank_interval, replicate_weights
from eigenindex.pca_ops.statistics.ranks import ranks
from tests.pipeline.test_time import panel
from tests.support import factor_data

BOTH = {"intervals": True, "sensitivity": True}


def coverage(rows, tables):
    """The share of intervals that hold the rank under the population's weights."""
    generator = np.random.default_rng(rows)
    loadings = np.linspace(0.4, 0.9, 8)
    covariance = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    true_weights = np.abs(np.linalg.eigh(covariance)[1][:, -1])
    recipe = Recipe(
        names=tuple("abcdefgh"),
        direction=np.ones(8),
        importance=np.ones(8),
        given=np.full(8, np.nan),
        components=1,
    )
    hits = []
    for _ in range(tables):
        x = generator.multivariate_normal(np.zeros(8), covariance, rows).T.copy()
        solution = solve(Moments.of(x.copy()), recipe)
        replicates = replicate_weights(Sample(x, np.ones(rows)), np.arange(rows), recipe)
        low, high = rank_interval(replicates, x, ranks(solution.weights / solution.scale @ x), None)
        truth = ranks(true_weights @ x)
        hits.append((low <= truth) & (truth <= high))
    return np.mean(hits)


@pytest.mark.parametrize(("rows", "tables"), [(50, 20), (2000, 10)])
def test_intervals_cover_the_rank_under_the_true_weights(rows, tables):
    assert 0.88 <= coverage(rows, tables) < 0.995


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


def test_a_weak_sign_shows_as_wide_intervals(project):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(200, 1)) + generator.normal(size=(200, 4))
    frame = pl.DataFrame(x, list("abcd")).with_row_index("id")
    project.index(frame, indicators=dict.fromkeys("abcd", "free"), intervals=True).run()
    assert project.figure("rank_interval_width") < 10
    # Two indicators against two: the entries sum to nothing but noise.
    project.load(frame.with_columns(-pl.col("c", "d"))).accept()
    assert project.figure("rank_interval_width") > 50
    assert project.figure("weak_sign", 1) == 200


@pytest.mark.long
def test_each_comparison_equals_a_run_of_its_own(project):
    frame = factor_data(40, 6, factors=2, seed=2)
    frame = frame.with_columns(a=frame["a"].clone().scatter([7], 25))
    printed = project.index(frame, **BOTH).run().out

    def rank(table=frame, indicators="abcdef", **keys):
        free = dict.fromkeys(
            indicators, "higher" if keys.get("method") == "squared_loadings" else "free"
        )
        index = eigenindex.fit(table, entity="id", indicators=free, **keys)
        return index.rank(table).sort("id")["rank"]

    for method, keys in {
        "variance_weighted": {"method": "variance_weighted"},
        "varimax": {"method": "variance_weighted", "rotation": "varimax"},
        "squared_loadings": {"method": "squared_loadings"},
    }.items():
        own = project.column(
            f"SELECT rank FROM x_method_ranks WHERE method = '{method}' ORDER BY id"
        )
        assert_array_equal(own, rank(**keys))
        reported = project.value(
            f"SELECT rank_correlation FROM x_methods WHERE method = '{method}'"
        )
        assert reported == pytest.approx(spearmanr(own, rank()).statistic)
    left_out = project.sql("FROM x_leave_one_out WHERE indicator = 'c'")
    assert left_out["mean_shift"][0] == pytest.approx(
        (rank(indicators="abdef") - rank()).abs().mean()
    )
    others = rank().filter(frame["id"] != 7).rank().cast(pl.Int64)
    shift = (rank(frame.filter(pl.col("id") != 7)) - others).abs().mean()
    assert project.sql("SELECT id, mean_shift FROM x_influence").row(0) == (7, pytest.approx(shift))
    agreeing = project.value("SELECT count(*) FROM x_methods WHERE same_top AND NOT is_published")
    assert f"The top 5 are the same under {agreeing} of 7 other methods" in printed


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
