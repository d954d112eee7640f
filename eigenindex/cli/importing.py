"""The command `eigenindex import`, and the options and the printing that `init` shares with it.

The reading itself is in `eigenindex.importing`. Most of that package is imported only when the
command runs, so that `--help` and the other commands do not wait for polars.
"""

import re
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from eigenindex.cli.terminal import command, print_table, say, speech
from eigenindex.errors import refusal
from eigenindex.flows.startup import lasting_objects
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, joined, msg

if TYPE_CHECKING:
    import polars as pl

    from eigenindex.importing.table import ImportedTable

# Advice is tried before it is given, unless the files are so large that this would take minutes.
MOST_BYTES_TRIED = 20 * 2**20
# After this many columns, only those with text or a remark are listed. The rest are counted.
_MOST_LISTED = 80
# A first value and a made-up name are cut to these lengths, to fit on a line.
_LONGEST_EXAMPLE = 24
_LONGEST_NAME = 40
# The words for polars' types, as keys of the catalogue. Any other type goes by its own name.
_TYPE_NAMES = {"string": "text", "datetime": "timestamp", "date": "date", "boolean": "boolean"}


def with_reading_options(action: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of `ReadingOptions`, and pass them as `options`.

    Typer reads a command's options from its signature. So the wrapper's signature lists the fields
    in place of `options`, and the wrapper gathers their values again.
    """

    @wraps(action)
    def wrapper(*arguments: Any, **keywords: Any) -> None:
        given = {}
        for field in fields(ReadingOptions):
            value = keywords.pop(field.name, None)
            if isinstance(value, list):
                value = tuple(value)
            if value is not None:
                given[field.name] = value
        action(*arguments, **keywords, options=ReadingOptions(**given))

    declared = signature(action)
    parameters = [parameter for name, parameter in declared.parameters.items() if name != "options"]
    parameters += map(_as_parameter, fields(ReadingOptions))
    wrapper.__signature__ = declared.replace(parameters=parameters)  # type: ignore[attr-defined]
    return wrapper


def _as_parameter(field: Field[Any]) -> Parameter:
    """Declare a field of `ReadingOptions` as Typer expects an option."""
    value_type = field.type
    default = field.default
    if default == ():
        # Typer lets an option be repeated if its type is a list.
        value_type = list[get_args(value_type)[0]] | None  # type: ignore[misc]
        default = None
    option = typer.Option("--" + field.name.replace("_", "-"), **field.metadata)
    annotation = Annotated[value_type, option]  # type: ignore[valid-type]
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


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

    if len(options.period) > 1:
        raise refusal("import.one_period")
    if table is None:
        table = name_after(files[0].stem)
    database = (into or Path(f"{name_after(table)}.duckdb")).expanduser()
    names_in_use = list(options.key)
    if replace:
        names_in_use += column_names(database, table, say)
    periods = PeriodNames.of(speech.language, names_in_use)

    try:
        with lasting_objects():
            imported = read_files(files, options, periods)
    except DoubtError as doubt:
        if sum(file.stat().st_size for file in files) > MOST_BYTES_TRIED:
            raise
        raise tried(doubt, lambda chosen: read_files(files, chosen, periods), options) from None
    check_missing(options, imported.known_names)

    if_exists = None if replace else msg("import.add_replace")
    replaced = write_table(
        imported, database, table, origins=files, if_exists=if_exists, notify=say
    )
    print_reading(imported)
    print_written(imported, table, database, replaced=replaced)
    if not replaced:
        say(msg("read.next", command=command("init", database, "--table", table)))


def name_after(text: str) -> str:
    """Make a name for a table or an index that needs no quotes in a shell or in SQL.

    >>> name_after("2024 results (final)")
    'data_2024_results_final'
    """
    name = re.sub(r"\W+", "_", text)[:_LONGEST_NAME].strip("_") or "indicators"
    if name[0].isdigit():
        return f"data_{name}"
    return name


def print_written(
    imported: "ImportedTable", table: str, database: Path, *, replaced: bool = False
) -> None:
    """Say where a table was created or replaced, and how large it is."""
    rows = msg("count.rows", n=imported.frame.height)
    columns = msg("count.columns", n=imported.frame.width)
    if replaced:
        say(msg("read.replaced", table=table, database=database, rows=rows, columns=columns))
    else:
        say(msg("read.created", table=table, database=database, rows=rows, columns=columns))


def print_reading(imported: "ImportedTable") -> None:
    """Say what was skipped, and list the columns with how each was read."""
    for note in imported.notes:
        say(note)
    rows = []
    for position, column in enumerate(imported.frame):
        type_name = _type_name(column)
        remarks = imported.readings.get(column.name, [])
        if position < _MOST_LISTED or remarks or type_name == "text":
            read_as = msg(f"column_type.{type_name}", name=type_name)
            missing = column.null_count() or None
            rows.append((column.name, read_as, missing, _first_value(column), _as_clauses(remarks)))
    keys = ("column", "read_as", "missing", "first_value", "remarks")
    print_table(msg("read.columns"), [msg(f"column_list.{key}", name=key) for key in keys], rows)
    unlisted = imported.frame.width - len(rows)
    if unlisted:
        say(msg("read.unchanged", columns=msg("count.more_columns", n=unlisted)))
    say()


def _first_value(column: "pl.Series") -> str:
    """Quote the beginning of a column's first value, or nothing if it has only gaps."""
    for value in column.drop_nulls().head(1):
        return str(value)[:_LONGEST_EXAMPLE]
    return ""


def _type_name(column: "pl.Series") -> str:
    if column.dtype.is_integer():
        return "integer"
    if column.dtype.is_numeric():
        return "number"
    polars_name = str(column.dtype.base_type()).lower()
    return _TYPE_NAMES.get(polars_name, polars_name)


def _as_clauses(remarks: list[Message]) -> Message | None:
    """Join remarks into one cell, with the language's punctuation between them."""
    if not remarks:
        return None
    *leading, last = remarks
    return joined(*(msg("phrase.clause", clause=remark) for remark in leading), last)
