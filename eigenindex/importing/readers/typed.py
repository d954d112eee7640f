"""Files that carry their own column types: Parquet, SPSS and Stata."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing import table
from eigenindex.importing.cells.numbers import whole_as_integers
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, msg, quoted

_STATA_PERIODS = {
    "h": (2, "{}-H{}"),
    "q": (4, "{}-Q{}"),
    "m": (12, "{}-{:02}"),
    "w": (52, "{}-W{:02}"),
}


def read_parquet(path: Path, options: ReadingOptions) -> table.ImportedTable:
    """A Parquet file, with the types that it has."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        table.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise refusal("file.bad_parquet", error=error) from None
    return _tidied(frame, [msg("read.typed", kind="Parquet")], options)


def read_statistical(path: Path, options: ReadingOptions) -> table.ImportedTable:
    """An SPSS or Stata file. Values that it declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise refusal("file.needs_extra") from None
    table.check_bytes(path.stat().st_size, table.MOST_TEXT_BYTES, msg("file.spss_or_stata"))
    stata = path.suffix.lower() == ".dta"
    read: Any = pyreadstat.read_dta if stata else pyreadstat.read_sav
    kind = "Stata" if stata else "SPSS"
    try:
        _, about = read(path, metadataonly=True, encoding=options.encoding, output_format="dict")
        table.check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(path, encoding=options.encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise refusal("file.bad_spss_or_stata", kind=kind, error=error) from None
    columns, labelled = [], []
    for column in frame:
        name, labels = column.name, about.variable_value_labels.get(column.name, {})
        if about.readstat_variable_types[name] == "float" and column.dtype.is_float():
            # Stata's 4-byte 86.2 widens to 86.19999694824219; its shortest text does not.
            column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        column = _stata_periods(whole_as_integers(column), about.original_variable_types.get(name))
        columns.append(column)
        # The codes stay, since a rating scale is labelled too; the labels may name entities.
        complete = labels and all(value in labels for value in column.drop_nulls().unique())
        if complete and f"{name}_label" not in frame.columns:
            labelled.append(f"{name}_label")
            columns.append(pl.Series(labelled[-1], [labels.get(one) for one in column], pl.String))
    notes = [msg("read.value_labels", names=quoted(labelled))] if labelled else []
    tidy = _tidied(pl.DataFrame(columns), [msg("read.typed", kind=kind), *notes], options)
    described = {name: label for name, label in about.column_names_to_labels.items() if label}
    return replace(tidy, labels=described)


def _stata_periods(column: pl.Series, shown_as: str | None) -> pl.Series:
    """Stata counts halves, quarters, months and weeks from the start of 1960."""
    found = re.match(r"%-?t([hqmw])", shown_as or "")
    if not found or not column.dtype.is_integer():
        return column
    per_year, pattern = _STATA_PERIODS[found[1]]
    counts = column.drop_nulls().unique()
    periods = {n: pattern.format(1960 + n // per_year, n % per_year + 1) for n in counts}
    return column.replace_strict(periods, default=None, return_dtype=pl.String)


def _tidied(
    frame: pl.DataFrame, notes: list[Message], options: ReadingOptions
) -> table.ImportedTable:
    """Trim names and text, and apply --text and --missing."""
    if frame.is_empty():
        raise refusal("file.no_rows")
    names = table.distinct_names(frame.columns, notes)
    as_text = table.among(options.text, names)
    columns = {}
    for name, column in zip(names, frame, strict=True):
        if column.dtype.is_float():
            column = column.fill_nan(None)
        wanted = name in as_text and not column.dtype.is_nested()
        if wanted or column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String).str.strip_chars()
            column = column.set(
                column.is_in(["", *options.missing_in(name)]).fill_null(False), None
            )
        columns[name] = column
    return table.ImportedTable(pl.DataFrame(columns), notes)
