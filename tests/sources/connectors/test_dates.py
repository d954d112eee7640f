"""Dates that are in no calendar."""

import pytest

from tests.pipeline.test_time import panel


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_an_infinite_date_is_no_period(project, kind):
    dates = f"(CASE year WHEN 2019 THEN '2019-01-01' ELSE 'infinity' END)::{kind}"
    project.index(panel([2019, 2020]), period="year")
    project.change(f"ALTER TABLE t ALTER year TYPE {kind} USING {dates}")
    assert "is infinite, or outside the years 1 to 9999, in 30 rows" in project.refused()
