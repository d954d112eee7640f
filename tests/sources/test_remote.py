"""Postgres, S3 and Delta, with real servers on loopback. Each is reached through a proxy."""

import io
import os
import uuid
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenindex.sources import opening, relations
from tests.sources.servers import (
    HOST,
    PASSWORD,
    USER,
    Proxy,
    library,
    postgres_server,
    s3_server,
    s3_variables,
)
from tests.support import Project, factor_data, stored_text

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("servers")]

ROWS = 13_000
FIRST = factor_data(ROWS)
SECOND = FIRST.with_columns(pl.col("a") + pl.col("b") / 10)
# Past what the Postgres driver reads on connecting, and well within the rows.
MIDWAY = 400_000


@pytest.fixture(scope="module")
def postgres_port():
    library("adbc_driver_postgresql")
    with postgres_server() as port:
        yield port


@pytest.fixture(scope="module")
def s3_port(tmp_path_factory):
    library("obstore")
    with s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "PG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(opening, "RETRY_DELAYS", (0.0, 0.0))
    monkeypatch.setattr(relations, "_INSERTED_BYTES", 100_000)


class Place:
    """Somewhere to keep a table. `${WHERE}` is its address, and `secrets` what that reveals."""

    def __init__(self, request, monkeypatch):
        self.monkeypatch, self.secrets = monkeypatch, [USER, PASSWORD, HOST]
        self.port = request.getfixturevalue(self.server)
        self.proxy = Proxy(self.port, MIDWAY)
        request.addfinalizer(self.proxy.close)
        self.move()

    def move(self):
        """Go to a new and empty place."""
        self.name = f"n{uuid.uuid4().hex}"
        self.secrets.append(self.name)
        self.prepare()
        self.log_in(PASSWORD)


class InPostgres(Place):
    server, source = "postgres_port", (("postgres", "${WHERE}"), ("table", "marts.t"))

    def url(self, port, database, password=PASSWORD):
        return f"postgresql://{USER}:{password}@{HOST}:{port}/{database}"

    def cursor(self, database=None):
        url = self.url(self.port, database or self.name)
        server = library("adbc_driver_postgresql.dbapi").connect(url, autocommit=True)
        return server, server.cursor()

    def execute(self, *statements, database=None):
        server, cursor = self.cursor(database)
        with server, cursor:
            for statement in statements:
                cursor.execute(statement)

    def prepare(self):
        self.execute(f"CREATE DATABASE {self.name}", database="postgres")
        self.execute("CREATE SCHEMA marts")

    def log_in(self, password):
        self.monkeypatch.setenv("WHERE", self.url(self.proxy.port, self.name, password))

    def write(self, frame):
        server, cursor = self.cursor()
        with server, cursor:
            cursor.adbc_ingest("t", frame.to_arrow(), "replace", db_schema_name="marts")


class OnS3(Place):
    server, source = "s3_port", (("parquet", "${WHERE}/*.parquet"),)

    def prepare(self):
        self.direct = {"allow_http": "true"} | {
            name.lower(): value
            for name, value in s3_variables(self.port).items()
            if name.startswith("AWS") and "EC2" not in name
        }
        self.monkeypatch.setenv("WHERE", f"s3://lake/{self.name}")

    def log_in(self, password):
        variables = s3_variables(self.proxy.port) | {"AWS_SECRET_ACCESS_KEY": password}
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)

    def put(self, key, frame):
        config = {name: value for name, value in self.direct.items() if name != "allow_http"}
        store = library("obstore.store").S3Store(
            "lake", config=config, client_options={"allow_http": True}
        )
        frame.write_parquet(file := io.BytesIO())
        store.put(f"{self.name}/{key}", file.getvalue())

    def write(self, frame):
        self.put("0.parquet", frame[:100])
        self.put("1.parquet", frame[100:])


class DeltaOnS3(OnS3):
    source = (("delta", "${WHERE}"),)

    def write(self, frame):
        options = {"mode": "overwrite", "schema_mode": "overwrite", "storage_options": self.direct}
        library("deltalake").write_deltalake(f"s3://lake/{self.name}", frame.to_arrow(), **options)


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
    assert "50 rows ranked" in project.define(source={"parquet": one}, name="y").run().out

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
    outcome = project.define(source={kind: address}).run()
    assert PASSWORD not in outcome.out + stored_text(project)


@only(DeltaOnS3)
@pytest.mark.parametrize("ending", ["", "/*.parquet", "/year=1"])
def test_the_files_of_a_delta_table_on_s3_are_refused(place, project, ending):
    place.write(FIRST[:50])
    place.put("year=1/p.parquet", FIRST[:50])
    assert "`source.delta`" in project.define(source={"parquet": "${WHERE}" + ending}).refused()


def test_a_delta_table_on_disk_leaves_out_its_deleted_rows(project, tmp_path):
    deltalake, folder = library("deltalake"), project.folder / "lake 湖"
    frame = FIRST[:200].with_columns(year=2020 + pl.col("id") % 2)
    plain = Project(tmp_path / "plain").index(frame[50:], period="year")
    plain.run()
    project.define(source={"delta": folder.name}, indicators=list("abcde"), period="year")
    assert "no Delta table" in project.refused()
    deltalake.write_deltalake(folder, frame.to_arrow(), partition_by="year")
    deltalake.DeltaTable(folder).delete("id < 50")
    folder.chmod(0o700)
    project.run()
    assert_allclose(project.scores(), plain.scores(), atol=1e-10)
    assert project.results.stat().st_mode & 0o077 == 0
    assert "Delta table" in project.command("export", "--out", folder / "x.csv", code=2).err


@only(InPostgres)
def test_the_types_of_postgres(place, project):
    place.execute(
        "CREATE TYPE kind AS ENUM ('p', 'q')",
        """CREATE TABLE "Odd ""t" AS SELECT (1e19 + i)::numeric(20) AS id, md5(i::text)::uuid AS u,
        DATE '2020-01-31' AS month, sin(i)::numeric(6, 3) AS a, (i * i % 17)::money AS "B b",
        CASE WHEN i = 1 THEN 'NaN' ELSE i / 7.0 END AS c, i % 3 = 0 AS d, point(i, i) AS unused,
        (ARRAY['p', 'q'])[i % 2 + 1]::kind AS e FROM generate_series(1, 40) AS i""",
    )
    indicators = dict.fromkeys(["a", "b b", "c", "d"], "free") | {"e": "categorical"}
    source = {"postgres": "${WHERE}", "table": 'odd "t'}
    project.define(source=source, indicators=indicators, entity=["id", "u"], period="month").run()
    first = project.sql("SELECT id, month, typeof(u) FROM x_scores ORDER BY id").row(0)
    assert first == (Decimal(10**19 + 2), date(2020, 1, 31), "UUID")
    assert project.value("SELECT reason FROM x_excluded") == "missing c"
    center = project.value("SELECT center FROM x_weights WHERE lower(indicator) = 'b b'")
    assert center == pytest.approx(sum(i * i % 17 for i in range(2, 41)) / 39)


@only(InPostgres)
def test_a_query_only_reads(place, project):
    def query(text):
        return project.define(source={"postgres": "${WHERE}", "query": text})

    place.write(FIRST[:50])
    place.execute("CREATE SEQUENCE s")
    for text in [
        "SELECT * FROM marts.t; DELETE FROM marts.t",
        "WITH d AS (DELETE FROM marts.t RETURNING *) SELECT * FROM d",
        "SELECT * FROM marts.t WHERE nextval('s') > 0",
    ]:
        assert "only reads" in query(text).refused()
    assert 'relation "absent" does not exist' in query("SELECT * FROM absent").refused()
    assert "division by zero" in query("SELECT * FROM marts.t WHERE 1 / (id - 40) < 9").refused()
    assert "no rows" in query("SELECT * FROM marts.t WHERE false").refused()
    assert "50 rows ranked" in query("SELECT * FROM marts.t -- all").run().out


@only(InPostgres)
def test_a_new_password_is_no_new_source_and_results_go_into_a_database(place, project):
    place.write(FIRST[:50])
    project.load(FIRST[:1]).define(output="source.duckdb").run()
    place.execute(f"CREATE ROLE {place.name} SUPERUSER LOGIN PASSWORD 'a@b'")
    place.write(SECOND[:50])
    url = f"postgres://{place.name}:a%40b@{HOST}:{place.proxy.port}/{place.name}?sslmode=disable"
    project.define(source={"postgres": url, "table": "marts.t"}).run()
    assert project.value("SELECT count(*) FROM x_runs") == 2
    assert "a%40b" not in stored_text(project)
