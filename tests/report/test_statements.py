"""Summaries, explanations and documents say only what is true of their run."""

import re

import polars as pl
import pytest

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart
from eigenindex.report.drawing import charts
from eigenindex.report.sections.leading import largest_shares
from tests.report import reading
from tests.report.reading import Read, embedded, part, report, workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def panel(years, rows=20):
    return pl.concat(factor_data(rows, seed=year).with_columns(year=year) for year in years)


def where(condition, column, value):
    return pl.when(condition).then(value).otherwise(column).alias(column)


def said(project, *arguments):
    """What `explain` prints, on one line."""
    return " ".join(project.command("explain", *arguments).out.split())


@pytest.mark.long
def test_a_ratio_is_never_shown_under_its_undivided_name(project):
    frame = panel([2020, 2021]).with_columns(people=100.0, a=pl.col("a") * 100)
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
    project.index(panel([2020, 2021]), period="year", high_score="bad", grades=4)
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
@pytest.mark.parametrize(("normalize", "turned"), [("zscore", False), ("minmax", True)])
def test_the_methods_and_the_tables_agree_on_what_is_reversed(project, normalize, turned):
    frame = factor_data(30).with_columns(b=-pl.col("b"))
    indicators = {"a": "higher", "b": "lower", "c": "higher"}
    project.index(frame, indicators=indicators, normalize=normalize).run()
    paper = Read(project)
    assert paper.tables["Correlation Matrix"][1][2].startswith("−") != turned
    assert ("reversed by the normalization" in paper.text) == turned
    assert ("are not reversed" in paper.text) != turned
    assert ("keeps its own sign" in paper.text) != turned
    assert ("(normalized value − center)" in paper.text) == turned


@pytest.mark.long
def test_absent_years_are_explained_and_keep_their_room(project, drawn):
    frame = panel([2008, 2009, 2010, 2011, 2014])
    frame = frame.with_columns(where(pl.col("year") == 2010, "b", None))
    project.index(frame, period="year", max_excluded=1).run()
    text = Read(project).text
    assert "The period 2010 is left out" in text
    assert "The commonest reason was: missing b." in text
    assert "The data have no period between 2011 and 2014." in text
    printed = [chart for chart in drawn if chart.kind == "ranks"]
    assert printed[0].times == [0, 1, 3, 6]
    assert reading.charts(report(project))["Ranks of the top 8 over time"]["times"] == [0, 1, 3, 6]


def test_a_printed_line_puts_each_step_at_its_time():
    chart = Chart("line", "", ["2008", "2009", "2011"], [("x", [1, 2, 3])], times=[0, 1, 3])
    plot = charts._lines(chart)
    assert list(plot.lines[0].get_xdata()) == [0, 1, 3]
    ticks = dict(zip(plot.get_xticks(), plot.get_xticklabels(), strict=True))
    assert {place: label.get_text() for place, label in ticks.items()}[3] == "2011"


def test_the_methods_claim_no_fill_and_no_gap_that_there_was_not(project):
    frame = factor_data(30).with_columns(where(pl.col("id") == 0, "a", -1.0))
    indicators = {"a": {"min": 0}, "b": {}, "c": {}}
    keys = {"missing": "mean", "on_invalid": "exclude", "max_invalid": 0.1}
    project.index(frame, indicators=indicators, **keys).run()
    page = report(project)
    assert "nothing was filled in. A further 1 observation was set aside" in part(page, "paragraph")
    assert "replaced by the mean" not in part(page, "paragraph")
    assert "lack of data" not in part(page, "cautions")


@pytest.mark.long
def test_a_missing_category_is_one_filled_value(project):
    kind = pl.when(pl.col("id") > 0).then(pl.format("k{}", pl.col("id") % 3))
    indicators = {"a": {}, "b": {}, "kind": "categorical"}
    project.index(factor_data(30).with_columns(kind=kind), indicators=indicators, missing="mean")
    project.run()
    assert "1 missing value was filled in" in part(report(project), "cautions")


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
def test_a_ledger_says_that_it_mixes_models_in_later_runs_too(project):
    project.index(panel([2019, 2020]), period="year", accumulate=True, frozen=True, gates="off")
    project.run("--refit")
    project.load(panel([2021])).run()
    assert "One model scored every period" in part(report(project), "paragraph")
    project.load(panel([2022])).run("--refit")
    project.load(panel([2023])).run()
    page = report(project)
    assert "keep the scores of an earlier model" in part(page, "paragraph")
    assert "pooled" not in part(page, "paragraph")
    assert "Scores of the top 8 over time" not in reading.charts(page)


@pytest.mark.long
@pytest.mark.parametrize("method", ["entropy", "topsis"])
def test_the_paper_weighs_once_unless_the_model_was_fitted_twice(project, method):
    pillars = {"p": ["a", "b"], "q": ["c", "d", "e"]}
    project.index(factor_data(30), method=method, pillars=pillars).run()
    paper = Read(project)
    assert "combines all the indicators at once" in paper.text
    printed = [float(row[-1]) for row in paper.tables["Entropy weights"][1:]]
    assert printed == pytest.approx(project.column("SELECT weight_share FROM x_weights"), abs=6e-5)

    project.define(levels=[method, method]).accept()
    text = Read(project).text
    assert "The index combines the pillars by" in text
    assert "at once" not in text


@pytest.mark.long
def test_the_methods_say_what_the_grades_have_equal_shares_of(project):
    frame = factor_data(40).with_columns(people=1 + pl.col("id") % 5)
    project.index(frame, fit_weight="people", grades=4).run()
    paper = Read(project)
    assert "equal shares of the total 'people'" in paper.text
    assert paper.tables["Grades"][0][-1] == "Share of people"
    project.define(grades={"quantiles": 4, "weight": "none"}).accept()
    paper = Read(project)
    assert "the observations were not weighted" in paper.text
    assert paper.tables["Grades"][0][-1] == "Share of rows"


@pytest.mark.long
def test_a_warning_of_every_period_is_given_once(project):
    frame = panel([2019, 2020, 2021]).with_columns(c=pl.col("a") * 2 + pl.col("id") / 1e4)
    summary = project.index(frame, period="year", fit="per_period").run().out
    assert summary.count("Near-duplicates") == 1
    assert part(report(project), "notes").count("Near-duplicates") == 1
    assert str(workbook(project)["About"]).count("Near-duplicates") == 1


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"method": "variance_weighted", "clusters": "ward"}])
def test_documents_do_without_withheld_component_scores(project, keys):
    project.index(factor_data(30, factors=3), keep_inputs=False, **keys).run()
    assert "pc2" not in project.sql("FROM x_scores").columns
    assert "Biplot" not in reading.charts(report(project))
    assert "Biplot" not in Read(project).text
    assert len(workbook(project)["Ranking"]) == 31


def test_no_weight_is_called_largest_beside_its_equal():
    shares = [("a", 0.4), ("b", 0.15), ("c", 0.15), ("d", 0.15), ("e", 0.15)]
    assert largest_shares(shares) == "a (40.0%)"
    assert largest_shares(shares[1:]) == ""
    assert Language("zh").word(largest_shares([("a", 0.7), ("b", 0.3)])) == "a（70.0%）"


@pytest.mark.long
def test_a_sheets_note_names_the_periods_that_it_holds_for(project):
    frame = panel([2020, 2021]).with_columns(where(pl.col("year") == 2020, "c", pl.col("a") * 2))
    project.index(frame, period="year", fit="per_period").run()
    note = workbook(project)["KMO and Bartlett's Test"][1][0]
    assert note == "In 2020: Not defined: the correlation matrix is singular."


@pytest.mark.long
def test_text_like_a_spreadsheets_escapes_survives_every_document(project):
    name = "_x0041_x0042_"
    frame = factor_data(10).with_columns(id=pl.format(f"{name}{{}}", "id")).rename({"a": name})
    project.index(frame, indicators=[name, "b", "c"]).run()
    sheets = workbook(project)
    assert {row[1] for row in sheets["Ranking"][1:]} == set(frame["id"])
    assert sheets["Weights"][4][0] == Read(project).tables["Weights"][1][0] == name
