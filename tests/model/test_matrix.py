"""The checks of a published matrix."""

import polars as pl
import pytest


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        ([0.6, 1, 0.5], "not symmetric: ('a', 'b') = 0.6 against 0.9"),
        ([0.9, 1, -0.9], "eigenvalue -0.8"),
        ([0.9, 2, 0.5], "should be 1: ('b', 'b') = 2"),
    ],
)
def test_a_faulty_matrix_is_refused(project, b, expected):
    frame = pl.DataFrame({"id": list("abc"), "a": [1.0, 0.9, 0.9], "c": [None, None, 1.0]})
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(frame.with_columns(b=pl.Series(b, dtype=pl.Float64)), indicators=list("abc"))
    assert expected in project.define(source=source).refused()
