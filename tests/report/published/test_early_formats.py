"""Documents can be written from what early versions stored."""

import tarfile

import pytest

from tests.report.reading import Read, embedded, part, report, workbook
from tests.support import ROOT


@pytest.mark.long
@pytest.mark.usefixtures("drawn")
@pytest.mark.parametrize("run", [3, 1], ids=["beside the database", "inside it"])
def test_results_of_the_first_format_have_a_page_a_paper_and_a_workbook(project, run):
    with tarfile.open(ROOT / "tests/results/upgrade/format_1.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    if run == 1:
        project.command("rollback", "--to", 1)
    tables = Read(project).tables
    assert "Indicator system" in tables
    assert ("Scores by period" in tables) == (run == 3)
    assert ("Ranks by period" in workbook(project)) == (run == 3)
    page = report(project)
    assert "200 bootstrap" in part(page, "paragraph")
    levers = embedded(page)["periods"][-1]["profile"]["levers"]
    assert [lever["name"] for lever in levers] == ["p", "q"]
    assert sum(lever["share"] for lever in levers) == pytest.approx(1)
