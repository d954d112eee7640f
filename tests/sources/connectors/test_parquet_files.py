"""Parquet files are joined without losing a row, or are refused."""

import datetime

import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.pipeline.test_time import panel
from tests.support import factor_data


def parquet(project, frames, source="data"):
    for name, frame in frames.items():
        (file := project.folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        frame.write_parquet(file)
    return project.define(source={"parquet": source}, indicators=list("abcde"))


def test_a_column_named_file_row_number_drops_no_row(project, monkeypatch):
    monkeypatch.setattr("eigenindex.sources.relations.PARTITION_ROWS", 16)
    parquet(project, {"a.parquet": factor_data().with_columns(File_Row_Number=pl.col("id") * 9)})
    assert "60 rows ranked" in project.run().out


@pytest.mark.parametrize("source", ["data", "data/*.parquet", "data/**/*.parquet"])
def test_the_files_of_a_delta_table_are_refused(project, source):
    parquet(project, {"part-0.parquet": factor_data()}, source)
    (project.folder / "data" / "_delta_log").mkdir()
    assert "in the Delta format" in project.refused()


def test_a_folder_of_partitions(project):
    frame = panel([2019, 2020]).with_columns(
        zone=pl.when(pl.col("id") < 9).then(pl.lit("01")).otherwise(pl.lit("x"))
    )
    project.index(frame, period="year", entity=["zone", "id"]).run()
    expected = project.sql("FROM x_scores ORDER BY year, id")
    pieces = {
        f"year={year}/zone={zone}/0.PARQUET": rows.drop("year", "zone")
        for (year, zone), rows in frame.group_by("year", "zone")
    }
    parquet(project, pieces | {"_archive/old.parquet": frame}).define(name="y").run()
    found = project.sql("FROM y_scores ORDER BY year, id")
    assert found["zone"].equals(expected["zone"])
    assert_allclose(found["score"], expected["score"], atol=1e-12)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda rows: rows.drop("b"), "'b': it is numeric in"),
        (lambda rows: rows.cast({"id": pl.String}), "but text in"),
        (lambda rows: rows.with_columns(b=datetime.date(2020, 1, 1)), "but DATE in"),
        (lambda rows: rows.cast({"id": pl.Float64, "b": pl.Int32}).with_columns(other=1), None),
    ],
)
def test_files_that_differ(project, change, expected):
    frame = factor_data()
    parquet(project, {"0.parquet": frame[:30], "1.parquet": change(frame[30:])})
    assert expected in project.refused() if expected else "60 rows ranked" in project.run().out
