"""Grades, clusters, pillars, peers and roll-ups."""

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet
from sklearn.metrics import adjusted_rand_score

import eigenindex
from eigenindex.learning import clusters
from eigenindex.pca_ops.clustering import subspaces
from tests.support import factor_data


def graded(frame, grades):
    return eigenindex.fit(frame, entity="id", indicators=list("abc"), grades=grades).rank(frame)


def test_quantiles_hold_equal_counts_and_never_split_a_tie():
    assert graded(factor_data(), 4)["grade"].to_list() == sorted("ABCD" * 15)
    tied = factor_data(7)[[0] * 25 + [1, 2, 3, 4, 5, 6] * 5].drop("id").with_row_index("id")
    rows = graded(tied, {"quantiles": 5})
    assert rows.group_by("score").agg(pl.col("grade").n_unique())["grade"].max() == 1
    assert rows["grade"].is_sorted()


def test_fixed_cuts_and_bands():
    rows = graded(factor_data(), {"cuts": [1, -1], "labels": ["优", "良", "差"]})
    assert_array_equal(
        rows["grade"], np.select([rows["score"] >= 1, rows["score"] >= -1], ["优", "良"], "差")
    )
    rows = graded(factor_data(), {"sd": [1]})
    assert_array_equal(rows["grade"] == "A", rows["score"] >= rows["score"].std())


def test_a_frozen_model_keeps_its_cuts_clusters_pillars_and_replicates(project):
    frame = factor_data()
    keys = {"grades": 3, "clusters": {"count": 2}, "pillars": {"p": ["a", "b"], "q": list("cde")}}
    project.index(frame, frozen=True, gates="off", intervals=True, **keys).run("--refit")
    query = "SELECT id, score, grade, cluster FROM x_scores WHERE grade = 'A' ORDER BY id"
    best = project.sql(query)
    project.load(frame.filter(pl.col("id").is_in(best["id"].to_list()))).run()
    assert project.sql(query).equals(best)
    assert (
        project.value("SELECT count(*) FROM x_scores WHERE rank BETWEEN rank_low AND rank_high")
        == 20
    )
    with duckdb.connect(project.source, read_only=True) as connection:
        connection.execute("CREATE TEMP VIEW new_rows AS FROM t")
        scored = connection.sql(project.value("FROM x_scorer")).pl().sort("id")
    assert_allclose(scored["score"], best["score"], atol=1e-9)
    assert scored["grade"].equals(best["grade"])


def blobs():
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 4, 400)
    centres = np.array([[0, 0, 0, 0], [9, 9, 2, 2], [3, 3, 11, 11], [14, 14, 14, 14]])
    x = centres[truth] + generator.normal(size=(400, 4))
    return pl.DataFrame(x, list("abcd")).with_row_index("id"), truth


@pytest.mark.parametrize("method", ["kmeans", "ward", "hdbscan", "gaussian_mixture"])
def test_planted_blobs_are_found_numbered_and_profiled(project, method):
    frame, truth = blobs()
    project.index(frame, clusters={"method": method, "count": "auto"}).run()
    rows = project.sql("FROM x_scores").join(frame, on="id").sort("id")
    assert adjusted_rand_score(truth, rows["cluster"].fill_null(0)) > 0.95
    profile = project.sql("FROM x_clusters WHERE indicator = 'c' AND cluster > 0 ORDER BY cluster")
    means = rows.drop_nulls("cluster").group_by("cluster").agg(pl.len(), pl.mean("score", "c"))
    assert_allclose(profile["rows", "mean_score", "mean"], means.sort("cluster").drop("cluster"))
    assert profile["mean_score"].is_sorted(descending=True)
    project.load(frame.reverse()).run("--force")
    assert project.sql("SELECT cluster FROM x_scores ORDER BY id")["cluster"].equals(
        rows["cluster"]
    )


def test_kmeans_on_a_sample_assigns_every_row_and_ward_refuses(project, monkeypatch):
    monkeypatch.setattr(clusters, "SAMPLE_ROWS", 100)
    monkeypatch.setitem(clusters.MOST_ROWS, "ward", 100)
    frame, truth = blobs()
    assert "takes up to 100 rows" in project.index(frame, clusters="ward").refused()
    project.define(clusters="kmeans").run()
    assert (
        adjusted_rand_score(truth, project.column("SELECT cluster FROM x_scores ORDER BY id"))
        > 0.95
    )


@pytest.mark.parametrize(
    ("dimensions", "width", "noise"),
    [((2, 3, 4), 20, 0.05), ((2, 2), 6, 0.01), ((1, 3, 3, 5), 30, 0.03)],
)
def test_planted_subspaces_are_found_with_their_dimensions(dimensions, width, noise):
    generator = np.random.default_rng(1)
    parts = []
    for dimension in dimensions:
        basis = np.linalg.qr(generator.normal(size=(width, dimension)))[0]
        inside = generator.normal(size=(60, dimension))
        inside *= generator.uniform(1, 3, (60, 1)) / np.linalg.norm(inside, axis=1, keepdims=True)
        parts.append(inside @ basis.T + noise * generator.normal(size=(60, width)))
    frame = pl.DataFrame(np.vstack(parts)).with_row_index("id")
    indicators = dict.fromkeys(frame.columns[1:], "free")
    index = eigenindex.fit(frame, entity="id", indicators=indicators, clusters="sparse_subspace")
    truth = np.repeat(range(len(dimensions)), 60)
    assert adjusted_rand_score(truth, index.rank(frame).sort("id")["cluster"]) > 0.95
    found = index.table("diagnostics").filter(statistic="subspace_dimension")["value"]
    assert sorted(found) == sorted(dimensions)


def test_pillars_are_indices_of_indices(project):
    frame = factor_data(indicators=6, factors=2, seed=2).with_columns(-pl.col("f"))
    pillars = {"p": list("abc"), "q": list("de"), "r": ["f"]}
    indicators = dict.fromkeys("abcde", "higher") | {"f": "lower"}

    def standalone(table, names):
        index = eigenindex.fit(table, entity="id", indicators=list(names), score_scale="unit")
        return index.score(table)

    level = frame.select("id", p=standalone(frame, "abc"), q=standalone(frame, "de"))
    level = level.with_columns(r=-(frame["f"] - frame["f"].mean()) / frame["f"].std())
    project.index(frame, indicators=indicators, pillars=pillars, score_scale="unit").run()
    assert_allclose(project.scores(), standalone(level, "pqr"), atol=1e-9)
    own = project.sql("FROM x_pillar_scores WHERE pillar = 'q' ORDER BY id")
    assert_allclose(own["score"], level["q"], atol=1e-9)
    assert_array_equal(own["rank"], level["q"].rank("min", descending=True))
    both = project.sql("FROM x_pillars JOIN x_weights USING (indicator)")
    assert_allclose(both["weight_in_pillar"] * both["pillar_weight"], both["weight"])

    project.define(pillar_weights={"p": 2, "q": 1, "r": 1}, score_scale=None).run()
    assert_allclose(project.scores(), (2 * level["p"] + level["q"] + level["r"]) / 4, atol=1e-9)
    assert "is in no pillar" in project.define(pillars=pillars | {"p": ["a", "b"]}).refused()
    project.define(pillars=pillars, pillar_weights=None, indicators=indicators | {"f": "higher"})
    assert "declared direction of 'f'" in project.refused()


def test_peer_ranks_and_rollup(project):
    frame = factor_data(90).with_columns(
        year=pl.col("id") // 45, state=pl.col("id") % 4, people=pl.col("id") + 1.0
    )
    frame = frame.with_columns(pl.col("id") % 45, a=frame["a"].clone().scatter([2], None))
    keys = {"peer_group": "state", "rollup": {"by": "state", "weight": "people"}, "grades": 2}
    project.index(frame, period="year", **keys).run()
    rows = project.sql("FROM x_scores").join(frame, on=["id", "year"])
    expected = rows.select(pl.col("score").rank("min", descending=True).over("year", "state"))
    assert_array_equal(rows["peer_rank"], expected.to_series())
    mean = (pl.col("score") * pl.col("people")).sum() / pl.col("people").sum()
    means = rows.group_by("year", "state").agg(mean).sort("year", "score", descending=[False, True])
    rolled = project.sql("FROM x_rollup ORDER BY year, rank")
    assert_allclose(rolled["year", "state", "score"], means)
    assert rolled.filter(pl.col("coverage") < 1)["state", "year"].rows() == [(2, 0)]
    project.change("UPDATE t SET state = NULL WHERE id = 0")
    assert "leaves out 2 ranked rows" in project.run().out


@pytest.mark.parametrize("seed", range(4))
def test_a_percent_scale_ends_exactly_on_its_cuts(seed):
    frame = factor_data(seed=seed)
    keys = {"score_scale": "percent", "grades": {"cuts": [0, 100]}}
    rows = eigenindex.fit(frame, entity="id", indicators=list("abc"), **keys).rank(frame)
    assert rows["score", "grade"][[0, -1]].rows() == [(100, "A"), (0, "B")]


def test_the_subspaces_combinations_are_the_elastic_nets():
    rows = subspaces.unit_rows(np.random.default_rng(0).normal(size=(40, 5)) + 1)
    lasso, ridge = 0.1 * np.abs(rows[1:] @ rows[0]).max(), 0.01 * 40
    net = ElasticNet(
        (lasso + ridge) / 5, l1_ratio=lasso / (lasso + ridge), fit_intercept=False, tol=1e-12
    )
    sizes = np.abs(net.fit(rows[1:].T, rows[0]).coef_)
    np.testing.assert_allclose(
        subspaces._sparse_combinations(rows)[0], [0, *sizes / sizes.sum()], atol=1e-6
    )
