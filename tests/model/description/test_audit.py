"""The audit of what each pillar puts together."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import eigenindex
from tests.model.samples import indicators, minmax, table, turned
from tests.support import factor_data


def test_the_audit(project):
    frame = table(200).with_columns(
        b=pl.when(pl.col("id") % 2 == 0).then(pl.col("b").exp()),
        f=25 - pl.col("f"),
        zone=pl.col("id") % 2,
    )
    pillars = {"p": ["a", "b", "c"], "s": ["d", "e", "f"]}
    keys = {"method": "equal_weights", "pillars": pillars, "max_excluded": 1, "label": "name"}
    out = (
        project.index(frame, indicators=indicators(a={"label": "Income", "unit": "€"}), **keys)
        .run()
        .out
    )
    b = frame["b"].drop_nulls().to_numpy()
    expected = 0.5, b.mean(), b.std(ddof=1), b.min(), b.max(), stats.skew(b, bias=False)
    found = project.sql("SELECT coverage, mean, sd, min, max, skewness FROM x_indicators")
    assert_allclose(found.row(1), expected)
    assert_allclose(found["skewness"][0], stats.skew(frame["a"], bias=False))
    for words in [
        "a value of 'b' (50%)",
        "α is under the usual 0.7 for 's'",
        "declared directions: 'f'",
        "Income",
    ]:
        assert words in out
    x = turned(frame.drop_nulls())
    figure = "SELECT value FROM x_audit WHERE pillar = 's' AND statistic = '{}' ORDER BY subject"
    assert_allclose(
        project.column(figure.format("eigenvalue")),
        np.linalg.eigvalsh(np.corrcoef(x[:, 3:].T))[::-1],
    )
    own = stats.zscore(x[:, 3:]).mean(1)
    assert_allclose(
        project.column(figure.format("correlation")), np.corrcoef(own, x[:, 3:].T)[0, 1:]
    )
    sizes = project.column("SELECT weight_share FROM x_weights") * (1 - minmax(x))
    obstacles = project.column("SELECT obstacle FROM x_obstacles ORDER BY id, indicator")
    assert_allclose(obstacles, (sizes / sizes.sum(1, keepdims=True)).ravel(), atol=1e-12)
    told = project.command("explain", "Place 4").out
    assert re.search(rf"Income +[\d.]+ € +\S+ +{1 + (x[:, 0] > x[2, 0]).sum()} of 100", told)


def test_a_free_indicator_has_no_direction_to_check():
    # The second component gives `c` a weight against its correlation with the score.
    for seed in range(40):
        frame = factor_data(30, 4, seed=seed, factors=3)
        keys = {"method": "variance_weighted", "component_scores": "unit", "components": 3}
        index = eigenindex.fit(frame, entity="id", indicators=dict.fromkeys("abcd", "free"), **keys)
        if (index.table("audit").filter(statistic="correlation")["value"] < 0).any():
            break
    else:
        pytest.fail("no indicator goes against the score")
    assert "against_the_index" not in index.notices["kind"]
