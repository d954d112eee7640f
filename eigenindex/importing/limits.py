"""How large a file may be. An import holds the whole table in memory."""

from eigenindex.errors import InputError
from eigenindex.messages import Message, joined, msg

MOST_TEXT_BYTES = 500 * 2**20
MOST_WORKBOOK_BYTES = 100 * 2**20
MOST_UNPACKED_BYTES = 1024 * 2**20
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000

_WAY_OUT = msg("file.way_out")


def check_bytes(size: int, most: int, kind: Message) -> None:
    """Refuse a file by its size, before reading it."""
    if size > most:
        problem = msg("file.too_large", size=size / 2**20, kind=kind, most=most >> 20)
        raise InputError(joined(problem, _WAY_OUT))


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table by its numbers of columns and cells."""
    if columns > MOST_COLUMNS:
        problem = msg("file.too_many_columns", n=columns, most=MOST_COLUMNS)
        raise InputError(joined(problem, _WAY_OUT))
    if rows * columns > MOST_CELLS:
        problem = msg("file.too_many_cells", rows=rows, columns=columns, most=MOST_CELLS)
        raise InputError(joined(problem, _WAY_OUT))
