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

    Returns:
        The new run's tables, whose `spans` then lists those periods too, and what was carried.
    """
    first_free = max(new.span_of_period().values()) + 1
    whole_spans = {}
    if all(_files_are_alike(table, earlier, new) for table in tables):
        whole_spans = _whole_spans(earlier, periods)
    # For each span whose files are shared, this maps its new number to its earlier one.
    shared = dict(enumerate(whole_spans, first_free))
    span_of: dict[str, int] = {}
    for span, earlier_span in shared.items():
        span_of |= dict.fromkeys(whole_spans[earlier_span], span)
    to_rewrite = [period for period in periods if period not in span_of]
    last_span = first_free + len(shared)

    # On `RunTables`, `|=` replaces a table's files and `+=` adds to them.
    for table in tables:
        schema = new.schema(table)
        if not new.rows(table) and earlier.rows(table):
            schema = _with_optional_columns(schema, earlier.schema(table))
            new |= writer.write_unchecked(table, schema.empty_table())
        new += earlier.renumbered(table, shared)
        if to_rewrite:
            rows = rows_in(earlier, table, to_rewrite).collect()
            new += writer.write_unchecked(table, _with_schema(rows, schema), last_span)

    span_of |= dict.fromkeys(to_rewrite, last_span)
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
    """Find the earlier spans that can be shared as they are, and give the periods of each.

    Such a span has none but the given periods, and enough rows to be worth files of its own.
    """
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
    # The keys come first in both, and only their names begin with k, as in `k0` and `k_period`.
    keys = [field for field in empty if field.name.startswith("k")]
    other_columns = list(earlier)[len(keys) :]
    return pa.schema(keys + other_columns)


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
    # Each new row takes its other columns from the first row.
    copies_of_first_row = spans_table[[0] * len(span_of)]
    carried = copies_of_first_row.with_columns(
        period=pl.Series(list(span_of)),
        span=pl.Series(list(span_of.values())),
        checksum=pl.lit(""),
    )
    return pl.concat([spans_table, carried])
