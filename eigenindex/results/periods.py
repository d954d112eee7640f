"""The periods of a run, as its table `periods` lists them.

An index without `period` has one period there, whose label is empty.
"""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from eigenindex.model.batch import PERIOD
from eigenindex.results.tables import RunTables

# A row's period as text, which is how periods are compared everywhere.
PERIOD_LABEL = pl.col(PERIOD).cast(pl.String)


class PeriodPair(NamedTuple):
    """Two periods to compare."""

    before: str
    after: str


def ranked_rows_by_period(tables: RunTables) -> dict[str, int]:
    """The periods that have ranked rows, earliest first, with how many. A matrix has none."""
    if not tables.has("periods"):
        return {}
    counts = tables.read("periods")["period", "rows_ranked"].rows()
    return {period: count for period, count in counts if count}


def period_pairs(tables: RunTables) -> list[PeriodPair]:
    """Each ranked period with the one before it, if the periods have an order."""
    periods = ranked_rows_by_period(tables)
    if not (periods and tables.read("periods")["ordered"][0]):
        return []
    return [PeriodPair(before, after) for before, after in pairwise(periods)]


def rows_in(tables: RunTables, table: str, periods: Collection[str]) -> pl.LazyFrame:
    """A table's rows of some periods. Files that hold none of them are not read."""
    return tables.within(periods).scan(table).filter(PERIOD_LABEL.is_in(list(periods)))
