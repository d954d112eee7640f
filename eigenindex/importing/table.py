"""An imported table: how large it may be, since it is held in memory, and its columns' names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, joined, msg, quoted
from eigenindex.schemas.definition.settings import fold

MOST_TEXT_BYTES = 500 * 2**20
MOST_WORKBOOK_BYTES = 100 * 2**20
MOST_UNPACKED_BYTES = 1024 * 2**20
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000

_WAY_OUT = msg("file.way_out")


@dataclass
class ImportedTable:
    """A table that was read, with an account of how.

    `readings` says, by column, what was done to its cells. `titles` are the lines that stood
    above the header. `labels` and `units` are what the file says of its columns. `known_names` are
    all that its files had for columns, before and after they were reshaped.
    """

    frame: pl.DataFrame
    notes: list[Message] = field(default_factory=list)
    readings: dict[str, list[Message]] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    known_names: list[str] = field(default_factory=list)


def check_bytes(size: int, most: int, kind: Message) -> None:
    """Refuse a file by its size, before reading it."""
    if size > most:
        problem = msg("file.too_large", size=size / 2**20, kind=kind, most=most >> 20)
        raise InputError(joined(problem, _WAY_OUT))


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table by its numbers of columns and cells."""
    if columns > MOST_COLUMNS:
        problem = msg("file.too_many_columns", n=columns, most=MOST_COLUMNS)
        raise InputError(joined(problem, _WAY_OUT))
    if rows * columns > MOST_CELLS:
        problem = msg("file.too_many_cells", rows=rows, columns=columns, most=MOST_CELLS)
        raise InputError(joined(problem, _WAY_OUT))


def among(wanted: Iterable[str], names: list[str]) -> list[str]:
    """Those of the wanted columns that are here, whatever their letter case."""
    by_fold = {fold(name): name for name in names}
    return [by_fold[fold(name)] for name in wanted if fold(name) in by_fold]


def named(wanted: Sequence[str], names: list[str], option: str) -> list[str]:
    """The columns that an option names, all of which must be here."""
    for name in wanted:
        if not among([name], names):
            hint = suggest(name, names) or msg("import.columns_are", names=quoted(names, 20))
            raise refusal("import.no_column", option=option, name=name, hint=hint)
    return among(wanted, names)


def check_named(options: ReadingOptions, names: list[str]) -> None:
    """Refuse an option that names a column of none of the files."""
    if bare := [one for one in options.where if "=" not in one]:
        raise refusal("shape.bad_where", given=bare[0])
    named([one.partition("=")[0] for one in options.where], names, "--where")
    named([options.value] if options.value else [], names, "--value")
    for option in ("text", "entity", "series"):
        named(getattr(options, option), names, f"--{option}")


def check_missing(options: ReadingOptions, names: list[str]) -> None:
    """Refuse `--missing COLUMN=VALUE` for a column that is not among `names`."""
    named(list(filter(None, options.missing_by_column)), names, "--missing")


def distinct_names(cells: list[str], notes: list[Message]) -> list[str]:
    """Column names without padding, none empty, and no two alike in any letter case."""
    names = [
        unicodedata.normalize("NFC", " ".join(cell.replace("\x00", "").split())) for cell in cells
    ]
    reserved = set(map(fold, names))
    taken: set[str] = set()
    for position, cell in enumerate(names):
        name = cell.replace(" ", "") if re.fullmatch(r"[一-鿿]( [一-鿿])+", cell) else cell
        if name.startswith("^") and name.endswith("$"):
            # polars takes such a name for a pattern.
            name += "_"
            notes.append(msg("read.renamed", n=position + 1, cell=cell, name=name))
        if not name or fold(name) in taken:
            stem, number = (name, 2) if name else ("column", position + 1)
            while fold(name := f"{stem}_{number}") in reserved or fold(name) in taken:
                number += 1
            notes.append(
                msg(
                    "read.repeated_name" if cell else "read.unnamed",
                    n=position + 1,
                    cell=cell,
                    name=name,
                )
            )
        names[position] = name
        taken.add(fold(name))
    return names
