"""The ranges of rank under other choices."""

import numpy as np
import polars as pl
import pytest

from tests.analyses.trust.notices import facts
from tests.model.samples import NAMES, table
from tests.support import factor_data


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


@pytest.mark.usefixtures("few_refits")
def test_fills_are_varied_only_where_they_differ(project):
    frame = factor_data(15, 3)
    assert "other fills" not in project.index(frame, missing="mean", sensitivity=True).run().out
    assert project.figure("uncertainty_choices", "fills") == 1
    project.load(frame.with_columns(a=frame["a"].clone().scatter([1], None))).run()
    varied = facts(project, "uncertainty", "uncertain")["varied"]
    assert varied == ["fills", "scales", "methods", "weights"]
