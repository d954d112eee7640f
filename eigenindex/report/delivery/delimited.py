"""A table as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)


def _as_text(text: pl.Expr) -> pl.Expr:
    return pl.when(_is_formula(text)).then("'" + text).otherwise(text)


def header(source: Path) -> bytes:
    """The first line of a Parquet file's CSV. The byte order mark tells Excel that it is UTF-8."""
    names = pl.DataFrame({"name": pq.read_schema(source).names}).select(_as_text(pl.col("name")))
    line = names.transpose().write_csv(include_header=False, quote_style="always")
    return line.encode("utf-8-sig")


def write_csv(path: Path, source: Path) -> int:
    """Write a Parquet file as CSV. Gives how many cells got an apostrophe to stay text."""
    marked = 0
    with path.open("wb") as file, pq.ParquetFile(source) as table:
        file.write(header(source))
        for batch in table.iter_batches(1 << 17):
            rows = pl.DataFrame(batch.rename_columns([f"c{n}" for n in range(batch.num_columns)]))
            for name in rows.select(pl.col(pl.String)).columns:
                marked += rows.select(_is_formula(pl.col(name)).sum()).item()
                rows = rows.with_columns(_as_text(pl.col(name)).alias(name))
            file.write(rows.write_csv(include_header=False, quote_style="non_numeric").encode())
    return marked
