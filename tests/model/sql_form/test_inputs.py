"""The scoring SQL treats a bad value as a run does."""

import duckdb
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import factor_data

INDICATORS = {
    "a": {"transform": "log"},
    "b": {"min": 0, "max": 50},
    "c": {"per": "people"},
    "d": "higher",
}
FAULTS = [
    ("a", -1),
    ("a", "inf"),
    ("b", 51),
    ("b", -1),
    ("people", 0),
    ("d", "'n/a'"),
    ("d", "'1_0'"),
]


def spoil(project, row, column, value):
    value = "'inf'::DOUBLE" if value == "inf" else value
    project.change(f"UPDATE t SET {column} = {value} WHERE id = {row}")


def scored(project):
    query = project.value("SELECT sql FROM x_scorer")
    with duckdb.connect(project.source) as connection:
        connection.execute("CREATE TEMP VIEW new_rows AS FROM t")
        return connection.sql(f"FROM ({query}) ORDER BY id").pl()


def table():
    return factor_data(40, 4).with_columns(pl.col("d").cast(pl.String), people=2.0)


@pytest.mark.parametrize("missing", ["exclude", "mean"])
def test_a_row_that_is_set_aside_has_no_score(project, missing):
    keys = {"on_invalid": "exclude", "max_invalid": 0.2, "missing_codes": [], "missing": missing}
    project.index(table(), indicators=INDICATORS, **keys)
    for row, fault in enumerate(FAULTS):
        spoil(project, row, *fault)
    project.run()
    scores = scored(project)["score"]
    assert scores[: len(FAULTS)].is_null().all()
    assert_allclose(scores[len(FAULTS) :], project.scores(), atol=1e-12)


@pytest.mark.long
def test_a_value_that_would_stop_a_run_stops_the_query(project):
    project.index(table(), indicators=INDICATORS).run()
    for column, value in FAULTS:
        spoil(project.load(table()), 0, column, value)
        with pytest.raises(duckdb.Error, match=f"A value of '{column}' is"):
            scored(project)
