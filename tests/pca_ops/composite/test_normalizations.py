"""Each scale against a plain calculation."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from eigenindex.pca_ops.composite import normalizations
from tests.model.samples import minmax, scores, table, turned


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [
        ("zscore", lambda x: stats.zscore(x, ddof=1)),
        ("minmax", minmax),
        ("percent_rank", lambda x: (stats.rankdata(x, "min", axis=0) - 1) / (len(x) - 1)),
        ("normal_score", lambda x: stats.norm.ppf(stats.rankdata(x, axis=0) / (len(x) + 1))),
    ],
)
def test_a_weighted_mean_on_each_scale(normalize, expected):
    frame = table().with_columns(pl.col("b", "c").round())
    found = scores(frame, {"a": {"weight": 3}}, method="given_weights", normalize=normalize)
    assert_allclose(found, expected(turned(frame)) @ [3, 1, 1, 1, 1, 1] / 8, atol=1e-12)


def test_a_thinned_scale_of_ranks_stays_within_its_spacing(monkeypatch):
    monkeypatch.setattr(normalizations, "MOST_KNOTS", 0)
    frame = table(6000).with_columns(pl.col("a").clip(10))
    exact = (stats.rankdata(turned(frame), "min", axis=0) - 1).mean(1) / 5999
    error = np.abs(scores(frame, method="equal_weights", normalize="percent_rank") - exact)
    assert 0 < error.max() < 2 / normalizations.FEWEST_KNOTS
