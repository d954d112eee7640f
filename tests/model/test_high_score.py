"""`high_score: bad` turns obstacles and advice round, and leaves scores and models alone."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenindex
from tests.report.reading import report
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


def test_distance_from_a_target_can_raise_a_bad_score(project):
    frame = factor_data(20, 3)
    age = {"label": "Age", "target": 10}
    indicators = {"a": {}, "b": {}, "c": age}
    project.index(frame, indicators=indicators, high_score="bad", method="equal_weights")
    assert "near the target of 'Age' raises the score" in project.run().out

    age["distance"] = "higher"
    assert "near the target" not in project.define(indicators=indicators).accept().out
    x = frame.with_columns(c=(pl.col("c") - 10).abs()).drop("id").to_numpy()
    assert_allclose(project.scores(), ((x - x.mean(axis=0)) / x.std(axis=0, ddof=1)).mean(axis=1))
    assert "a greater distance raises the score" in report(project).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"target": 10, "direction": "higher"}, "write `distance: higher`"),
        ({"distance": "higher"}, "add one, or use `direction`"),
    ],
)
def test_a_direction_of_the_wrong_kind_names_the_right_one(project, keys, advice):
    project.index(factor_data(20, 2), indicators={"a": {}, "b": keys})
    assert advice in project.refused()
