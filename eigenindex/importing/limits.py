"""How large a file may be. An import holds the whole table in memory."""

from pathlib import Path

from eigenindex.errors import InputError

MOST_TEXT_BYTES = 500 * 2**20
MOST_WORKBOOK_BYTES = 100 * 2**20
MOST_UNPACKED_BYTES = 1024 * 2**20
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000

_WAY_OUT = "Save it as Parquet and name that in a definition's `source.parquet`, or split it."


def check_bytes(size: int, most: int, kind: str) -> None:
    """Refuse a file by its size, before reading it."""
    if size > most:
        raise InputError(
            f"It holds {size / 2**20:,.0f} MB, and the limit for {kind} is {most >> 20:,} MB. "
            + _WAY_OUT
        )


def check_file(path: Path, most: int, kind: str) -> None:
    """`check_bytes` for a file's size on disk."""
    check_bytes(path.stat().st_size, most, kind)


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table by its numbers of columns and cells."""
    if columns > MOST_COLUMNS:
        raise InputError(f"It has {columns:,} columns; the limit is {MOST_COLUMNS:,}. {_WAY_OUT}")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"Its {rows:,} rows of {columns:,} columns are over the limit of {MOST_CELLS:,} "
            f"cells. {_WAY_OUT}"
        )
