"""The result of an import, and the rules for the names of its columns.

DuckDB ignores the letter case of column names. So the names in an imported table must differ by
more than case, and an option such as `--text GDP` finds the column `gdp`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from eigenindex.errors import refusal, suggest
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, msg, quoted
from eigenindex.schemas.definition.settings import fold

# Yearbooks space out the characters of a short Chinese name to align it with longer ones: 地 区.
_SPACED_OUT = re.compile(r"[一-鿿]( [一-鿿])+")


@dataclass(frozen=True, kw_only=True)
class ImportedTable:
    """A typed table, with an account of how it was read.

    Attributes:
        frame: The data.
        notes: What was done to the table as a whole, such as the lines that were skipped.
        readings: For each column, remarks on what was done to its cells.
        titles: The lines that stood above the header.
        labels: The descriptions that the file gives its columns, by column name.
        units: The units that the file gives its columns, by column name.
        known_names: Every name that a column had in the files, before and after reshaping. An
            option may use any of them.
    """

    frame: pl.DataFrame
    notes: list[Message] = field(default_factory=list)
    readings: dict[str, list[Message]] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    known_names: list[str] = field(default_factory=list)


def existing_columns(requested: Iterable[str], names: list[str]) -> list[str]:
    """Return those of the requested columns that exist, spelled as they are in `names`.

    >>> existing_columns(["GDP", "jobs"], ["region", "gdp"])
    ['gdp']
    """
    spelling = {fold(name): name for name in names}
    return [spelling[fold(name)] for name in requested if fold(name) in spelling]


def require_columns(requested: Sequence[str], names: list[str], option: str) -> list[str]:
    """Return the columns that an option such as "--key" requests, spelled as in `names`.

    Raises:
        InputError: If one does not exist. The message suggests a similar name.
    """
    for name in requested:
        if not existing_columns([name], names):
            hint = suggest(name, names) or msg("import.columns_are", names=quoted(names, 20))
            raise refusal("import.no_column", option=option, name=name, hint=hint)
    return existing_columns(requested, names)


def check_named(options: ReadingOptions, names: list[str]) -> None:
    """Raise `InputError` if an option refers to a column that is not among `names`.

    `--missing` is left to `check_missing`, since it may name a column that reshaping makes.
    """
    for condition in options.where:
        if "=" not in condition:
            raise refusal("shape.bad_where", given=condition)
    require_columns([condition.partition("=")[0] for condition in options.where], names, "--where")
    if options.value:
        require_columns([options.value], names, "--value")
    require_columns(options.text, names, "--text")
    require_columns(options.entity_columns, names, "--entity")
    require_columns(options.period_columns, names, "--period")
    require_columns(options.series, names, "--series")


def check_missing(options: ReadingOptions, names: list[str]) -> None:
    """Raise `InputError` for `--missing COLUMN=VALUE` with a column that is not among `names`."""
    columns = [column for column in options.missing_by_column if column]
    require_columns(columns, names, "--missing")


def is_polars_pattern(name: str) -> bool:
    """Tell whether polars would take a column's name for a regular expression, as it does `^a$`."""
    return name.startswith("^") and name.endswith("$")


class ColumnNames(NamedTuple):
    """Usable names for a table's columns, and a note on each that had to be made up."""

    names: list[str]
    notes: list[Message]


def distinct_names(header: list[str]) -> ColumnNames:
    """Make the cells of a header into names that are trimmed, not empty, and all different.

    A repeated name gains a number, and a column without a name is called after its position.

    >>> distinct_names(["地 区", " gdp ", "GDP", ""]).names
    ['地区', 'gdp', 'GDP_2', 'column_4']
    """
    cells = [_trimmed(cell) for cell in header]
    # A made-up name must not be one that a column further to the right has in the file.
    in_header = {fold(cell) for cell in cells}
    taken: set[str] = set()
    names = []
    notes = []
    for position, cell in enumerate(cells, 1):
        name = cell
        if _SPACED_OUT.fullmatch(name):
            name = name.replace(" ", "")
        if is_polars_pattern(name):
            name += "_"
            notes.append(msg("read.renamed", n=position, cell=cell, name=name))
        if not name:
            name = _numbered("column", position, in_header, taken)
            notes.append(msg("read.unnamed", n=position, cell=cell, name=name))
        elif fold(name) in taken:
            name = _numbered(name, 2, in_header, taken)
            notes.append(msg("read.repeated_name", n=position, cell=cell, name=name))
        names.append(name)
        taken.add(fold(name))
    return ColumnNames(names, notes)


def _trimmed(cell: str) -> str:
    """Put a header cell on one line, with single spaces and composed accents."""
    one_line = " ".join(cell.replace("\x00", "").split())
    return unicodedata.normalize("NFC", one_line)


def _numbered(stem: str, number: int, *in_use: set[str]) -> str:
    """Return `<stem>_<number>`, counting up until the name is in none of the sets `in_use`."""
    while any(fold(f"{stem}_{number}") in names for names in in_use):
        number += 1
    return f"{stem}_{number}"
