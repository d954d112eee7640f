"""Spreads within groups, batch by batch."""

import numpy as np
from numpy.testing import assert_allclose

from eigenindex.pca_ops.statistics.spread import Spread


def test_spread_ignores_gaps():
    generator = np.random.default_rng(0)
    x, group = generator.normal(size=(2, 50)), generator.integers(0, 3, 50)
    x[0, ::5] = np.nan
    spread = Spread.of(x[:, :20], group[:20], 3).merge(Spread.of(x[:, 20:], group[20:], 3))
    expected = [np.nanstd(x[:, group == g], axis=1, ddof=1) for g in range(3)]
    assert_allclose(spread.sd().T, expected)
