"""`carry_forward` and `interpolate`: rows with gaps are filled, and read from a scratch table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Layout
from eigenindex.model.periods import ordered_together, positions
from eigenindex.pca_ops.arrays import Integers
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.relations import SCRATCH, Relation, StoredTable
from eigenindex.sources.scan.reader import (
    Fields,
    Partition,
    Scan,
    batch_rows,
    partitioned,
    row_hash,
)

_FILLED = StoredTable(f"{SCRATCH}.main.carried", {})


@dataclass(frozen=True)
class ArchivedValues:
    """The periods of a ledger. `rows` gives SQL for what `observed` gave for some of them."""

    periods: Sequence[str]
    columns: Sequence[str]
    rows: Callable[[Sequence[str]], str]


def observed(relation: str, scan: Scan, settings: Settings, periods: Sequence[str]) -> str:
    """SQL for some periods' own values, which can fill gaps once they have left the source."""
    fields, layout = scan.fields, scan.layout
    select = [f"{own} AS {key.field}" for own, key in zip(fields.keys, layout.keys, strict=True)]
    for value, (column, levels) in zip(fields.values, _stored(layout, settings), strict=True):
        select.append(
            f"{f'{levels}[CAST({value} AS INTEGER) + 1]' if levels else value} AS {column}"
        )
    once = f"QUALIFY count(*) OVER (PARTITION BY {', '.join(fields.keys)}) = 1"
    return (
        f"SELECT {', '.join(select)} FROM {relation} WHERE {sql.among(fields.keys[-1], periods)} "
        f"{once if scan.vetting else ''}"
    )


def _stored(layout: Layout, settings: Settings) -> Iterator[tuple[str, str]]:
    """For each value, a column that outlasts a change of the others, and SQL for any categories."""
    indicators = [(name, settings.indicators[name].per) for name in layout.indicators]
    for name, per in [*indicators, *((name, "") for name in layout.side)]:
        number = crc32(repr((name, per)).encode())
        if per != "" and name in layout.levels:
            yield (
                f"level{number}",
                f"([{', '.join(map(sql.text, layout.levels[name]))}]::VARCHAR[])",
            )
        else:
            yield f"value{number}", ""


def _lent(
    lenders: ArchivedValues, layout: Layout, settings: Settings, every: list[str]
) -> str | None:
    """SQL for the kept periods that are near enough to the source's, under the fields' names."""
    own, most = set(layout.periods), settings.max_age
    near = [
        period
        for n, period in enumerate(every)
        if period not in own and not own.isdisjoint(every[max(n - most, 0) : n + most + 1])
    ]
    if not near:
        return None
    keys = [f"TRY_CAST({key.field} AS {travel_type(key.type)})" for key in layout.keys]
    select = [f"{key} AS keys{n}" for n, key in enumerate(keys)]
    for n, (column, levels) in enumerate(_stored(layout, settings)):
        value = f"list_position({levels}, {column}) - 1" if levels else column
        select.append(
            f"CAST({value if column in lenders.columns else 'NULL'} AS DOUBLE) AS values{n}"
        )
    return (
        f"SELECT {', '.join(select)}, {row_hash(keys)} AS row, true AS lent "
        f"FROM {lenders.rows(near)} WHERE {sql.among(keys[-1], near)}"
    )


def _has_gap(values: Sequence[str]) -> str:
    # A sum is NULL or NaN if any term is. DuckDB takes only so many in one expression.
    sums = (" + ".join(values[n : n + 50]) for n in range(0, len(values), 50))
    return f"({' OR '.join(f'coalesce(isnan({one}), true)' for one in sums)})"


def fill_in_time(
    connection: Connection,
    relation: Relation,
    scan: Scan,
    partitions: Sequence[Partition],
    settings: Settings,
    lenders: ArchivedValues | None,
) -> tuple[Fields, list[Partition]]:
    """Fill each gap from the entity's own values in other periods.

    Gives the fields and the partitions that then hold each row once.
    """
    layout, fields = scan.layout, scan.fields
    values = fields.values[: len(layout.indicators)]
    together = lenders and ordered_together(
        [*layout.periods, *lenders.periods], layout.keys[-1].type
    )
    every = together or list(layout.periods)
    named = {
        kind: tuple(f"{kind}{n}" for n in range(len(own))) for kind, own in asdict(fields).items()
    }
    select = ", ".join(
        f"{value} AS {kind}{n}"
        for kind, own in asdict(fields).items()
        for n, value in enumerate(own)
    )
    entity = named["keys"][:-1]
    rows = f"SELECT {select}, {row_hash(fields.keys)} AS row, false AS lent FROM {relation.sql}"
    if lenders and (lent := _lent(lenders, layout, settings, every)):
        rows += f" UNION ALL BY NAME {lent}"
    periods, gap = ", ".join(map(sql.text, every)), _has_gap(named["values"][: len(values)])
    step = f"list_position([{periods}], CAST({named['keys'][-1]} AS VARCHAR))"
    rows = f"(SELECT *, {gap} AS gap, coalesce({step}, 0) AS step FROM ({rows}))"
    # A value comes from a neighbouring row, or through it if that has a gap too. No other row is
    # needed, and one more that happens to have the same hash does no harm.
    beside = "lead(gap) OVER own" + (
        " OR lag(gap) OVER own" if settings.missing == "interpolate" else ""
    )
    needed = connection.sql(
        f"FROM {rows} SEMI JOIN (SELECT row FROM {rows} "
        f"WINDOW own AS (PARTITION BY {', '.join(entity)} ORDER BY step) QUALIFY gap OR {beside}) "
        f"USING (row) ORDER BY {', '.join(entity)}, step"
    ).to_arrow_reader(batch_rows(len(values)))
    own = replace(Fields(**named), carried=tuple(f"carried{n}" for n in range(len(values))))
    schema = pa.schema([*needed.schema, *(pa.field(name, pa.bool_()) for name in own.carried)])
    batches = _filled(_by_entity(needed, entity), scan, settings, every, schema)
    with connection.cursor() as writer:
        writer.register("filled", pa.RecordBatchReader.from_batches(schema, batches))
        writer.execute(f"CREATE OR REPLACE TABLE {_FILLED.sql} AS FROM filled")
    filled = [
        replace(one, fields=own) for one in partitioned(connection, _FILLED, (), len(partitions))
    ]
    complete = [one.where(f"NOT {_has_gap(values)}") for one in partitions]
    return replace(fields, carried=("false",) * len(values)), complete + filled


def _by_entity(
    batches: pa.RecordBatchReader, entity: Sequence[str]
) -> Iterator[tuple[pa.RecordBatch, Integers]]:
    """Batches of whole entities, with each row's entity as a number."""
    rest = pa.RecordBatch.from_pylist([], batches.schema)
    for batch in batches:
        rows = pa.concat_batches([rest, batch])
        others = (pc.not_equal(rows[name][1:], rows[name][:-1]).fill_null(True) for name in entity)
        entities = np.cumsum(np.append(0, reduce(pc.or_, others).to_numpy(False)))
        last = int(np.searchsorted(entities, entities[-1]))
        rest = rows[last:]
        yield rows[:last], entities[:last]
    yield rest, np.zeros(len(rest), np.int64)


def _filled(
    batches: Iterator[tuple[pa.RecordBatch, Integers]],
    scan: Scan,
    settings: Settings,
    periods: Sequence[str],
    schema: pa.Schema,
) -> Iterator[pa.RecordBatch]:
    """The rows with gaps, filled, of some rows in order of entity and period."""
    layout, read = scan.layout, [f"values{j}" for j in range(len(scan.fields.values))]
    times, most = np.array([0, *positions(periods)], float), settings.max_age
    for rows, entities in batches:
        step, places = rows["step"].to_numpy(), np.arange(len(rows))
        wanted = np.flatnonzero(rows["gap"].to_numpy(False) & ~rows["lent"].to_numpy(False))
        columns, marks = rows.take(wanted).columns, []
        if scan.vetting:  # an invalid row lends no value
            values = np.array([rows[name].to_numpy(False) for name in read])
            invalid = scan.vetting.invalid(values, rows["row"].to_numpy())
            entities = np.where(invalid, -1 - places, entities)
        for j, name in enumerate(layout.indicators):
            x = rows[f"values{j}"].to_numpy(False)
            filled, known = x[wanted], ~np.isnan(x)
            gaps = wanted[holes := np.isnan(filled)]
            before = np.maximum.accumulate(places * known)[gaps]
            value, near = x[before], entities[before] == entities[gaps]
            if settings.missing == "interpolate":
                after = np.minimum.accumulate(np.where(known, places, len(x) - 1)[::-1])[::-1][gaps]
                near &= (entities[after] == entities[gaps]) & (
                    step[after] - step[before] <= most + 1
                )
                # Categories have nothing between them.
                near &= (x[after] == value) | (name not in layout.levels)
                start, now, end = times[step[[before, gaps, after]]]
                with np.errstate(all="ignore"):
                    value = value + (x[after] - value) * (now - start) / (end - start)
            filled[holes] = np.where(near & (step[gaps] - step[before] <= most), value, np.nan)
            columns[schema.get_field_index(f"values{j}")] = filled
            marks.append(holes & ~np.isnan(filled))
        yield pa.record_batch([*columns, *marks], schema)
