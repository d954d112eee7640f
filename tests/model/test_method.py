"""Preparation, scales, diagnostics and scoring in SQL."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from tests.support import factor_data, shared


def with_gaps(frame, names, share=0.08, seed=0):
    generator = np.random.default_rng(seed)
    return frame.with_columns(
        frame[name].clone().scatter(np.flatnonzero(generator.random(len(frame)) < share), None)
        for name in names
    )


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


def test_completion_finds_the_planted_rank_and_none_in_noise():
    def rank(frame):
        names = frame.columns[1:]
        index = eigenindex.fit(
            with_gaps(frame, names),
            entity="id",
            indicators=dict.fromkeys(names, "free"),
            missing="pca",
        )
        return len(index.fitted.model_for("").preparation.completion.shrinkage)

    assert rank(factor_data(400, 20, seed=1, factors=3)) == 3
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 10))).with_row_index("id")
    assert rank(noise) == 0


def test_completion_recovers_county_scores_better_than_the_mean():
    frame = shared("us_counties_2019.csv").drop("state", "name")
    names = [name for name in frame.columns[1:] if not frame[name].null_count()]
    settings = {"entity": "fips", "indicators": dict.fromkeys(names, "free")}
    truth = eigenindex.fit(frame, **settings).score(frame)
    hidden = with_gaps(frame, names, share=0.1)
    errors = {
        missing: (eigenindex.fit(hidden, missing=missing, **settings).score(hidden) - truth).std()
        / truth.std()
        for missing in ("mean", "pca")
    }
    print(len(names), errors)
    assert errors["pca"] < errors["mean"] / 2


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


def test_score_scales():
    frame = factor_data()

    def scores(scale):
        return eigenindex.fit(frame, entity="id", indicators=list("abc"), score_scale=scale).score(
            frame
        )

    assert scores("unit").std() == pytest.approx(1)
    assert (scores("percent").min(), scores("percent").max()) == pytest.approx((0, 100), abs=1e-9)
    shifted = scores({"mean": 1000, "sd": 100})
    assert (shifted.mean(), shifted.std()) == pytest.approx((1000, 100))


def test_orient_overrides_the_sign_rule():
    frame = factor_data(factors=2)
    settings = {"entity": "id", "indicators": list("abcde"), "components": 2}
    second = eigenindex.fit(frame, **settings).table("loadings").filter(component=2)
    name = second.sort("loading")["indicator"][0]
    oriented = eigenindex.fit(frame, orient={2: name}, **settings).table("loadings")
    assert_allclose(oriented.filter(component=2)["loading"], -second["loading"])


@pytest.mark.parametrize("rule", ["kaiser", "parallel", "bartlett"])
def test_rules_find_three_planted_components(rule):
    generator = np.random.default_rng(4)
    x = np.repeat(generator.normal(size=(500, 3)), 4, axis=1) + generator.normal(size=(500, 12))
    frame = pl.DataFrame(x).with_row_index("id")
    indicators = dict.fromkeys(frame.columns[1:], "free")
    index = eigenindex.fit(
        frame, entity="id", indicators=indicators, components=rule, matrix="covariance"
    )
    assert index.table("components")["kept"].sum() == 3


def test_a_long_table_gives_the_same_scores(project):
    frame = with_gaps(factor_data(), "a").with_columns(w=pl.col("id") % 3 + 1)
    project.index(frame, indicators=list("abc"), fit_weight="w").run()
    expected = project.scores()
    project.load(frame.unpivot(index=["id", "w"]).drop_nulls(), "long")
    source = {"database": "source.duckdb", "table": "long"}
    project.define(source=source | {"long": {"indicator": "variable", "value": "value"}}).run()
    assert_allclose(project.scores(), expected)
    assert project.value("SELECT count(*) FROM x_excluded") == frame["a"].null_count()
    project.change("INSERT INTO long VALUES (4, 2, 'b', 1)")
    assert "More than one row of table 'long' gives the value of '4 / 2 / b'" in project.refused()


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        ([0.6, 1, 0.5], "not symmetric: ('a', 'b') = 0.6 against 0.9"),
        ([0.9, 1, -0.9], "eigenvalue -0.8"),
        ([0.9, 2, 0.5], "should be 1: ('b', 'b') = 2"),
    ],
)
def test_a_faulty_matrix_is_refused(project, b, expected):
    frame = pl.DataFrame({"id": list("abc"), "a": [1.0, 0.9, 0.9], "c": [None, None, 1.0]})
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(frame.with_columns(b=pl.Series(b, dtype=pl.Float64)), indicators=list("abc"))
    assert expected in project.define(source=source).refused()


def test_diagnostics_speak_up(project):
    frame = factor_data(200)
    noise = np.random.default_rng(5).normal(size=200)
    common = frame.select(pl.sum_horizontal(list("abcd"))).to_series().to_numpy()
    noise -= np.polyval(np.polyfit(common, noise, 1), common)
    frame = frame.with_columns(f=pl.col("a") * 2, g=noise, e=frame["e"].clone().scatter([17], 90))
    printed = project.index(frame, indicators=dict.fromkeys("abcdefg", "free")).run().out
    assert "'a' with 'f' (r = 1.000)" in printed
    assert "Almost no weight falls on 'g'" in printed
    assert "'17' makes up" in printed
    assert "because 'a' and 'f' can be computed" in printed
    assert project.figure("kmo") is None
    assert project.figure("skewness", "e") > 10
    assert project.value("SELECT indicator FROM x_unusual WHERE id = 17") == "e"
    correlation = "SELECT correlation FROM x_correlations WHERE indicator = 'b' AND other = 'c'"
    assert project.value(correlation) == pytest.approx(np.corrcoef(frame["b"], frame["c"])[0, 1])


def test_t2_and_residual_agree_with_the_reconstruction():
    frame = factor_data(factors=2)
    index = eigenindex.fit(frame, entity="id", indicators=list("abcde"), components=2)
    rows, x = index.rank(frame).sort("id"), frame.drop("id").to_numpy()
    error = (index.reconstruct(frame).drop("id").to_numpy() - x) / x.std(axis=0, ddof=1)
    assert_allclose(rows["residual"], np.square(error).sum(axis=1))
    assert_allclose(rows["t2"], sum(rows[c] ** 2 / rows[c].var() for c in ("pc1", "pc2")))
    coarser = (index.reconstruct(frame, 1).drop("id").to_numpy() - x) / x.std(axis=0, ddof=1)
    assert_allclose(np.square(coarser).sum(axis=1), rows["residual"] + rows["pc2"] ** 2)


def test_regression_predicts_rows_without_a_target(project):
    frame = factor_data(400).with_columns(truth=3 * pl.col("a") - pl.col("b") + 7)
    frame = frame.with_columns(goal=pl.when(pl.col("id") >= 10).then("truth"))
    project.index(frame, regress="goal", components=5).run()
    assert_allclose(
        project.column("SELECT coefficient FROM x_regression"), [7, 3, -1, 0, 0, 0], atol=1e-9
    )
    assert_allclose(project.column("SELECT predicted FROM x_scores ORDER BY id"), frame["truth"])
    assert project.figure("regression_folds", "goal") == 10


def test_slow_diagnostics_are_listed_as_skipped(project):
    frame = factor_data(20, 600)
    printed = project.index(frame, indicators=frame.columns[1:], keep_inputs=False).run().out
    skipped = project.column("SELECT subject FROM x_diagnostics WHERE statistic = 'skipped'")
    assert {"correlation_diagnostics", "contributions_and_changes", "scorer"} <= set(skipped)
    assert "keep_inputs: true" in printed
