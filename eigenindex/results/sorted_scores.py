"""Scored rows waiting for their ranks, and the sorted scores that give them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from eigenindex.database.connections import scratch_database
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.ranks import members

# Up to this many scores or key hashes are sorted in memory, at 8 bytes each. More go through
# DuckDB, which spills to disk.
SORT_IN_MEMORY_ROWS = 16_000_000

PERIOD_CODE = "period_code"


def read_scored(file: Path) -> pa.Table:
    """A file of scored rows, mapped and not copied."""
    with pa.memory_map(str(file)) as mapped:
        return pa.ipc.open_file(mapped).read_all()


def sorted_by_period(files: Sequence[Path], counts: Sequence[int], scratch: Path) -> list[Vector]:
    """The ascending scores of each period, given how many each has."""
    ends = np.cumsum(counts)
    if ends[-1] > SORT_IN_MEMORY_ROWS:
        return np.split(_sorted_on_disk(files, len(counts) > 1, scratch), ends[:-1])
    found = np.split(np.empty(ends[-1]), ends[:-1])
    filled = [0] * len(counts)
    for file in files:
        table = read_scored(file)
        scores = table["score"].to_numpy()
        groups = members(table[PERIOD_CODE].to_numpy()) if len(counts) > 1 else [(0, slice(None))]
        for code, rows in groups:
            part = scores[rows]
            found[code][filled[code] : filled[code] + len(part)] = part
            filled[code] += len(part)
    for own in found:
        own.sort()
    return found


def _sorted_on_disk(files: Sequence[Path], periods: bool, scratch: Path) -> Vector:
    columns = [PERIOD_CODE, "score"] if periods else ["score"]

    def batches() -> Iterator[pa.RecordBatch]:
        for file in files:
            yield from read_scored(file).select(columns).to_batches()

    schema = read_scored(files[0]).select(columns).schema
    target = scratch / "sorted.float64"
    with closing(scratch_database(scratch)) as connection, target.open("wb") as out:
        connection.register("scored", pa.RecordBatchReader.from_batches(schema, batches()))
        ordered = connection.sql(f"SELECT score FROM scored ORDER BY {', '.join(columns)}")
        for batch in ordered.to_arrow_reader(1 << 17):
            out.write(batch["score"].to_numpy().data)
    return np.asarray(np.memmap(target, np.float64, "r"))
