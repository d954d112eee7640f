"""Ordinary tables are drafted without a question, which would stop `init` in a script."""

import pytest

from tests.support import SHARED

# These hold weights, ranks or a list of indicators, or have cells that can be read in two ways.
NOT_ORDINARY = {
    "README.md",
    "asem_metadata.csv",
    "epi_2024_weights.csv",
    "ipeadata_semicolon_dot_thousands.csv",
    "simd_2016_ranks.csv",
    "svi_2018_counties.csv",
}
FILES = sorted([*SHARED.rglob("*.*"), *(SHARED.parent / "files").rglob("*.*")])
TABLES = [file for file in FILES if file.name not in NOT_ORDINARY]


@pytest.mark.long
@pytest.mark.skipif(not TABLES, reason="The shared tables are absent.")
@pytest.mark.parametrize("table", TABLES, ids=[table.name for table in TABLES])
def test_an_ordinary_table_is_asked_nothing(table, draft):
    assert len(draft(table).definition["indicators"]) >= 2
