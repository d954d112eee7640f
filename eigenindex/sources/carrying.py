"""`carry_forward` and `interpolate`: rows with gaps are filled, and read from a scratch table."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.periods import positions
from eigenindex.pca_ops.arrays import Integers
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.relations import SCRATCH, Relation, StoredTable
from eigenindex.sources.scan import Fields, Partition, Scan, batch_rows, partitioned, row_hash

_FILLED = StoredTable(f"{SCRATCH}.main.carried", {})


def fill_in_time(
    connection: Connection,
    relation: Relation,
    scan: Scan,
    partitions: Sequence[Partition],
    settings: Settings,
) -> tuple[Fields, list[Partition]]:
    """Fill each gap from the entity's own values in other periods.

    Gives the fields and the partitions that then hold each row once.
    """
    layout, fields = scan.layout, scan.fields
    values = fields.values[: len(layout.indicators)]
    # A sum is NULL or NaN if any term is. DuckDB takes only so many in one expression.
    sums = (" + ".join(values[n : n + 50]) for n in range(0, len(values), 50))
    gap = f"({' OR '.join(f'coalesce(isnan({one}), true)' for one in sums)})"
    periods = ", ".join(map(sql.text, layout.periods))
    step = f"list_position([{periods}], CAST({fields.keys[-1]} AS VARCHAR))"
    named = {
        kind: tuple(f"{kind}{n}" for n in range(len(own))) for kind, own in asdict(fields).items()
    }
    select = ", ".join(
        f"{value} AS {kind}{n}"
        for kind, own in asdict(fields).items()
        for n, value in enumerate(own)
    )
    entity = named["keys"][:-1]
    rows = (
        f"(SELECT {select}, {gap} AS gap, coalesce({step}, 0) AS step, "
        f"{row_hash(fields.keys)} AS row FROM {relation.sql})"
    )
    # A value comes from a neighbouring row, or through it if that has a gap too. No other row is
    # needed, and one more that happens to have the same hash does no harm.
    beside = "lead(gap) OVER own" + (
        " OR lag(gap) OVER own" if settings.missing == "interpolate" else ""
    )
    needed = connection.sql(
        f"FROM {rows} SEMI JOIN (SELECT row FROM {rows} "
        f"WINDOW own AS (PARTITION BY {', '.join(entity)} ORDER BY step) QUALIFY gap OR {beside}) "
        f"USING (row) ORDER BY {', '.join(entity)}, step"
    ).to_arrow_reader(4 * batch_rows(len(values)))
    own = replace(Fields(**named), carried=tuple(f"carried{n}" for n in range(len(values))))
    schema = pa.schema([*needed.schema, *(pa.field(name, pa.bool_()) for name in own.carried)])
    batches = _filled(_by_entity(needed, entity), scan, settings, schema)
    with connection.cursor() as writer:
        writer.register("filled", pa.RecordBatchReader.from_batches(schema, batches))
        writer.execute(f"CREATE OR REPLACE TABLE {_FILLED.sql} AS FROM filled")
    filled = [
        replace(one, fields=own) for one in partitioned(connection, _FILLED, (), len(partitions))
    ]
    complete = [one.where(f"NOT {gap}") for one in partitions]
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
    schema: pa.Schema,
) -> Iterator[pa.RecordBatch]:
    """The rows with gaps, filled, of some rows in order of entity and period."""
    layout, read = scan.layout, [f"values{j}" for j in range(len(scan.fields.values))]
    times, most = np.array([0, *positions(layout.periods)], float), settings.max_age
    for rows, entities in batches:
        step, places = rows["step"].to_numpy(), np.arange(len(rows))
        wanted = np.flatnonzero(rows["gap"].to_numpy(False))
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
