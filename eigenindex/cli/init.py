"""`eigenindex init` and `eigenindex schema`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from eigenindex.cli.importing import name_after, print_written, with_reading_options
from eigenindex.cli.terminal import command, say, speech
from eigenindex.errors import refusal
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import msg, quoted

SCHEMA_FILE = "eigenindex.schema.json"


def _columns(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=f"An indicator {meaning}. May be repeated.")  # type: ignore[no-any-return]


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
    higher: Annotated[list[str] | None, _columns("of which more is better")] = None,
    lower: Annotated[list[str] | None, _columns("of which less is better")] = None,
    free: Annotated[list[str] | None, _columns("whose direction the data decide")] = None,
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
    *,
    options: ReadingOptions,
) -> None:
    """Draft a definition and a prefect.yaml from your own table. Nothing is overwritten.

    At a terminal it asks what is in doubt and which way each column is better, unless options say.
    """
    from eigenindex.cli.drafting import DatabaseTable, SavedFiles, drafted
    from eigenindex.cli.questions import ask_directions, at_terminal
    from eigenindex.importing.databases import is_database, profile_table, write_table
    from eigenindex.importing.drafting import documents
    from eigenindex.importing.drafting.proposing import Wishes, settle
    from eigenindex.importing.drafting.sheet import read_sheet
    from eigenindex.importing.drafting.totals.settling import Rulings
    from eigenindex.results.store.access import narrow
    from eigenindex.schemas.definition.sections import UNSET

    language = speech.language
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise refusal("init.no_folder", folder=folder)
    sheet = read_sheet(indicators) if indicators else None
    data: DatabaseTable | SavedFiles
    if len(files) == 1 and is_database(files[0]):
        DatabaseTable.check(options)
        database = files[0]
        data = DatabaseTable(profile_table(database, table, say))
        name = _free_name(name, data.profile.table, folder)
    else:
        name = _free_name(name, files[0].stem, folder)
        database = folder / f"{name}.duckdb"
        data = SavedFiles(files, name_after(table or name), language)
    ways = {"higher": higher, "lower": lower, "free": free}
    named = [(column, way) for way, columns in ways.items() for column in columns or ()]
    rulings = Rulings(drop=tuple(drop or ()), keep=tuple(keep or ()))
    wishes = Wishes(
        named=named, options=options, language=language, per=per, sheet=sheet, rulings=rulings
    )
    draft, read = drafted(data, wishes)
    undecided = [*draft.proposed, *(n for n, way in draft.indicators.items() if way == UNSET)]
    chosen = dict.fromkeys(undecided if rest or not named else (), rest or UNSET)
    if undecided and not (rest or named) and at_terminal():
        chosen = ask_directions(draft, undecided, language)
    settle(draft, chosen, options.real)

    folder.mkdir(parents=True, exist_ok=True)
    if read:
        advice = msg("init.draft_from_it", command=command("init", database))
        table = draft.profile.table
        write_table(read, database, table, origins=files, if_exists=advice, notify=say)
        print_written(read, table, database)
    definition = folder / f"{name}.yaml"
    _create(
        definition, documents.definition_text(name, database, folder, draft, SCHEMA_FILE, language)
    )
    narrow(definition, [*files, database])  # its comments quote the data
    _create(folder / SCHEMA_FILE, _schema_text())
    if not _create(folder / "prefect.yaml", documents.prefect_text(name, definition, language)):
        say(msg("draft.deploy"))
        say(documents.deployment_text(name, definition, language))

    say()
    entity, count = quoted(draft.entity), msg("count.indicators", n=len(draft.indicators))
    say(
        msg(
            "draft.ranks_within" if draft.period else "draft.ranks",
            entity=entity,
            period=draft.period,
            indicators=count,
        ),
        "bold",
    )
    for remark in draft.remarks():
        say(msg("draft.remark", remark=remark))
    say()
    if unset := [name for name, way in draft.indicators.items() if way == UNSET]:
        say(msg("draft.unset", names=quoted(unset, 20)), "bold")
        say(msg("draft.set_them", definition=definition))
    else:
        say(msg("draft.next"))
    say(f"  {command('run', definition)}")
    say(f"  {command('report', definition, '--out', folder / f'{name}.html')}")


def schema() -> None:
    """Print the JSON Schema of a definition, for editors."""
    typer.echo(_schema_text(), nl=False)


def _schema_text() -> str:
    from eigenindex.schemas.definition.json_schema import json_schema

    return json.dumps(json_schema(), indent=2) + "\n"


def _free_name(given: str | None, data_name: str, folder: Path) -> str:
    name = name_after(data_name) if given is None else given
    if not name.replace("_", "a").replace("-", "a").isalnum() or len(name) > 60 or name[0] == "-":
        raise refusal("init.bad_name")
    if name.casefold() == "prefect":
        raise refusal("init.prefect_name")
    definition = folder / f"{name}.yaml"
    if definition.exists() or definition.is_symlink():
        raise refusal("init.exists", definition=definition)
    return name


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        say(msg("draft.left_file", path=path))
        return False
    say(msg("draft.wrote", path=path))
    return True
