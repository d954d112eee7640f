"""Files that carry their own column types: Parquet, SPSS and Stata."""

from pathlib import Path
from typing import Any

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.columns import named
from eigenindex.importing.cells.numbers import whole_as_integers
from eigenindex.importing.layout.header import distinct_names
from eigenindex.importing.limits import MOST_TEXT_BYTES, check_bytes, check_shape
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable
from eigenindex.messages import msg, quoted


def read_parquet(path: Path, options: ReadingOptions) -> ImportedTable:
    """A Parquet file, with the types that it has."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise refusal("file.bad_parquet", error=error) from None
    return _tidied(ImportedTable(frame, ["Read as Parquet."]), options)


def read_statistical(path: Path, options: ReadingOptions) -> ImportedTable:
    """An SPSS or Stata file. Values that it declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise refusal("file.needs_extra") from None
    check_bytes(path.stat().st_size, MOST_TEXT_BYTES, msg("file.spss_or_stata"))
    stata = path.suffix.lower() == ".dta"
    read: Any = pyreadstat.read_dta if stata else pyreadstat.read_sav
    kind = "Stata" if stata else "SPSS"
    try:
        _, about = read(path, metadataonly=True, encoding=options.encoding, output_format="dict")
        check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(path, encoding=options.encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise refusal("file.bad_spss_or_stata", kind=kind, error=error) from None
    table = ImportedTable(frame, [f"Read as {kind}."])
    labelled = []
    for name in frame.columns:
        column, labels = frame[name], about.variable_value_labels.get(name, {})
        if about.readstat_variable_types[name] == "float" and column.dtype.is_float():
            # Stata's 4-byte 86.2 widens to 86.19999694824219; its shortest text does not.
            column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        column = whole_as_integers(column)
        table.frame = table.frame.with_columns(column)
        # The codes stay, since a rating scale is labelled too; the labels may name entities.
        complete = labels and all(value in labels for value in column.drop_nulls().unique())
        if complete and f"{name}_label" not in frame.columns:
            texts = pl.Series(f"{name}_label", [labels.get(one) for one in column], pl.String)
            table.frame.insert_column(table.frame.columns.index(name) + 1, texts)
            labelled.append(texts.name)
    if labelled:
        table.notes.append(f"Added {quoted(labelled)}, holding the file's value labels.")
    return _tidied(table, options)


def _tidied(table: ImportedTable, options: ReadingOptions) -> ImportedTable:
    """Trim names and text, and apply --text and --missing."""
    if table.frame.is_empty():
        raise refusal("file.no_rows")
    names = distinct_names(list(table.frame.columns), table.notes)
    as_text = named(options.text, names, "--text")
    marks = pl.Series(["", *options.missing])
    columns = []
    for name, column in zip(names, table.frame, strict=True):
        if column.dtype.is_float():
            column = column.fill_nan(None)
        wanted = name in as_text and not column.dtype.is_nested()
        if wanted or column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String).str.strip_chars()
            column = column.set(column.is_in(marks.to_list()).fill_null(False), None)
        columns.append(column.alias(name))
    table.frame = pl.DataFrame(columns)
    return table
