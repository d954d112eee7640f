"""The transformer, by scikit-learn's own checks and as its users would use it."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import eigenindex
from eigenindex.sklearn import CompositeIndex, InputValueError
from tests.api.recipes import RECIPES, table
from tests.support import factor_data

FRAME = factor_data().drop("id")
ARRAY = FRAME.to_numpy()


@pytest.mark.long
@estimator_checks.parametrize_with_checks([CompositeIndex(method="squared_loadings")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.long
@estimator_checks.parametrize_with_checks([CompositeIndex()])
def test_with_the_defaults_only_a_refusal_of_noise_fails_a_check(estimator, check):
    try:
        check(estimator)
    except (InputValueError, AssertionError) as error:
        if "point against the declared direction" not in f"{error} {error.__cause__}":
            raise
        pytest.xfail("it fits on noise, whose first component does not rise with every column")


@pytest.mark.long
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_set_output_transform_polars,
    ],
)
def test_scikit_learns_checks_of_names_and_containers(check):
    check("CompositeIndex", CompositeIndex(method="squared_loadings"))


def test_every_setting_is_a_parameter():
    parameters = CompositeIndex().get_params().keys() - {"fit_on"} | {"fit"}
    assert parameters == eigenindex.Settings.model_fields.keys()


def test_by_default_it_is_the_first_component_of_z_scores():
    z_scores = (ARRAY - ARRAY.mean(0)) / ARRAY.std(0, ddof=1)
    expected = PCA(1).fit_transform(z_scores)
    for X in (ARRAY, FRAME, FRAME.to_arrow()):
        assert_allclose(CompositeIndex().fit_transform(X), expected, atol=1e-9)


def test_with_settings_it_scores_as_the_index_does():
    recipe = dict(RECIPES["everything"])
    rows = table(recipe)
    expected = eigenindex.fit(rows, entity="id", **recipe).score(rows)
    transformer = CompositeIndex(entity="id", fit_on=recipe.pop("fit"), **recipe)
    assert_array_equal(clone(transformer).fit_transform(rows).ravel(), expected)


def test_columns_that_a_parameter_names_are_no_indicators():
    rows = FRAME.with_columns(name=pl.int_range(60).cast(pl.String), half=pl.int_range(60) % 2)
    fitted = CompositeIndex(entity="name", by="half", fit_weight="e").fit(rows)
    assert list(fitted.index_.settings.indicators) == list("abcd")


def test_it_is_tuned_in_a_pipeline_and_pickled():
    pipeline = make_pipeline(CompositeIndex(), LinearRegression())
    grid = {"compositeindex__method": ["first_component", "equal_weights"]}
    z_scores = (ARRAY - ARRAY.mean(0)) / ARRAY.std(0)
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(FRAME, z_scores.sum(1))
    assert search.best_score_ > 0.99
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(FRAME), search.predict(FRAME))


def test_it_gives_a_frame_when_asked():
    scores = CompositeIndex().set_output(transform="polars").fit_transform(FRAME)
    assert scores.schema == {"score": pl.Float64}


def test_a_gap_is_an_error_until_the_user_says_what_to_do():
    with_gap = FRAME.with_columns(pl.when(pl.int_range(60) != 3).then("b"))
    for X in (with_gap, with_gap.to_numpy()):
        with pytest.raises(ValueError, match="NaN"):
            CompositeIndex().fit(X)
        scores = CompositeIndex(missing="exclude").fit_transform(X)
        assert np.flatnonzero(np.isnan(scores)).tolist() == [3]


def test_bad_settings_and_data_are_value_errors_in_our_words():
    with pytest.raises(ValueError, match="Did you mean 'entropy'") as raised:
        CompositeIndex(method="entropi").fit(FRAME)
    assert isinstance(raised.value, eigenindex.InputError)
    with pytest.raises(ValueError, match="'x1'"):
        CompositeIndex().fit(np.column_stack([ARRAY[:, 0], np.ones(60)]))


def test_absent_columns_are_reported_in_the_users_terms():
    pipeline = make_pipeline(StandardScaler(), CompositeIndex(["a", "b"]))
    with pytest.raises(InputValueError, match=r"name 'a' and 'b', but X is an array.*set_output"):
        pipeline.fit(FRAME)
    assert pipeline.set_output(transform="polars").fit_transform(FRAME).columns == ["score"]
    with pytest.raises(InputValueError, match="no column 'z'") as raised:
        CompositeIndex(["a", "z"]).fit(FRAME)
    assert "row number" not in str(raised.value)
