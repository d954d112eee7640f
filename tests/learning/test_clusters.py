"""Planted clusters are found, and numbered by their scores."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import eigenindex
from eigenindex.learning import clusters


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
