"""A workbook has every period and every declared view."""

import polars as pl
import pytest

from eigenindex.report.workbook import contents
from tests.report.panels import where, yearly_panel
from tests.report.reading import workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def test_each_periods_model_is_in_the_workbook(project):
    frame = pl.concat(
        factor_data(30, seed=year, factors=year).with_columns(year=year) for year in (1, 3)
    )
    indicators = dict.fromkeys("abcde", "free")
    project.index(frame, indicators=indicators, period="year", fit="per_period").run()
    book = workbook(project)
    stored = project.sql("SELECT year, indicator, component, loading FROM x_loadings")
    assert stored.group_by("year").len()["len"].n_unique() == 2
    found = {
        (int(year), name, component): value
        for year, name, *values in book["Component Matrix"][5:]
        for component, value in enumerate(values, 1)
        if value != ""
    }
    assert found == pytest.approx({row[:3]: row[3] for row in stored.rows()})
    assert [row[2] for row in book["Ranking"][1:]] == [3] * 30 + [1] * 30


def test_a_declared_table_without_a_layout_gets_a_sheet_as_it_is(project, monkeypatch):
    sections = [section for section in contents.SECTIONS if "grades" not in section.views]
    monkeypatch.setattr(contents, "SECTIONS", sections)
    project.index(factor_data(30), grades=3).run()
    heads, *rows = workbook(project)["grades"][3:]
    assert heads[:3] == ["Grade", "position", "Lowest score"]
    lowest = project.column("SELECT min_score FROM x_grades")
    assert [row[2] for row in rows] == pytest.approx(lowest)


@pytest.mark.long
def test_a_sheets_note_names_the_periods_that_it_holds_for(project):
    frame = yearly_panel([2020, 2021]).with_columns(
        where(pl.col("year") == 2020, "c", pl.col("a") * 2)
    )
    project.index(frame, period="year", fit="per_period").run()
    note = workbook(project)["KMO and Bartlett's Test"][1][0]
    assert note == "In 2020: Not defined: the correlation matrix is singular."


@pytest.mark.long
def test_a_note_of_several_periods_is_given_once(project):
    frame = yearly_panel([2019, 2020, 2021]).with_columns(c=pl.col("a") * 2)
    project.index(frame, period="year", fit="per_period").run()
    notes = [text for _, text in workbook(project)["About"] if "KMO and the sphericity" in text]
    assert [note.partition(":")[0] for note in notes] == ["In 2019, 2020 and 2021"]
