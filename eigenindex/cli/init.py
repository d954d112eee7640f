"""The commands `eigenindex init` and `eigenindex schema`.

`init` turns a user's table into a project that can be run. `cli.drafting` gets the draft, and this
module names the project, has the indicators chosen, writes the files and says what to do next.
Nothing is written until the draft is finished, so a refusal leaves nothing behind.

The drafting code needs polars and DuckDB, which take long to import. It is imported inside the
functions, so that the other commands and `--help` start quickly.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from eigenindex.cli.importing import name_after, print_written, with_reading_options
from eigenindex.cli.terminal import command, say, speech
from eigenindex.errors import refusal
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg, quoted

if TYPE_CHECKING:
    from eigenindex.cli.drafting import DatabaseTable, DraftedTable, SavedFiles
    from eigenindex.importing.drafting.draft import Draft

SCHEMA_FILE = "eigenindex.schema.json"
# The name becomes part of the names of files and views, which have limits of their own.
_LONGEST_NAME = 60
# The summary lists this many indicators, and counts the rest.
_MOST_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class _Project:
    """The index's `name`, the `folder` for its files, its `database`, and the `data` to draft."""

    name: str
    folder: Path
    database: Path
    data: "DatabaseTable | SavedFiles"

    @property
    def definition(self) -> Path:
        return self.folder / f"{self.name}.yaml"


def _indicator_option(meaning: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"An indicator {meaning}. May be repeated.")


@with_reading_options
def init(
    files: Annotated[
        list[Path], typer.Argument(help="A DuckDB database, or files that `import` reads.")
    ],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table, if a database has several.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The index's name. That of the data by default."
        ),
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where the new files go.")] = Path(),
    higher: Annotated[list[str] | None, _indicator_option("of which more is better")] = None,
    lower: Annotated[list[str] | None, _indicator_option("of which less is better")] = None,
    free: Annotated[list[str] | None, _indicator_option("whose direction the data decide")] = None,
    rest: Annotated[
        Literal["higher", "lower", "free"] | None,
        typer.Option(help="Take the other proposed columns too, with this direction."),
    ] = None,
    indicators: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="A table of the indicators, their weights and pillars."),
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Divide every indicator by this column.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Leave this row out, as a total. May be repeated."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Rank this row, which is no total. May be repeated."),
    ] = None,
    drop_column: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Leave this column out. May be repeated."),
    ] = None,
    keep_column: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Propose this column in any case. May be repeated."),
    ] = None,
    number_repeats: Annotated[
        bool,
        typer.Option("--number-repeats", help="Rank rows that share a key apart, under numbers."),
    ] = False,
    *,
    options: ReadingOptions,
) -> None:
    """Draft a definition and a prefect.yaml from your own table. Nothing is overwritten.

    At a terminal it asks what is in doubt and which way each column is better, unless options say.
    """
    from eigenindex.cli.drafting import column_judge, draft_table
    from eigenindex.importing.drafting.columns.settling import ColumnRulings
    from eigenindex.importing.drafting.finishing import finish
    from eigenindex.importing.drafting.proposing import DirectedColumn, Wishes
    from eigenindex.importing.drafting.sheet.reading import read_sheet
    from eigenindex.importing.drafting.totals.settling import Rulings

    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise refusal("init.no_folder", folder=folder)
    sheet = read_sheet(indicators) if indicators else None
    project = _project(files, table=table, name=name, folder=folder, options=options)
    named = []
    for direction, columns in (("higher", higher), ("lower", lower), ("free", free)):
        named += [DirectedColumn(column, direction) for column in columns or ()]
    wishes = Wishes(
        named=named,
        options=options,
        language=speech.language,
        per=per,
        sheet=sheet,
        number_repeats=number_repeats,
        rulings=Rulings(drop=tuple(drop or ()), keep=tuple(keep or ())),
        column_rulings=ColumnRulings(
            drop=tuple(drop_column or ()),
            keep=tuple(keep_column or ()),
            judge=column_judge(only_named=bool(named) and not rest, language=speech.language),
        ),
    )
    drafted = draft_table(project.data, wishes)
    chosen = _choose_indicators(drafted.draft, rest, any_named=bool(named))
    finish(drafted.draft, chosen, options.real)
    _write_project(project, drafted, files)
    _print_summary(project, drafted.draft)


def schema() -> None:
    """Print the JSON Schema of a definition, for editors."""
    typer.echo(_schema_text(), nl=False)


def _schema_text() -> str:
    from eigenindex.schemas.definition.json_schema import json_schema

    return json.dumps(json_schema(), indent=2) + "\n"


def _project(
    files: list[Path], *, table: str | None, name: str | None, folder: Path, options: ReadingOptions
) -> _Project:
    """Name the project. A database is used where it is, and other files get one in `folder`."""
    from eigenindex.cli.drafting import DatabaseTable, SavedFiles
    from eigenindex.importing.databases import is_database, profile_table

    if len(files) == 1 and is_database(files[0]):
        DatabaseTable.check_options(options)
        profile = profile_table(files[0], table, say)
        name = _free_name(name, profile.table, folder)
        return _Project(name=name, folder=folder, database=files[0], data=DatabaseTable(profile))
    name = _free_name(name, files[0].stem, folder)
    data = SavedFiles(files, name_after(table or name), speech.language)
    return _Project(name=name, folder=folder, database=folder / f"{name}.duckdb", data=data)


def _free_name(name: str | None, data_name: str, folder: Path) -> str:
    """The index's name, as given or after the data, if it is valid and not in use in `folder`."""
    if name is None:
        name = name_after(data_name)
    is_plain = all(character.isalnum() or character in "_-" for character in name)
    if not is_plain or not 0 < len(name) <= _LONGEST_NAME or name.startswith("-"):
        raise refusal("init.bad_name")
    if name.casefold() == "prefect":
        raise refusal("init.prefect_name")
    definition = folder / f"{name}.yaml"
    if definition.exists() or definition.is_symlink():
        raise refusal("init.exists", definition=definition)
    return name


def _choose_indicators(draft: "Draft", rest: str | None, *, any_named: bool) -> dict[str, str]:
    """The direction of each undecided column that is to be an indicator.

    `--rest` takes them all. Without it, naming any column means that only those named are wanted.
    If the options say nothing, a terminal is asked, and otherwise every direction is left unset.
    """
    from eigenindex.cli.questions import ask_directions, at_terminal
    from eigenindex.schemas.definition.sections import UNSET

    undecided = [*draft.proposed, *draft.unset_indicators]
    if rest:
        return dict.fromkeys(undecided, rest)
    if any_named:
        return {}
    if undecided and at_terminal():
        return ask_directions(draft, undecided)
    return dict.fromkeys(undecided, UNSET)


def _write_project(project: _Project, drafted: "DraftedTable", files: list[Path]) -> None:
    """Store any import, and write the definition, its schema and prefect.yaml."""
    from eigenindex.importing.databases import write_table
    from eigenindex.importing.drafting.documents.definition import definition_text
    from eigenindex.importing.drafting.documents.prefect_project import (
        deployment_text,
        prefect_text,
    )
    from eigenindex.results.store.access import restrict_to_source_readers

    database = project.database
    project.folder.mkdir(parents=True, exist_ok=True)
    if drafted.imported:
        table = drafted.draft.profile.table
        advice = msg("init.draft_from_it", command=command("init", database))
        write_table(drafted.imported, database, table, origins=files, if_exists=advice, notify=say)
        print_written(drafted.imported, table, database)
    text = definition_text(
        drafted.draft,
        name=project.name,
        database=database,
        folder=project.folder,
        schema=SCHEMA_FILE,
    )
    _create(project.definition, text)
    # Its comments quote the data, so it is readable by no more people than the data are.
    restrict_to_source_readers(project.definition, [*files, database])
    _create(project.folder / SCHEMA_FILE, _schema_text())
    deployments = prefect_text(project.name, project.definition, speech.language)
    if not _create(project.folder / "prefect.yaml", deployments):
        say(msg("draft.deploy"))
        say(deployment_text(project.name, project.definition, speech.language))


def _create(path: Path, text: str) -> bool:
    """Write a file unless it exists, say which happened, and return whether it was written."""
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        say(msg("draft.left_file", path=path))
        return False
    say(msg("draft.wrote", path=path))
    return True


def _print_summary(project: _Project, draft: "Draft") -> None:
    """Say what the draft ranks, what to look at, and which commands come next."""
    entity = quoted(draft.entity)
    count = msg("count.indicators", n=len(draft.indicators))
    say()
    if draft.period:
        say(msg("draft.ranks_within", entity=entity, period=draft.period, indicators=count), "bold")
    else:
        say(msg("draft.ranks", entity=entity, indicators=count), "bold")
    for remark in draft.remarks():
        say(msg("draft.remark", remark=remark))
    say()
    if draft.unset_indicators:
        say(msg("draft.unset", names=quoted(draft.unset_indicators, _MOST_LISTED)), "bold")
        say(msg("draft.set_them", definition=project.definition))
    else:
        say(msg("draft.next"))
    page = project.folder / f"{project.name}.html"
    say(f"  {command('run', project.definition)}")
    say(f"  {command('report', project.definition, '--out', page)}")
