"""Picking the latest figures of a monitoring table, which has those of many periods or runs."""

from collections.abc import Sequence

import polars as pl

from eigenindex.model.batch import PERIOD
from eigenindex.results.tables import RunTables


def latest_rows(tables: RunTables, table: str, periods: Sequence[str]) -> tuple[str, pl.DataFrame]:
    """The latest of some periods that a table has, with its rows.

    For an index without periods, the label is empty and the rows are those of the latest run.
    """
    rows = tables.read(table)
    if PERIOD not in rows.columns:
        return "", rows.filter(pl.col("run_id") == pl.col("run_id").max())
    if table == "validation":
        # Outcomes come late, and may at first be all of one kind, which correlates with nothing.
        rows = rows.filter((pl.col("statistic") == "spearman").any().over(PERIOD))
    label = next((period for period in reversed(periods) if period in rows[PERIOD]), "")
    return label, rows.filter(pl.col(PERIOD) == label)
