"""Postgres, S3 and Delta, with real servers on loopback. Each is reached through a proxy."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.sources.places import MIDWAY, DeltaOnS3, InPostgres, OnS3
from tests.sources.servers import HOST, PASSWORD, USER
from tests.support import Project, factor_data, stored_text

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("servers")]

ROWS = 13_000
FIRST = factor_data(ROWS)
SECOND = FIRST.with_columns(pl.col("a") + pl.col("b") / 10)


@pytest.fixture(params=[InPostgres, OnS3, DeltaOnS3])
def place(request, monkeypatch, project):
    found = request.param(request, monkeypatch)
    project.define(source=dict(found.source), indicators=list("abcde"))
    return found


def only(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The scores of FIRST and of SECOND, from a table in DuckDB."""
    projects = [Project(tmp_path_factory.mktemp("local")).index(one) for one in (FIRST, SECOND)]
    return [project.run() and project.scores() for project in projects]


def assert_no_secret(place, *texts):
    assert not [(secret, text) for secret in place.secrets for text in texts if secret in text]


def test_it_ranks_as_duckdb_does_and_knows_its_source_again(place, project, expected):
    place.write(FIRST)
    said = [project.run()]
    assert_allclose(project.scores(), expected[0], atol=1e-10)
    assert project.results.stat().st_mode & 0o077 == 0
    assert "unchanged" in project.run().out
    place.write(SECOND)
    said.append(project.run())
    assert_allclose(project.scores(), expected[1], atol=1e-10)

    place.move()
    place.write(FIRST)
    said += [project.run(code=3), project.run("--accept")]
    assert "gates.source_change" in said[-2].err
    assert_no_secret(place, stored_text(project), *(one.out + one.err for one in said))


def test_a_cut_connection_is_tried_again_and_nothing_partial_is_published(place, project, expected):
    place.write(FIRST)
    project.run()
    place.write(SECOND)
    place.proxy.cuts, place.proxy.after = 1000, 20_000 if isinstance(place, OnS3) else MIDWAY
    error = project.run(code=1).err
    assert "The connection failed" in error
    assert "After 3 attempts, nothing was published" in error
    assert place.proxy.cut >= 3
    assert_allclose(project.scores(), expected[0], atol=1e-10)

    place.proxy.cuts = place.proxy.cut + place.proxy.cut // 3  # enough to spoil one attempt
    assert "Trying again" in project.run().err
    assert_allclose(project.scores(), expected[1], atol=1e-10)
    assert_no_secret(place, error, stored_text(project))


def test_a_wrong_password_and_a_missing_table_are_named_at_once(place, project):
    absent = project.run(code=2).err
    causes = {InPostgres: "no table or view 'marts.t'", OnS3: "No file matches"}
    assert causes.get(type(place), "no Delta table") in absent
    place.write(FIRST[:50])
    place.log_in("hunter3")
    denied = project.run(code=2).err
    assert (
        "password authentication failed" if place.server != "s3_port" else "S3 refuses"
    ) in denied
    assert "Trying again" not in absent + denied
    assert "hunter3" not in denied
    assert_no_secret(place, absent, denied)
    assert not project.results.exists()


def test_a_server_that_is_down_is_waited_for(place, project):
    place.proxy.close()
    error = project.run(code=1).err
    assert error.count("Trying again") == 2
    assert_no_secret(place, error)


def test_a_long_table_and_a_misspelt_column(place, project, tmp_path):
    wide = Project(tmp_path / "wide").index(FIRST[:200])
    wide.run()
    place.write(FIRST[:200].unpivot(index="id", variable_name="Series Name"))
    long = {"indicator": "series name", "value": "valeu"}
    assert "Did you mean 'value'?" in project.define(source=dict(place.source, long=long)).refused()
    project.define(source=dict(place.source, long=long | {"value": "value"})).run()
    assert_allclose(project.scores(), wide.scores(), atol=1e-10)


@only(InPostgres, DeltaOnS3)
def test_a_change_midway_is_not_seen(place, project, expected):
    def change():
        place.proxy.midway = lambda: None
        if isinstance(place, InPostgres):
            place.execute("UPDATE marts.t SET a = a + b / 10")
        else:
            place.write(SECOND)

    place.write(FIRST)
    place.proxy.midway = change
    project.run()
    assert_allclose(project.scores(), expected[0], atol=1e-10)
    project.run()
    assert_allclose(project.scores(), expected[1], atol=1e-10)


@only(InPostgres)
def test_a_session_that_the_server_ends_is_tried_again(place, project):
    place.write(FIRST[:50])
    place.execute(
        "CREATE VIEW marts.v AS SELECT * FROM marts.t "
        "WHERE id < 40 OR NOT pg_terminate_backend(pg_backend_pid())"
    )
    error = project.define(source={"postgres": "${WHERE}", "table": "marts.v"}).run(code=1).err
    assert error.count("Trying again") == 2
    assert not project.results.exists()


@only(OnS3)
@pytest.mark.parametrize("key", ["0.parquet", "2.parquet"])
def test_files_that_change_midway_are_not_published(place, project, key):
    place.write(FIRST)
    place.proxy.midway = lambda: place.put(key, SECOND[:100])
    assert "changed while it was being read" in project.run(code=1).err
    assert not project.results.exists()


@only(OnS3)
def test_partitions_single_files_and_faulty_files_on_s3(place, project):
    for year in (2020, 2021):
        place.put(f"区域=a:b/year={year}/p.parquet", FIRST[:50])
    project.define(source={"parquet": "${WHERE}"}, entity=["区域", "id"], period="year").run()
    assert project.sql("SELECT DISTINCT 区域, year FROM x_scores ORDER BY 2").rows() == [
        ("a:b", 2020),
        ("a:b", 2021),
    ]
    one = f"s3://lake/{place.name}/区域=a:b/year=2020/p.parquet"
    alone = {"name": "y", "entity": "id", "period": None}
    assert "50 rows ranked" in project.define(source={"parquet": one}, **alone).run().out

    place.put("区域=a:b/year=2022/p.parquet", FIRST[:50].drop("a"))
    error = project.define(source={"parquet": f"s3://lake/{place.name}"}).refused()
    assert f"absent in 's3://lake/{place.name}/区域=a:b/year=2022/p.parquet'" in error


@only(OnS3, DeltaOnS3)
def test_an_address_may_hold_the_keys(place, project, monkeypatch):
    place.write(FIRST[:50])
    place.log_in("not these")
    ((kind, _),) = place.source
    address = f"s3://{USER}:{PASSWORD}@lake/{place.name}?endpoint=http://{HOST}:{place.port}"
    place.proxy.close()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{HOST}:{place.proxy.port}")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of-other-keys")
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    outcome = project.define(source={kind: address}).run()
    assert PASSWORD not in outcome.out + stored_text(project)


@only(DeltaOnS3)
@pytest.mark.parametrize("ending", ["", "/*.parquet", "/year=1"])
def test_the_files_of_a_delta_table_on_s3_are_refused(place, project, ending):
    place.write(FIRST[:50])
    place.put("year=1/p.parquet", FIRST[:50])
    assert "`source.delta`" in project.define(source={"parquet": "${WHERE}" + ending}).refused()
