"""Every registered operation, in NumPy and in SQL."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.model.sql_form.query import new_column, scorer_query
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.results.model_json import from_json, to_json
from tests.support import factor_data

OPERATIONS = [
    *(("transform", name) for name in TRANSFORMS),
    *(("normalize", name) for name in NORMALIZATIONS),
    *(("method", name) for name in WEIGHTINGS),
    *(("aggregate", name) for name, one in AGGREGATIONS.items() if one.offered),
]


def fitted(frame, kind, name):
    """An index with one operation."""
    indicators = {"a": {}, "b": {}, "c": {"direction": "lower"}}
    keys = {kind: name}
    if kind == "transform":
        indicators["a"], keys = keys, {}
    if kind == "aggregate":
        keys |= {"normalize": "percent_rank", "method": "equal_weights"}
    for column, own in indicators.items() if name == "goalposts" else ():
        own["goalposts"] = [-14, -7] if column == "c" else [7, 14]
    return eigenindex.fit(frame, entity="id", indicators=indicators, score_scale="percent", **keys)


@pytest.fixture
def frame():
    return factor_data().with_columns(c=-pl.col("c"))


@pytest.mark.parametrize(("kind", "name"), OPERATIONS)
def test_numpy_and_sql_agree_on_new_rows(frame, kind, name):
    index = fitted(frame, kind, name)
    assert_allclose([index.score(frame).min(), index.score(frame).max()], [0, 100], atol=1e-9)
    assert np.corrcoef(index.score(frame), frame["a"])[0, 1] > 0.7

    new_rows = factor_data(seed=1).with_columns(c=-pl.col("c"))
    stored = from_json(type(index.fitted), to_json(index.fitted))
    columns = {name: new_column(name, None) for name in "abc"}
    query = scorer_query(stored, index.settings, columns, None)
    with duckdb.connect() as connection:
        connection.register("new_rows", new_rows.to_arrow())
        in_sql = connection.sql(query).pl().sort("id")["score"]
    assert_allclose(in_sql, index.score(new_rows), atol=1e-9)


@pytest.mark.parametrize("method", [name for name, one in WEIGHTINGS.items() if one.compared])
def test_a_method_ranks_alike_when_published_and_when_compared(project, frame, method):
    project.index(
        frame, indicators={"a": "higher", "b": "higher", "c": "lower"}, sensitivity=True
    ).run()
    compared = project.column(
        f"SELECT rank FROM x_method_ranks WHERE method = '{method}' ORDER BY id"
    )
    published = fitted(frame, "method", method).rank(frame).sort("id")["rank"]
    assert published.to_list() == compared.tolist()
