"""The cuts between grades."""

import numpy as np

from tests.model.samples import survey


def test_quantile_grades_follow_the_fit_weight(project):
    frame = survey()
    project.index(frame, fit_weight="people", grades=4).run()
    shares = project.column("SELECT weight FROM x_grades") / frame["people"].sum()
    assert np.abs(shares - 0.25).max() < frame["people"].max() / frame["people"].sum()
    project.define(grades={"quantiles": 4, "weight": "none"}).run()
    assert project.column("SELECT rows FROM x_grades").tolist() == [10] * 4
