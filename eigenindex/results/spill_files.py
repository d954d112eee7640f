"""Scored rows waiting for their ranks, and the sorted scores that give them."""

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
from eigenindex.pca_ops.statistics.ranks import members

# Up to this many scores or key hashes are sorted in memory, at 8 bytes each. More are in a file.
SORT_IN_MEMORY_ROWS = 16_000_000
_BLOCK = 2**20

PERIOD_CODE = "period_code"
# What scoring gives for a row.
PARTS = ("scores", "excluded", "unusual", "inputs", "pillar_lists")


@dataclass
class Piece:
    """The scratch files, by part, of some rows of one span."""

    span: int
    files: dict[str, Path] = field(default_factory=dict)
    rows: int = 0  # scored


class PieceWriter(ExitStack):
    """Writes a partition's rows, in a new piece whenever the span changes."""

    def __init__(self, scratch: Path, partition: int) -> None:
        super().__init__()
        self.stem = scratch / f"scored.{partition}"
        self.pieces: list[Piece] = []
        self._writers: dict[str, Any] = {}

    def write(self, span: int, part: str, rows: pa.RecordBatch) -> None:
        """Add some rows to a part."""
        if not self.pieces or self.pieces[-1].span != span:
            self.close()
            self._writers.clear()
            self.pieces.append(Piece(span))
        piece = self.pieces[-1]
        if part not in piece.files:
            piece.files[part] = file = Path(f"{self.stem}.{len(self.pieces)}.{part}")
            sink = self.enter_context(pa.OSFile(str(file), "wb"))
            self._writers[part] = self.enter_context(pa.ipc.new_file(sink, rows.schema))
        self._writers[part].write_batch(rows)
        piece.rows += len(rows) if part == "scores" else 0


def read_pieces(pieces: Sequence[Piece], part: str = "scores") -> Iterator[pa.Table]:
    """A part of each piece that has it, mapped and not copied."""
    for file in (piece.files[part] for piece in pieces if part in piece.files):
        with pa.memory_map(str(file)) as mapped:
            yield pa.ipc.open_file(mapped).read_all()


def room_to_sort(count: int, scratch: Path) -> Vector:
    """An array to fill. A long one is a mapped file, which the system can take out of memory."""
    if count <= SORT_IN_MEMORY_ROWS:
        return np.empty(count)
    with TemporaryFile(dir=scratch) as file:
        # Written out, since a full disk would otherwise end the process at a later page fault.
        file.writelines(repeat(bytes(_BLOCK), 8 * count // _BLOCK + 1))
        file.flush()
        return np.asarray(np.memmap(file, np.float64, "r+", shape=count))


def sorted_by_period(pieces: Sequence[Piece], counts: Integers, scratch: Path) -> list[Vector]:
    """The ascending scores of each period, given how many each has in these pieces."""
    ends = np.cumsum(counts)
    found = np.split(room_to_sort(int(ends[-1]), scratch), ends[:-1])
    filled = [0] * len(counts)
    for table in read_pieces(pieces):
        scores = table["score"].to_numpy()
        for code, rows in by_period(table):
            part = scores[rows]
            found[code][filled[code] : filled[code] + len(part)] = part
            filled[code] += len(part)
    for own in found:
        own.sort()
    return found


def by_period(table: pa.Table) -> Sequence[tuple[int, Integers | slice]]:
    """Each period's place, with its rows among some scored ones."""
    codes = table[PERIOD_CODE].to_numpy() if PERIOD_CODE in table.column_names else np.zeros(1, int)
    return [(codes[0], slice(None))] if (codes == codes[0]).all() else members(codes)


def peer_ranks(pieces: Sequence[Piece], scratch: Path) -> Integers:
    """The rank of each scored row within its period and peer group, in the pieces' order."""
    names = next(read_pieces(pieces)).column_names
    groups = [name for name in names if name in (PERIOD_CODE, "peer_group")]
    found = np.empty(sum(piece.rows for piece in pieces), np.int64)
    rank = f"rank() OVER (PARTITION BY {', '.join(groups)} ORDER BY score DESC)"

    def batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for table in read_pieces(pieces):
            rows = pa.arange(start, start := start + len(table))
            yield from table.select([*groups, "score"]).append_column("row", rows).to_batches()

    with closing(scratch_database(scratch)) as connection:
        schema = next(batches()).schema
        connection.register("scored", pa.RecordBatchReader.from_batches(schema, batches()))
        for batch in connection.sql(f"SELECT row, {rank} FROM scored").to_arrow_reader(1 << 17):
            found[batch.column(0).to_numpy()] = batch.column(1).to_numpy()
    return found
