"""`missing: carry_forward`: the rows with gaps are filled, and read from a scratch table."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Layout
from eigenindex.sources.relations import SCRATCH, Relation, StoredTable
from eigenindex.sources.scan import Fields, Partition, batch_rows, partitioned

_FILLED = StoredTable(f"{SCRATCH}.main.carried", {})


def carry_forward(
    connection: Connection,
    relation: Relation,
    layout: Layout,
    fields: Fields,
    partitions: Sequence[Partition],
    max_age: int,
) -> tuple[Fields, list[Partition]]:
    """Fill each gap from the entity's latest value of at most `max_age` periods before.

    Gives the fields and the partitions that then hold each row once.
    """
    values, keys = fields.values[: len(layout.indicators)], ", ".join(fields.keys)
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
        f"(SELECT {select}, {gap} AS gap, coalesce({step}, 0) AS step, hash({keys}) AS row "
        f"FROM {relation.sql})"
    )
    # A value comes from the row before, or through it if that has a gap too. No other row is
    # needed, and one more that happens to have the same hash does no harm.
    needed = connection.sql(
        f"FROM {rows} SEMI JOIN (SELECT row FROM {rows} "
        f"QUALIFY gap OR lead(gap) OVER (PARTITION BY {', '.join(entity)} ORDER BY step)) "
        f"USING (row) ORDER BY {', '.join(entity)}, step"
    ).to_arrow_reader(4 * batch_rows(len(values)))
    filling = named["values"][: len(values)]
    own = replace(Fields(**named), carried=tuple(f"carried{n}" for n in range(len(values))))
    schema = pa.schema([*needed.schema, *(pa.field(name, pa.bool_()) for name in own.carried)])
    batches = _filled(needed, entity, filling, max_age, schema)
    with connection.cursor() as writer:
        writer.register("filled", pa.RecordBatchReader.from_batches(schema, batches))
        writer.execute(f"CREATE TABLE {_FILLED.sql} AS FROM filled")
    filled = [
        replace(one, fields=own) for one in partitioned(connection, _FILLED, (), len(partitions))
    ]
    complete = [one.where(f"NOT {gap}") for one in partitions]
    return replace(fields, carried=("false",) * len(values)), complete + filled


def _filled(
    batches: pa.RecordBatchReader,
    entity: Sequence[str],
    indicators: Sequence[str],
    max_age: int,
    schema: pa.Schema,
) -> Iterator[pa.RecordBatch]:
    """The rows with gaps, filled, of some rows in order of entity and period."""
    earlier = pa.RecordBatch.from_pylist([], batches.schema)
    for batch in batches:
        rows = pa.concat_batches([earlier, batch])
        others = (pc.not_equal(rows[name][1:], rows[name][:-1]).fill_null(True) for name in entity)
        entities = np.cumsum(np.append(0, reduce(pc.or_, others).to_numpy(False)))
        step, places = rows["step"].to_numpy(), np.arange(len(rows))
        wanted = np.flatnonzero(rows["gap"].to_numpy(False) & (places >= len(earlier)))
        columns, marks = rows.take(wanted).columns, []
        for name in indicators:
            x = rows[name].to_numpy(False)
            latest = np.maximum.accumulate(places * ~np.isnan(x))[wanted]
            near = (entities[latest] == entities[wanted]) & (step[wanted] - step[latest] <= max_age)
            filled = np.where(near, x[latest], np.nan)
            columns[schema.get_field_index(name)] = filled
            marks.append((latest != wanted) & ~np.isnan(filled))
        yield pa.record_batch([*columns, *marks], schema)
        earlier = rows[-max_age:]
