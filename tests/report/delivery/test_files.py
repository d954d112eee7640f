"""Which files are written, and when."""

import shutil

import polars as pl
import pytest

from eigenindex.report.page import document
from eigenindex.results.store import placement
from eigenindex.results.views import publishing as views
from tests.report.reading import part, report, sheets
from tests.support import Project, factor_data


@pytest.mark.long
def test_the_files_follow_the_current_run(small):
    html, xlsx = small.folder / "out" / "r.html", small.folder / "w.xlsx"
    small.run()
    small.define(report="out/r.html", workbook={"out": "w.xlsx", "lang": "zh"})
    small.command("check")
    assert not html.exists()

    said = small.run().out
    assert "is unchanged" in said
    assert f"Wrote {html}" in said
    assert len(sheets(xlsx)["综合排名"]) == 1 + 12
    assert "Wrote" not in small.run().out

    small.change("DELETE FROM t WHERE id = 0").run()
    assert "first of 11" in part(html, "answer")
    small.command("rollback")
    assert "first of 12" in part(html, "answer")
    assert len(sheets(xlsx)["综合排名"]) == 1 + 12


def test_a_failure_to_write_is_loud_but_the_run_stands(small, monkeypatch):
    small.define(report="r.html", workbook="w.xlsx").run()
    before = (small.folder / "r.html").read_bytes()
    small.change("DELETE FROM t WHERE id = 0")
    with monkeypatch.context() as patch:
        patch.setattr(
            document, "render", lambda *_: "half a page \ud800"
        )  # fails while it is written
        said = small.run().out
    assert "THE REPORT WAS NOT WRITTEN" in said
    assert "does not show this run" in said
    assert (small.folder / "r.html").read_bytes() == before
    assert not list(small.folder.glob(".*.part"))
    assert len(sheets(small.folder / "w.xlsx")["Ranking"]) == 1 + 11

    assert "NOT WRITTEN" not in small.run().out
    assert "first of 11" in part(small.folder / "r.html", "answer")


def test_mistakes_name_their_way_out(small):
    assert "eigenindex run" in small.command("report", code=2).err
    assert "ends in .html" in small.define(report="source.duckdb").refused()


def test_results_beside_the_database_are_read_after_a_move(small, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(views, "COPY_IN_MOST_BYTES", 0)
    small.run()
    shutil.move(small.folder, tmp_path / "moved [1]")
    assert "first of 12" in part(report(Project(tmp_path / "moved [1]")), "answer")


def test_the_report_of_a_period_has_a_file_of_its_own(project):
    frame = factor_data(24, 3).with_columns(half=pl.format("2005/{}", pl.col("id") % 2 + 1))
    project.index(frame, period="half", report="main.html").run()
    before = (project.folder / "main.html").read_bytes()
    assert "main_2005_1.html" in project.command("report", "--period", "2005/1").out
    assert (project.folder / "main.html").read_bytes() == before
    assert "2005/1" in part(project.folder / "main_2005_1.html", "answer")
