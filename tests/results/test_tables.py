"""Reading only some periods of a run's tables."""

import duckdb
import polars as pl
import pytest

from eigenindex.results.table_writer import TableWriter


@pytest.mark.parametrize("segment", [None, "north"])
def test_a_table_within_no_period_has_its_columns_and_no_rows(tmp_path, segment):
    writer = TableWriter(tmp_path, segment)
    rows = pl.DataFrame({"k_period": ["2020"], "score": [1.5]})
    spans = pl.DataFrame({"period": ["2020"], "span": [0]})
    tables = writer.write_unchecked("scores", rows.to_arrow(), span=0)
    tables += writer.write_unchecked("spans", spans.to_arrow())
    assert tables.within(["2020"]).read("scores").equals(rows)

    nothing = tables.within([])
    assert nothing.files("scores") == []
    assert nothing.columns("scores") == rows.columns
    assert nothing.read("scores").equals(rows.clear())
    with duckdb.connect() as connection:
        assert connection.sql(f"FROM {nothing.relation('scores')}").pl().equals(rows.clear())
