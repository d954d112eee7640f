"""How often a rank interval covers the true rank."""

import numpy as np
import pytest

from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.solution import solve
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.statistics.bootstrap import Sample, rank_interval, replicate_weights
from eigenindex.pca_ops.statistics.ranks import ranks


def coverage(rows, tables):
    """The share of intervals that hold the rank under the population's weights."""
    generator = np.random.default_rng(rows)
    loadings = np.linspace(0.4, 0.9, 8)
    covariance = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    true_weights = np.abs(np.linalg.eigh(covariance)[1][:, -1])
    recipe = Recipe(
        names=tuple("abcdefgh"),
        direction=np.ones(8),
        importance=np.ones(8),
        given_weights=np.full(8, np.nan),
        components=1,
    )
    hits = []
    for _ in range(tables):
        x = generator.multivariate_normal(np.zeros(8), covariance, rows).T.copy()
        solution = solve(Moments.of(x.copy()), recipe)
        replicates = replicate_weights(Sample(x, np.ones(rows)), np.arange(rows), recipe)
        low, high = rank_interval(replicates, x, ranks(solution.weights / solution.scale @ x), None)
        truth = ranks(true_weights @ x)
        hits.append((low <= truth) & (truth <= high))
    return np.mean(hits)


@pytest.mark.parametrize(("rows", "tables"), [(50, 20), (2000, 10)])
def test_intervals_cover_the_rank_under_the_true_weights(rows, tables):
    assert 0.88 <= coverage(rows, tables) < 0.995
