"""Carrying into a new run the periods that a ledger keeps after they have left the source.

They get spans of their own, numbered after the source's. An earlier span that consists of such
periods alone is shared as it is, so a long ledger costs no more to publish than a short one.
The other periods are rewritten together, as one last span.
"""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from eigenindex.results.incremental.standing import Periods
from eigenindex.results.periods import rows_in
from eigenindex.results.table_writer import TableWriter, arrow_for_parquet
from eigenindex.results.tables import RunTables
from eigenindex.sources.scan import spans


def carry(
    new: RunTables,
    tables: Sequence[str],
    earlier: RunTables,
    periods: Sequence[str],
    writer: TableWriter,
) -> tuple[RunTables, Periods]:
    """Add an earlier run's rows of some periods to the named tables, which are stored by span.

    Gives the new run's tables, whose `spans` then lists those periods too, and what was carried.
    """
    first_free = max(new.span_of_period().values()) + 1
    whole_spans = {}
    if all(_files_are_alike(table, earlier, new) for table in tables):
        whole_spans = _whole_spans(earlier, periods)
    shared = dict(enumerate(whole_spans, first_free))
    span_of = {period: span for span, was in shared.items() for period in whole_spans[was]}
    loose = [period for period in periods if period not in span_of]
    last_span = first_free + len(shared)

    for table in tables:
        schema = new.schema(table)
        if not new.rows(table) and earlier.rows(table):
            schema = _with_optional_columns(schema, earlier.schema(table))
            new |= writer.write_unchecked(table, schema.empty_table())
        new += earlier.renumbered(table, shared)
        if loose:
            rows = rows_in(earlier, table, loose).collect()
            new += writer.write_unchecked(table, _with_schema(rows, schema), last_span)

    span_of |= dict.fromkeys(loose, last_span)
    new |= writer.write("spans", _with_carried(new.read("spans"), span_of))
    return new, Periods(frozenset(periods), shared)


def _files_are_alike(table: str, earlier: RunTables, new: RunTables) -> bool:
    """Whether an earlier run's files of a table can stand among the new run's."""
    # A file outside the spans is either empty, or has the rows of all of them.
    outside_spans = any(file.span is None for file in earlier.table_files(table))
    if outside_spans and earlier.rows(table):
        return False
    return bool(earlier.schema(table) == new.schema(table))


def _whole_spans(earlier: RunTables, periods: Sequence[str]) -> dict[int, list[str]]:
    """The earlier spans, with their periods, that have only these and are worth their own files."""
    periods_of_span: dict[int, list[str]] = {}
    for period, span in earlier.span_of_period().items():
        periods_of_span.setdefault(span, []).append(period)
    rows = dict(earlier.read("periods")["period", "rows_ranked"].rows())
    wanted = set(periods)
    return {
        span: labels
        for span, labels in sorted(periods_of_span.items())
        if wanted.issuperset(labels) and sum(rows[label] for label in labels) >= spans.SHORTEST
    }


def _with_optional_columns(empty: pa.Schema, earlier: pa.Schema) -> pa.Schema:
    """A table without rows has only the required columns. This adds those of the earlier rows."""
    keys = [field for field in empty if field.name.startswith("k")]
    return pa.schema(keys + list(earlier)[len(keys) :])


def _with_schema(rows: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    """Earlier rows with the new run's columns. A column that they lack is NULL."""
    table = arrow_for_parquet(rows)
    columns = []
    for field in schema:
        if field.name in table.column_names:
            columns.append(table[field.name].cast(field.type))
        else:
            columns.append(pa.nulls(len(table), field.type))
    return pa.table(columns, schema.names)


def _with_carried(spans_table: pl.DataFrame, span_of: dict[str, int]) -> pl.DataFrame:
    """List the carried periods without a checksum, so that one which comes back is ranked anew."""
    carried = spans_table[[0] * len(span_of)].with_columns(
        period=pl.Series(list(span_of)),
        span=pl.Series(list(span_of.values())),
        checksum=pl.lit(""),
    )
    return pl.concat([spans_table, carried])
