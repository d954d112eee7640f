"""The kinds of source, each seen the same way by both passes."""

import os

import duckdb
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from eigenindex.pipeline.segments import ranking
from eigenindex.sources import relations
from eigenindex.sources.scan import passes
from tests.support import factor_data


@pytest.fixture(autouse=True)
def each_pass_reads_anew(monkeypatch):
    """As it does on a large table."""
    monkeypatch.setattr(passes, "REMEMBERED_CELLS", 0)


@pytest.fixture
def expected(project):
    project.index(factor_data()).run()
    return project.scores()


def write_parts(project, frame):
    (project.folder / "data").mkdir(exist_ok=True)
    for number, part in enumerate(frame.iter_slices(25)):
        part.write_parquet(project.folder / f"data/{number}.parquet", compression="uncompressed")


def test_a_table_in_a_schema_with_deleted_rows(project, expected, monkeypatch):
    monkeypatch.setattr(relations, "PARTITION_ROWS", 16)
    project.change(
        "CREATE SCHEMA s; CREATE TABLE s.u AS SELECT * REPLACE (-1 AS id) FROM t;"
        "INSERT INTO s.u FROM t; DELETE FROM s.u WHERE id < 0"
    )
    project.define(source={"database": "source.duckdb", "table": "S.u"}).accept()
    assert_allclose(project.scores(), expected)


def test_a_view_over_parquet_finds_it_beside_the_definition(
    project, expected, tmp_path, monkeypatch
):
    write_parts(project, factor_data())
    monkeypatch.chdir(project.folder)
    project.change("CREATE VIEW v AS FROM 'data/*.parquet'")
    (tmp_path / "data").mkdir()
    factor_data(seed=9).write_parquet(tmp_path / "data/0.parquet")
    monkeypatch.chdir(tmp_path)
    project.define(source={"database": "source.duckdb", "table": "v"}).run()
    assert_allclose(project.scores(), expected)


def test_a_query_that_never_answers_twice_alike_is_read_once(project):
    text = "SELECT id, a + random() AS a, b + random() AS b FROM source.t;"
    project.index(factor_data(), indicators=list("ab"))
    project.define(source={"database": "source.duckdb", "query": text}).run()
    assert project.scores().mean() == pytest.approx(0, abs=1e-12)


def test_parquet_files(project, expected, monkeypatch):
    monkeypatch.setattr(relations, "PARTITION_ROWS", 10)
    write_parts(project, factor_data())
    project.define(source={"parquet": "data/*.parquet"}).run()
    assert_allclose(project.scores(), expected)
    assert "unchanged" in project.run().out


@pytest.mark.parametrize("same_time", [False, True])
def test_parquet_that_changes_between_the_passes_is_not_published(project, monkeypatch, same_time):
    write_parts(project, factor_data())
    project.define(source={"parquet": "data"}, indicators=list("abc"))
    fit = ranking.fit

    def fit_then_change(*arguments):
        file = project.folder / "data/0.parquet"
        before = file.stat()
        factor_data(25, seed=5).write_parquet(file, compression="uncompressed")
        if same_time:
            assert file.stat().st_size == before.st_size
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        return fit(*arguments)

    monkeypatch.setattr(ranking, "fit", fit_then_change)
    assert "changed while it was being read" in project.run(code=1).err
    assert not project.results.exists()


@pytest.mark.long
@pytest.mark.parametrize("writer", ["pyarrow", "duckdb"])
def test_a_parquet_row_group_may_be_larger_than_what_a_scan_is_given(project, writer):
    table, file = factor_data(700_000, 25).to_arrow(), project.folder / "one.parquet"
    if writer == "pyarrow":
        pq.write_table(table, file, compression="none", use_dictionary=False)
    else:  # which also makes one page of each column
        options = "ROW_GROUP_SIZE 1000000, COMPRESSION uncompressed"
        duckdb.from_arrow(table).query("t", f"COPY t TO '{file}' ({options})")
    assert pq.read_metadata(file).num_row_groups == 1
    project.define(source={"parquet": file.name}, indicators=table.column_names[1:]).run()
    assert project.value("SELECT rows_ranked FROM x_runs") == len(table)
