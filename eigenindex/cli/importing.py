"""`eigenindex import`, and what `init` shares with it."""

import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from eigenindex.cli.terminal import command, print_table, say, speech
from eigenindex.flows.startup import lasting_objects
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import joined, msg

if TYPE_CHECKING:
    from eigenindex.importing.table import ImportedTable

# Advice is tried before it is given, unless the files are so large that this would take minutes.
MOST_BYTES_TRIED = 20 * 2**20
_MOST_LISTED = 80
_KINDS = {"string": "text", "datetime": "timestamp", "date": "date", "boolean": "boolean"}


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
    from eigenindex.importing.databases import column_names, write_table
    from eigenindex.importing.doubts import DoubtError, tried
    from eigenindex.importing.files import read_files
    from eigenindex.importing.period_names import PeriodNames
    from eigenindex.importing.table import check_missing

    table = name_after(files[0].stem) if table is None else table
    into = (into or Path(f"{name_after(table)}.duckdb")).expanduser()
    in_use = column_names(into, table, say) if replace else []
    periods = PeriodNames.of(speech.language, [*in_use, *options.key])
    try:
        with lasting_objects():
            read = read_files(files, options, periods)
    except DoubtError as doubt:
        if sum(file.stat().st_size for file in files) > MOST_BYTES_TRIED:
            raise
        raise tried(doubt, lambda chosen: read_files(files, chosen, periods), options) from None
    check_missing(options, read.known_names)
    advice = None if replace else msg("import.add_replace")
    replaced = write_table(read, into, table, origins=files, if_exists=advice, notify=say)
    print_reading(read)
    print_written(read, table, into, replaced)
    if not replaced:
        say(msg("read.next", command=command("init", into, "--table", table)))


def name_after(text: str) -> str:
    """A name for a table or an index that needs no quotes in a shell or in SQL."""
    name = re.sub(r"\W+", "_", text)[:40].strip("_") or "indicators"
    return f"data_{name}" if name[0].isdigit() else name


def print_written(
    read: "ImportedTable", table: str, database: Path, replaced: bool = False
) -> None:
    """Say where the table is, and its size."""
    rows, columns = msg("count.rows", n=read.frame.height), msg("count.columns", n=read.frame.width)
    say(
        msg(
            "read.replaced" if replaced else "read.created",
            table=table,
            database=database,
            rows=rows,
            columns=columns,
        )
    )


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
            said = (
                joined(*(msg("phrase.clause", clause=one) for one in remarks[:-1]), remarks[-1])
                if remarks
                else None
            )
            kind = _KINDS.get(kind, kind)
            rows.append((column.name, msg(f"column_type.{kind}", name=kind), missing, first, said))
    headers = ("column", "read_as", "missing", "first_value", "remarks")
    print_table(msg("read.columns"), [msg(f"column_list.{one}", name=one) for one in headers], rows)
    if rest := read.frame.width - len(rows):
        say(msg("read.unchanged", columns=msg("count.more_columns", n=rest)))
    say()
