"""The tables of a ledger: every score that a row has had, and the values that fill later gaps.

An *entry* of the table `ledger` is a row's score and grade, with the time during which they stood.
It is open, with a NULL `valid_to`, until a correction changes them or removes the row.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa

from eigenindex.model.batch import Layout
from eigenindex.results.periods import rows_in
from eigenindex.results.store.results import StoredRun
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.reshape.archive import ArchivedValues, observed_values_query
from eigenindex.sources.source import Source

_TIME = pl.Datetime("us", "UTC")
_ROWS_IN_A_BATCH = 100_000


def with_ledger(stored: StoredRun, writer: TableWriter) -> RunTables:
    """A stored run's tables. If it has no ledger yet, its scores begin one."""
    if stored.tables.has("ledger"):
        return stored.tables
    assert stored.run.finished_at
    entries = _open_entries(stored.tables.scan("scores"), stored.run.run_id, stored.run.finished_at)
    return stored.tables | writer.write("ledger", entries)


def write_entries(
    new: StoredRun,
    earlier: RunTables,
    layout: Layout,
    spans: Iterable[int],
    tolerance: float,
    writer: TableWriter,
) -> RunTables:
    """Write the ledger of some spans: the earlier entries, brought up to the new scores."""
    now = datetime.now(UTC)
    keys = [key.field for key in layout.keys]
    files = RunTables()
    for span in spans:
        periods = layout.periods_of([span])
        entries = _open_entries(rows_in(new.tables, "scores", periods), new.run.run_id, now)
        if earlier.has("ledger"):
            old = rows_in(earlier, "ledger", periods).collect().cast(entries.schema)
            entries = _corrected(old, entries, keys, tolerance, now)
        files += writer.write("ledger", entries, span)
    return files


def write_observed(
    source: Source, settings: Settings, spans: Iterable[int], writer: TableWriter
) -> RunTables:
    """Write the source's own values of some spans, from which later runs will fill gaps."""
    files = RunTables()
    for span in spans:
        query = observed_values_query(
            source.relation, source.scan, settings, source.layout.periods_of([span])
        )
        reader = source.connection.sql(query).to_arrow_reader(_ROWS_IN_A_BATCH)
        batches = (pa.Table.from_batches([batch]) for batch in reader)
        files += writer.write_batches("observed", batches, span)
    return files


def archived_values(definition: Definition, stored: StoredRun | None) -> ArchivedValues | None:
    """The values that one segment's ledger has kept for filling gaps, if it has any."""
    if not (definition.accumulate and stored):
        return None
    tables = stored.tables
    if not tables.has("observed") or tables.has("segments"):
        return None
    return ArchivedValues(
        tables.read("periods")["period"].to_list(),
        tables.columns("observed"),
        lambda periods: tables.within(periods).relation("observed"),
    )


def _open_entries(scores: pl.LazyFrame, run_id: int, since: datetime) -> pl.DataFrame:
    grade = pl.lit(None, pl.String)
    if "grade" in scores.collect_schema():
        grade = pl.col("grade")
    return scores.select(
        "^k.*$",
        "score",
        grade=grade,
        run_id=pl.lit(run_id, pl.Int64),
        valid_from=pl.lit(since, _TIME),
        valid_to=pl.lit(None, _TIME),
    ).collect()


def _corrected(
    old: pl.DataFrame, new: pl.DataFrame, keys: list[str], tolerance: float, now: datetime
) -> pl.DataFrame:
    """Close each old entry whose score or grade has changed or is gone, and open the new ones."""
    if old.is_empty():
        return new
    closed = old.filter(pl.col("valid_to").is_not_null())
    were_open = old.filter(pl.col("valid_to").is_null())
    same_score = (pl.col("score") - pl.col("score_right")).abs() <= tolerance
    same_grade = pl.col("grade").eq_missing(pl.col("grade_right"))
    unchanged = were_open.join(new, keys).filter(same_score & same_grade).select(keys)

    staying = were_open.join(unchanged, on=keys, how="semi")
    ending = were_open.join(unchanged, on=keys, how="anti").with_columns(valid_to=pl.lit(now))
    beginning = new.join(unchanged, on=keys, how="anti")
    return pl.concat([closed, staying, ending, beginning])
