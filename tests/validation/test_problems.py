"""Bad input ends with exit code 2, names its cause, and publishes nothing."""

import numpy as np
import polars as pl
import pytest

from tests.support import factor_data


def query(text):
    return {"database": "source.duckdb", "query": text}


def test_every_problem_is_listed_at_once(project):
    frame = factor_data(indicators=6).with_columns(pl.col("d").cast(pl.String), e=0.1)
    indicators = {"a": "higher", "b": {"min": 0, "max": 100}, "c": {"transform": "log"}}
    project.index(frame, indicators=indicators | dict.fromkeys(["d", "e", "ff"], "higher"))
    project.change(
        "UPDATE t SET a = 'inf' WHERE id = 1; UPDATE t SET b = -4 WHERE id = 2;"
        "UPDATE t SET b = 400 WHERE id = 3; UPDATE t SET c = 0 WHERE id = 4;"
        "UPDATE t SET d = '1_000' WHERE id = 5; UPDATE t SET id = NULL WHERE id = 6;"
        "UPDATE t SET id = 8 WHERE id = 7"
    )
    message = project.refused()
    for expected in [
        "9 problems",
        "no column 'ff' in table 't'. Did you mean 'f'?",
        "'id' is NULL or empty in 1 row",
        "'8' (2 rows)",
        "'a' is infinite in 1 row: '1' has inf",
        "below its `min` of 0 in 1 row: '2' has -4",
        "above its `max` of 100 in 1 row: '3' has 400",
        "domain of `log` (values above 0) in 1 row: '4' has 0",
        "not a number in 1 row: '5' has '1_000'",
        "'e' has the same value",
    ]:
        assert expected in message
    assert not project.results.exists()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"source": {"database": "source.duckdb", "table": "tt"}}, "Did you mean 't'?"),
        ({"source": {"database": "index.yaml", "table": "t"}}, "not a DuckDB database"),
        ({"source": query("FROM t WHERE false")}, "no rows"),
        ({"source": query("FROM t LIMIT 2")}, "at least 3"),
        ({"source": query("FROM t LIMIT 1")}, "at least 3"),
        ({"source": query("FROM nowhere")}, "nowhere"),
        ({"source": query("SELECT * REPLACE (('x' || id)::INT AS a) FROM t")}, "Cannot read"),
        ({"source": query("SELECT * REPLACE (DATE '2020-01-01' AS a) FROM t")}, "holds DATE"),
        ({"source": query("SELECT * REPLACE (a * 1e200 AS a) FROM t")}, "over 1e70"),
        ({"source": query("SELECT * REPLACE (NULL::DOUBLE AS a) FROM t")}, "'a' (60)"),
        ({"source": query("SELECT *, id AS Rank FROM t"), "entity": "Rank"}, "named like"),
        ({"source": query("SELECT *, -1 AS w FROM t"), "fit_weight": "w"}, "is negative"),
        ({"source": query("SELECT *, nullif(id, 3) w FROM t"), "fit_weight": "w"}, "missing in 1"),
        ({"source": {"parquet": "none/*.parquet"}}, "No file matches"),
        ({"indicators": ["a"]}, "at least 2 indicators"),
        ({"indicators": ["a", "b", "A"]}, "column 'a' twice"),
        ({"entity": "nobody"}, "no column 'nobody'"),
        ({"components": 85}, "write 0.85"),
        ({"orient": {4: "a"}, "components": 2}, "index keeps 2"),
    ],
)
def test_refusals(project, keys, expected):
    assert expected in project.index(factor_data(), **keys).refused()
    assert not project.results.exists()


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM t",
        "WITH d AS (DELETE FROM t RETURNING *) FROM d",
        "FROM t; DROP TABLE t",
        "COPY t TO 'copy.csv'",
    ],
)
def test_a_query_that_writes_is_refused(project, text):
    project.index(factor_data(), source=query(text))
    before = project.source.read_bytes()
    assert "only reads" in project.refused()
    assert project.source.read_bytes() == before
    assert not (project.folder / "copy.csv").exists()


def test_a_missing_source_is_never_created(project):
    project.define(indicators=["a", "b"], output="source.duckdb")
    assert "no database" in project.refused()
    assert [file.name for file in project.folder.iterdir()] == ["index.yaml"]


def test_equal_eigenvalues_leave_no_first_component(project):
    frame = pl.DataFrame({"id": range(4), "a": [1, 1, -1, -1], "b": [1, -1, 1, -1]})
    assert "no first component" in project.index(frame).refused()


def test_the_number_of_components_that_a_tie_advises_works(project):
    # With equal correlations, every eigenvalue but the first is the same.
    values = np.vstack([np.eye(4), -np.eye(4), np.ones(4), -np.ones(4)])
    frame = pl.DataFrame(values, list("abcd"), orient="row").with_row_index("id")
    project.index(frame, method="squared_loadings", components=3)
    assert "Set `components: 1`" in project.refused()
    project.define(components=1).run()


def test_gaps_are_excluded_with_their_reason_up_to_a_limit(project):
    project.index(factor_data(10)).change("UPDATE t SET a = NULL, c = 'nan' WHERE id < 2")
    assert "missing a and c" in project.run().out
    assert project.sql("FROM x_excluded ORDER BY id").rows() == [
        (n, "missing a and c") for n in (0, 1)
    ]
    project.change("UPDATE t SET b = NULL WHERE id = 2")
    assert "3 of 10 rows (30%)" in project.refused()
    assert project.value("SELECT count(*) FROM x_scores") == 8
