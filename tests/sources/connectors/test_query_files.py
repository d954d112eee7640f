"""Files that a query or a view reads by itself are read rightly, or refused with a way out."""

import re

import duckdb
import polars as pl
import pytest

from eigenindex.errors import InputError
from eigenindex.sources.connectors.query_files import require_sound_reads
from tests.support import factor_data


def write(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        frame.write_csv(path)
    else:
        frame.write_parquet(path)


@pytest.fixture
def connection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = {
        "data/0.parquet": 1,
        "data/more/1.parquet": 2,
        "data/_temporary/0/2.parquet": 3,
        "text/0.csv": 1,
        "text/.1.csv": 3,
        "load/year=2024/0.parquet": 2022,
        "load/year=2024/0.csv": 2022,
        "agrees/year=2024/0.parquet": 2024,
        "types/0.parquet": 1,
        "types/1.parquet": 1.5,
        "delta/0.parquet": 1,
    }
    for name, value in values.items():
        write(tmp_path / name, pl.DataFrame({"year": [value]}))
    (tmp_path / "delta/_delta_log").mkdir()
    with duckdb.connect() as connection:
        connection.execute("""
            CREATE SCHEMA other;
            CREATE VIEW other."a AS b" AS FROM 'data/**/*.parquet';
            CREATE VIEW outer_view AS FROM other."a AS b";
            CREATE VIEW other.t AS FROM 'data/**/*.parquet';
            CREATE TABLE t AS SELECT 1 AS year;
            CREATE MACRO fixed() AS TABLE FROM 'data/**/*.parquet';
            CREATE MACRO given(path) AS TABLE FROM read_parquet(path);
        """)
        yield connection


@pytest.mark.parametrize(
    ("relation", "years"),
    [
        ("'data/**/*.parquet'", [1, 2]),
        ("read_parquet('data')", [1, 2]),
        ('read_parquet("data/**")', [1, 2]),
        ("parquet_scan(['data/' || '**/*.parquet'], filename := true)", [1, 2]),
        ("outer_view", [1, 2]),
        ("query_table('other.t')", [1, 2]),
        ("query('FROM fixed()')", [1, 2]),
        ("read_csv('text/*.csv', header = true)", [1]),
        ("'load/year=2024/0.parquet'", [2022]),
        ("'load/*/*.csv'", [2022]),
        ("read_parquet('load/*/*.parquet', hive_partitioning = 1)", [2022]),
        ("'types/*.parquet'", [1, 1.5]),
    ],
)
def test_the_advised_call_reads_what_the_files_hold(connection, relation, years):
    with pytest.raises(InputError) as refused:
        require_sound_reads(connection, f"WITH rows AS (FROM {relation}) SELECT year FROM rows")
    call = re.search(r": (\w+\(.*\))$", refused.value.problems[0])[1]
    require_sound_reads(connection, f"FROM {call}")
    assert sorted(connection.sql(f"SELECT year FROM {call}").pl()["year"]) == years


@pytest.mark.parametrize(
    "relation",
    ["'./data/*.parquet'", "'data/_temporary/*/*.parquet'", "'agrees/*/*.parquet'", "t"],
)
def test_a_sound_read_passes(connection, relation):
    require_sound_reads(connection, f"FROM {relation}; -- a comment")


@pytest.mark.parametrize(
    ("relation", "words"),
    [
        ("given('data/*.parquet')", "cannot be checked"),
        ("'delta/*.parquet'", "source.delta"),
        ("'data/*/0/*.parquet'", "finds only files like"),
    ],
)
def test_other_refusals(connection, relation, words):
    with pytest.raises(InputError, match=words):
        require_sound_reads(connection, f"FROM {relation}")


@pytest.mark.long
def test_a_run_checks_a_query_and_a_view(project):
    frame = factor_data()
    write(project.folder / "data/0.parquet", frame[:40])
    write(project.folder / "data/_temporary/1.parquet", frame[40:])
    project.index(frame).change(f"CREATE VIEW v AS FROM '{project.folder}/data/**/*.parquet'")
    for part in ({"table": "v"}, {"query": "FROM 'data/**/*.parquet'"}):
        refused = project.define(source={"database": "source.duckdb", **part}).refused()
        assert "_temporary" in refused
    call = re.search(r"read_parquet\(.*\)", refused)[0]
    project.define(source={"database": "source.duckdb", "query": f"FROM {call}"}).run()
    assert len(project.scores()) == 40
