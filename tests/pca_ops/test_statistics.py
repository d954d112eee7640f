from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.stats import spearmanr

from eigenindex.pca_ops.clustering.ward import ward_tree
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import varimax
from eigenindex.pca_ops.decomposition.significance import trailing_test
from eigenindex.pca_ops.statistics.quantiles import quantiles
from eigenindex.pca_ops.statistics.ranks import place, rank_correlation, ranks
from eigenindex.pca_ops.statistics.spread import Spread


@pytest.mark.parametrize("p", [3, 40])
def test_moments_merge_and_come_apart(p):
    generator = np.random.default_rng(p)
    x, weights = generator.normal(size=(p, 30)) + 1e6, generator.uniform(0.5, 2, 30)
    first, second = (Moments.of(x[:, s].copy(), weights[s]) for s in (slice(11), slice(11, None)))
    both = first.merge(second)
    assert both.is_root == (p > 31)
    assert_allclose(both.covariance(), np.cov(x, aweights=weights, ddof=0) * 30 / 29, atol=1e-8)
    assert_allclose(both.without(second).covariance(), first.covariance(), atol=1e-8)


def test_spread_ignores_gaps():
    generator = np.random.default_rng(0)
    x, group = generator.normal(size=(2, 50)), generator.integers(0, 3, 50)
    x[0, ::5] = np.nan
    spread = Spread.of(x[:, :20], group[:20], 3).merge(Spread.of(x[:, 20:], group[20:], 3))
    expected = [np.nanstd(x[:, group == g], axis=1, ddof=1) for g in range(3)]
    assert_allclose(spread.sd().T, expected)


def test_whole_number_weights_are_repeats():
    generator = np.random.default_rng(1)
    values, counts = generator.normal(size=20), generator.integers(1, 6, 20)
    levels = np.linspace(0, 1, 21)
    assert_allclose(
        quantiles(values, levels, counts * 1.0), np.quantile(values.repeat(counts), levels)
    )


def test_the_trailing_test_rejects_about_5_percent_of_true_nulls():
    generator = np.random.default_rng(0)
    sd = np.sqrt([25, 9, 1, 1, 1, 1])[:, None]
    chances = [
        trailing_test(np.linalg.eigvalsh(np.cov(generator.normal(size=(6, 200)) * sd))[::-1], 200).p
        for _ in range(4000)
    ]
    rejected = (np.array(chances) < 0.05).mean(axis=0)
    print(rejected)
    assert 0.04 < rejected[2] < 0.06
    assert rejected[1] > 0.99


def test_varimax_leaves_the_saddle_that_two_indicators_start_on():
    loadings = np.array([[0.9, 0.19**0.5], [0.9, -(0.19**0.5)]])
    rotated = np.sort(np.abs(loadings @ varimax(loadings)), axis=1)
    angle = np.arccos(0.81 - 0.19)
    assert_allclose(rotated, [[np.cos(np.pi / 4 + angle / 2), np.cos(np.pi / 4 - angle / 2)]] * 2)


def test_rank_correlation_is_spearmans():
    a, b = np.random.default_rng(2).integers(0, 8, (2, 60)) * 1.0
    assert rank_correlation(ranks(a), ranks(b)) == pytest.approx(spearmanr(a, b).statistic)


@pytest.mark.parametrize(("total", "some"), [(1, 1), (7, 3), (1025, 1), (30_000, 20_000)])
def test_places_on_a_ladder_are_the_ranks_among_all(total, some):
    generator = np.random.default_rng(total)
    scores = generator.normal(size=total).round(3) + generator.integers(0, 2, total) * 1e-13
    rank, percentile = place(scores[:some], np.sort(scores))
    assert (rank == ranks(scores)[:some]).all()
    assert_allclose(percentile, (ranks(-scores)[:some] - 1) * 100 / max(total - 1, 1))


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (60, 1), (900, 4), (200, 30)])
def test_wards_tree_is_scipys(shape):
    points = np.random.default_rng(0).lognormal(size=shape)
    np.testing.assert_allclose(ward_tree(points), hierarchy.ward(points), rtol=1e-12)


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_wards_tree_takes_a_cheapest_merge_at_each_step_among_copies_and_ties(levels):
    points = np.random.default_rng(0).integers(0, levels, (40, 3)) * 1.0
    tree, members = ward_tree(points), {row: [row] for row in range(40)}

    def distance(one, other):
        a, b = points[members[one]], points[members[other]]
        return np.linalg.norm(a.mean(0) - b.mean(0)) * np.sqrt(2 / (1 / len(a) + 1 / len(b)))

    for name, (one, other, height, size) in enumerate(tree, 40):
        least = min(distance(*pair) for pair in combinations(members, 2))
        assert (distance(one, other), height) == pytest.approx((least, least))
        members[name] = members.pop(one) + members.pop(other)
        assert len(members[name]) == size
