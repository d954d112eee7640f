"""Input that is unusual and yet sound passes validation, and keeps its names and types."""

import datetime
import decimal
import uuid

import duckdb
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import factor_data


def test_all_kinds_of_number_serve(project):
    frame = factor_data().with_columns(pl.exclude("id", "e").round(0), e=(pl.col("e") > 10) * 1.0)
    project.index(frame).run()
    expected = project.scores()
    project.change(
        "CREATE OR REPLACE TABLE t AS SELECT id, a::HUGEINT AS a, b::DECIMAL(9, 2) AS b, "
        "' ' || c || 'e0' AS c, d::FLOAT AS d, e::BOOLEAN AS e FROM t"
    )
    assert "Published" in project.run("--force").out
    assert_allclose(project.scores(), expected, atol=1e-12)


def test_awkward_names_just_work(project):
    names = ["2020", "no", 'it\'s "x"', "*", "^a.*$", "人均 GDP", "[b]{c}", "rowid", "k0"]
    frame = factor_data(indicators=9).rename(dict(zip("abcdefghi", names, strict=True)))
    frame = frame.rename({"id": '地 "区" *'}).with_columns(
        pl.Series('地 "区" *', [f"[red]\x1b[31m{n}" for n in range(60)])
    )
    project.load(frame, '"my table"')
    project.definition.write_text(
        "name: 指数 'a' {b}\nsource: {database: source.duckdb, table: my table}\n"
        'entity: 地 "区" *\n'
        "indicators: [2020, no, it's \"x\", '*', ^a.*$, ' 人均 gdp', '[b]{c}', rowid, k0]\n",
        encoding="utf-8",
    )
    project.keys = {"name": "指数 'a' {b}"}
    printed = project.run().out
    assert "[red]\\x1b[31m" in printed
    assert "\x1b" not in printed
    assert project.sql("FROM \"指数 'a' {b}_scores\"").columns[0] == '地 "区" *'
    assert project.value("SELECT count(*) FROM \"指数 'a' {b}_contributions\"") == 60 * 9


@pytest.mark.parametrize(
    ("kind", "expression", "first"),
    [
        ("HUGEINT", "10::HUGEINT * 10000000000000000000 + id", 10**20),
        ("UUID", "printf('00000000-0000-0000-0000-%012d', id)", uuid.UUID(int=0)),
        ("DECIMAL(9,2)", "id / 4", decimal.Decimal(0)),
        ("DATE", "DATE '2020-01-01' + id::INT", datetime.date(2020, 1, 1)),
        ("TIMESTAMP", "TIMESTAMP '2020-01-01' + to_seconds(id)", datetime.datetime(2020, 1, 1)),
        ("ENUM('0', '1', '2', '3', '4')", "id::VARCHAR", "0"),
    ],
)
def test_keys_keep_their_types(project, kind, expression, first):
    project.index(factor_data(5, 2))
    project.change(f"CREATE OR REPLACE TABLE t AS SELECT ({expression})::{kind} AS id, a, b FROM t")
    project.run()
    project.run("--force")
    with duckdb.connect(project.results, read_only=True) as connection:
        for view in ("scores", "history", "changes", "contributions"):
            ids = connection.sql(f"SELECT DISTINCT id FROM x_{view} ORDER BY id")
            assert (str(ids.types[0]), ids.fetchall()[0][0], len(ids)) == (kind, first, 5)
