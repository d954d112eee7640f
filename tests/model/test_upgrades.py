"""What becomes of models from before weights were computed once and grades were weighted."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenindex.schemas.definition.settings import Settings
from tests.model.samples import SURVEY_PILLARS, survey


def as_before(patch):
    """Fit as early versions did: level by level, and with equal numbers of rows in a grade."""
    patch.setattr(Settings, "weighs_once", False)
    patch.setattr(Settings, "grade_weight", None)


KEYS = {"method": "entropy", "pillars": SURVEY_PILLARS, "fit_weight": "people", "grades": 4}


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
def test_a_ledger_does_not_mix_periods_from_before_and_after(project, monkeypatch):
    keys = {"period": "year", "accumulate": True, "fit": "per_period", "gates": False}
    with monkeypatch.context() as patch:
        as_before(patch)
        project.index(survey().with_columns(year=2020), **KEYS, **keys).run("--start")
    before = project.sql(RESULTS)
    refused = " ".join(project.load(survey().with_columns(year=2021)).refused().split())
    assert "`levels: [entropy, entropy, entropy]` and `weight: none` under `grades`" in refused

    project.define(levels=["entropy"] * 3, grades={"quantiles": 4, "weight": "none"}).run()
    project.load(survey().with_columns(year=2022)).run()
    for year in (2020, 2021, 2022):
        of_year = project.sql(f"SELECT score, grade FROM x_scores WHERE year = {year} ORDER BY id")
        assert of_year.equals(before)
