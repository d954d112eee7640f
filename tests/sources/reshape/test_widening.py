"""A long table gives what the same table gives wide, whatever its types."""

import pytest
from polars.testing import assert_frame_equal

LONG = {"database": "source.duckdb", "table": "long", "long": {"indicator": "s", "value": "v"}}


def both(project, kind, key="i", cell="v", **keys):
    """The scores from a wide table, and then from the long one."""
    project.change(
        f"CREATE TABLE long AS SELECT {key} AS id, DATE '2020-01-01' + y::INT AS day, s, "
        f"CAST({cell} AS {kind}) AS v FROM (SELECT *, CASE WHEN s = 'k' THEN i % 3 WHEN i = 5 AND "
        "s = 'a' THEN -999 ELSE i + y + hash(i, s) % 9 END AS v FROM range(30) r(i), range(2) "
        "q(y), unnest(['a', 'b', 'c', 'k', 'unused']) u(s)) WHERE (i, s) != (7, 'b');"
        "CREATE TABLE t AS PIVOT long ON s USING first(v)"
    )
    indicators = dict.fromkeys("abc", "higher") | {"k": "categorical"}
    project.define(indicators=indicators, period="day", missing_codes=[-999], **keys).run()
    query = "SELECT id::VARCHAR, typeof(id), day, score, rank FROM x_scores ORDER BY ALL"
    wide = project.sql(query), project.sql("SELECT indicator FROM x_weights")
    project.define(source=LONG, output="long.duckdb").run()
    return wide, (project.sql(query), project.sql("SELECT indicator FROM x_weights"))


@pytest.mark.parametrize(
    ("kind", "key", "cell", "missing"),
    [
        ("DECIMAL(9, 2)", "i::DECIMAL(5, 1)", "v", "carry_forward"),
        ("FLOAT", "TIMESTAMPTZ '2020-01-01' + to_hours(i)", "v", "median"),
        ("VARCHAR", "'省' || i", "if(s IN ('k', 'unused'), '0' || v || 'x', ' ' || v)", "exclude"),
    ],
)
def test_types_of_keys_and_values(project, kind, key, cell, missing):
    for wide, long in zip(*both(project, kind, key, cell, missing=missing), strict=True):
        assert_frame_equal(long, wide, abs_tol=1e-9)


def test_faults_of_cells_are_named(project):
    both(project, "VARCHAR")
    project.change("UPDATE long SET v = 'n/a' WHERE id = 3 AND s = 'c'")
    assert "'3 / 2020-01-01' has 'n/a'" in project.refused()
    project.change("INSERT INTO long VALUES (4, '2020-01-01', 'a', NULL)")
    assert "gives the value of '4 / 2020-01-01 / a'" in project.refused()
    project.change("DELETE FROM long")
    assert "no series 'a'" in project.refused()
