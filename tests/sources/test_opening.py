"""Keys of any type in a table that is opened in memory."""

import polars as pl
import pytest

import eigenindex
from tests.support import factor_data


@pytest.mark.parametrize(
    "kind",
    [pl.Datetime("ns"), pl.Datetime("ns", "Asia/Shanghai"), pl.Time, pl.Duration("ns"), pl.Date],
)
def test_python_scores_rows_with_any_key(kind):
    frame = factor_data(30).sample(fraction=1, shuffle=True, seed=0)
    expected = eigenindex.fit(frame, entity="id", indicators=list("abc")).score(frame)
    frame = frame.cast({"id": kind})
    index = eigenindex.fit(frame, entity="id", indicators=list("abc"))
    assert index.score(frame).equals(expected)
    assert index.rank(frame)["id"].equals(frame["id"].gather(expected.arg_sort(descending=True)))
