"""Grades, and scores on a scale from 0 to 100."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import eigenindex
from tests.support import factor_data


def graded(frame, grades):
    return eigenindex.fit(frame, entity="id", indicators=list("abc"), grades=grades).rank(frame)


def test_quantiles_hold_equal_counts_and_never_split_a_tie():
    assert graded(factor_data(), 4)["grade"].to_list() == sorted("ABCD" * 15)
    tied = factor_data(7)[[0] * 25 + [1, 2, 3, 4, 5, 6] * 5].drop("id").with_row_index("id")
    rows = graded(tied, {"quantiles": 5})
    assert rows.group_by("score").agg(pl.col("grade").n_unique())["grade"].max() == 1
    assert rows["grade"].is_sorted()


def test_fixed_cuts_and_bands():
    rows = graded(factor_data(), {"cuts": [1, -1], "labels": ["优", "良", "差"]})
    assert_array_equal(
        rows["grade"], np.select([rows["score"] >= 1, rows["score"] >= -1], ["优", "良"], "差")
    )
    rows = graded(factor_data(), {"sd": [1]})
    assert_array_equal(rows["grade"] == "A", rows["score"] >= rows["score"].std())


@pytest.mark.parametrize("seed", range(4))
def test_a_percent_scale_ends_exactly_on_its_cuts(seed):
    frame = factor_data(seed=seed)
    keys = {"score_scale": "percent", "grades": {"cuts": [0, 100]}}
    rows = eigenindex.fit(frame, entity="id", indicators=list("abc"), **keys).rank(frame)
    assert rows["score", "grade"][[0, -1]].rows() == [(100, "A"), (0, "B")]
