"""The commands that write a published run as files: `report` and `export`.

They choose the file and the language. `eigenindex.report.delivery` does the writing.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eigenindex.cli.options import DefinitionFile, Replace, Segment
from eigenindex.cli.terminal import notify, say, speech
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.messages.language import Lang
from eigenindex.messages.message import either

if TYPE_CHECKING:
    from eigenindex.schemas.definition import Definition
    from eigenindex.schemas.definition.operation import Deliverable

_NOT_IN_A_FILE_NAME = re.compile(r"[^\w.-]+")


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

    index = load_definition(definition)
    file = out or _default_report_file(index, segment, period)
    file = _with_known_ending(file, ".html", ".htm", ".docx")
    language = _language(lang, index.report)
    # Only now, so that a mistake in the command is told without waiting for the libraries.
    from eigenindex.report.delivery.files import Destination

    document = Destination(index, file, notify, replace, segment).report(language, period)
    print_delivery(document.files, document.warnings)
    if figures:
        folder = figures.expanduser().resolve()
        charts = Destination(index, folder, notify, replace, segment).figures(language, period)
        new_warnings = [warning for warning in charts.warnings if warning not in document.warnings]
        print_delivery(charts.files, new_warnings)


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

    index = load_definition(definition)
    file = out or _default_workbook_file(index)
    file = _with_known_ending(file, ".xlsx", ".csv", ".parquet", ".json")
    from eigenindex.report.delivery.files import Destination

    destination = Destination(index, file, notify, replace)
    ending = file.suffix.lower()
    if ending in (".csv", ".parquet"):
        delivery = destination.table(table or "scores")
    elif table:
        raise refusal("export.table_needs_csv")
    elif ending == ".json":
        delivery = destination.model()
    else:
        delivery = destination.workbook(_language(lang, index.workbook))
    print_delivery(delivery.files, delivery.warnings)


def print_delivery(files: list[Path], warnings: list[str]) -> None:
    """Say which files were written, and warn of what was not."""
    for file in files:
        say(msg("summary.wrote", file=file))
    for warning in warnings:
        say(warning, style="bold yellow")


def _default_report_file(index: "Definition", segment: str | None, period: str | None) -> Path:
    """The definition's file for its report. One of a segment or a period is named after it."""
    file = index.path.with_name(f"{index.name}_report.html")
    if index.report:
        file = index.report.out
    for part in (segment, period):
        if part:
            file = file.with_stem(f"{file.stem}_{_NOT_IN_A_FILE_NAME.sub('_', part)}")
    return file


def _default_workbook_file(index: "Definition") -> Path:
    if index.workbook:
        return index.workbook.out
    return index.path.with_name(f"{index.name}_results.xlsx")


def _language(option: Lang | None, section: "Deliverable | None") -> Lang:
    """The language of `--lang`, or else that of the definition's section, or else the command's."""
    if option:
        return option
    if section and "lang" in section.model_fields_set:
        return section.lang
    return speech.language.code


def _with_known_ending(path: Path, *endings: str) -> Path:
    """The whole path of a file to write. Raises unless its ending names a format that we have."""
    path = path.expanduser().resolve()
    if path.suffix.lower() not in endings:
        raise refusal("export.bad_ending", path=path, end=either(endings))
    return path
