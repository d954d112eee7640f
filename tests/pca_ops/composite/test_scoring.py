"""How far rows lie from the kept components."""

import numpy as np
from numpy.testing import assert_allclose

import eigenindex
from tests.support import factor_data


def test_t2_and_residual_agree_with_the_reconstruction():
    frame = factor_data(factors=2)
    index = eigenindex.fit(frame, entity="id", indicators=list("abcde"), components=2)
    rows, x = index.rank(frame).sort("id"), frame.drop("id").to_numpy()
    error = (index.reconstruct(frame).drop("id").to_numpy() - x) / x.std(axis=0, ddof=1)
    assert_allclose(rows["residual"], np.square(error).sum(axis=1))
    assert_allclose(rows["t2"], sum(rows[c] ** 2 / rows[c].var() for c in ("pc1", "pc2")))
    coarser = (index.reconstruct(frame, 1).drop("id").to_numpy() - x) / x.std(axis=0, ddof=1)
    assert_allclose(np.square(coarser).sum(axis=1), rows["residual"] + rows["pc2"] ** 2)
