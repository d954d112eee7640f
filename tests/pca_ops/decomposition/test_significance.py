"""The tests of significance on simulated data."""

import numpy as np

from eigenindex.pca_ops.decomposition.significance import trailing_test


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
