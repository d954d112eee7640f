"""The commands that write a published run as files: report and export."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eigenindex.cli.running import DefinitionFile, Segment
from eigenindex.cli.terminal import notify, say, speech
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.messages.message import either

if TYPE_CHECKING:
    from eigenindex.schemas.definition.operation import Deliverable

_NOT_IN_A_NAME = re.compile(r"[^\w.-]+")

Replace = Annotated[
    bool, Option("--replace", help="Overwrite a file that is yours, or has your edits.")
]


def report(
    definition: DefinitionFile,
    out: Annotated[
        Path | None, Option(help=".html or .docx. [default: <name>_report[_<period>].html]")
    ] = None,
    lang: Lang | None = None,
    period: Annotated[str | None, Option(help="[default: the latest]")] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each chart there, as PNG and SVG.")
    ] = None,
    segment: Segment = None,
    replace: Replace = False,
) -> None:
    """Write the current run as one HTML page that works offline, or as a paper for Word."""
    from eigenindex.schemas.definition.loading import load_definition

    loaded = load_definition(definition)
    asked = loaded.report
    usual = asked.out if asked else loaded.path.with_name(f"{loaded.name}_report.html")
    for part in filter(None, [segment, period]):
        usual = usual.with_stem(f"{usual.stem}_{_NOT_IN_A_NAME.sub('_', part)}")
    path = _ending(out or usual, ".html", ".htm", ".docx")
    from eigenindex.report.delivery.files import Destination

    to = Destination(loaded, path, notify, replace, segment)
    done = to.report(_language(lang, asked), period)
    print_delivery(done.files, done.warnings)
    if figures:
        to = Destination(loaded, figures.expanduser().resolve(), notify, replace, segment)
        drawn = to.figures(_language(lang, asked), period)
        print_delivery(drawn.files, [one for one in drawn.warnings if one not in done.warnings])


def export(
    definition: DefinitionFile,
    out: Annotated[
        Path | None, Option(help=".xlsx, .csv, .parquet or .json. [default: <name>_results.xlsx]")
    ] = None,
    lang: Lang | None = None,
    table: Annotated[
        str | None, Option(help="For CSV and Parquet: weights, loadings, … [default: scores]")
    ] = None,
    replace: Replace = False,
) -> None:
    """Write the current run as a workbook, a table as CSV or Parquet, or its model as JSON."""
    from eigenindex.schemas.definition.loading import load_definition

    loaded = load_definition(definition)
    asked = loaded.workbook
    usual = asked.out if asked else loaded.path.with_name(f"{loaded.name}_results.xlsx")
    path = _ending(out or usual, ".xlsx", ".csv", ".parquet", ".json")
    from eigenindex.report.delivery.files import Destination

    to = Destination(loaded, path, notify, replace)
    if (kind := path.suffix.lower()) in (".csv", ".parquet"):
        done = to.table(table or "scores")
    elif table:
        raise refusal("export.table_needs_csv")
    else:
        done = to.model() if kind == ".json" else to.workbook(_language(lang, asked))
    print_delivery(done.files, done.warnings)


def print_delivery(files: list[Path], warnings: list[str]) -> None:
    """Say what was written, and what was not."""
    for file in files:
        say(msg("summary.wrote", file=file))
    for warning in warnings:
        say(warning, style="bold yellow")


def _language(given: Lang | None, asked: "Deliverable | None") -> Lang:
    named = asked and "lang" in asked.model_fields_set
    return given or (asked.lang if asked and named else speech.language.code)


def _ending(path: Path, *endings: str) -> Path:
    path = path.expanduser().resolve()
    if path.suffix.lower() not in endings:
        raise refusal("export.bad_ending", path=path, end=either(endings))
    return path
