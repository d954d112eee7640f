"""How wide the rank intervals are."""

import numpy as np
import polars as pl


def test_a_weak_sign_shows_as_wide_intervals(project):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(200, 1)) + generator.normal(size=(200, 4))
    frame = pl.DataFrame(x, list("abcd")).with_row_index("id")
    project.index(frame, indicators=dict.fromkeys("abcd", "free"), intervals=True).run()
    assert project.figure("rank_interval_width") < 10
    # Two indicators against two: the entries sum to nothing but noise.
    project.load(frame.with_columns(-pl.col("c", "d"))).accept()
    assert project.figure("rank_interval_width") > 50
    assert project.figure("weak_sign", 1) == 200
