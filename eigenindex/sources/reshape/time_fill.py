"""`carry_forward` and `interpolate`: filling a gap from the same entity's other periods.

This happens once, when the source is opened. DuckDB picks out the rows that have a gap and their
neighbours, sorted by entity and period. NumPy fills them, and the filled rows go into a scratch
table. Later passes read that table, and from the source only the rows that were complete.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Layout
from eigenindex.model.periods import ordered_together, positions
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.relations import SCRATCH, StoredTable
from eigenindex.sources.reshape.archive import ArchivedValues, archived_rows
from eigenindex.sources.scan.partitions import Fields, Partition, partitioned, row_hash
from eigenindex.sources.scan.reader import Scan, batch_rows

_FILLED = StoredTable(f"{SCRATCH}.main.carried", {})
# DuckDB limits the depth of an expression, so a long sum is written in parts.
_TERMS_IN_A_SUM = 50


class FilledSource(NamedTuple):
    """How to read a source once its gaps are filled.

    Attributes:
        fields: The SQL for the source's own rows, none of whose values is filled.
        partitions: Its complete rows, and then the scratch table. They hold each row once.
    """

    fields: Fields
    partitions: list[Partition]


class _WholeEntities(NamedTuple):
    """Rows in order of entity and period, with a number for each row's entity."""

    rows: pa.RecordBatch
    entity: Integers


def fill_in_time(
    connection: Connection,
    relation: str,
    scan: Scan,
    partitions: Sequence[Partition],
    settings: Settings,
    archive: ArchivedValues | None,
) -> FilledSource:
    """Fill each gap from the entity's own values in other periods, at most `max_age` away.

    The periods must have an order. An `archive` adds those that a ledger has kept.
    """
    indicator_count = len(scan.layout.indicators)
    all_periods = _all_periods(scan.layout, archive)
    aliases = _aliases(scan.fields)
    *entity_columns, _period_column = aliases.keys

    rows = _source_rows(relation, scan.fields, aliases)
    if archive:
        archived = archived_rows(archive, scan.layout, settings, all_periods)
        if archived:
            rows += f" UNION ALL BY NAME {archived}"
    query = _gaps_and_neighbours(rows, aliases, indicator_count, all_periods, settings)
    reader = connection.sql(query).to_arrow_reader(batch_rows(indicator_count))

    # The scratch table also has a flag for each indicator, which marks the values that were filled.
    stored_fields = replace(aliases, carried=_numbered("carried", indicator_count))
    flags = [pa.field(name, pa.bool_()) for name in stored_fields.carried]
    schema = pa.schema([*reader.schema, *flags])
    filler = _Filler(scan=scan, settings=settings, periods=all_periods, schema=schema)
    filled_rows = map(filler.filled, _whole_entities(reader, entity_columns))
    # On a cursor, since the connection itself is busy with the reader.
    with connection.cursor() as writer:
        writer.register("filled", pa.RecordBatchReader.from_batches(schema, filled_rows))
        writer.execute(f"CREATE OR REPLACE TABLE {_FILLED.sql} AS FROM filled")

    is_complete = f"NOT {_has_gap(scan.fields.values[:indicator_count])}"
    new_partitions = [partition.where(is_complete) for partition in partitions]
    for partition in partitioned(connection, _FILLED, (), first_number=len(partitions)):
        new_partitions.append(replace(partition, fields=stored_fields))
    return FilledSource(replace(scan.fields, carried=("false",) * indicator_count), new_partitions)


def _all_periods(layout: Layout, archive: ArchivedValues | None) -> list[str]:
    """List the source's periods in order, with the ledger's if they have an order together."""
    if archive:
        together = ordered_together([*layout.periods, *archive.periods], layout.period_key.type)
        if together:
            return together
    return list(layout.periods)


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{place}" for place in range(count))


def _aliases(fields: Fields) -> Fields:
    """Name the column that each field gets in the scratch table."""
    return Fields(
        keys=_numbered("keys", len(fields.keys)),
        values=_numbered("values", len(fields.values)),
        labels=_numbered("labels", len(fields.labels)),
        texts=_numbered("texts", len(fields.texts)),
    )


def _source_rows(relation: str, fields: Fields, aliases: Fields) -> str:
    """Write the query for all the source's rows, with the hash of their keys as `row`."""
    values = [*fields.keys, *fields.values, *fields.labels, *fields.texts]
    names = [*aliases.keys, *aliases.values, *aliases.labels, *aliases.texts]
    selected = ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    return f"SELECT {selected}, {row_hash(fields.keys)} AS row, false AS archived FROM {relation}"


def _gaps_and_neighbours(
    rows: str, aliases: Fields, indicator_count: int, periods: Sequence[str], settings: Settings
) -> str:
    """Write the query for the rows that filling needs, in order of entity and period.

    It adds the columns `gap`, and `step`, which counts the periods from 1 and is 0 for a blank one.
    """
    *entity_columns, period_column = aliases.keys
    entity = ", ".join(entity_columns)
    labels = ", ".join(map(sql.text, periods))
    step = f"coalesce(list_position([{labels}], CAST({period_column} AS VARCHAR)), 0)"
    gap = _has_gap(aliases.values[:indicator_count])
    marked = f"(SELECT *, {gap} AS gap, {step} AS step FROM ({rows}))"
    # Filling needs the rows with a gap and the row before each, and to interpolate also the row
    # after. They are picked by `row`, the hash of their keys. A row that happens to have the same
    # hash comes along, and does no harm.
    is_needed = "gap OR lead(gap) OVER history"
    if settings.missing == "interpolate":
        is_needed += " OR lag(gap) OVER history"
    needed = (
        f"SELECT row FROM {marked} WINDOW history AS (PARTITION BY {entity} ORDER BY step) "
        f"QUALIFY {is_needed}"
    )
    return f"FROM {marked} SEMI JOIN ({needed}) USING (row) ORDER BY {entity}, step"


def _has_gap(values: Sequence[str]) -> str:
    """Give SQL that is true if any value is NULL or NaN, as their sum then is."""
    conditions = []
    for start in range(0, len(values), _TERMS_IN_A_SUM):
        total = " + ".join(values[start : start + _TERMS_IN_A_SUM])
        conditions.append(f"coalesce(isnan({total}), true)")
    return f"({' OR '.join(conditions)})"


def _whole_entities(
    reader: pa.RecordBatchReader, entity_columns: Sequence[str]
) -> Iterator[_WholeEntities]:
    """Regroup sorted rows so that no entity is split between two batches."""
    held_back = pa.RecordBatch.from_pylist([], reader.schema)
    for batch in reader:
        rows = pa.concat_batches([held_back, batch])
        changes = [
            pc.not_equal(rows[name][1:], rows[name][:-1]).fill_null(True) for name in entity_columns
        ]
        entity = np.cumsum(np.append(0, _as_numpy(reduce(pc.or_, changes))))
        # The last entity may go on in the next batch.
        last_start = int(np.searchsorted(entity, entity[-1]))
        held_back = rows[last_start:]
        yield _WholeEntities(rows[:last_start], entity[:last_start])
    yield _WholeEntities(held_back, np.zeros(len(held_back), np.int64))


def _as_numpy(column: pa.Array) -> NDArray[Any]:
    """Convert a column, with NaN for NULL."""
    array: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    return array


@dataclass(frozen=True, kw_only=True)
class _Filler:
    """Fills the gaps in batches of whole entities.

    Attributes:
        scan: Says which values a row has, and which rows are invalid.
        settings: Has the method, and `max_age`.
        periods: The periods that a row's `step` counts.
        schema: The columns of the result: a batch's own, and a flag for each indicator.
    """

    scan: Scan
    settings: Settings
    periods: Sequence[str]
    schema: pa.Schema

    @cached_property
    def _times(self) -> Vector:
        """The place in time of each step."""
        return np.array([0, *positions(self.periods)], float)

    def filled(self, batch: _WholeEntities) -> pa.RecordBatch:
        """Give the source's rows that have a gap, filled as far as they can be."""
        rows = batch.rows
        step = rows["step"].to_numpy()
        entity = self._without_invalid_rows(batch)
        with_gaps = np.flatnonzero(_as_numpy(rows["gap"]) & ~_as_numpy(rows["archived"]))
        columns = rows.take(with_gaps).columns
        flags = []
        for place, name in enumerate(self.scan.layout.indicators):
            values = _as_numpy(rows[f"values{place}"])
            filled = values[with_gaps]
            is_gap = np.isnan(filled)
            filled[is_gap] = self._fills(name, values, with_gaps[is_gap], entity, step)
            columns[self.schema.get_field_index(f"values{place}")] = filled
            flags.append(is_gap & ~np.isnan(filled))
        return pa.record_batch([*columns, *flags], self.schema)

    def _without_invalid_rows(self, batch: _WholeEntities) -> Integers:
        """Make each invalid row an entity of its own, so that it neither gives nor gets a value."""
        if not self.scan.row_filter:
            return batch.entity
        names = _numbered("values", len(self.scan.fields.values))
        values = np.array([_as_numpy(batch.rows[name]) for name in names])
        is_invalid = self.scan.row_filter.invalid(values, batch.rows["row"].to_numpy())
        return np.where(is_invalid, -1 - np.arange(len(batch.rows)), batch.entity)

    def _fills(
        self, indicator: str, values: Vector, gaps: Integers, entity: Integers, step: Integers
    ) -> Vector:
        """Give the value for each gap in one column, or NaN where there is none to be had.

        Args:
            indicator: The column's name.
            values: Its values in all the batch's rows, in order of entity and period.
            gaps: The positions of the rows to fill.
            entity: The number of each row's entity.
            step: The number of each row's period.
        """
        max_age = self.settings.max_age
        row = np.arange(len(values))
        is_observed = ~np.isnan(values)
        # The last observed row before each gap. Without one this is row 0, which is itself a gap.
        observed_row_or_zero = row * is_observed
        before = np.maximum.accumulate(observed_row_or_zero)[gaps]
        fills = values[before]
        is_usable = (entity[before] == entity[gaps]) & (step[gaps] - step[before] <= max_age)
        if self.settings.missing == "interpolate":
            # The first observed row after each gap, found in the same way from the end.
            backwards = np.where(is_observed, row, len(values) - 1)[::-1]
            after = np.minimum.accumulate(backwards)[::-1][gaps]
            is_usable &= entity[after] == entity[gaps]
            is_usable &= step[after] - step[before] <= max_age + 1
            if indicator in self.scan.layout.levels:
                is_usable &= values[after] == fills  # Categories have nothing between them.
            start, now, end = self._times[step[[before, gaps, after]]]
            with np.errstate(all="ignore"):
                fills = fills + (values[after] - fills) * (now - start) / (end - start)
        return np.where(is_usable, fills, np.nan)
