"""Read the files that carry their own column types: Parquet, SPSS and Stata.

These are tables already, with no titles to skip and no numbers to parse. So they become an
`ImportedTable` directly, without passing through a grid.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.numbers import whole_as_integers
from eigenindex.importing.limits import MOST_TEXT_BYTES, check_bytes, check_shape
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable, distinct_names, existing_columns
from eigenindex.messages import Message, msg, quoted


class _StataPeriod(NamedTuple):
    """How many of a kind of period a year has, and how to write a year and a number within it."""

    per_year: int
    template: str


# Stata stores a period as a count from the start of 1960. The letter in its format, such as the q
# of %tq, says whether it counts halves, quarters, months or weeks.
_STATA_FIRST_YEAR = 1960
_STATA_PERIODS = {
    "h": _StataPeriod(2, "{}-H{}"),
    "q": _StataPeriod(4, "{}-Q{}"),
    "m": _StataPeriod(12, "{}-{:02}"),
    "w": _StataPeriod(52, "{}-W{:02}"),
}


def read_parquet(path: Path, options: ReadingOptions) -> ImportedTable:
    """Read a Parquet file, with the types that it has.

    Raises:
        InputError: If it is damaged, too large or without rows.
    """
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise refusal("file.bad_parquet", error=error) from None
    return _tidy_table(frame, [msg("read.typed", kind="Parquet")], options)


def read_statistical(path: Path, options: ReadingOptions) -> ImportedTable:
    """Read an SPSS or Stata file. The values that it declares missing are missing.

    A column whose every value has a label keeps its codes, since a rating scale is labelled too.
    It gains a column `<name>_label`, since the labels may be the names of the entities.

    Raises:
        InputError: If pyreadstat is not installed, or the file is damaged, too large or empty.
    """
    program = "Stata" if path.suffix.lower() == ".dta" else "SPSS"
    frame, metadata = _load_statistical(path, program, options.encoding)
    columns = []
    label_names = []
    for stored in frame:
        column = _as_displayed(stored, metadata)
        columns.append(column)
        labels = _value_labels(column, metadata)
        if labels is not None and labels.name not in frame.columns:
            columns.append(labels)
            label_names.append(labels.name)

    notes = [msg("read.typed", kind=program)]
    if label_names:
        notes.append(msg("read.value_labels", names=quoted(label_names)))
    table = _tidy_table(pl.DataFrame(columns), notes, options)
    descriptions = {name: text for name, text in metadata.column_names_to_labels.items() if text}
    return replace(table, labels=descriptions)


def _load_statistical(path: Path, program: str, encoding: str | None) -> tuple[pl.DataFrame, Any]:
    """Return a file's data and pyreadstat's metadata, after checking its size by the latter."""
    try:
        import pyreadstat
    except ImportError:
        raise refusal("file.needs_extra") from None
    check_bytes(path.stat().st_size, MOST_TEXT_BYTES, msg("file.spss_or_stata"))
    readers: dict[str, Any] = {"Stata": pyreadstat.read_dta, "SPSS": pyreadstat.read_sav}
    read = readers[program]
    try:
        _, metadata = read(path, metadataonly=True, encoding=encoding, output_format="dict")
        check_shape(metadata.number_rows or 0, metadata.number_columns)
        frame, metadata = read(path, encoding=encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise refusal("file.bad_spss_or_stata", kind=program, error=error) from None
    return frame, metadata


def _as_displayed(column: pl.Series, metadata: Any) -> pl.Series:
    """Give a column the values that SPSS or Stata displays for it."""
    if metadata.readstat_variable_types[column.name] == "float" and column.dtype.is_float():
        # Stata's 4-byte 86.2 widens to 86.19999694824219, but its shortest text is still 86.2.
        column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    column = whole_as_integers(column)
    display_format = metadata.original_variable_types.get(column.name) or ""
    period_format = re.match(r"%-?t([hqmw])", display_format)
    if period_format and column.dtype.is_integer():
        return _write_periods(column, _STATA_PERIODS[period_format[1]])
    return column


def _write_periods(counts: pl.Series, period: _StataPeriod) -> pl.Series:
    """Turn Stata's counts of periods into text: quarter 240 is 2020-Q1."""
    texts = {}
    for count in counts.drop_nulls().unique():
        years, within_year = divmod(count, period.per_year)
        texts[count] = period.template.format(_STATA_FIRST_YEAR + years, within_year + 1)
    return counts.replace_strict(texts, default=None, return_dtype=pl.String)


def _value_labels(column: pl.Series, metadata: Any) -> pl.Series | None:
    """Make the column `<name>_label`, or return None unless every value has a label."""
    labels = metadata.variable_value_labels.get(column.name)
    if not labels or not all(value in labels for value in column.drop_nulls().unique()):
        return None
    return pl.Series(f"{column.name}_label", [labels.get(value) for value in column], pl.String)


def _tidy_table(
    frame: pl.DataFrame, notes: list[Message], options: ReadingOptions
) -> ImportedTable:
    """Give a typed table distinct names, trimmed text, and nulls for all its gaps."""
    if frame.is_empty():
        raise refusal("file.no_rows")
    names, renaming_notes = distinct_names(frame.columns)
    requested_as_text = existing_columns(options.text, names)
    columns = {}
    for name, column in zip(names, frame, strict=True):
        if column.dtype.is_float():
            column = column.fill_nan(None)
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        if is_text or (name in requested_as_text and not column.dtype.is_nested()):
            column = column.cast(pl.String).str.strip_chars()
            is_gap = column.is_in(["", *options.missing_in(name)]).fill_null(False)
            column = column.set(is_gap, None)
        columns[name] = column
    return ImportedTable(frame=pl.DataFrame(columns), notes=notes + renaming_notes)
