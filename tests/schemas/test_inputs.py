"""The rules that input values must pass, and all that is derived from their pandera checks."""

import math

import duckdb
import numpy as np
import polars as pl
import pytest

from eigenindex.model.sql_form.inputs import read_indicators
from eigenindex.pca_ops.statistics.spread import extremes
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import ValueRule, failing_columns, failures, rules
from eigenindex.sources.scan.row_filter import RowFilter

RULES = [
    ValueRule(),
    ValueRule(min=-1, max=1),
    ValueRule(min=0, max=0.5),
    ValueRule(min=0, required=True),
    ValueRule(positive=True),
    *(ValueRule(transform=name) for name in ("log", "log1p", "sqrt")),
]
NEAR_BOUNDS = [math.nextafter(edge, way) for edge in (-1, 0, 1) for way in (-2, edge, 2)]
TRIED = np.array([*NEAR_BOUNDS, -0.0, np.nan, np.inf, -np.inf, 1.79e308, -1.79e308])


def refused_by_pandera(rule):
    return sorted({row for _, rows in failures(TRIED, rule) for row in rows.tolist()})


@pytest.mark.parametrize("rule", RULES)
def test_a_columns_extremes_give_panderas_verdict(rule):
    columns = np.array([[0.5, value] for value in TRIED] + [[np.nan, np.nan]])
    failing = [place for place, column in enumerate(columns) if list(failures(column, rule))]
    assert 0 < len(failing) < len(columns)
    gap_if_any = np.where(np.isnan(columns).any(axis=1), np.nan, 0.5)
    cells = np.column_stack([*extremes(columns), gap_if_any])
    assert failing_columns([rule] * len(columns), cells) == failing


def test_stacked_columns_are_each_held_to_their_own_rule():
    column_rules = [rule for rule in RULES for _ in TRIED]
    cells = np.tile(TRIED, len(RULES))[:, None]
    expected = [
        place * len(TRIED) + row
        for place, rule in enumerate(RULES)
        for row in refused_by_pandera(rule)
    ]
    assert failing_columns(column_rules, cells) == expected


@pytest.mark.parametrize("rule", RULES)
def test_the_row_filter_sets_aside_what_pandera_refuses(rule):
    row_filter = RowFilter(("a",), (rule,), {}, shows_values=True, rows_without_period=0)
    invalid = row_filter.invalid(TRIED[None, :], np.zeros(len(TRIED), np.uint64))
    assert np.flatnonzero(invalid).tolist() == refused_by_pandera(rule)


@pytest.mark.parametrize("keys", [{}, {"min": -1, "max": 1}, {"transform": "log1p"}])
def test_the_scoring_sql_refuses_what_pandera_refuses(keys):
    settings = Settings(entity="id", indicators={"a": keys, "b": "free"}, on_invalid="exclude")
    reading = read_indicators(settings, ["a"], {"a": "a"})
    with duckdb.connect() as connection:
        connection.register("new_rows", pl.DataFrame({"a": TRIED}).to_arrow())
        read = f"SELECT {', '.join(reading.read)} FROM new_rows"
        valid = connection.sql(f"SELECT {', '.join(reading.checked)} FROM ({read})").pl()["valid"]
    assert (~valid).arg_true().to_list() == refused_by_pandera(*rules(settings, ["a"], ()))
