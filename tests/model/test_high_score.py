"""`high_score: bad` turns obstacles and advice round, and leaves scores and models alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenindex
from eigenindex.model import reach
from eigenindex.pca_ops.composite.grades import grade_of
from eigenindex.pca_ops.statistics.ranks import ranks
from tests.support import factor_data


def test_adding_it_republishes_a_frozen_model_with_the_other_obstacles(project):
    frame = factor_data(20, 3)
    project.index(frame, frozen=True).run("--refit")
    before = project.scores()
    assert "Published run 2" in project.define(high_score="bad").run().out
    assert_array_equal(project.scores(), before)
    x = frame.drop("id").to_numpy()
    shares = project.column("SELECT weight_share FROM x_weights ORDER BY indicator")
    sizes = shares * (x - x.min(axis=0)) / np.ptp(x, axis=0)
    stored = project.column("SELECT obstacle FROM x_obstacles WHERE id = 3 ORDER BY indicator")
    assert_allclose(stored, sizes[3] / sizes[3].sum())


def test_a_pinned_model_needs_no_refit(project):
    frame = factor_data(20, 3)
    index = eigenindex.fit(frame, entity="id", indicators=list("abc"))
    index.save(project.folder / "model.json")
    project.index(frame, frozen="model.json", high_score="bad").run()
    assert_allclose(project.scores(), index.score(frame))


@pytest.mark.parametrize("high_is_bad", [False, True])
def test_the_score_for_a_rank_or_a_grade_is_the_nearest_that_gives_it(high_is_bad):
    others = np.array([1.0, 5.0, 3.0, 3.0, 4.0])
    cuts = np.array([2.0, 4.0])
    for score in np.arange(0, 6.5, 0.5):
        rank = ranks(np.append(score, others))[0]
        for goal in range(1, 8):
            wanted = reach.score_for_rank(goal, others, high_is_bad)
            expected = rank >= goal if high_is_bad else rank <= goal
            assert reach.reaches(score, wanted, high_is_bad) == expected
        grade = grade_of(score, cuts)
        for place in range(3):
            wanted = reach.score_for_grade(place, cuts, high_is_bad)
            expected = grade >= place if high_is_bad else grade <= place
            assert reach.reaches(score, wanted, high_is_bad) == expected


def test_advice_lowers_a_bad_score():
    frame = factor_data(30, 3)
    indicators = {"a": "higher", "b": "lower", "c": {"target": 10}}
    index = eigenindex.fit(frame, entity="id", indicators=indicators, method="equal_weights")
    x = frame.drop("id").to_numpy().T
    row = reach.Row(index.fitted.models[""], x[:, 0], {}, None)
    wanted = index.score(frame)[0] - 0.2
    seen = np.array([x.min(axis=1), x.max(axis=1)])
    limits = np.array([[-np.inf] * 3, [np.inf] * 3])
    values = reach.needed_values(row, wanted, np.arange(3), seen, limits, high_is_bad=True)
    assert values[0] < x[0, 0]
    assert values[1] > x[1, 0]
    assert abs(values[2] - 10) > abs(x[2, 0] - 10)
    scores = row.scores_with(np.arange(3), values)
    assert (scores <= wanted).all()
    assert_allclose(scores, wanted, atol=1e-3)
