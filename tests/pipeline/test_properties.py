"""What must never change a result. Every case is seeded."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenindex
from eigenindex.pca_ops.composite.aggregations import weighted_sum
from eigenindex.results import spill_files
from eigenindex.sources import relations
from eigenindex.sources.scan import reader
from tests.support import factor_data

RECIPES = [
    {},
    {"method": "variance_weighted", "components": 3},
    {"method": "variance_weighted", "rotation": "varimax", "components": 2},
    {"matrix": "covariance"},
    {"missing": "median"},
    {"missing": "pca"},
]


def table(seed, recipe):
    generator = np.random.default_rng(seed)
    frame = factor_data(int(generator.integers(40, 150)), int(generator.integers(4, 8)), seed, 3)
    if "missing" in recipe:
        frame = frame.with_columns(
            frame[name].scatter(generator.choice(len(frame), 4), None) for name in "abc"
        )
    return frame


def ranked(frame, recipe):
    indicators = dict.fromkeys([name for name in frame.columns if name != "id"], "free")
    index = eigenindex.fit(frame, entity="id", indicators=indicators, **recipe)
    return index.rank(frame).sort("id")


def assert_same(first, second, tolerance=1e-9):
    assert_array_equal(first["rank"], second["rank"])
    numbers = pl.col("score", "^pc.*$")
    assert_allclose(first.select(numbers), second.select(numbers), atol=tolerance)


def small_batches(monkeypatch, batch, partition):
    monkeypatch.setattr(reader, "batch_rows", lambda width: batch)
    monkeypatch.setattr(relations, "PARTITION_ROWS", partition)


@pytest.mark.parametrize(("seed", "recipe"), list(enumerate(RECIPES * 2)))
def test_order_batches_units_and_offset(seed, recipe, monkeypatch):
    frame, generator = table(seed, recipe), np.random.default_rng(seed)
    expected = ranked(frame, recipe)
    shuffled = frame[generator.permutation(len(frame))]
    assert_same(ranked(shuffled.select(generator.permutation(frame.columns)), recipe), expected)
    if "matrix" not in recipe:
        units = [pl.col(n) * 10 ** generator.uniform(-8, 8) for n in frame.columns[1:]]
        assert_same(ranked(frame.with_columns(units), recipe), expected)
    # A double near 1e9 keeps 7 decimals, so the data itself moves by 1e-7.
    assert_same(ranked(frame.with_columns(pl.exclude("id") + 1e9), recipe), expected, 1e-4)
    small_batches(monkeypatch, int(generator.integers(1, 9)), int(generator.integers(10, 30)))
    assert_same(ranked(frame, recipe), expected)


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"matrix": "covariance", "method": "variance_weighted"},
        {"method": "squared_loadings"},
        {"score_scale": "unit", "component_scores": "unit"},
    ],
)
def test_a_score_is_the_weighted_sum_of_z(project, recipe):
    frame = factor_data(seed=3).with_columns(-pl.col("b"))
    importance = 1 if recipe.get("method") == "squared_loadings" else 2
    indicators = {"a": {"importance": importance}, "b": "lower", "c": "higher", "d": "higher"}
    project.index(frame, indicators=indicators, **recipe).run()
    weights = project.sql("SELECT indicator, center, scale, weight FROM x_weights").rows()
    total = sum(weight * (frame[name] - center) / scale for name, center, scale, weight in weights)
    assert_allclose(project.scores(), total, atol=1e-11)
    assert [weight > 0 for *_, weight in weights] == [True, False, True, True]


def test_identical_rows_tie_wherever_they_fall(monkeypatch):
    distinct = factor_data(23, 9, seed=1).drop("id")
    picks = np.random.default_rng(0).integers(0, 23, 700)
    small_batches(monkeypatch, 37, 250)
    result = ranked(distinct[picks].with_row_index("id"), {}).with_columns(pick=picks)
    assert result["score"].n_unique() == result["rank"].n_unique() == 23
    assert_array_equal(result["rank"], result["score"].rank("min", descending=True))
    assert_allclose(result["percentile"], (result["score"].rank("min") - 1) / 699 * 100)


def test_mirrored_rows_tie_in_any_row_order():
    pairs = [(a, b) for a in range(1, 8) for b in range(1, 8) if abs(a - b) < 3]
    frame = pl.DataFrame(pairs, ["a", "b"], orient="row").with_row_index("id")
    expected = (frame["a"] + frame["b"]).rank("min", descending=True)
    for seed in range(5):
        shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
        assert_array_equal(ranked(shuffled, {})["rank"], expected)


def test_the_second_sign_of_two_indicators_goes_by_name():
    frame = factor_data(indicators=2)
    for order in ("ab", "ba"):
        index = eigenindex.fit(frame, entity="id", indicators=list(order), components=2)
        second = index.table("loadings").filter(component=2).sort("indicator")["eigenvector"]
        assert_allclose(second, [0.5**0.5, -(0.5**0.5)])


@pytest.mark.parametrize("rows", [6, 30])
def test_more_indicators_than_rows_match_an_svd(rows, monkeypatch):
    frame = factor_data(rows, 40, seed=2)
    small_batches(monkeypatch, 4, 11)
    result = ranked(frame, {"components": 1.0})
    x = frame.drop("id").to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    first = np.linalg.svd(z)[2][0]
    assert_allclose(result["score"], z @ first * np.sign(first.sum()), atol=1e-9)
    assert result.select("^pc.*$").width == rows - 1


def test_sorting_through_duckdb_gives_the_same_ranks(project, monkeypatch):
    frame = factor_data(300).with_columns(pl.exclude("id").round(0), year=pl.col("id") % 3)
    small_batches(monkeypatch, 16, 70)
    monkeypatch.setattr(spill_files, "SORT_IN_MEMORY_ROWS", 10)
    project.index(frame, period="year").run()
    rows = project.sql(
        "SELECT *, rank() OVER (PARTITION BY year ORDER BY score DESC) AS r, "
        "100 * percent_rank() OVER (PARTITION BY year ORDER BY score) AS p FROM x_scores"
    )
    assert_array_equal(rows["rank"], rows["r"])
    assert_allclose(rows["percentile"], rows["p"])
    project.change("INSERT INTO t FROM t WHERE id = 5")
    assert "'5 / 2' (2 rows)" in project.refused()


def test_survey_weights_act_as_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 5, 60)
    frame = factor_data().with_columns(w=counts, a=factor_data()["a"].scatter([3, 9], None))
    repeated = frame[np.repeat(np.arange(60), counts)].drop("id").with_row_index("id")
    indicators = {"a": "higher", "b": {"winsorize": 0.1}, "c": "higher"}
    settings = {"entity": "id", "indicators": indicators, "missing": "median"}
    weighted = eigenindex.fit(frame, fit_weight="w", **settings)
    plain = eigenindex.fit(repeated, **settings)
    assert_allclose(weighted.table("loadings")["loading"], plain.table("loadings")["loading"])
    assert_array_equal(weighted.rank(frame)["id"], plain.rank(frame)["id"])


@pytest.mark.parametrize("columns", [1, 2, 9, 50])
def test_a_row_sums_to_the_same_bits_in_any_company(columns):
    generator = np.random.default_rng(columns)
    weights, x = generator.normal(size=columns), generator.normal(size=(columns, 20_003))
    whole = weighted_sum(weights, x)
    assert_allclose(whole, weights @ x, atol=1e-13)
    assert_array_equal(weighted_sum(weights, np.asfortranarray(x)), whole)
    assert_array_equal(weighted_sum(weights, x[:, ::-1]), whole[::-1])
    for rows in range(1, 40):
        for start in range(0, 400, rows):
            some = slice(start, start + rows)
            assert_array_equal(weighted_sum(weights, x[:, some]), whole[some])


def test_a_repeated_key_is_found_among_more_rows_than_are_sorted_in_memory(project, monkeypatch):
    monkeypatch.setattr(spill_files, "SORT_IN_MEMORY_ROWS", 10)
    frame = factor_data()
    project.index(frame).run()
    assert "'7' (2 rows)" in project.load(pl.concat([frame, frame.filter(id=7)])).refused()
