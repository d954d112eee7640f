"""What every connector promises."""

import pickle
from contextlib import closing

import duckdb
import pytest

from eigenindex.database.connections import in_memory
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.schemas.definition.source import SOURCE_KINDS
from eigenindex.sources.connectors import CONNECTORS, connector
from eigenindex.sources.opening import open_source
from tests.support import factor_data, posix_only

# For each kind: its keys, and SQL that stores the rows of {rows} in the file {file}.
KINDS = {
    "database": ("table: t", "ATTACH '{file}' AS d; CREATE OR REPLACE TABLE d.t AS {rows}"),
    "parquet": ("", "COPY ({rows}) TO '{file}' (FORMAT parquet)"),
}


def project_in(folder, kind, rows=10):
    keys, statement = KINDS[kind]
    folder.mkdir(exist_ok=True)
    query = f"SELECT i AS id, sin(i) AS a, cos(i) AS b FROM range({rows}) AS t(i)"
    with duckdb.connect() as connection:
        connection.execute(statement.format(file=folder / "data", rows=query))
    path = folder / "x.yaml"
    path.write_text(f"name: x\nsource: {{{kind}: data, {keys}}}\nentity: id\nindicators: [a, b]")
    return load_definition(path)


def test_each_kind_has_a_connector():
    assert set(CONNECTORS) == set(SOURCE_KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_another_process_could_read_each_row_once(tmp_path, kind, monkeypatch):
    monkeypatch.setattr("eigenindex.sources.relations.PARTITION_ROWS", 4)
    with closing(open_source(project_in(tmp_path, kind), tmp_path, print)) as source:
        reopen, partitions = pickle.loads(pickle.dumps((source.reopen, source.partitions)))
    with closing(in_memory()) as other:
        reopen(other)
        parts = [other.sql(f"SELECT id FROM {one.sql}").fetchall() for one in partitions]
    assert [len(part) for part in parts] == [4, 4, 2]
    assert sorted(row[0] for part in parts for row in part) == list(range(10))


@pytest.mark.parametrize("kind", KINDS)
def test_the_version_follows_the_data(tmp_path, kind):
    source = connector(project_in(tmp_path, kind))
    before = source.version()
    assert source.version() == before
    project_in(tmp_path, kind, rows=50_000)
    assert source.version() != before


@pytest.mark.parametrize("kind", KINDS)
def test_its_files_are_protected(tmp_path, kind):
    source = connector(project_in(tmp_path, kind))
    (file,) = source.files()
    assert source.role_of(file) == "the source"
    assert source.role_of(file.with_name("report.html")) is None
    file.unlink()
    assert not source.files()


@pytest.mark.parametrize("kind", KINDS)
def test_a_moved_project_has_the_same_origin_and_digest(tmp_path, kind):
    here, there = (project_in(tmp_path / name, kind) for name in ("here", "there"))
    old, new = connector(here).origin(), connector(there).origin()
    assert old.part == new.part
    assert set(old.addresses) & set(new.addresses) == {"../data"}
    assert here.digest() == there.digest()


def test_a_file_in_a_partition_of_a_folder_is_protected(tmp_path):
    definition = project_in(tmp_path, "parquet")
    file = tmp_path / "data" / "year=2020" / "part.parquet"
    (tmp_path / "data").rename(tmp_path / "moved")
    file.parent.mkdir(parents=True)
    (tmp_path / "moved").rename(file)
    assert connector(definition).role_of(file) == "the source"


@pytest.mark.parametrize(
    ("keys", "private"),
    [
        ({"table": "t"}, False),
        ({"table": "plain"}, False),
        ({"query": "FROM t, plain"}, False),
        ({"table": "outside"}, True),
        ({"query": "FROM t JOIN outside USING (id)"}, True),
        ({"query": "FROM 'rows.parquet'"}, True),
    ],
)
def test_sql_that_reads_files_by_itself_makes_a_source_private(project, keys, private):
    file = project.folder / "rows.parquet"
    factor_data().write_parquet(file)
    project.index(factor_data(), source={"database": "source.duckdb", **keys})
    project.change(f"CREATE VIEW plain AS FROM t; CREATE VIEW outside AS FROM '{file}'")
    assert connector(load_definition(project.definition)).private == private


@posix_only
def test_a_view_does_not_open_a_private_file_to_others(project):
    file = project.folder / "rows.parquet"
    factor_data().write_parquet(file)
    file.chmod(0o600)
    project.index(factor_data(), source={"database": "source.duckdb", "table": "v"})
    project.change(f"CREATE VIEW v AS FROM '{file}'").source.chmod(0o644)
    project.run()
    assert project.results.stat().st_mode & 0o077 == 0
