"""Quantiles against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenindex.pca_ops.statistics.quantiles import quantiles


def test_whole_number_weights_are_repeats():
    generator = np.random.default_rng(1)
    values, counts = generator.normal(size=20), generator.integers(1, 6, 20)
    levels = np.linspace(0, 1, 21)
    assert_allclose(
        quantiles(values, levels, counts * 1.0), np.quantile(values.repeat(counts), levels)
    )


@pytest.mark.parametrize("levels", [[0.5], [0.05, 0.95], [0, 1], [0.1, 0.5, 0.9]])
@pytest.mark.parametrize("rows", [1, 2, 7, 1000])
def test_plain_quantiles_are_numpys_to_the_bit(rows, levels):
    values = np.random.default_rng(rows).normal(size=rows).round(2)
    before = values.copy()
    assert quantiles(values, np.array(levels)).tolist() == np.quantile(before, levels).tolist()
    assert (values == before).all()
