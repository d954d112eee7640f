"""`input_schema` gives a user's frame the verdict that a run would give it."""

import datetime
import math
import re
import subprocess
import sys

import pandera.polars as pa
import polars as pl
import pytest

import eigenindex
from eigenindex.errors import InputError
from eigenindex.schemas import Settings, input_schema
from tests.support import ROOT, factor_data

KEYS = {
    "entity": "id",
    "indicators": {
        "a": {"min": 0, "max": 50},
        "b": {"transform": "log"},
        "c": {"per": "size", "transform": "sqrt"},
        "kind": "categorical",
    },
    "fit_weight": "weight",
    "missing_codes": [-99.9],
    "checks": {"within": "a <= total"},
}
SCHEMA = input_schema(Settings(**KEYS))


def table(name="a", value=10.0, dtype=None):
    """A sound table, but for the value in row 3 of one column."""
    frame = factor_data(30, 3).with_columns(
        pl.format("r{}", "id").alias("id"),
        kind=pl.format("k{}", pl.col("id") % 2),
        size=2.0 + pl.col("id") % 3,
        weight=1.0,
        total=100.0,
    )
    column = frame[name].cast(dtype or frame[name].dtype)
    return frame.with_columns(column.scatter(3, value))


def failed(schema, frame):
    try:
        schema.validate(frame, lazy=True)
    except pa.errors.SchemaErrors as errors:
        return set(errors.failure_cases["check"])
    return set()


@pytest.mark.parametrize(
    ("frame", "checks"),
    [
        (table(), []),
        (table("a", None), []),
        (table("a", math.nan), []),
        (table("a", -99.9), []),
        (table("a", -99.9, pl.Float32), []),
        (table("a", " -99.9 ", pl.String), []),
        (table("a", "\u00a07e0", pl.String), []),
        (table("a", "", pl.String), []),
        (table("a", 7, pl.Int8), []),
        (table("total", -99.9), []),
        (table().rename({"a": " A", "total": "TOTAL"}), []),
        (table("a", -1.0), ["min"]),
        (table("a", 51.0), ["max"]),
        (table("b", math.inf), ["finite"]),
        (table("b", "nan", pl.String), ["finite"]),
        (table("b", "1_000", pl.String), ["finite"]),
        (table("b", 0.0), ["domain"]),
        (table("c", -1.0), ["quotient"]),
        (table("size", 0.0), ["positive"]),
        (table("weight", -0.5), ["min"]),
        (table("weight", math.nan), ["not_nullable"]),
        (table("total", 1.0), ["within"]),
        (table("id", None), ["not_nullable"]),
        (table("id", ""), ["blank"]),
        (table("id", "r4"), ["multiple_fields_uniqueness"]),
        (table().with_columns(id=pl.Series([math.nan, *range(29)])), ["not_nullable"]),
        (table().drop("kind"), ["column_in_dataframe"]),
    ],
)
def test_the_schema_and_a_run_agree(frame, checks):
    assert failed(SCHEMA, frame) == set(checks)
    if checks:
        with pytest.raises(InputError):
            eigenindex.fit(frame, **KEYS)
    else:
        eigenindex.fit(frame, **KEYS)


def test_a_type_without_numbers_and_a_check_that_is_no_condition_fail():
    assert "dtype('Float64')" in failed(SCHEMA, table().with_columns(b=datetime.date(2020, 1, 1)))
    schema = input_schema(Settings(**KEYS | {"checks": {"sum": "a + b"}}))
    with pytest.raises(pa.errors.SchemaError, match="must give true or false"):
        schema.validate(table())


def test_the_frame_comes_back_as_read_under_its_own_names():
    frame = table("a", "-99.9", pl.String).rename({"a": "A"})
    valid = SCHEMA.validate(frame.lazy()).collect()
    assert valid.columns == frame.columns
    assert valid["A"].dtype == pl.Float64
    assert valid["A"].is_null().arg_true().to_list() == [3]
    assert failed(SCHEMA, table("a", -1.0).lazy()) == {"min"}


@pytest.mark.parametrize("name", ["*", "^b.*$"])
def test_a_name_like_a_pattern_is_only_a_name(name):
    keys = {"indicators": {name: {"min": 0}, "b": "free"}, "checks": {"low": f'"{name}" < 5'}}
    schema = input_schema(Settings(entity="id", **keys))

    def frame(value):
        return pl.DataFrame([pl.Series("id", [1]), pl.Series(name, [value]), pl.Series("b", [-1])])

    assert schema.validate(frame(1)).columns == ["id", name, "b"]
    assert failed(schema, frame(-1)) == {"min"}
    assert failed(schema, frame(9)) == {"low"}


def test_with_segments_an_entity_may_be_in_each():
    schema = input_schema(eigenindex.Settings(entity="id", indicators=["a", "b"], by="kind"))
    assert failed(schema, table("id", "r4")) == set()
    assert failed(schema, table("id", "r5")) == {"multiple_fields_uniqueness"}


def test_an_extended_schema_keeps_its_rules_and_leaves_the_first_alone():
    extended = SCHEMA.add_columns({"note": pa.Column(str)}).update_column("b", nullable=False)
    frame = table("a", -1.0).with_columns(b=pl.lit("-99.9"))
    assert failed(extended, frame) == {"column_in_dataframe", "not_nullable", "min"}
    assert failed(SCHEMA, frame) == {"min"}


def test_the_examples_in_the_manual_run():
    page = (ROOT / "docs/schemas.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    exec("\n".join(examples), {})


def test_the_package_is_imported_without_pandera():
    script = (
        "import sys, eigenindex.schemas; sys.exit(bool({'pandera', 'polars'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


@pytest.mark.parametrize("keys", [{"entity": "id"}, {"entity": "kind", "period": "id"}])
def test_an_absent_key_is_the_only_failure(keys):
    schema = input_schema(keys | {"indicators": ["a", "b"]})
    assert failed(schema, table().drop("id")) == {"column_in_dataframe"}
    assert failed(schema, pl.concat([table(), table()])) == {"multiple_fields_uniqueness"}


def test_a_segment_of_spaces_is_blank_as_in_a_run():
    keys = {"entity": "id", "indicators": ["a", "b"], "by": "kind"}
    frame = table("kind", " \u3000")
    assert failed(input_schema(keys), frame) == {"blank"}
    with pytest.raises(InputError, match="'kind' is empty"):
        eigenindex.fit(frame, keys)


def test_what_is_no_settings_is_refused():
    with pytest.raises(InputError, match="or as a dict, not as a DataFrame"):
        input_schema(table())
