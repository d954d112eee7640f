"""The sparse combinations behind subspace clustering, against scikit-learn's elastic net."""

import numpy as np
from sklearn.linear_model import ElasticNet

from eigenindex.pca_ops.clustering import subspaces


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
