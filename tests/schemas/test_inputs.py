"""The rules that input values must pass."""

import math

import numpy as np
import pytest

from eigenindex.pca_ops.statistics.spread import extremes
from eigenindex.schemas.inputs import ValueRule, failures, suspects


@pytest.mark.parametrize(
    "rule",
    [
        ValueRule(),
        ValueRule(min=-1, max=1),
        ValueRule(min=0, required=True),
        ValueRule(positive=True),
        *(ValueRule(transform=name) for name in ("log", "log1p", "sqrt")),
    ],
)
def test_a_columns_extremes_give_panderas_verdict(rule):
    near = [math.nextafter(edge, way) for edge in (-1, 0, 1) for way in (-2, edge, 2)]
    tried = [*near, -0.0, np.nan, np.inf, -np.inf, 1.79e308, -1.79e308]
    x = np.array([[0.5, value] for value in tried] + [[np.nan, np.nan]])
    failing = [j for j, column in enumerate(x) if list(failures(column, rule))]
    assert 0 < len(failing) < len(x)
    assert suspects([rule] * len(x), *extremes(x), np.isnan(x).any(axis=1)) == failing
