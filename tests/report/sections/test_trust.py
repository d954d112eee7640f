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
