"""A table as CSV that is safe to open in a spreadsheet.

A spreadsheet takes a cell that begins with = + - or @ for a formula, and runs it. Names come from
the user's data, so such text gets a leading apostrophe, which keeps it text.
"""

from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# Text like "-5" begins like a formula, and is harmless.
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"
# A view may not fit in memory as text, so it is written in batches of this many rows.
_BATCH_ROWS = 2**17


def header(source: Path) -> bytes:
    """The first line of a Parquet file's CSV. The byte order mark tells Excel that it is UTF-8."""
    names = pl.DataFrame({"name": pq.read_schema(source).names}).select(_as_text(pl.col("name")))
    line = names.transpose().write_csv(include_header=False, quote_style="always")
    return line.encode("utf-8-sig")


def write_csv(path: Path, source: Path) -> int:
    """Write the Parquet file `source` as CSV. Gives how many cells got an apostrophe."""
    apostrophes = 0
    with path.open("wb") as file, pq.ParquetFile(source) as table:
        file.write(header(source))
        for batch in table.iter_batches(_BATCH_ROWS):
            # polars would read a column's name like "^a.*$" as a pattern.
            plain_names = [f"c{n}" for n in range(batch.num_columns)]
            rows = pl.DataFrame(batch.rename_columns(plain_names))
            for name in rows.select(pl.col(pl.String)).columns:
                apostrophes += rows.select(_is_formula(pl.col(name)).sum()).item()
                rows = rows.with_columns(_as_text(pl.col(name)).alias(name))
            file.write(rows.write_csv(include_header=False, quote_style="non_numeric").encode())
    return apostrophes


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)


def _as_text(text: pl.Expr) -> pl.Expr:
    return pl.when(_is_formula(text)).then("'" + text).otherwise(text)
