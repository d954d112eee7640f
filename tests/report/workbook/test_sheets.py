"""Sheets hold every row, and their text stays text."""

import zipfile
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import polars as pl
import pytest

from eigenindex.errors import InputError
from eigenindex.report.blocks import Column, Table
from eigenindex.report.workbook import sheets
from tests.report.reading import AWKWARD, Read, workbook
from tests.report.reading import sheets as read
from tests.support import factor_data

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.mark.parametrize(("rows", "count"), [(20, 1), (41, 3)])
def test_a_ranking_longer_than_a_sheet_continues_and_says_so(project, monkeypatch, rows, count):
    monkeypatch.setattr(sheets, "SHEET_ROWS", 21)
    project.index(factor_data(rows)).run()
    said = project.command("export").out
    book = read(project.folder / "x_results.xlsx")
    pieces = [sheet for name, sheet in book.items() if name.startswith("Ranking")]
    assert len(pieces) == count
    assert [row[0] for sheet in pieces for row in sheet[1:]] == list(range(1, rows + 1))
    assert ("'Ranking (2)'" in said) == ("'Ranking (2)'" in book["About"][0][1]) == (count > 1)


def test_long_rows_are_written_as_short_ones_are(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_BATCH_CELLS", 15)
    texts = [*AWKWARD, " a & b ", "\x01\r\n\t", "_x0041_", "北京\uffff", "-5", None]
    floats = [0.1, -1e-300, 1e300, 2.0, float("nan"), float("inf"), None]
    wholes = [0, -7, 10**15 - 1, 10**15, -(2**63), 2**63 - 1, None]
    others = {"truth": [True, False] * 7, "day": [date(2020, 1, 31), None] * 7}
    frame = pl.DataFrame({"text": texts, "float": floats * 2, "whole": wholes * 2, **others})
    styles = [Column(name, "text" if name in others else 3) for name in frame.columns]
    table = Table("short", styles, frame.rows())
    book = sheets.WorkbookWriter(tmp_path, "")
    book.add_table(table)
    book.add_long_table(replace(table, title="long"), frame.lazy())
    book.save(path := tmp_path / "out.xlsx")

    assert read(path)["long"] == read(path)["short"][3:]
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(f"xl/worksheets/sheet{n}.xml") for n in (1, 2))
        short, long = (ElementTree.fromstring(part).findall(".//{*}row") for part in parts)
    styles = [[[cell.get("s") for cell in row] for row in rows[-14:]] for rows in (short, long)]
    assert styles[0] == styles[1]

    wordy = pl.DataFrame({"text": ["a"] * 150 + ["b" * 32_768]})
    with pytest.raises(InputError, match="A cell holds 32,767 characters"):
        book.add_long_table(Table.grid("wordy", ["text"], 3, wordy[:100].rows()), wordy.lazy())


def test_text_like_a_spreadsheets_escapes_survives_both_writers(tmp_path):
    texts = [
        "_x0041_x0042_",
        "_x005F_x0041_",
        "__x0041__",
        "_x0041",
        "_x0041\x01",
        "<r>_x0041_x0042_",
    ]
    frame = pl.DataFrame({"text": texts})
    book = sheets.WorkbookWriter(tmp_path, "")
    book.add_table(Table("short", [Column("text", "text")], frame.rows()))
    book.add_long_table(Table("long", [Column("text", "text")], frame.rows()), frame.lazy())
    book.save(tmp_path / "out.xlsx")

    for name in ("short", "long"):
        assert [row[0] for row in read(tmp_path / "out.xlsx")[name][-len(texts) :]] == texts


@pytest.mark.long
def test_text_like_a_spreadsheets_escapes_survives_every_document(project):
    name = "_x0041_x0042_"
    frame = factor_data(10).with_columns(id=pl.format(f"{name}{{}}", "id")).rename({"a": name})
    project.index(frame, indicators=[name, "b", "c"]).run()
    sheets = workbook(project)
    assert {row[1] for row in sheets["Ranking"][1:]} == set(frame["id"])
    assert sheets["Weights"][4][0] == Read(project).tables["Weights"][1][0] == name
