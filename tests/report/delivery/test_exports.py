"""Workbooks, CSV and Parquet, read back with other libraries."""

import csv
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.report.reading import AWKWARD, workbook
from tests.support import factor_data


def matrix(sheet):
    return np.array([row[1:] for row in sheet[5:]], dtype=float)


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
