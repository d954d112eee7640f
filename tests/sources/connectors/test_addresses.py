"""Attached files, variables in addresses, and what is refused before any server is asked."""

import sys

import duckdb
import pytest
from numpy.testing import assert_allclose

from eigenindex.schemas.definition.loading import load_definition
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.addresses import Address
from eigenindex.sources.connectors.buckets import Bucket
from tests.support import Project, factor_data, stored_text

JOIN = "FROM t JOIN crm.t USING (id)"


def attached(project):
    frame = factor_data()
    project.index(frame.select("id", "a", "b"), indicators=list("abcde"))
    crm = Project(project.folder / "crm").load(frame.drop("a", "b"))
    source = {"database": "source.duckdb", "attach": {"crm": "crm/source.duckdb"}, "query": JOIN}
    return project.define(source=source), crm


@pytest.mark.long
def test_an_attached_file_is_joined_protected_and_part_of_the_source(project, tmp_path):
    whole = Project(tmp_path / "whole").index(factor_data())
    whole.run()
    project, crm = attached(project)
    project.run()
    assert_allclose(project.scores(), whole.scores())
    assert "unchanged" in project.run().out
    (link := tmp_path / "link.csv").hardlink_to(crm.source)
    assert "the source" in project.command("export", "--out", link, code=2).err
    project.define(output="crm/source.duckdb").run()
    assert_allclose(project.scores(), whole.scores())

    Project(project.folder / "other").load(factor_data().drop("a", "b")).change(
        "UPDATE t SET c = c+1"
    )
    project.define(source=project.keys["source"] | {"attach": {"crm": "other/source.duckdb"}})
    assert "gates.source_change" in project.run(code=3).err


def test_faulty_attachments_are_named(project):
    project, _ = attached(project)
    for attach, cause in [
        ({"crm": "absent.duckdb"}, "`source.attach.crm`"),
        ({"crm": "source.duckdb"}, "has already"),
        ({"Source": "crm/source.duckdb"}, "'Source' in `source.attach` is taken"),
        ({"crm": "s3://lake/crm.duckdb"}, "take a file"),
    ]:
        assert cause in project.define(source=project.keys["source"] | {"attach": attach}).refused()


@pytest.mark.long
def test_a_variable_is_read_but_not_stored(project, tmp_path, monkeypatch):
    project.index(factor_data()).run()
    moved = Project(tmp_path / "cellar").load(factor_data()).change("UPDATE t SET a = a + 0.1")
    monkeypatch.setenv("DATA", str(project.folder))
    monkeypatch.setenv("PAGE", "attic")
    source = {"database": "${DATA}/source.duckdb", "table": "t"}
    project.define(source=source, workbook="${PAGE}.xlsx").change("UPDATE t SET b = b + 0.1").run()
    assert (project.folder / "attic.xlsx").exists()

    monkeypatch.setenv("DATA", str(moved.folder))
    assert "gates.source_change" in project.run(code=3).err
    project.run("--accept")
    moved.source.unlink()
    assert "no database '${DATA}/source.duckdb'" in project.refused()
    stored = stored_text(project)
    assert "${PAGE}.xlsx" in stored
    assert "cellar" not in stored
    assert "attic" not in stored

    monkeypatch.delenv("DATA")
    assert "variable DATA is not set" in project.refused()
    project.command("history")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": {"postgres": "x", "delta": "y"}}, "takes the place of"),
        ({"source": {"postgres": "postgresql://127.0.0.1/x"}}, "`table` or a `query`"),
        ({"source": {"delta": "y", "attach": {"a": "b"}}}, "`attach` adds"),
        ({"source": {"delta": "y"}, "dask": "tcp://127.0.0.1:1"}, "`source.delta` cannot"),
        ({"source": {"delta": {"blok": "y"}}}, "Did you mean 'block'?"),
        ({"source": {"delta": ["y"]}}, "give a path, an address"),
        ({"source": {"parquet": "s3://ann:hunter2@lake/x?colour=red"}}, "only options"),
        ({"source": {"postgres": "password=hunter2", "table": "t"}}, "must be like"),
        ({"source": {"postgres": "postgresql://a:b@hunter2@127.0.0.1", "table": "t"}}, "%40"),
        ({"source": {"postgres": "postgresql://a:hunter2/b@127.0.0.1", "table": "t"}}, "%2F"),
        ({"output": "s3://lake/results.duckdb"}, "a path on this machine"),
        ({"output": "${NOT_SET_ANYWHERE}/r.duckdb"}, "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_what_makes_no_sense_is_refused(project, keys, cause):
    error = project.define(indicators=["a", "b"], **keys).refused()
    assert cause in error
    assert "hunter2" not in error


@pytest.mark.parametrize(
    ("source", "module", "extra"),
    [
        ({"parquet": "s3://lake/x"}, "obstore", "s3"),
        ({"delta": "lake"}, "deltalake", "delta"),
        (
            {"postgres": "postgresql://127.0.0.1", "table": "t"},
            "adbc_driver_postgresql",
            "postgres",
        ),
    ],
)
def test_a_missing_extra_is_named(project, monkeypatch, source, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    project.define(source=source, indicators=["a", "b"])
    assert f'pip install ".[{extra}]"' in project.run(code=1).err
    assert list(project.folder.iterdir()) == [project.definition]


def test_duckdb_installs_no_extension(project):
    query = "FROM t WHERE NOT current_setting('autoinstall_known_extensions')"
    project.index(factor_data(), source={"database": "source.duckdb", "query": query}).run()
    with duckdb.connect(project.results, read_only=True) as connection:
        assert connection.sql("SELECT count(*) FROM x_scores").fetchall() == [(60,)]


def test_an_s3_address_may_hold_keys_and_a_pattern():
    bucket = Bucket.at(Address("s3://id:se/c%2Bret@lake/a?/*.parquet?region=r", ""), "parquet")
    assert bucket.url == "s3://lake/a?/*.parquet"
    assert list(bucket.options.values()) == ["r", "id", "se/c+ret"]


@pytest.mark.parametrize(
    ("key", "first", "second", "same"),
    [
        ("parquet", "s3://lake/t", "s3://lake/t?endpoint=http://127.0.0.1:1/", True),
        ("parquet", "s3://lake/t", "s3://lake/t?endpoint=http://127.0.0.1:2", False),
        ("delta", "s3://lake/t", "s3://a:b@lake/t?region=r", True),
        ("delta", "s3://lake/t", "s3://lake/t?endpoint=http://127.0.0.1:2", False),
        ("postgres", "postgresql://ann@127.0.0.1", "postgresql://bob@127.0.0.1", False),
        ("postgres", "postgresql://ann@127.0.0.1", "postgresql://bob@127.0.0.1/ann", True),
    ],
)
def test_another_server_or_database_is_another_origin(
    project, monkeypatch, key, first, second, same
):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
    monkeypatch.delenv("PGDATABASE", raising=False)

    def origin(address):
        source = {key: address}
        if key == "postgres":
            source["table"] = "t"
        project.define(source=source, indicators=["a", "b"])
        return connector(load_definition(project.definition)).origin()

    old = origin(first)
    new = origin(second)
    assert bool({*old.addresses} & {*new.addresses, *new.former}) == same
    assert (old.text == new.text) == same
