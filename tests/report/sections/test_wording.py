"""Every document calls a figure what it is."""

import re

import polars as pl
import pytest

from tests.report.panels import yearly_panel
from tests.report.reading import Read, embedded, part, report, workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def said(project, *arguments):
    """What `explain` prints, on one line."""
    return " ".join(project.command("explain", *arguments).out.split())


@pytest.mark.long
def test_a_ratio_is_never_shown_under_its_undivided_name(project):
    frame = yearly_panel([2020, 2021]).with_columns(people=100.0, a=pl.col("a") * 100)
    gdp = {"label": "GDP", "unit": "亿元", "per": "people", "transform": "log"}
    summary = project.index(frame, period="year", indicators={"a": gdp, "b": {}, "c": {}}).run()
    assert "ln(GDP / people)" in summary.out

    total = frame.filter(id=3, year=2021)["a"].item()
    account = said(project, "3")
    assert f"GDP / people {total / 100:.8g} 亿元 per unit of people" in account
    assert "The score takes ln(GDP / people) in place" in account
    assert "亿元/单位 people" in said(project, "3", "--lang", "zh")
    last = project.value("SELECT id FROM x_scores WHERE year = 2021 AND rank = 20")
    total = frame.filter(id=last, year=2021)["a"].item()
    assert f"GDP {total:,.8g} " in said(project, last, "--reach", "19")

    line = embedded(report(project))["lines"][0]
    assert line == {"name": "GDP / people", "unit": "亿元 per unit of people"}
    tables = Read(project).tables
    assert tables["Descriptive statistics"][1][0] == "GDP / people"
    assert tables["Weights"][1][0] == "ln(GDP / people)"
    assert workbook(project)["Indicators"][4][:3] == [
        "GDP / people",
        "a",
        "亿元 per unit of people",
    ]


@pytest.mark.long
def test_no_word_praises_a_high_score_that_is_bad(project):
    project.index(yearly_panel([2020, 2021]), period="year", high_score="bad", grades=4)
    assert "where a high score is bad" in project.run().out
    worsened = project.value("SELECT id FROM x_changes ORDER BY rank_change, id LIMIT 1")
    account = said(project, worsened)
    assert "which is a worse place" in account
    assert not re.search("gained|cost|rose from|went up", account)
    parts = project.sql(f"FROM x_contributions WHERE id = {worsened} AND year = 2021")
    assert f"counts against it, is {parts.sort('contribution')['indicator'][-1]} (" in account

    page = report(project)
    assert "rank 1 is the worst off" in part(page, "answer")
    assert "gained" not in part(page, "movement") + str(embedded(page)["words"])
    assert "the one that gives the lowest score" in part(page, "obstacles")
    paper = Read(project)
    assert "better" not in paper.text + str(paper.tables) + str(workbook(project))
    assert "第 1 名的状况最差" in Read(project, "--lang", "zh").text


@pytest.mark.long
def test_tables_say_which_figures_are_weighted_and_call_the_weight_by_its_label(project):
    frame = factor_data(40).with_columns(people=1 + pl.col("id") % 5, goal=pl.col("a") * 2)
    indicators = {"a": {}, "b": {}, "c": {}, "people": {"label": "Population"}}
    keys = {"fit_weight": "people", "regress": "goal", "components": 2, "clusters": {"count": 2}}
    project.index(frame, indicators=indicators, grades=3, **keys).run()
    book = workbook(project)
    for sheet in ("Weights", "Correlation Matrix", "Component Matrix", "Regression"):
        assert "observations were weighted by 'Population'" in book[sheet][1][0]
    for sheet in ("Indicators", "Clusters"):
        assert "not weighted by 'Population'" in book[sheet][1][0]
    assert "on the 2 kept principal components" in book["Regression"][1][0]
    assert book["Grades"][3][-1] == "Share of Population"
    assert "people" not in Read(project).text
