"""The scratch files in which scored rows wait for their ranks, and the sorting that gives those.

Only the scores are sorted, not the rows. A row's rank is then its score's place among the sorted
scores of its period, so the rows can stay in files of any size.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa

from eigenindex.database.connections import scratch_database
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.ranks import rows_by_group

# Up to this many scores or key hashes are sorted in memory, at 8 bytes each. More are in a file.
SORT_IN_MEMORY_ROWS = 16_000_000
_FLOAT_BYTES = 8
_BYTES_IN_A_WRITE = 2**20
_ROWS_IN_A_BATCH = 2**17

# The column of spilled scores that has the position of the row's period among all periods.
PERIOD_CODE = "period_code"
# The tables that scoring gives rows for.
SCORING_TABLES = ("scores", "excluded", "unusual", "inputs", "pillar_lists")


@dataclass
class SpillFiles:
    """The files of some rows of one span, by the name of their table."""

    span: int
    files: dict[str, Path] = field(default_factory=dict)
    rows: int = 0  # of `scores`


class SpillWriter(ExitStack):
    """Writes one partition's rows as Arrow files, and begins new ones when the span changes."""

    def __init__(self, scratch: Path, partition: int) -> None:
        super().__init__()
        self.spills: list[SpillFiles] = []
        self._stem = scratch / f"scored.{partition}"
        self._writers: dict[str, Any] = {}

    def write(self, span: int, table: str, rows: pa.RecordBatch) -> None:
        """Add some rows to a table."""
        if not self.spills or self.spills[-1].span != span:
            self.close()
            self._writers.clear()
            self.spills.append(SpillFiles(span))
        spill = self.spills[-1]
        if table not in spill.files:
            path = Path(f"{self._stem}.{len(self.spills)}.{table}")
            spill.files[table] = path
            sink = self.enter_context(pa.OSFile(str(path), "wb"))
            self._writers[table] = self.enter_context(pa.ipc.new_file(sink, rows.schema))
        self._writers[table].write_batch(rows)
        if table == "scores":
            spill.rows += len(rows)


def read_spills(spills: Sequence[SpillFiles], table: str = "scores") -> Iterator[pa.Table]:
    """A table's rows from each spill that has any. They are mapped, and not copied."""
    for spill in spills:
        if table in spill.files:
            with pa.memory_map(str(spill.files[table])) as mapped:
                yield pa.ipc.open_file(mapped).read_all()


def room_to_sort(count: int, scratch: Path) -> Vector:
    """Allocate an array of `count` floats, for the caller to fill and sort.

    A long one is a memory-mapped file, which the system can page out.
    """
    if count <= SORT_IN_MEMORY_ROWS:
        return np.empty(count)
    with TemporaryFile(dir=scratch) as file:
        # The file is filled with zeros now. If it were sparse, a full disk would end the process
        # at a later page fault.
        zeros = bytes(_BYTES_IN_A_WRITE)
        writes = _FLOAT_BYTES * count // _BYTES_IN_A_WRITE + 1
        file.writelines(repeat(zeros, writes))
        file.flush()
        return np.asarray(np.memmap(file, np.float64, "r+", shape=count))


def sorted_by_period(spills: Sequence[SpillFiles], counts: Integers, scratch: Path) -> list[Vector]:
    """The ascending scores of each period, given how many each has in these files."""
    ends = np.cumsum(counts)
    period_scores = np.split(room_to_sort(int(ends[-1]), scratch), ends[:-1])
    filled = [0] * len(counts)
    for table in read_spills(spills):
        scores = table["score"].to_numpy()
        for period, rows in rows_by_period_code(table):
            values = scores[rows]
            start = filled[period]
            filled[period] += len(values)
            period_scores[period][start : filled[period]] = values
    for scores in period_scores:
        scores.sort()
    return period_scores


def rows_by_period_code(scores: pa.Table) -> Sequence[tuple[int, Integers | slice]]:
    """Group some spilled scores by period, as pairs of a period's code and an index of its rows."""
    if PERIOD_CODE not in scores.column_names:
        return [(0, slice(None))]
    periods = scores[PERIOD_CODE].to_numpy()
    if (periods == periods[0]).all():
        return [(periods[0], slice(None))]
    return rows_by_group(periods)


def peer_ranks(spills: Sequence[SpillFiles], scratch: Path) -> Integers:
    """The rank of each scored row within its period and peer group, in the files' order."""
    columns = next(read_spills(spills)).column_names
    groups = [name for name in columns if name in (PERIOD_CODE, "peer_group")]

    def numbered_batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for table in read_spills(spills):
            numbers = pa.arange(start, start + len(table))
            start += len(table)
            yield from table.select([*groups, "score"]).append_column("row", numbers).to_batches()

    ranks = np.empty(sum(spill.rows for spill in spills), np.int64)
    rank = f"rank() OVER (PARTITION BY {', '.join(groups)} ORDER BY score DESC)"
    with closing(scratch_database(scratch)) as connection:
        schema = next(numbered_batches()).schema
        connection.register("scored", pa.RecordBatchReader.from_batches(schema, numbered_batches()))
        ranked = connection.sql(f"SELECT row, {rank} AS rank FROM scored")
        for batch in ranked.to_arrow_reader(_ROWS_IN_A_BATCH):
            ranks[batch["row"].to_numpy()] = batch["rank"].to_numpy()
    return ranks
