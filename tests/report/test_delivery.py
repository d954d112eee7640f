"""Which files are written, when, and what is never overwritten."""

import shutil
import zipfile
from xml.etree import ElementTree

import polars as pl
import pyarrow.parquet as pq
import pytest

from eigenindex.pipeline.history import RunOptions
from eigenindex.pipeline.order import run_definition
from eigenindex.pipeline.runner import Runner
from eigenindex.report.page import document
from eigenindex.results import views
from eigenindex.results.store import placement
from eigenindex.schemas.definition.loading import load_definition
from tests.report.reading import part, report, sheets
from tests.support import Project, factor_data


@pytest.fixture
def small(project):
    return project.index(factor_data(12, indicators=3), components=1)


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


def test_only_our_own_files_are_overwritten_unasked(small):
    small.run()
    for name in ["mine.html", "mine.xlsx", "mine.csv", "mine.parquet"]:
        command, mine = "report" if name.endswith("html") else "export", small.folder / name
        mine.write_text("the only copy")
        mine.chmod(0o600)
        mode = mine.stat().st_mode
        assert "--replace" in small.command(command, "--out", mine, code=2).err
        assert mine.read_text() == "the only copy"
        small.command(command, "--out", mine, "--replace")
        small.command(command, "--out", mine)
        assert mine.stat().st_mode == mode


def test_a_workbook_that_somebody_saved_is_not_overwritten_by_a_run(small):
    small.define(workbook="w.xlsx").run()
    path = small.folder / "w.xlsx"
    # As LibreOffice saves it: with our properties, and the text in a shared table.
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/sharedStrings.xml", "<sst/>")
    edited = path.read_bytes()
    assert "THE WORKBOOK WAS NOT WRITTEN" in small.run("--force").out
    assert path.read_bytes() == edited


def test_the_source_results_and_definition_are_never_written(small):
    small.run()
    for target in (small.source, small.results, small.definition):
        before = target.read_bytes()
        assert "ends in" in small.command("export", "--out", target, "--replace", code=2).err
        link = target.with_suffix(".csv")
        link.hardlink_to(target)
        refused = small.command("export", "--out", link, "--replace", code=2)
        assert "will not be written" in refused.err
        assert target.read_bytes() == before


@pytest.mark.parametrize("pattern", ["data/*.parquet", "data", "**/*.parquet"])
def test_an_export_cannot_become_part_of_a_parquet_source(project, pattern):
    (project.folder / "data").mkdir()
    factor_data(12).write_parquet(project.folder / "data" / "rows.parquet")
    project.define(source={"parquet": pattern}, indicators=["a", "b"]).run()
    for name in ("rows.parquet", "new.parquet"):
        out = project.folder / "data" / name
        assert "source" in project.command("export", "--out", out, "--replace", code=2).err


def test_mistakes_name_their_way_out(small):
    assert "eigenindex run" in small.command("report", code=2).err
    assert "ends in .html" in small.define(report="source.duckdb").refused()


def test_results_beside_the_database_are_read_after_a_move(small, tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(views, "COPY_IN_MOST_BYTES", 0)
    small.run()
    shutil.move(small.folder, tmp_path / "moved [1]")
    assert "first of 12" in part(report(Project(tmp_path / "moved [1]")), "answer")


def test_a_summary_draws_its_charts(small):
    summary = run_definition(load_definition(small.definition), RunOptions(), Runner())
    texts = {k: set(ElementTree.fromstring(svg).itertext()) for k, svg in summary.charts.items()}
    assert f"{small.value('SELECT max(share) FROM x_components'):.1%}" in texts["Scree plot"]
    assert f"{small.value('SELECT max(weight_share) FROM x_weights'):.1%}" in texts["Weights"]


def test_an_edited_report_or_export_is_not_overwritten(small):
    small.define(report="r.html").run()
    html, csv, parquet = (small.folder / f"r.{ending}" for ending in ("html", "csv", "parquet"))
    for file in (csv, parquet):
        small.command("export", "--out", file)
    html.write_bytes(html.read_bytes().replace(b"first of 12", b"first of 13"))
    csv.write_bytes(csv.read_bytes() + b"checked by Ann\n")
    pq.write_table(pq.read_table(parquet).slice(1), parquet)
    edited = {file: file.read_bytes() for file in (html, csv, parquet)}

    assert "THE REPORT WAS NOT WRITTEN" in small.run("--force").out
    for file, content in edited.items():
        command = "report" if file == html else "export"
        assert "your edits" in small.command(command, "--out", file, code=2).err
        assert file.read_bytes() == content
        small.command(command, "--out", file, "--replace")
        small.command(command, "--out", file)
    assert not list(small.folder.glob("*_before_*"))


def test_a_file_that_lacks_its_checksum_is_replaced_and_kept(small):
    small.define(report="r.html").run()
    html, csv = small.folder / "r.html", small.folder / "r.csv"
    small.command("export", "--out", csv)
    (small.folder / ".r.csv.sha256").unlink()
    html.write_bytes(html.read_bytes().rpartition(b"<!-- sha256")[0])
    before = {file.read_bytes() for file in (html, csv)}
    assert "it is kept as 'r_before_" in small.run("--force").out
    small.command("export", "--out", csv)
    assert {file.read_bytes() for file in small.folder.glob("r_before_*")} == before
    assert not before & {file.read_bytes() for file in (html, csv)}


def test_the_report_of_a_period_has_a_file_of_its_own(project):
    frame = factor_data(24, 3).with_columns(half=pl.format("2005/{}", pl.col("id") % 2 + 1))
    project.index(frame, period="half", report="main.html").run()
    before = (project.folder / "main.html").read_bytes()
    assert "main_2005_1.html" in project.command("report", "--period", "2005/1").out
    assert (project.folder / "main.html").read_bytes() == before
    assert "2005/1" in part(project.folder / "main_2005_1.html", "answer")
