"""Ranks and rank correlations against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.stats import spearmanr

from eigenindex.pca_ops.statistics.ranks import (
    mid_ranks,
    rank_among_sorted,
    rank_correlation,
    ranks,
)


def test_rank_correlation_is_spearmans():
    a, b = np.random.default_rng(2).integers(0, 8, (2, 60)) * 1.0
    assert rank_correlation(ranks(a), ranks(b)) == pytest.approx(spearmanr(a, b).statistic)


@pytest.mark.parametrize(("total", "some"), [(1, 1), (7, 3), (1025, 1), (30_000, 20_000)])
def test_places_among_sorted_scores_are_the_ranks_among_all(total, some):
    generator = np.random.default_rng(total)
    scores = generator.normal(size=total).round(3) + generator.integers(0, 2, total) * 1e-13
    rank, percentile = rank_among_sorted(scores[:some], np.sort(scores))
    assert (rank == ranks(scores)[:some]).all()
    assert_allclose(percentile, (ranks(-scores)[:some] - 1) * 100 / max(total - 1, 1))


@pytest.mark.parametrize("decimals", [0, 9])
def test_mid_ranks_are_scipys_with_gaps_last(decimals):
    x = np.random.default_rng(3).normal(size=(3, 50)).round(decimals)
    x[0, ::10] = np.nan
    known = ~np.isnan(x)
    assert (mid_ranks(x)[known] == stats.rankdata(x, axis=1, nan_policy="omit")[known]).all()
    assert sorted(mid_ranks(x)[~known]) == [46, 47, 48, 49, 50]
