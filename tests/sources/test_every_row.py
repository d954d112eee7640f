"""Sources that could lose a row, or put it in the wrong period or group."""

import datetime
import subprocess

import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.sources.scan import partitions
from tests.pipeline.test_time import panel
from tests.support import COMMAND, factor_data, plain_environment


@pytest.mark.parametrize(
    ("column", "kind", "odd"),
    [
        ("year", "VARCHAR COLLATE NOCASE", "fy2002"),
        ("year", "VARCHAR", "fy2002"),
        ("year", "VARCHAR", "FY2002 "),
        ("id", "VARCHAR COLLATE NOCASE", "r3"),
        ("id", "VARCHAR", "\u3000R3"),
        ("zone", "VARCHAR COLLATE NOACCENT", "Zóne1"),
    ],
)
def test_one_value_in_two_spellings_is_refused(project, column, kind, odd):
    frame = panel(["FY2001", "FY2002"]).with_columns(
        id=pl.format("R{}", "id"), zone=pl.format("Zone{}", pl.col("id") % 2)
    )
    project.index(frame, period="year", peer_group="zone")
    project.change(f"ALTER TABLE t ALTER {column} TYPE {kind}").command("check")
    project.change(f"UPDATE t SET {column} = '{odd}' WHERE rowid = 33")
    assert f"'{odd}'" in project.refused()
    project.define(source={"database": "source.duckdb", "query": "FROM t"})
    assert f"'{column}' of the query has values that differ only" in project.refused()


def test_peers_and_rollups_agree_on_a_padded_group(project):
    zone = pl.when(id=0).then(pl.lit("n ")).otherwise(pl.lit("n"))
    project.index(
        factor_data().with_columns(zone=zone), peer_group="zone", rollup={"by": "zone"}
    ).run()
    assert project.sql("SELECT zone, rows FROM x_rollup").rows() == [("n", 60)]
    assert project.value("SELECT max(peer_rank) FROM x_scores") == 60


def test_equal_periods_with_different_text_are_refused(project):
    frame = panel([-1.0, 0.0]).with_columns(year=pl.when(id=3, year=0).then(-0.0).otherwise("year"))
    project.index(frame, period="year")
    assert "equal values that are written differently" in project.refused()


def parquet(project, frames, source="data"):
    for name, frame in frames.items():
        (file := project.folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        frame.write_parquet(file)
    return project.define(source={"parquet": source}, indicators=list("abcde"))


def test_a_column_named_file_row_number_drops_no_row(project, monkeypatch):
    monkeypatch.setattr("eigenindex.sources.relations.PARTITION_ROWS", 16)
    parquet(project, {"a.parquet": factor_data().with_columns(File_Row_Number=pl.col("id") * 9)})
    assert "60 rows ranked" in project.run().out


def test_a_row_that_is_neither_ranked_nor_excluded_stops_the_run(project, monkeypatch):
    monkeypatch.setattr(partitions, "stretches", lambda rows: [(1, rows)])
    error = project.index(factor_data()).run(code=1).err
    assert "has 60 rows, but 59 were ranked and 0 listed as excluded" in error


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


def test_months_before_years_are_compared_in_order(project):
    out = project.index(panel(["112019", "122019", "012020"]), period="year").run().out
    assert "Top of the ranking in 012020" in out
    since = "SELECT DISTINCT previous_period FROM x_changes WHERE year = '012020'"
    assert project.value(since) == "122019"


@pytest.mark.parametrize(
    "kind",
    [pl.Datetime("ns"), pl.Datetime("ns", "Asia/Shanghai"), pl.Time, pl.Duration("ns"), pl.Date],
)
def test_python_scores_rows_with_any_key(kind):
    frame = factor_data(30).sample(fraction=1, shuffle=True, seed=0)
    expected = eigenindex.fit(frame, entity="id", indicators=list("abc")).score(frame)
    frame = frame.cast({"id": kind})
    index = eigenindex.fit(frame, entity="id", indicators=list("abc"))
    assert index.score(frame).equals(expected)
    assert index.rank(frame)["id"].equals(frame["id"].gather(expected.arg_sort(descending=True)))


@pytest.mark.long
def test_output_that_cannot_show_a_name(project):
    frame = factor_data().with_columns(id=pl.format("北京\x1b[31m{}", "id"))
    frame.rename({"a": "收入\x1b]0;x\x07"}).write_csv(project.folder / "t.csv")
    project.index(frame)
    for arguments in (["import", "t.csv"], ["run", "index.yaml"]):
        environment = plain_environment() | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=project.folder, env=environment, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert b"\\u5317" in done.stdout
        assert b"\x1b" not in done.stdout


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_an_infinite_date_is_no_period(project, kind):
    dates = f"(CASE year WHEN 2019 THEN '2019-01-01' ELSE 'infinity' END)::{kind}"
    project.index(panel([2019, 2020]), period="year")
    project.change(f"ALTER TABLE t ALTER year TYPE {kind} USING {dates}")
    assert "is infinite, or outside the years 1 to 9999, in 30 rows" in project.refused()
