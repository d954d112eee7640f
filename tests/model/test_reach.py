"""The value that one indicator would need gets a row to its goal, and is one that it can have."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.model import reach
from eigenindex.pca_ops.composite.grades import grade_of
from eigenindex.pca_ops.statistics.ranks import ranks
from tests.support import factor_data


@pytest.mark.parametrize("high_is_bad", [False, True])
def test_the_score_for_a_rank_or_a_grade_is_the_nearest_that_gives_it(high_is_bad):
    others = np.array([1.0, 5.0, 3.0, 3.0, 4.0])
    cuts = np.array([2.0, 4.0])
    for score in np.arange(0, 6.5, 0.5):
        rank = ranks(np.append(score, others))[0]
        for goal in range(1, 8):
            wanted = reach.score_for_rank(goal, others, high_is_bad=high_is_bad)
            expected = rank >= goal if high_is_bad else rank <= goal
            assert reach.reaches(score, wanted, high_is_bad=high_is_bad) == expected
        grade = grade_of(score, cuts)
        for place in range(3):
            wanted = reach.score_for_grade(place, cuts, high_is_bad=high_is_bad)
            expected = grade >= place if high_is_bad else grade <= place
            assert reach.reaches(score, wanted, high_is_bad=high_is_bad) == expected


def first_row(frame, indicators, **settings):
    """An index of equal weights, its first row, and the domains of a frame's indicators."""
    index = eigenindex.fit(
        frame, entity="id", indicators=indicators, method="equal_weights", **settings
    )
    values = frame.select(list(indicators)).cast(float)
    row = reach.ScoredRow(index.fitted.models[""], np.array(values.row(0)), {}, None)
    domains = {
        column.name: reach.Domain(
            lowest=column.min(), highest=column.max(), is_whole=(column % 1 == 0).all()
        )
        for column in values
    }
    return index, row, domains


def test_advice_lowers_a_bad_score():
    frame = factor_data(30, 4)
    indicators = {
        "a": "higher",
        "b": "lower",
        "c": {"target": 10},
        "d": {"target": 14, "distance": "higher"},
    }
    index, row, domains = first_row(frame, indicators)
    goal = index.score(frame)[0] - 0.2
    needed = reach.needed_values(row, goal, domains, high_is_bad=True)
    assert needed["a"] < frame["a"][0]
    assert needed["b"] > frame["b"][0]
    assert abs(needed["c"] - 10) > abs(frame["c"][0] - 10)
    assert abs(needed["d"] - 14) < abs(frame["d"][0] - 14)
    scores = row.scores_with(np.arange(4), np.array(list(needed.values())))
    assert (scores <= goal).all()
    assert_allclose(scores, goal, atol=1e-3)


@pytest.mark.parametrize(
    ("goal", "flag", "count"), [(0.01, 1, 1), (0.25, 1, 5), (0.5, 1, 10), (0.51, None, 11)]
)
def test_whole_numbers_stay_whole_and_a_flag_stays_0_or_1(goal, flag, count):
    frame = pl.DataFrame({"id": range(4), "flag": [0, 1, 0, 1], "count": [0, 3, 7, 10]})
    _, row, domains = first_row(frame, ["flag", "count"], normalize="minmax")
    needed = reach.needed_values(row, goal, domains, high_is_bad=False)
    assert needed == {"flag": flag, "count": count}


@pytest.mark.parametrize(("high_is_bad", "expected"), [(False, "0.0"), (True, "-0.0001")])
def test_a_boundary_at_zero_is_not_given_as_rounding_error(high_is_bad, expected):
    start = 0.5 if high_is_bad else -0.5
    frame = pl.DataFrame({"id": range(4), "a": [start, 0, -1.5, 2.5], "b": [1.5, 1.5, 0.5, 4.5]})
    index, row, domains = first_row(frame, ["a", "b"])
    goal = index.score(frame)[1]
    if high_is_bad:
        goal = np.nextafter(goal, -np.inf)
    assert str(reach.needed_values(row, goal, domains, high_is_bad=high_is_bad)["a"]) == expected
