"""A key that would do nothing is refused wherever a model is to be fitted."""

import pytest

import eigenindex
from eigenindex.errors import InputError
from tests.support import factor_data

PILLARS = {"p": ["a", "b"], "q": ["c", "d"]}
TWO_LEVELS = {"pillars": PILLARS, "levels": ["variance_weighted", "equal_weights"]}
MEANS = {"pillars": PILLARS, "levels": [{"aggregate": "mean"}] * 2, "normalize": "minmax"}
CATEGORIES = dict.fromkeys("ab", "categorical")


@pytest.mark.parametrize(
    ("keys", "idle"),
    [
        ({"method": "factor"}, {"rotation": "varimax"}),
        ({"method": "factor"}, {"components": 2}),
        ({"method": "factor"}, {"components": 1.0}),
        ({"method": "factor"}, {"orient": {1: "a"}}),
        (TWO_LEVELS, {"method": "entropy"}),
        (TWO_LEVELS, {"divide_by_kept_share": True}),
        (MEANS, {"aggregate": "geometric"}),
        ({"indicators": {name: {"winsorize": 0.1} for name in "ab"}}, {"winsorize": 0.2}),
    ],
)
def test_a_key_that_changes_no_score_is_refused(project, keys, idle):
    (key,) = idle
    project.index(factor_data(30, 4), **keys, **idle)
    assert f"`{key}" in project.refused()
    project.define(**{key: None}).run()


def test_categories_are_not_filled_by_group(project):
    project.index(factor_data(30, 4), indicators=CATEGORIES, missing="mean", fill_by="c")
    assert "every indicator is categorical" in project.refused()


def test_components_may_serve_the_clusters_of_a_factor(project):
    project.index(factor_data(30, 4), method="factor", components=2, clusters="kmeans").run()
    assert project.value("SELECT max(component) FROM x_loadings") == 2


def test_a_fit_in_python_or_a_refit_is_refused_too(project):
    frame = factor_data(30, 4)
    with pytest.raises(InputError, match="single factor"):
        eigenindex.fit(frame, entity="id", indicators=list("abcd"), method="factor", components=2)
    project.index(frame, method="factor", components=2, frozen=True)
    assert "single factor" in project.refused("--refit")
