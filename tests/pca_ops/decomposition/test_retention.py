"""The rules for how many components to keep."""

import numpy as np
import polars as pl
import pytest

import eigenindex


@pytest.mark.parametrize("rule", ["kaiser", "parallel", "bartlett"])
def test_rules_find_three_planted_components(rule):
    generator = np.random.default_rng(4)
    x = np.repeat(generator.normal(size=(500, 3)), 4, axis=1) + generator.normal(size=(500, 12))
    frame = pl.DataFrame(x).with_row_index("id")
    indicators = dict.fromkeys(frame.columns[1:], "free")
    index = eigenindex.fit(
        frame, entity="id", indicators=indicators, components=rule, matrix="covariance"
    )
    assert index.table("components")["kept"].sum() == 3
