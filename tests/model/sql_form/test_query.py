"""The scoring SQL gives the scores that a run published."""

import duckdb
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.model.samples import with_gaps
from tests.support import factor_data


def households():
    frame = factor_data(120, 6, factors=2).with_columns(
        water=pl.when(pl.col("a") > 11).then(pl.lit("pipe's")).when(pl.col("b") > 10)
        .then(pl.lit("井")).otherwise(pl.lit("river")),
        year=2000 + pl.col("id") % 2,
    )  # fmt: skip
    return with_gaps(frame, ["a", "b", "c", "d", "water"])


HOUSEHOLD_INDICATORS = {
    "a": {"transform": "log", "winsorize": 0.05},
    "b": {"transform": "sqrt"},
    "c": {"target": [14, 15], "transform": "log1p"},
    "d": {"winsorize": 0.1},
    "e": "free",
    "water": "categorical",
}


@pytest.mark.parametrize(
    "keys",
    [
        {"missing": "exclude", "max_excluded": 0.6},
        {"missing": "mean", "score_scale": "percent"},
        {"missing": "median", "period": "year", "fit": "per_period"},
        {"missing": "pca", "score_scale": {"mean": 1000, "sd": 100}},
    ],
)
def test_sql_scoring_and_contributions_equal_the_published_scores(project, keys):
    frame = households()
    frame = frame.with_columns(frame[name].clone().scatter([7], None) for name in "abcd")
    project.index(frame, indicators=HOUSEHOLD_INDICATORS, **keys).run()
    published = project.sql("SELECT id, score FROM x_scores ORDER BY id")
    assert 7 not in published["id"]
    with duckdb.connect() as connection:
        connection.register("new_rows", frame.to_arrow())
        scored = connection.sql(project.value("FROM x_scorer")).pl()
    assert scored.columns == [*frame.columns, "score"]
    assert len(scored) == len(frame)
    scored = scored.drop_nulls("score").sort("id")
    assert scored["id"].equals(published["id"])
    assert_allclose(scored["score"], published["score"], atol=1e-9, rtol=0)
    sums = project.column("SELECT sum(contribution) FROM x_contributions GROUP BY id ORDER BY id")
    assert_allclose(sums, published["score"], atol=1e-9, rtol=0)
    filled = project.column("SELECT id FROM x_contributions WHERE filled AND indicator = 'b'")
    assert set(filled) == set(frame.filter(pl.col("b").is_null())["id"]) & set(published["id"])
    assert set(project.column("SELECT indicator FROM x_weights WHERE direction = 'free'")) == {
        "e", "water=pipe's", "water=river", "water=井"
    }  # fmt: skip
