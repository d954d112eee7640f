"""Weights computed once and weighted grades, and what becomes of models from before them."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenindex
from eigenindex.schemas.definition.settings import Settings
from tests.support import factor_data

PILLARS = {"p": ["e", "a"], "q": {"r": ["b", "d"], "s": ["c"]}}


def survey():
    frame = factor_data(40, 5)
    return frame.with_columns(people=pl.col("a").rank().cast(float) ** 2)


def as_before(patch):
    """Fit as early versions did: level by level, and with equal numbers of rows in a grade."""
    patch.setattr(Settings, "weighs_once", False)
    patch.setattr(Settings, "grade_weight", None)


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "entropy"},
        {"method": "critic"},
        {"method": "topsis"},
        {"method": "entropy", "aggregate": "geometric"},
    ],
)
def test_pillars_describe_the_score_and_do_not_change_it(project, keys):
    frame = survey()
    flat = eigenindex.fit(frame, entity="id", indicators=list("abcde"), **keys)
    project.index(frame, pillars=PILLARS, **keys).run()
    assert_allclose(project.scores(), flat.score(frame), atol=1e-12)
    share = dict(flat.table("weights")["indicator", "weight_share"].rows())
    stored = dict(project.sql("SELECT pillar, index_share FROM x_pillar_weights").rows())
    for pillar, members in {"p": "ae", "q": "bcd", "r": "bd", "s": "c"}.items():
        assert stored[pillar] == pytest.approx(sum(share[name] for name in members))
    scorer = project.value("SELECT sql FROM x_scorer")
    with duckdb.connect(project.source) as connection:
        scores = connection.sql(f"WITH new_rows AS (FROM t) FROM ({scorer}) ORDER BY id").pl()
    assert_allclose(scores["score"], project.scores(), atol=1e-12)


def test_quantile_grades_follow_the_fit_weight(project):
    frame = survey()
    project.index(frame, fit_weight="people", grades=4).run()
    shares = project.column("SELECT weight FROM x_grades") / frame["people"].sum()
    assert np.abs(shares - 0.25).max() < frame["people"].max() / frame["people"].sum()
    project.define(grades={"quantiles": 4, "weight": "none"}).run()
    assert project.column("SELECT rows FROM x_grades").tolist() == [10] * 4


KEYS = {"method": "entropy", "pillars": PILLARS, "fit_weight": "people", "grades": 4}
RESULTS = "SELECT score, grade FROM x_scores ORDER BY id"


@pytest.mark.long
def test_an_unchanged_source_is_published_anew_and_there_is_a_way_back(project, monkeypatch):
    with monkeypatch.context() as patch:
        as_before(patch)
        project.index(survey(), **KEYS).run()
    before = project.sql(RESULTS)
    assert "Published run 2" in project.run().out
    assert not np.allclose(project.scores(), before["score"])
    project.define(levels=["entropy"] * 3, grades={"quantiles": 4, "weight": "none"}).run()
    assert project.sql(RESULTS).equals(before)


@pytest.mark.long
def test_a_frozen_model_keeps_its_weights_and_cuts_and_says_so(project, monkeypatch):
    with monkeypatch.context() as patch:
        as_before(patch)
        project.index(survey(), frozen=True, **KEYS).run("--refit")
    before = project.sql(RESULTS)
    assert "unchanged" in project.run().out
    printed = project.run("--force").out
    assert project.sql(RESULTS).equals(before)
    assert "levels: [entropy, entropy, entropy]" in printed
    assert "equal numbers of rows" in printed
    assert_array_equal(project.sql("FROM x_grades")["weight"].is_null(), True)
    assert "earlier version" not in project.run("--refit").out


@pytest.mark.long
def test_a_ledger_may_have_periods_from_before_and_after(project, monkeypatch):
    keys = {"period": "year", "accumulate": True, "fit": "per_period", "gates": False}
    with monkeypatch.context() as patch:
        as_before(patch)
        project.index(survey().with_columns(year=2020), method="topsis", pillars=PILLARS, **keys)
        project.run("--start")
    before = project.scores()
    project.load(survey().with_columns(year=2021)).run()
    assert_array_equal(
        project.column("SELECT score FROM x_scores WHERE year = 2020 ORDER BY id"), before
    )
    assert project.value("SELECT period FROM x_notices WHERE kind = 'weighed_by_level'") == "2020"
