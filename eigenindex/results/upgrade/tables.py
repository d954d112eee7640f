"""Giving a run of an earlier version the tables and columns that a run has today."""

import json

import polars as pl

from eigenindex.results.origin import origin_table
from eigenindex.results.store.registry import Run
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.results.upgrade.gate_memory import with_readings
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.source import SourceSettings
from eigenindex.schemas.tables import TABLES


def upgraded(tables: RunTables, run: Run, definition: Definition, writer: TableWriter) -> RunTables:
    """A stored run's tables in today's form. Figures that it never had are NaN."""
    # Every run of format 2 records its origin, and none of format 1 does.
    if not tables.has("origin"):
        tables = _from_format_1(tables, run, definition, writer)
    if tables.has("profile") and not tables.has("readings"):
        tables = with_readings(tables, writer)
    return tables


def _from_format_1(
    tables: RunTables, run: Run, definition: Definition, writer: TableWriter
) -> RunTables:
    frames = {"origin": _origin(run, definition)}
    if tables.has("pillar_names"):
        frames["pillar_names"] = with_missing_columns(
            tables.read("pillar_names"), level=pl.lit(1, pl.Int64), parent=pl.lit(None, pl.String)
        )
    if tables.has("profile"):
        unknown = {name: pl.lit(float("nan")) for name in TABLES["profile"].columns}
        frames["profile"] = with_missing_columns(tables.read("profile"), **unknown)
        frames["periods"] = _periods(tables.read("periods"), run)
    return tables | writer.write_all(frames)


def with_missing_columns(rows: pl.DataFrame, /, **defaults: pl.Expr) -> pl.DataFrame:
    """Add those of the `defaults` for which the rows have no column."""
    missing = {name: value for name, value in defaults.items() if name not in rows.columns}
    return rows.with_columns(**missing)


def _origin(run: Run, definition: Definition) -> pl.DataFrame:
    """The source in the run's own definition, taken to have been where today's definition is."""
    written = json.loads(run.definition)["source"]
    source = SourceSettings.model_validate(written, context={"folder": definition.path.parent})
    return origin_table(definition.model_copy(update={"source": source}))


def _periods(periods: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Add what the gates remember of each period. The peak of rows is the latest period's."""
    latest = periods.filter(pl.col("rows_ranked") > 0).row(-1, named=True)
    return with_missing_columns(
        periods,
        rows=pl.col("rows_ranked"),
        peak_rows=pl.lit(latest["rows_ranked"], pl.Int64),
        peak_place=pl.lit(latest["period"] or str(run.run_id)),
    )
