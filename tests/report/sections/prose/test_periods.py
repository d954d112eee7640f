"""Periods that a ranking lacks are explained."""

import polars as pl
import pytest

from tests.report import reading
from tests.report.panels import where, yearly_panel
from tests.report.reading import Read, report

pytestmark = pytest.mark.usefixtures("drawn")


@pytest.mark.long
def test_absent_years_are_explained_and_keep_their_room(project, drawn):
    frame = yearly_panel([2008, 2009, 2010, 2011, 2014])
    frame = frame.with_columns(where(pl.col("year") == 2010, "b", None))
    project.index(frame, period="year", max_excluded=1).run()
    text = Read(project).text
    assert "The period 2010 is left out" in text
    assert "The commonest reason was: missing b." in text
    assert "a further 20 observations. That includes the observations of the period" in text
    assert "The data have no period between 2011 and 2014." in text
    printed = [chart for chart in drawn if chart.kind == "ranks"]
    assert printed[0].times == [0, 1, 3, 6]
    assert reading.charts(report(project))["Ranks of the top 8 over time"]["times"] == [0, 1, 3, 6]
