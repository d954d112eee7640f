"""Refusing, before the first pass, a table that this machine could not finish.

The estimates are of the least that a run needs. A table that passes may still be slow, but one
that fails would have been killed, or have filled the disk, many minutes later.
"""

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
# Its time grows with the cube of that, so this limit is meant to keep it to minutes.
MOST_SIDE = 5_000

_FLOAT_BYTES = 8
# The next four are rough allowances. The first counts the matrices of the fit, beside the one that
# each partition adds. The second counts the copies that a thread holds of the batch that it reads.
_MATRICES_OF_THE_FIT = 5
_COPIES_OF_A_BATCH = 3
# DuckDB's buffers grow with the table, up to about its budget.
_BUFFER_BYTES_PER_CELL = 40
_MOST_BUFFER_BYTES = 250_000_000
# The least that a run writes for a row: keys, scores and one component, before and after ranking.
_WRITTEN_BYTES_PER_ROW = 56


def check_limits(source: Source, keep_inputs: bool, scratch: Path) -> None:
    """Raise if the table is past the size limit, or needs more memory or disk than is free.

    Raises:
        InputError: If it has too many rows and too many indicators for any machine.
        EigenindexError: If it is too large for this one.
    """
    layout = source.layout
    # A categorical indicator becomes a column for each of its categories.
    width = len(layout.indicators) + sum(len(levels) - 1 for levels in layout.levels.values())
    if min(source.rows, width) > MOST_SIDE:
        raise refusal("limit.shape", most=MOST_SIDE, rows=source.rows, width=width)
    _require_memory(source.rows, width, len(source.partitions))

    bytes_per_row = _WRITTEN_BYTES_PER_ROW
    if keep_inputs:
        bytes_per_row += _FLOAT_BYTES * len(layout.indicators)
    _require_disk(source.rows, bytes_per_row, scratch)


def _require_memory(rows: int, width: int, partitions: int) -> None:
    """Raise if a run on `width` columns would need more memory than is free or allowed."""
    matrix_rows = (_MATRICES_OF_THE_FIT + partitions) * min(rows, width)
    rows_in_hand = _COPIES_OF_A_BATCH * min(threads(), partitions) * min(batch_rows(width), rows)
    needed = _FLOAT_BYTES * width * (matrix_rows + rows_in_hand)
    free = psutil.virtual_memory().available
    if needed > free:
        raise EigenindexError(
            msg("limit.free_memory", size=sized(needed), free=sized(free), rows=rows, width=width)
        )

    # Past a cap, such as a container's, a run would be aborted and not just slowed. So DuckDB's
    # buffers and the sorted scores count too.
    needed += min(_BUFFER_BYTES_PER_CELL * rows * width, _MOST_BUFFER_BYTES)
    needed += _FLOAT_BYTES * min(rows, SORT_IN_MEMORY_ROWS)
    for cap in caps():
        if needed > cap.room:
            size = sized(cap.size - cap.room + needed)
            # `str` would make plain text of the message that a cap gives, and lose its language.
            raise EigenindexError(
                msg("limit.memory_cap", cap=cap.__str__(), size=size, rows=rows, width=width)
            )


def _require_disk(rows: int, bytes_per_row: int, scratch: Path) -> None:
    needed = rows * bytes_per_row
    free = shutil.disk_usage(scratch).free
    if needed > free:
        size = sized(needed)
        raise EigenindexError(
            msg("limit.disk", rows=rows, size=size, folder=scratch.parent, free=sized(free))
        )
