"""Rank correlations of many columns at once, against SciPy's."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from eigenindex.pca_ops.statistics.agreement import rank_agreement, unit_ranks


def test_products_of_unit_ranks_are_spearmans_correlations():
    x = np.random.default_rng(0).integers(0, 6, (4, 40)) * 1.0
    assert_allclose(unit_ranks(x) @ unit_ranks(x).T, spearmanr(x.T).statistic, atol=1e-12)


def test_agreement_uses_the_rows_that_both_sides_have_and_is_nan_for_a_constant():
    before, after = np.random.default_rng(1).normal(size=(2, 2, 40)).round(1)
    before[0, ::5] = np.nan
    after[0, ::7] = np.nan
    after[1] = 3
    expected = spearmanr(before[0], after[0], nan_policy="omit").statistic
    assert_allclose(rank_agreement(before, after), [expected, np.nan])
