"""How wide the ranges of rank under other choices are."""

import numpy as np
import polars as pl

from tests.model.samples import NAMES, table


def test_uncertainty_is_wide_only_where_choices_matter(project):
    width = "SELECT avg(rank_high - rank_low) FROM x_uncertainty"
    agreeing = table().with_columns((pl.col("id") + pl.col(n) / 100).alias(n) for n in "abdef")
    project.index(agreeing, indicators=list("abdef"), sensitivity=True, gates=False).run()
    assert project.value(width) == 0
    noise = pl.DataFrame(np.random.default_rng(0).lognormal(0, 1.5, (40, 6)), NAMES).with_row_index(
        "id"
    )
    project.index(noise, method="equal_weights").run()
    first = project.value(width)
    project.load(noise.reverse()).run("--force")
    assert project.value(width) == first > 5
