"""Limits on the size of an import.

An imported table is held in memory, several times over while its cells are still text. The readers
check these limits as early as they can, so that a file that is too large gets advice (to name it
in `source.parquet`) before it exhausts the memory. The values are a judgement of what a laptop
holds, and docs/importing.md states them.
"""

from eigenindex.errors import InputError
from eigenindex.messages import Message, joined, msg

_MEGABYTE = 2**20

MOST_TEXT_BYTES = 500 * _MEGABYTE
# A workbook is compressed, so it is limited both as it is saved and as it unpacks.
MOST_WORKBOOK_BYTES = 100 * _MEGABYTE
MOST_UNPACKED_BYTES = 1024 * _MEGABYTE
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000

_WAY_OUT = msg("file.way_out")


def check_bytes(size: int, limit: int, kind: Message) -> None:
    """Raise `InputError` if a file of `size` bytes is over the `limit` for its `kind` of file."""
    if size > limit:
        problem = msg("file.too_large", size=size / _MEGABYTE, kind=kind, most=limit // _MEGABYTE)
        raise InputError(joined(problem, _WAY_OUT))


def check_shape(rows: int, columns: int) -> None:
    """Raise `InputError` if a table of this shape has too many columns or too many cells."""
    if columns > MOST_COLUMNS:
        problem = msg("file.too_many_columns", n=columns, most=MOST_COLUMNS)
        raise InputError(joined(problem, _WAY_OUT))
    if rows * columns > MOST_CELLS:
        problem = msg("file.too_many_cells", rows=rows, columns=columns, most=MOST_CELLS)
        raise InputError(joined(problem, _WAY_OUT))
