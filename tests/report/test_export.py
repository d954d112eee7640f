"""Workbooks, CSV and Parquet, read back with other libraries."""

import csv
import zipfile
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenindex.errors import InputError
from eigenindex.report.blocks import Table
from eigenindex.report.workbook import contents, sheets
from tests.report.reading import AWKWARD, workbook
from tests.report.reading import sheets as read
from tests.support import DATA, factor_data


def matrix(sheet):
    return np.array([row[1:] for row in sheet[5:]], dtype=float)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"matrix": "covariance", "component_scores": "unit"},
        {"indicators": {"a": {"importance": 2}, "b": "higher", "c": "lower", "d": "free"}},
        {"method": "variance_weighted", "rotation": "varimax"},
    ],
    ids=["plain", "covariance", "importance", "varimax"],
)
def test_score_coefficients_give_unit_variance_scores_from_standardized_values(project, settings):
    frame = factor_data(indicators=4, factors=2).with_columns(c=-3 * pl.col("c"))
    directions = {"a": "higher", "b": "higher", "c": "lower", "d": "free"}
    project.index(frame, **({"indicators": directions, "components": 2} | settings)).run()
    book = workbook(project)

    x = frame.drop("id").to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    scores = z @ matrix(book["Score Coefficients"])
    stored = project.sql("SELECT pc1, pc2 FROM x_scores ORDER BY id").to_numpy()
    np.testing.assert_allclose(scores, stored / stored.std(axis=0, ddof=1), atol=1e-9)
    loadings = matrix(book.get("Rotated Component Matrix") or book["Component Matrix"])
    np.testing.assert_allclose(loadings, np.corrcoef(z.T, scores.T)[:4, 4:], atol=1e-9)
    extraction = [row[2] for row in book["Communalities"][4:]]
    np.testing.assert_allclose(extraction, np.square(loadings).sum(axis=1))


def test_a_rotated_run_also_gives_the_unrotated_matrix_under_chinese_names(project):
    frame = pl.read_csv(DATA / "usarrests.csv")
    entity, *names = frame.columns
    indicators = dict.fromkeys(names, "free")
    project.index(frame, entity=entity, indicators=indicators, components=2).run()
    unrotated = project.column("SELECT loading FROM x_loadings").reshape(2, -1).T
    project.define(method="variance_weighted", rotation="varimax").run()
    book = workbook(project, "--lang", "zh")

    spss = {"KMO 和巴特利特检验", "公因子方差", "总方差解释", "成分矩阵", "成分得分系数矩阵"}
    assert spss <= book.keys()
    np.testing.assert_allclose(matrix(book["成分矩阵"]), unrotated, atol=1e-9)
    variance = book["总方差解释"]
    assert variance[5][1] == pytest.approx(1.5748783**2)  # R's prcomp
    rotated = np.square(matrix(book["旋转后的成分矩阵"])).sum(axis=0)
    assert variance[6][7:] == pytest.approx([rotated[1], 25 * rotated[1], variance[6][3]])
    assert book["KMO 和巴特利特检验"][4][1] == pytest.approx(project.figure("kmo"))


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


def test_names_stay_text_in_every_format(project):
    names = [*AWKWARD, "-2+3", "\t=1", "-5", "007", "http://example.org"]
    frame = factor_data(len(names)).with_columns(id=pl.Series(names)).rename({"id": "=id"})
    project.index(frame.rename({"a": "=a"}), entity="=id", indicators=["=a", "b", "c"]).run()

    book = workbook(project)
    assert sorted(row[1] for row in book["Ranking"][1:]) == sorted(names)
    assert book["Weights"][4][0] == "=a"
    with zipfile.ZipFile(project.folder / "out.xlsx") as archive:
        xml = b"".join(archive.read(name) for name in archive.namelist() if "worksheets" in name)
    assert b"<f>" not in xml
    assert b"<hyperlink" not in xml

    said = project.command("export", "--out", project.folder / "out.csv").out
    with (project.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first = [row[0] for row in csv.reader(file)]
    formulas = {"=id", "=1+1", "@SUM(A1)", "-2+3", "\t=1"}
    assert set(first) == {f"'{n}" if n in formulas else n for n in ["=id", *names]}
    assert "in 4 of the cells" in said

    project.command("export", "--out", project.folder / "out.parquet")
    stored = project.sql("FROM x_scores ORDER BY rank")
    assert_frame_equal(pl.read_parquet(project.folder / "out.parquet"), stored)


@pytest.mark.parametrize("kind", ["BIGINT", "HUGEINT"])
def test_long_numeric_codes_keep_every_digit(project, kind):
    project.index(factor_data(10))
    project.change(f"ALTER TABLE t ALTER id TYPE {kind} USING id + 110101199003070011").run()
    codes = {str(110101199003070011 + n) for n in range(10)}
    assert {row[1] for row in workbook(project)["Ranking"][1:]} == codes
    project.command("export", "--out", project.folder / "out.parquet")
    assert set(pl.read_parquet(project.folder / "out.parquet")["id"].cast(pl.String)) == codes


def test_any_view_can_be_exported(project):
    project.index(factor_data()).run()
    out = project.folder / "weights.csv"
    project.command("export", "--out", out, "--table", "weights")
    assert_frame_equal(pl.read_csv(out), project.sql("FROM x_weights"))
    refused = project.command("export", "--out", out, "--table", "wieghts", code=2)
    assert "Did you mean 'weights'?" in refused.err


def test_a_declared_table_without_a_layout_gets_a_sheet_as_it_is(project, monkeypatch):
    layouts = [one for one in contents._LAYOUTS if one[0] != "grades"]
    monkeypatch.setattr(contents, "_LAYOUTS", layouts)
    project.index(factor_data(30), grades=3).run()
    heads, *rows = workbook(project)["grades"][3:]
    assert heads[:3] == ["Grade", "position", "Lowest score"]
    lowest = project.column("SELECT min_score FROM x_grades")
    assert [row[2] for row in rows] == pytest.approx(lowest)


def test_long_rows_are_written_as_short_ones_are(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_BATCH_CELLS", 15)
    texts = [*AWKWARD, " a & b ", "\x01\r\n\t", "_x0041_", "北京\uffff", "-5", None]
    floats = [0.1, -1e-300, 1e300, 2.0, float("nan"), float("inf"), None]
    wholes = [0, -7, 10**15 - 1, 10**15, -(2**63), 2**63 - 1, None]
    others = {"truth": [True, False] * 7, "day": [date(2020, 1, 31), None] * 7}
    frame = pl.DataFrame({"text": texts, "float": floats * 2, "whole": wholes * 2, **others})
    styles = [(name, "text" if name in others else 3) for name in frame.columns]
    table = Table("short", styles, frame.rows())
    book = sheets.Sheets(tmp_path, "")
    book.table(table)
    book.table(replace(table, title="long"), frame.lazy())
    book.save(path := tmp_path / "out.xlsx")

    assert read(path)["long"] == read(path)["short"][3:]
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(f"xl/worksheets/sheet{n}.xml") for n in (1, 2))
        short, long = (ElementTree.fromstring(part).findall(".//{*}row") for part in parts)
    styles = [[[cell.get("s") for cell in row] for row in rows[-14:]] for rows in (short, long)]
    assert styles[0] == styles[1]

    wordy = pl.DataFrame({"text": ["a"] * 150 + ["b" * 32_768]})
    with pytest.raises(InputError, match="A cell holds 32,767 characters"):
        book.table(Table.grid("wordy", ["text"], 3, wordy[:100].rows()), wordy.lazy())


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
    book = sheets.Sheets(tmp_path, "")
    book.table(Table("short", [("text", "text")], frame.rows()))
    book.table(Table("long", [("text", "text")], frame.rows()), frame.lazy())
    book.save(tmp_path / "out.xlsx")

    for name in ("short", "long"):
        assert [row[0] for row in read(tmp_path / "out.xlsx")[name][-len(texts) :]] == texts
