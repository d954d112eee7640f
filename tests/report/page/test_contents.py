"""A page keeps to its size, and what it holds still adds up."""

import numpy as np
import polars as pl
import pytest

from eigenindex.report.page import contents
from tests.report.reading import embedded, part, report
from tests.support import factor_data


def test_with_many_indicators_the_listed_parts_still_sum_to_the_score(project, monkeypatch):
    monkeypatch.setattr(contents, "MOST_LINES", 60)
    frame = factor_data(12, indicators=70)
    project.index(frame, indicators=frame.columns[1:], components=1).run()
    out = report(project)
    data = embedded(out)
    assert data["lines"][-1]["name"] == "(10 others)"
    sums = np.sum([line["part"] for line in data["periods"][0]["profile"]["lines"]], axis=0)
    scores = project.column("SELECT score FROM x_scores ORDER BY rank")
    np.testing.assert_allclose(sums, scores, atol=1e-3)
    assert "The 50 indicators with the largest weights, of 70" in part(out, "weights")


@pytest.mark.long
def test_a_page_keeps_to_its_size_by_leaving_out_distant_periods(project, monkeypatch):
    frame = pl.concat(
        factor_data(600, 12, seed).with_columns(year=2000 + seed) for seed in range(14)
    )
    project.index(frame, period="year", fit="per_period", components=1).run()
    monkeypatch.setattr(contents, "MOST_BYTES", 250_000)
    out = report(project, "--period", "2005")
    data = embedded(out)
    labels = [int(period["label"]) for period in data["periods"]]
    assert labels == list(range(labels[0], labels[-1] + 1))
    assert 2 < len(labels) < 14
    assert f"room for {len(labels)} of the 14 periods" in out.read_text("utf-8")
    assert "lines" in data["periods"][labels.index(2005)]["profile"]
    assert data["lines"][-1]["name"].endswith("others)")
    assert out.stat().st_size < 250_000 + 320_000  # the scripts and the styles
