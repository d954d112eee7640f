"""A section that is declared once is in the page, the paper and the workbook."""

import polars as pl
import pytest

from eigenindex.report.blocks import Table, term_columns
from eigenindex.report.page import html_parts
from eigenindex.report.paper import outline
from eigenindex.report.sections import SECTIONS
from eigenindex.report.sections.section import Section
from eigenindex.report.workbook import contents
from eigenindex.schemas.tables import VIEWS
from tests.report.panels import yearly_panel
from tests.report.reading import Read, part, report, workbook
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def grade_sizes(run, say):
    columns = term_columns(say, grade="text", rows=0)
    return Table.from_frame("Sizes", run.table("grades").sort("position"), columns)


@pytest.fixture(autouse=True)
def _with_a_new_section(monkeypatch):
    sections = [*SECTIONS, Section.of_view("grades", "Sizes", grade_sizes)]
    for document in (html_parts, outline, contents):
        monkeypatch.setattr(document, "SECTIONS", sections)


def test_every_section_has_a_name_of_its_own_and_reads_declared_views():
    assert len({section.name for section in SECTIONS}) == len(SECTIONS)
    for section in SECTIONS:
        assert {sheet.view for sheet in section.sheets} <= set(section.views) <= VIEWS.keys()


@pytest.mark.long
def test_a_new_section_is_in_all_documents_of_a_ledger_with_segments(project):
    def year(number):
        return yearly_panel([number], 50).with_columns(market=pl.col("id") < 20)

    keys = {"period": "year", "by": "market", "accumulate": True, "frozen": True, "gates": "off"}
    project.index(year(2020), grades={"cuts": [0]}, **keys).run("--refit")
    project.load(year(2021)).run()
    sizes = project.sql(
        "SELECT market::VARCHAR, year::VARCHAR, grade, rows FROM x_grades "
        "ORDER BY market, year DESC, position"
    ).rows()
    assert len(sizes) == 2 * 2 * 2
    assert [tuple(row) for row in workbook(project)["Sizes"][4:]] == sizes
    shown = [[grade, str(rows)] for _, _, grade, rows in sizes[:2]]
    paper = Read(project)
    assert paper.tables["Sizes"][1:] == shown
    assert "The figures are for 2021." in paper.text.partition("Sizes")[2]
    on_page = " ".join(part(report(project), "grades").split())
    assert " ".join([*shown[0], *shown[1]]) in on_page
    assert "The figures are for 2021." in on_page


def test_a_section_is_left_out_of_a_run_without_its_views(project):
    project.index(factor_data(20)).run()
    assert '<section id="grades" hidden>' in report(project).read_text(encoding="utf-8")
    assert "Sizes" not in workbook(project)
