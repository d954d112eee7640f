"""The steps from a table to a ranking."""

import pickle
from functools import partial

import numpy as np
import pandera.polars as pandera
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.api.fitting import fit_components, rank_entities, standardize, validate_table
from tests.api.recipes import CAPPED, PLAIN, RECIPES, table


def settings_of(recipe):
    return eigenindex.Settings(entity="id", **recipe)


@pytest.mark.parametrize(
    "recipe",
    [
        RECIPES["per period"],
        {"indicators": CAPPED, "by": "zone", "missing": "mean", "fit_weight": "e"},
        {"indicators": PLAIN, "matrix": "covariance"},
    ],
)
def test_the_standardized_values_times_the_weights_are_the_scores(recipe):
    rows = table(recipe)
    standardized = standardize(rows, settings_of(recipe))
    index = fit_components(standardized)
    groups = [recipe[key] for key in ("by", "period") if key in recipe]
    values = standardized.values.with_columns(pl.col(groups).cast(pl.String)).with_row_index()
    terms = values.unpivot(list("abcd"), index=["index", *groups], variable_name="indicator")
    terms = terms.join(index.table("weights"), [*groups, "indicator"])
    sums = terms.group_by("index").agg(pl.col("value").dot("weight")).sort("index")
    assert_allclose(sums["value"], index.score(rows).drop_nulls(), atol=1e-9)


def test_the_standardized_values_are_z_scores_or_on_the_chosen_scale():
    rows = table().drop_nulls()
    values = rows.select(list("abcd")).to_numpy()
    z_scores = standardize(rows, settings_of({"indicators": PLAIN})).values
    assert z_scores["id"].equals(rows["id"])
    assert_allclose(z_scores.drop("id"), (values - values.mean(0)) / values.std(0, ddof=1))
    scaled = standardize(rows, settings_of({"indicators": PLAIN, "normalize": "minmax"})).values
    assert_allclose(scaled["d"], (values[:, 3].max() - values[:, 3]) / np.ptp(values[:, 3]))


def test_rows_that_are_set_aside_have_no_standardized_values():
    rows = table().with_columns(a=pl.when(pl.col("id") == 1).then(np.inf).otherwise("a"))
    recipe = {"indicators": PLAIN, "on_invalid": "exclude", "max_invalid": 0.1, "missing": "mean"}
    assert validate_table(rows, settings_of(recipe)).equals(rows)
    assert set(standardize(rows, settings_of(recipe)).values["id"]) == set(range(90)) - {1}


@pytest.mark.parametrize(
    "keys",
    [
        {"missing": "pca", "score_scale": "percent", "clusters": {"count": 2}},
        {"normalize": "percent_rank", "method": "topsis", "grades": 3},
    ],
)
def test_a_standardized_table_can_be_pickled_and_fitted_again(keys):
    recipe = {"indicators": CAPPED} | keys
    standardized = standardize(table().to_arrow(), {"entity": "id"} | recipe)
    expected = eigenindex.fit(table(), entity="id", **recipe).rank(table())
    for copy in (standardized, standardized, pickle.loads(pickle.dumps(standardized))):
        assert rank_entities(fit_components(copy), table()).equals(expected)


def test_every_step_refuses_bad_rows():
    settings = settings_of({"indicators": PLAIN, "checks": {"ordered": "a < b + 100"}})
    index = fit_components(standardize(table(), settings))
    rows = table().with_columns(a=pl.when(pl.col("id") == 1).then(500).otherwise("a"))
    for step in (validate_table, standardize):
        with pytest.raises(eigenindex.InputError, match="ordered"):
            step(rows, settings)
    with pytest.raises(eigenindex.InputError, match="ordered"):
        rank_entities(index, rows)


def test_a_schema_of_ones_own_is_applied_too():
    settings = settings_of({"indicators": PLAIN})
    columns = {"zone": pandera.Column(pl.Int64, pandera.Check.le(11))}
    assert validate_table(table(), settings, pandera.DataFrameSchema(columns)).equals(table())
    columns = {"zone": pandera.Column(pl.Int64, pandera.Check.le(10)), "f": pandera.Column()}
    with pytest.raises(eigenindex.InputError) as raised:
        validate_table(table(), settings, pandera.DataFrameSchema(columns))
    assert len(raised.value.problems) == 2
    assert "fails for 'zone' in 30 cases: 11, 11" in str(raised.value)


def test_a_step_that_is_given_the_wrong_thing_says_so():
    with pytest.raises(eigenindex.InputError, match="what `standardize` returns, not a DataFrame"):
        fit_components(table())
    with pytest.raises(eigenindex.InputError, match="what `fit_components` returns"):
        rank_entities(table(), table())


@pytest.mark.long
def test_standardized_values_are_not_standardized_again():
    settings = settings_of({"indicators": PLAIN})
    standardized = standardize(table(), settings)
    index = fit_components(standardized)
    values = standardized.values
    for mistaken in (standardized, values, pickle.loads(pickle.dumps(values))):
        for method in (partial(rank_entities, index), index.score, index.reconstruct):
            with pytest.raises(eigenindex.InputError, match="the table in its original units"):
                method(mistaken)
    assert index.rank(pl.DataFrame(values.get_columns())).height == values.height
    for of_values in (
        eigenindex.fit(values, settings),
        fit_components(standardize(values, settings)),
    ):
        assert type(of_values.rank(values)) is pl.DataFrame
        assert_allclose(of_values.score(values), index.score(table()).drop_nulls(), atol=1e-9)


@pytest.mark.long
def test_fit_takes_the_settings_that_the_tasks_take():
    keys = {"entity": "id", "indicators": PLAIN, "by": "zone"}
    expected = eigenindex.fit(table(), **keys).rank(table())
    for settings in (keys, eigenindex.Settings(**keys)):
        assert eigenindex.fit(table(), settings).rank(table()).equals(expected)
    with pytest.raises(eigenindex.InputError, match="Remove 'method'"):
        eigenindex.fit(table(), keys, method="entropy")
    with pytest.raises(eigenindex.InputError, match="`entity`"):
        eigenindex.fit(table(), indicators=PLAIN)
    with pytest.raises(eigenindex.InputError, match="`indicators` is <DataFrame>, but"):
        eigenindex.fit(table(), entity="id", indicators=table())
