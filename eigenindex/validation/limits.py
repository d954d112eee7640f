"""Refusing at once a table that the machine could not finish."""

import shutil
from pathlib import Path

import psutil

from eigenindex.errors import EigenindexError, refusal, sized
from eigenindex.memory import caps
from eigenindex.messages import msg
from eigenindex.results.spill_files import SORT_IN_MEMORY_ROWS
from eigenindex.sources.scan.reader import batch_rows
from eigenindex.sources.source import Source
from eigenindex.threads import threads

# The eigendecomposition is of a square matrix with the smaller of rows and indicators as its side.
MOST_SIDE = 5_000
_BUFFERS = 250_000_000


def check_limits(source: Source, keep_inputs: bool, scratch: Path) -> None:
    """Raise if the table is past the size limit, or needs more memory or disk than is free."""
    layout, rows = source.layout, source.rows
    width = len(layout.indicators) + sum(len(levels) - 1 for levels in layout.levels.values())
    side, shape = min(rows, width), {"rows": rows, "width": width}
    if side > MOST_SIDE:
        raise refusal("limit.shape", most=MOST_SIDE, **shape)
    parts = len(source.partitions)
    in_hand = 3 * min(threads(), parts) * min(batch_rows(width), rows)
    memory = 8 * width * ((5 + parts) * side + in_hand)
    if memory > (free := psutil.virtual_memory().available):
        size = sized(memory)
        raise EigenindexError(msg("limit.free_memory", size=size, free=sized(free), **shape))
    # Past a cap a run would be aborted, so DuckDB's buffers and the sorted scores count too.
    memory += min(40 * rows * width, _BUFFERS) + 8 * min(rows, SORT_IN_MEMORY_ROWS)
    for cap in caps():
        if memory > cap.room:
            size = sized(cap.size - cap.room + memory)
            raise EigenindexError(msg("limit.memory_cap", cap=cap.__str__(), size=size, **shape))
    # The least that a run writes: keys, scores and one component, before and after ranking.
    disk = rows * (56 + 8 * len(layout.indicators) * keep_inputs)
    if disk > (free := shutil.disk_usage(scratch).free):
        raise EigenindexError(
            msg("limit.disk", rows=rows, size=sized(disk), folder=scratch.parent, free=sized(free))
        )
