"""Comparisons of ranks are shown only where there was something to compare."""

import re

import polars as pl
import pytest

from tests.report import reading
from tests.report.reading import Read, part, report
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.mark.long
def test_only_methods_that_differ_are_counted(project):
    project.index(factor_data(30), components=1, sensitivity=True).run()
    counted = "NOT is_published AND same_as IS NULL"
    distinct = project.value(f"SELECT count(*) FROM x_methods WHERE {counted}")
    paper = Read(project)
    assert f"rankings of {distinct} other methods" in paper.text
    assert f"of {distinct} other methods; the lowest" in paper.text
    assert "another method: Variance-weighted" in paper.text
    assert "same scores as: This ranking" in paper.tables["Other methods"][1][-1]
    assert "draws of the normalization, the method and weights" in paper.text


@pytest.mark.long
def test_one_entity_is_compared_with_nobody(project):
    frame = factor_data(20).with_columns(year=pl.col("id") + 2000, id=pl.lit("China"))
    summary = project.index(frame, period="year", sensitivity=True, intervals=True).run().out
    page = report(project)
    assert "China is the only ranked entity" in part(page, "answer")
    assert "The score over time" in reading.charts(page)
    for text in (summary, Read(project).text, part(page, "answer"), part(page, "paragraph")):
        assert not re.search("other method|bootstrap|Monte Carlo|top 1", text)


@pytest.mark.long
@pytest.mark.parametrize(
    ("keys", "difference"),
    [
        ({"method": "equal_weights", "normalize": "minmax"}, "z-scores"),
        ({"method": "entropy", "aggregate": "geometric"}, "an arithmetic mean"),
        ({"pillars": {"p": ["a", "b"], "q": ["c", "d", "e"]}}, "no pillars"),
        ({"method": "equal_weights"}, None),
    ],
    ids=str,
)
def test_the_own_method_among_the_others_is_explained(project, keys, difference):
    project.index(factor_data(30), sensitivity=True, **keys).run()
    note = re.search(r"the method of this index, but here it has (.*?)\.", Read(project).text)
    assert (note and note[1]) == difference


@pytest.mark.long
def test_a_frozen_models_method_fitted_anew_is_not_said_to_have_its_scores(project):
    keys = {"components": 1, "frozen": True, "sensitivity": True, "gates": "off"}
    project.index(factor_data(30), **keys).run("--refit")
    project.load(factor_data(30, seed=1)).run()
    repeating = "FROM x_methods WHERE method = 'variance_weighted'"
    assert project.value(f"SELECT same_as IS NOT NULL AND largest_shift > 0 {repeating}")
    section = part(report(project), "trust")
    assert "(this ranking's method, fitted anew)" in section
    assert "same scores as: This ranking" not in section
    assert "a model that was fitted earlier" in section


@pytest.mark.long
def test_periods_with_one_entity_are_not_said_to_be_compared(project):
    frame = factor_data(8).with_columns(
        id=pl.Series([*"aaaaaaa", "b"]), year=pl.Series([*range(2001, 2008), 2001])
    )
    project.index(frame, period="year", method="entropy", sensitivity=True, gates="off").run()
    page = report(project)
    for anchor in ("trust", "paragraph"):
        assert "In 6 of the 7 periods only one entity is ranked" in part(page, anchor)
    assert "cover all periods" not in part(page, "trust")
