"""Moments of batches against those of all rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenindex.pca_ops.decomposition.moments import Moments


@pytest.mark.parametrize("p", [3, 40])
def test_moments_merge_and_come_apart(p):
    generator = np.random.default_rng(p)
    x, weights = generator.normal(size=(p, 30)) + 1e6, generator.uniform(0.5, 2, 30)
    first, second = (Moments.of(x[:, s].copy(), weights[s]) for s in (slice(11), slice(11, None)))
    both = first.merge(second)
    assert both.is_root == (p > 31)
    assert_allclose(both.covariance(), np.cov(x, aweights=weights, ddof=0) * 30 / 29, atol=1e-8)
    assert_allclose(both.without(second).covariance(), first.covariance(), atol=1e-8)
