"""The first sentence of a page names the right winner."""

import polars as pl

from tests.report.reading import part, report
from tests.support import factor_data


def test_a_tie_for_first_place_names_no_single_winner(project):
    frame = factor_data(12).with_columns(
        pl.when(pl.col("id") < 2).then(15.0).otherwise(name).alias(name) for name in "abcde"
    )
    project.index(frame, components=1).run()
    assert "id 0 and id 1 share first place of 12." in part(report(project), "answer")
