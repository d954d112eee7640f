"""Numbers that stand for "missing": those that --missing names go, and any other stops."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from eigenindex.errors import InputError, argument
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable
from eigenindex.importing.vocabulary import is_code_name, is_period_name
from eigenindex.messages import joined, msg, quoted
from eigenindex.pca_ops.statistics.missing_codes import (
    EXAMPLES,
    MOST_DETAILED,
    Suspect,
    Tails,
    described,
    written,
)

# A code that is in more columns than this is advised for the whole table, if that does no harm.
_MOST_COLUMNS_NAMED = 8


def numbers_among(marks: Sequence[str]) -> list[float]:
    """The marks that are finite numbers."""
    numbers = pl.Series(marks, dtype=pl.String).cast(pl.Float64, strict=False)
    return numbers.filter(numbers.is_finite()).to_list()


def blanked(column: pl.Series, codes: list[float]) -> pl.Series:
    """A column with gaps in place of these numbers."""
    if not (codes and column.dtype.is_numeric()):
        return column
    kind = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
    hit = column.cast(kind).is_in(pl.Series(codes).cast(kind).implode())
    return column.set(hit.fill_null(False), None)


def suspects_in(column: pl.Series) -> list[Suspect]:
    """The codes that lie far outside the rest of a column."""
    if not column.dtype.is_numeric() or not column.count():
        return []
    x = column.cast(pl.Float64).to_numpy()[None]
    return Tails.of(list(x), np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)).suspects()


def settle_codes(table: ImportedTable, options: ReadingOptions) -> None:
    """Blank the numbers that --missing names, and raise for a code that no option explains."""
    columns = []
    for column in table.frame:
        columns.append(blanked(column, numbers_among(options.missing_in(column.name))))
        if gone := columns[-1].null_count() - column.null_count():
            table.readings.setdefault(column.name, []).append(msg("remark.by_option", n=gone))
    table.frame = pl.DataFrame(columns)
    found = [
        (column, suspect)
        for column in columns
        if not (is_code_name(column.name) or is_period_name(column.name))
        for suspect in suspects_in(column)
        if written(suspect.code) not in map(written, options.real)
    ]
    if not found:
        return
    names = next((one for one in columns if one.dtype == pl.String), None)
    problems = []
    for column, suspect in found[:MOST_DETAILED]:
        rows = (column.cast(pl.Float64) == suspect.code).arg_true().head(EXAMPLES)
        labels = [
            msg("codes.data_row", n=row + 1) if names is None else quoted([names[row]])
            for row in rows
        ]
        problems.append(described(column.name, suspect, labels))
    if rest := found[MOST_DETAILED:]:
        problems.append(msg("codes.also_in", names=quoted((column.name for column, _ in rest))))
    values = dict.fromkeys(written(suspect.code) for _, suspect in found)
    as_gaps = " ".join(option for value in values for option in _as_gap(value, found, columns))
    as_values = " ".join(f"--real {value}" for value in values)
    advice = msg("codes.import_advice", as_gaps=as_gaps, as_values=as_values)
    raise InputError(*problems[:-1], joined(problems[-1], advice))


def _as_gap(code: str, found: list[tuple[pl.Series, Suspect]], table: list[pl.Series]) -> list[str]:
    """The options that make a code a gap where it was found, and leave it a number elsewhere."""
    names = [column.name for column, suspect in found if written(suspect.code) == code]
    if len(names) > _MOST_COLUMNS_NAMED:
        others = (column for column in table if column.name not in names)
        if all(blanked(column, [float(code)]).count() == column.count() for column in others):
            return [f"--missing {code}"]
    return [f"--missing {argument(f'{name}={code}')}" for name in names]
