"""`eigenindex import`, and what `init` shares with it."""

import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from eigenindex.cli.terminal import command, print_table, say
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg

if TYPE_CHECKING:
    from eigenindex.importing.table import ImportedTable

_MOST_LISTED = 80
_KINDS = {"string": "text", "datetime": "timestamp"}


def with_reading_options(action: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of `ReadingOptions` in place of a command's `options`."""

    @wraps(action)
    def gathering(*positional: Any, **named: Any) -> None:
        given = {one.name: named.pop(one.name, None) for one in fields(ReadingOptions)}
        given = {k: tuple(v) if type(v) is list else v for k, v in given.items() if v is not None}
        action(*positional, **named, options=ReadingOptions(**given))

    shown = [one for one in signature(action).parameters.values() if one.name != "options"]
    for field in fields(ReadingOptions):
        kind, default = field.type, field.default
        if default == ():  # Typer repeats an option whose type is a list
            kind, default = list[get_args(kind)[0]] | None, None  # type: ignore[misc]
        option = typer.Option("--" + field.name.replace("_", "-"), **field.metadata)
        shown.append(
            Parameter(
                field.name,
                Parameter.KEYWORD_ONLY,
                default=default,
                annotation=Annotated[kind, option],
            )
        )
    gathering.__signature__ = signature(action).replace(parameters=shown)  # type: ignore[attr-defined]
    return gathering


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
    from eigenindex.importing.databases import write_table
    from eigenindex.importing.files import read_files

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
    rows = []
    for position, column in enumerate(read.frame):
        kind, remarks = str(column.dtype.base_type()).lower(), read.readings.get(column.name)
        if column.dtype.is_numeric():
            kind = "integer" if column.dtype.is_integer() else "number"
        if position < _MOST_LISTED or remarks or kind == "string":
            first = str(next(iter(column.drop_nulls().head(1)), ""))[:24]
            missing = column.null_count() or None
            rows.append((column.name, _KINDS.get(kind, kind), missing, first, remarks))
    print_table("Columns", ["column", "read as", "missing", "first value", "remarks"], rows)
    if rest := read.frame.width - len(rows):
        say(f"{msg('count.more_columns', n=rest)} needed no change.")
    say()
