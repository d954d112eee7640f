"""A verdict counts only what was computed, and differs from what was published."""

import polars as pl
import pytest

from tests.analyses.trust.notices import facts
from tests.support import factor_data


@pytest.mark.usefixtures("few_refits")
def test_a_method_that_repeats_another_is_not_counted(project):
    project.index(factor_data(15, 4), components=1, sensitivity=True).run()
    repeats = project.sql("SELECT method, same_as FROM x_methods WHERE same_as NOT NULL").rows()
    assert repeats == [("variance_weighted", "first_component"), ("varimax", "first_component")]
    assert facts(project, "verdict")["methods"] == 5
    # Frozen weights differ from those of the new rows, but the method is still the same one.
    project.load(factor_data(16, 4)).define(frozen=True, gates=False).run()
    assert facts(project, "verdict")["repeating"] == ["variance_weighted", "varimax"]


@pytest.mark.usefixtures("few_refits")
def test_the_top_is_that_of_a_period_with_an_order(project):
    frame = factor_data(13, 3).with_columns(year=2020 + pl.col("id") // 12)
    printed = project.index(frame, period="year", sensitivity=True, gates=False).run().out
    assert "The top 5 of 2020 are" in printed
