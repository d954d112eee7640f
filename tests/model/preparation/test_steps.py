"""Division, targets, categories and fills, against plain calculations."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from tests.model.samples import indicators, scores, table, with_gaps
from tests.support import factor_data


def test_gaps_are_filled_within_groups_after_dividing():
    frame = table().with_columns(
        a=pl.when(pl.col("id") > 3).then("a"), size=pl.when(pl.col("id") != 9).then("size")
    )
    frame = frame.with_columns(
        zone=pl.when(pl.col("id") == 0).then(pl.lit("alone")).otherwise("zone")
    )
    for how in ("mean", "median"):
        ratio = pl.col("a") / pl.col("size")
        middle = getattr(ratio, how)()
        filled = frame.with_columns(a=ratio.fill_null(middle.over("zone")).fill_null(middle))
        keys = {"method": "equal_weights"}
        found = scores(frame, {"a": {"per": "size"}}, missing=how, fill_by="zone", **keys)
        assert_allclose(found, scores(filled, **keys), atol=1e-11)


def test_a_divided_column_is_checked_as_it_stands(project):
    project.index(table(), indicators=indicators(a={"per": "size"}), method="equal_weights")
    project.change("UPDATE t SET size = 0 WHERE id = 3; UPDATE t SET a = -999 WHERE id = 5")
    refusal = project.refused()
    assert "'size' is a denominator, and is 0 or less in 1 row" in refusal
    assert "-999" in refusal


def test_a_row_needs_its_share_of_values(project):
    frame = table().with_columns(pl.when(pl.col("id") != 3).then(pl.col("a", "b")))
    project.index(
        frame, indicators=indicators(), missing="mean", min_observed=0.7, label="name"
    ).run()
    reason = "under 70% of the indicators observed; missing a and b"
    assert project.sql("FROM x_excluded").rows() == [(3, "Place 3", reason)]


@pytest.mark.parametrize("missing", ["mean", "median"])
def test_fills(project, missing):
    frame = with_gaps(factor_data(), "ab")
    project.index(frame, missing=missing).run()
    fills = project.column("SELECT value FROM x_contributions WHERE filled AND indicator = 'a'")
    assert len(fills) == frame["a"].null_count() > 0
    assert_allclose(fills, getattr(frame["a"], missing)())


def test_a_row_with_under_half_observed_is_not_invented(project):
    project.index(factor_data(indicators=4), missing="mean")
    project.change(
        "UPDATE t SET a = NULL, b = NULL WHERE id < 2; UPDATE t SET c = NULL WHERE id = 0"
    )
    project.run()
    assert project.sql("FROM x_excluded").rows() == [
        (0, "under half of the indicators observed; missing a, b and c")
    ]


@pytest.mark.long
def test_categories_survive_a_change_of_type_and_new_ones_are_not_filled(project):
    frame = factor_data().with_columns(k=pl.col("id") % 3, score=pl.col("a"))
    indicators = {"score": "higher", "b": "higher", "k": "categorical"}
    project.index(frame, indicators=indicators, missing="mean", frozen=True).run("--refit")
    expected = project.scores()
    for kind in ("DOUBLE", "DECIMAL(4, 2)"):
        project.change(f"ALTER TABLE t ALTER k TYPE {kind}").run("--force")
        assert_allclose(project.scores(), expected)
    project.change("UPDATE t SET k = 7 WHERE id = 0").run()
    assert project.sql("FROM x_excluded").rows() == [(0, "new category of k")]
    with duckdb.connect(project.source, read_only=True) as connection:
        connection.execute("CREATE TEMP VIEW new_rows AS FROM t")
        scored = connection.sql(project.value("FROM x_scorer")).pl().sort("id")["score"]
    assert_allclose(scored, [np.nan, *expected[1:]])
    project.change("UPDATE t SET k = k + 10")
    assert "60 rows of 'k' have a category that the model was not fitted on" in project.refused()


def test_a_single_row_with_a_gap_scores_null():
    index = eigenindex.fit(factor_data(), entity="id", indicators=list("ab"))
    assert index.score(pl.DataFrame({"id": [1], "a": [None], "b": [2.0]})).to_list() == [None]
    with pytest.raises(eigenindex.InputError, match="not a dict"):
        index.score(factor_data().to_dict())


def test_a_target_scores_the_distance_from_it():
    frame = factor_data().with_columns(far=(pl.col("a") - pl.col("a").clip(12, 13)).abs())
    targeted = eigenindex.fit(
        frame, entity="id", indicators={"a": {"target": [12, 13]}, "b": "higher"}
    )
    by_hand = eigenindex.fit(frame, entity="id", indicators={"far": "lower", "b": "higher"})
    assert_allclose(targeted.score(frame), by_hand.score(frame))
