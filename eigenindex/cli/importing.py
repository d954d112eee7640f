"""`eigenindex import`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.pasting import command
from eigenindex.cli.reading_options import with_reading_options
from eigenindex.cli.terminal import print_table, say
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg

if TYPE_CHECKING:
    import polars as pl

    from eigenindex.importing.table import ImportedTable

_MOST_LISTED = 80


@with_reading_options
def import_files(
    files: Annotated[
        list[Path], typer.Argument(help="CSV, TSV, Excel, Parquet, SPSS or Stata files.")
    ],
    into: Annotated[
        Path | None, typer.Option(metavar="DB", help="The DuckDB file. <table>.duckdb by default.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Named after the first file by default.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the table if it exists.")
    ] = False,
    *,
    options: ReadingOptions,
) -> None:
    """Load a saved file into a DuckDB table. Several files are combined into one."""
    from eigenindex.importing.files import read_files
    from eigenindex.importing.writing import write_table

    table = name_after(files[0].stem) if table is None else table
    into = (into or Path(f"{name_after(table)}.duckdb")).expanduser()
    read = read_files(files, options)
    advice = None if replace else msg("import.add_replace")
    replaced = write_table(read.frame, into, table, origins=files, if_exists=advice, notify=say)
    print_reading(read)
    say(f"{'Replaced' if replaced else 'Created'} table '{table}' in {into}: {size_of(read)}.")
    say(f"Next: {command('init', into, '--table', table)}")


def name_after(text: str) -> str:
    """A name for a table or an index that needs no quotes in a shell or in SQL."""
    name = re.sub(r"\W+", "_", text)[:40].strip("_") or "indicators"
    return f"data_{name}" if name[0].isdigit() else name


def size_of(read: "ImportedTable") -> str:
    """``30 rows, 9 columns``."""
    return f"{msg('count.rows', n=read.frame.height)}, {msg('count.columns', n=read.frame.width)}"


def print_reading(read: "ImportedTable") -> None:
    """Say what was skipped and how each column was read."""
    for note in read.notes:
        say(note)
    columns = read.frame.get_columns()
    shown = [
        column
        for position, column in enumerate(columns)
        if position < _MOST_LISTED or read.readings.get(column.name) or _kind(column) == "text"
    ]
    print_table(
        "Columns",
        ["column", "read as", "missing", "first value", "remarks"],
        [
            (
                column.name,
                _kind(column),
                column.null_count() or None,
                str(next(iter(column.drop_nulls().head(1)), ""))[:24],
                read.readings.get(column.name),
            )
            for column in shown
        ],
    )
    if rest := len(columns) - len(shown):
        say(f"{msg('count.more_columns', n=rest)} needed no change.")
    say()


def _kind(column: "pl.Series") -> str:
    if column.dtype.is_numeric():
        return "integer" if column.dtype.is_integer() else "number"
    name = str(column.dtype.base_type())
    return {"String": "text", "Datetime": "timestamp"}.get(name, name.lower())
