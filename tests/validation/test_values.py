"""Every run gets its verdict on keys and values from pandera."""

import pandera.polars as pa
import pytest
from pandera.config import config_context

from eigenindex.validation import sample
from tests.support import factor_data


@pytest.fixture
def validated(monkeypatch):
    """The frames that pandera is given."""
    frames = []
    validate = pa.DataFrameSchema.validate

    def spy(schema, frame, **options):
        frames.append(frame)
        return validate(schema, frame, **options)

    monkeypatch.setattr(pa.DataFrameSchema, "validate", spy)
    return frames


def test_a_small_table_is_validated_whole_and_stacked(project, validated):
    frame = factor_data()
    project.index(frame).run()
    keys, values = validated[:2]
    assert sorted(keys["k0"]) == frame["id"].to_list()
    assert set(values["value"]) == set(frame.drop("id").to_numpy().ravel())


def test_a_large_table_is_validated_by_its_extremes_and_a_sample(project, validated, monkeypatch):
    monkeypatch.setattr(sample, "MOST_CELLS", 20)
    frame = factor_data()
    project.index(frame, indicators={"a": {"min": 0}, "b": {"min": 1}}).run()
    values = validated[1]["value"]
    assert 6 < len(values) < 30
    assert {frame["a"].min(), frame["b"].max()} <= set(values)
    project.change("UPDATE t SET b = 0.5 WHERE id = 31; UPDATE t SET id = 1 WHERE id = 59")
    said = project.refused()
    assert "'b' is below its `min` of 1 in 1 row" in said
    assert "Duplicate keys" in said


def test_switching_pandera_off_does_not_let_a_bad_table_through(project):
    project.index(factor_data(), indicators={"a": {"max": 1}, "b": "higher"})
    project.change("UPDATE t SET id = 1 WHERE id = 2")
    with config_context(validation_enabled=False):
        said = project.refused()
    assert "'a' is above" in said
    assert "Duplicate keys" in said
