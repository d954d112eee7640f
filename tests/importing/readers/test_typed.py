"""Parquet, SPSS and Stata files."""

import sys

import polars as pl
import pyreadstat

ROWS = [["region", "gdp", "jobs"], ["North", 1.203, 7], ["South", 952, 8], ["East", 1 / 3, 9]]
DATA = [tuple(row) for row in ROWS[1:]]


def test_parquet_keeps_its_types(read, tmp_path):
    path = tmp_path / "data [1].parquet"
    pl.DataFrame({" code ": ["007 ", "NA"], "x": [1.5, float("nan")], "n": [-99, 1]}).write_parquet(
        path
    )
    frame = read(path, missing=("-99",)).frame
    assert frame.to_dict(as_series=False) == {
        "code": ["007", "NA"],
        "x": [1.5, None],
        "n": [None, 1],
    }


def test_spss_labels_and_declared_gaps(read, tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"province": [1.0, 2.0], "gdp": [1.5, -99.0]}),
        tmp_path / "data.sav",
        variable_value_labels={"province": {1: "北京", 2: "天津"}},
        missing_ranges={"gdp": [-99.0]},
    )
    assert read(tmp_path / "data.sav").frame.to_dict(as_series=False) == {
        "province": [1, 2],
        "province_label": ["北京", "天津"],
        "gdp": [1.5, None],
    }


def test_stata(read, refusal, save, tmp_path, monkeypatch):
    frame = pl.DataFrame(DATA, ROWS[0], orient="row")
    pyreadstat.write_dta(frame, tmp_path / "data.dta")
    assert read(tmp_path / "data.dta").frame.rows() == DATA
    assert "cannot be read as Stata" in refusal(save("not Stata", "bad.dta"))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "eigenindex[spss-stata]" in refusal(tmp_path / "data.dta")


def test_statas_quarters_and_months_are_periods(read, tmp_path):
    frame = pl.DataFrame({"q": [240.0, 243.0], "m": [720.0, -1.0]})
    formats = {"q": "%tq", "m": "%tmCCYY-NN"}
    pyreadstat.write_dta(
        frame, tmp_path / "t.dta", variable_format=formats, column_labels={"q": "Quarter"}
    )
    table = read(tmp_path / "t.dta")
    assert table.frame.rows() == [("2020-Q1", "2020-01"), ("2020-Q4", "1959-12")]
    assert table.labels == {"q": "Quarter"}
