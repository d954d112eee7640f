"""Every row is in some partition."""

from eigenindex.sources.scan import partitions
from tests.support import factor_data


def test_a_row_that_is_neither_ranked_nor_excluded_stops_the_run(project, monkeypatch):
    monkeypatch.setattr(partitions, "stretches", lambda rows: [(1, rows)])
    error = project.index(factor_data()).run(code=1).err
    assert "has 60 rows, but 59 were ranked and 0 listed as excluded" in error
