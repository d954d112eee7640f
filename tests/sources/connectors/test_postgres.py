"""The types, queries, encodings and refusals of a real Postgres."""

import socket
from contextlib import ExitStack, suppress
from datetime import date
from decimal import Decimal

import pytest

from tests.sources.places import InPostgres
from tests.sources.servers import HOST, PASSWORD, USER, library, postgres_server
from tests.support import factor_data, stored_text

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("servers")]

FIRST = factor_data(50)
SECOND = FIRST.with_columns(a=FIRST["a"] + FIRST["b"] / 10)


@pytest.fixture
def place(request, monkeypatch, project):
    project.define(source=dict(InPostgres.source), indicators=list("abcde"))
    return InPostgres(request, monkeypatch)


# Chinese editions of Windows word a refused login in GBK.
@pytest.fixture(scope="module", params=["zh_CN.UTF-8", "zh_CN.GBK"])
def chinese_port(request):
    library("adbc_driver_postgresql")
    with postgres_server(request.param) as port:
        yield port


class InChinesePostgres(InPostgres):
    server = "chinese_port"


@pytest.fixture
def chinese(request, monkeypatch, project, chinese_port):
    project.define(source=dict(InPostgres.source), indicators=list("abcde"))
    place = InChinesePostgres(request, monkeypatch)
    place.write(FIRST)
    return place


def asking(project, query, **keys):
    return project.define(source={"postgres": "${WHERE}", "query": query}, **keys)


def with_periods(project, first, second, kind):
    periods = f"(VALUES ('{first}'::{kind}), ('{second}')) AS periods (p)"
    return asking(project, f"SELECT * FROM marts.t, {periods}", period="p")


@pytest.mark.parametrize(
    ("kind", "odd"),
    [
        ("date", "infinity"),
        ("date", "-infinity"),
        ("date", "0044-03-15 BC"),
        ("date", "5874897-01-01"),
        ("timestamp", "infinity"),
        ("timestamp", "294276-01-01"),
        ("timestamptz", "infinity"),
        ("timestamptz", "-infinity"),
    ],
)
def test_a_date_in_no_calendar_is_refused(place, project, kind, odd):
    place.write(FIRST)
    error = with_periods(project, "2020-01-01", odd, kind).refused()
    assert "'p' of the query on '${WHERE}' is infinite, or outside the years 1 to 9999" in error
    assert "in 50 rows" in error


def test_an_infinite_date_in_a_column_that_is_not_used_does_no_harm(place, project):
    place.write(FIRST)
    query = "SELECT *, DATE '9999-12-31' AS p, DATE 'infinity' AS valid_to FROM marts.t"
    assert "Top of the ranking in 9999-12-31" in asking(project, query, period="p").run().out


@pytest.mark.parametrize(
    ("first", "second", "kind", "expected"),
    [
        ("9.0", "10", "numeric", [9, 10]),
        ("-10", "-9", "numeric", [-10, -9]),
        ("2020.25", "2020.50", "numeric", [2020.25, 2020.5]),
        ("1e20", "2e20", "numeric", [Decimal(10**20), Decimal(2 * 10**20)]),
        ("2010", "2020", "numeric(3, -1)", [2010, 2020]),
        ("2019", "2020", "numeric(4)", [2019, 2020]),
    ],
)
def test_a_numeric_period_is_a_number(place, project, first, second, kind, expected):
    place.write(FIRST)
    with_periods(project, first, second, kind).run()
    found = project.sql("SELECT DISTINCT p FROM x_scores ORDER BY p")["p"].to_list()
    assert list(map(repr, found)) == list(map(repr, expected))
    assert project.value("SELECT DISTINCT p FROM x_changes") == expected[1]


def test_a_numeric_key_is_never_rounded_or_split(place, project):
    place.write(FIRST)
    query = "SELECT 1 + id * 1e-20 AS key, * FROM marts.t"
    assert "50 rows ranked" in asking(project, query, entity="key").run().out
    query = "SELECT CASE id WHEN 0 THEN 1.00 ELSE id END AS key, * FROM marts.t"
    assert "'1' (2 rows)" in asking(project, query).refused()


@pytest.mark.parametrize(
    ("kind", "odd", "cause"),
    [
        ("numeric", "Infinity", "is infinite in 50 rows"),
        ("numeric", "NaN", "50 rows"),
        ("numeric(4)", "NaN", "50 rows"),
    ],
)
def test_a_numeric_period_that_is_no_number_is_refused(place, project, kind, odd, cause):
    place.write(FIRST)
    assert cause in with_periods(project, "2020", odd, kind).refused()


@pytest.mark.parametrize(("encoding", "word"), [("LATIN1", "Köln"), ("EUC_CN", "北京")])
def test_a_database_in_another_encoding(place, project, monkeypatch, encoding, word):
    place.execute(
        f"DROP DATABASE {place.name}",
        f"CREATE DATABASE {place.name} TEMPLATE template0 ENCODING '{encoding}'",
        database="postgres",
    )
    place.execute(
        "SET client_encoding = 'UTF8'",
        f"""CREATE TABLE "{word}" AS SELECT '{word}' || i AS id, sin(i) AS a,
        sin(i) + cos(i) AS "{word}" FROM generate_series(1, 30) AS i""",
    )
    monkeypatch.setenv("PGCLIENTENCODING", encoding)
    project.define(source={"postgres": "${WHERE}", "table": word}, indicators=["a", word]).run()
    assert project.value("SELECT min(id) FROM x_scores") == f"{word}1"


@pytest.mark.parametrize(
    "ending",
    [
        "; -- all of it; really",
        ";\n/* a /* nested; */ comment */ ;\n",
        "WHERE '湖; -- x' <> $a$;$a$ AND E'\\';' <> ''; -- x",
        "-- not the end;\nWHERE '{}'::jsonb #>> '{a}' IS NULL;",
    ],
)
def test_comments_may_follow_a_query(place, project, ending):
    place.write(FIRST)
    assert "50 rows ranked" in asking(project, f"SELECT * FROM marts.t {ending}").run().out


def test_the_last_of_two_addresses_says_why_a_login_failed(place, project, monkeypatch):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        hosts = f"{HOST}:{closed.getsockname()[1]},{HOST}:{place.port}"
        monkeypatch.setenv("WHERE", f"postgresql://{USER}:hunter3@{hosts}/{place.name}")
        error = project.refused()
    assert "password authentication failed" in error
    assert "Trying again" not in error


def test_the_host_of_the_address_wins(place, project, monkeypatch):
    place.write(FIRST)
    monkeypatch.setenv("PGHOSTADDR", "no address at all")
    project.run()


@pytest.mark.parametrize("options", ["", "?connect_timeout=9", "?require_auth=scram-sha-256"])
def test_a_server_that_is_full_or_refuses_in_chinese(chinese, project, monkeypatch, options):
    monkeypatch.setenv("WHERE", chinese.url(chinese.port, chinese.name, "hunter3") + options)
    error = project.refused()
    assert "Cannot log in" in error
    assert "authentication failed" not in error
    assert "Trying again" not in error

    chinese.execute(f"CREATE ROLE {chinese.name} LOGIN PASSWORD '{PASSWORD}'")
    url = chinese.url(chinese.port, chinese.name).replace(USER, chinese.name)
    with ExitStack() as others:
        with suppress(library("adbc_driver_manager").OperationalError):
            while True:
                others.enter_context(library("adbc_driver_postgresql.dbapi").connect(url))
        monkeypatch.setenv("WHERE", url + options)
        assert project.run(code=1).err.count("Trying again") == 2


@pytest.mark.parametrize("chinese_port", ["zh_CN.UTF-8"], indirect=True)
def test_a_role_at_its_limit_is_waited_for_in_chinese(chinese, project, monkeypatch):
    chinese.execute(f"CREATE ROLE {chinese.name} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT 0")
    url = chinese.url(chinese.port, chinese.name).replace(USER, chinese.name)
    monkeypatch.setenv("WHERE", url)
    error = project.run(code=1).err
    assert error.count("Trying again") == 2
    assert "连接太多" in error


@pytest.mark.parametrize("row", [1, 400_000])
def test_the_faults_of_a_query_in_chinese(chinese, project, row):
    def failing(condition):
        rows = "(SELECT generate_series(1, 400000) AS i) AS series"
        columns = ", ".join(f"i * 1.5::float8 AS {name}" for name in "abcde")
        return f"SELECT i AS id, {columns} FROM {rows} WHERE i <> {row} OR {condition}"

    ended = asking(project, failing("NOT pg_terminate_backend(pg_backend_pid())")).run(code=1)
    assert ended.err.count("Trying again") == 2
    assert "${WHERE}': 除以零" in asking(project, failing(f"1 / (i - {row}) > 0")).refused()
    chinese.execute("CREATE SEQUENCE s")
    assert "only reads" in asking(project, failing("nextval('s') > 0")).refused()
    deleting = "WITH d AS (DELETE FROM marts.t RETURNING *) SELECT * FROM d"
    assert "only reads" in asking(project, deleting).refused()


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


def test_a_query_only_reads(place, project):
    def query(text):
        return project.define(source={"postgres": "${WHERE}", "query": text})

    place.write(FIRST)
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


def test_a_new_password_is_no_new_source_and_results_go_into_a_database(place, project):
    place.write(FIRST)
    project.load(FIRST[:1]).define(output="source.duckdb").run()
    place.execute(f"CREATE ROLE {place.name} SUPERUSER LOGIN PASSWORD 'a@b'")
    place.write(SECOND)
    url = f"postgres://{place.name}:a%40b@{HOST}:{place.proxy.port}/{place.name}?sslmode=disable"
    project.define(source={"postgres": url, "table": "marts.t"}).run()
    assert project.value("SELECT count(*) FROM x_runs") == 2
    assert "a%40b" not in stored_text(project)


def test_a_check_reads_a_numeric_of_any_length(place, project):
    place.write(FIRST)
    total = "CASE WHEN id = 7 THEN 1 ELSE 1000 END / 3::numeric AS total"
    asking(project, f"SELECT *, {total} FROM marts.t", checks={"within": "a <= total"})
    assert "fails in 1 row: '7'" in project.refused()


@pytest.mark.parametrize("other", ["'N' || chr(8203)", "'\uff4e'"])
def test_the_way_out_of_two_spellings_works_when_pasted(place, project, other):
    place.write(FIRST)
    zone = f"CASE WHEN id < 9 THEN {other} WHEN id < 25 THEN 'n' ELSE 's' END"
    place.execute(f"CREATE VIEW marts.zoned AS SELECT *, {zone} AS zone FROM marts.t")
    error = asking(project, "SELECT * FROM marts.zoned", peer_group="zone").refused()
    mended = error.rpartition("in place of the column: ")[2].strip()
    asking(project, f"SELECT id, a, b, c, d, e, {mended} FROM marts.zoned").run()
    assert set(project.column("SELECT peer_group FROM x_scores")) == {"n", "s"}
