"""The signs and the rotation of components."""

import numpy as np
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.pca_ops.decomposition.rotation import varimax
from tests.support import factor_data


def test_orient_overrides_the_sign_rule():
    frame = factor_data(factors=2)
    settings = {"entity": "id", "indicators": list("abcde"), "components": 2}
    second = eigenindex.fit(frame, **settings).table("loadings").filter(component=2)
    name = second.sort("loading")["indicator"][0]
    oriented = eigenindex.fit(frame, orient={2: name}, **settings).table("loadings")
    assert_allclose(oriented.filter(component=2)["loading"], -second["loading"])


def test_varimax_leaves_the_saddle_that_two_indicators_start_on():
    loadings = np.array([[0.9, 0.19**0.5], [0.9, -(0.19**0.5)]])
    rotated = np.sort(np.abs(loadings @ varimax(loadings)), axis=1)
    angle = np.arccos(0.81 - 0.19)
    assert_allclose(rotated, [[np.cos(np.pi / 4 + angle / 2), np.cos(np.pi / 4 - angle / 2)]] * 2)
