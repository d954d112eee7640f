"""A schema's failures name columns and types to a Prefect server, but no row's value."""

import pandera.polars as pa
import polars as pl
import pytest

import eigenindex
from eigenindex.api.databases import write_results
from eigenindex.api.fitting import validate_table
from eigenindex.messages.discretion import without_values
from tests.support import factor_data

SETTINGS = {"entity": "id", "indicators": ["a", "b"]}
FRAME = factor_data()["id", "a", "b"]


class Sourced(pa.DataFrameModel):
    src: str


def told(function, *arguments, **named):
    with pytest.raises(eigenindex.InputError) as raised:
        function(*arguments, **named)
    return " ".join(map(without_values, raised.value.problems))


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (Sourced, "The table lacks 'src', which the schema requires. Correct the table, or"),
        (pa.DataFrameSchema({"src": pa.Column()}, unique=["src"]), "lacks 'src'"),
        (pa.DataFrameSchema({"id": pa.Column(), "a": pa.Column()}, strict=True), "has 'b', which"),
        (pa.DataFrameSchema({"b": pa.Column(), "a": pa.Column()}, ordered=True), "another place"),
        (pa.DataFrameSchema({"a": pa.Column(str)}), "'a' is of type Float64, and fails"),
        (pa.DataFrameSchema({"id": pa.Column(checks=pa.Check.ne(7))}), "in 1 case: […]."),
        ({"a": float}, "from `pandera.polars`, and this dict is not"),
    ],
)
def test_what_the_server_is_told(schema, expected):
    assert expected in told(validate_table, FRAME, SETTINGS, schema)


def test_a_model_class_will_do():
    frame = FRAME.with_columns(src=pl.lit("census"))
    assert validate_table(frame, SETTINGS, Sourced).equals(frame)


def test_the_scores_have_no_schema_that_a_user_could_change(tmp_path):
    index = eigenindex.fit(FRAME, SETTINGS)
    scores = index.rank(FRAME).drop("percentile")
    text = told(write_results, index, scores, tmp_path / "marts.duckdb", name="top")
    assert "lacks 'percentile'" in text
    assert "that `rank_entities` returns" in text
    assert "change the schema" not in text
