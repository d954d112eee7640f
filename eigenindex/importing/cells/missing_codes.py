"""Deal with numbers that stand for "missing", such as -999 or a survey's 99.

    county   poverty
    Arvon    31.2
    Belmont  -999       would rank as the least poor
    Corin    12.9

This is the last step for each file. The numbers that `--missing` names become gaps. Any other that
looks like a code stops the import, until the user calls it a gap or, with `--real`, a value. The
test for a code is the one that a run applies (`pca_ops.statistics.missing_codes`).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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
    code_as_typed,
    describe_suspect,
)

# A code is advised column by column. If it is in more columns than this, that advice would be too
# long to read, and it is advised for the whole table, provided that this blanks no other value.
_MOST_COLUMNS_NAMED = 8


class _Finding(NamedTuple):
    """A suspected code, and the column that it is in."""

    column: pl.Series
    suspect: Suspect

    @property
    def code(self) -> str:
        """The code as a user types it."""
        return code_as_typed(self.suspect.code)


def numbers_among(marks: Sequence[str]) -> list[float]:
    """Pick the marks that are finite numbers.

    >>> numbers_among(["-999", "n/a", "inf"])
    [-999.0]
    """
    numbers = pl.Series(marks, dtype=pl.String).cast(pl.Float64, strict=False)
    return numbers.filter(numbers.is_finite()).to_list()


def blanked(column: pl.Series, codes: list[float]) -> pl.Series:
    """Return a column with gaps in place of these numbers. A column of text stays as it is."""
    if not codes or not column.dtype.is_numeric():
        return column
    # In single precision 99.9 is not the double 99.9, so such a column is compared in its own type.
    compared_as = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
    is_code = column.cast(compared_as).is_in(pl.Series(codes).cast(compared_as).implode())
    return column.set(is_code.fill_null(False), None)


def suspects_in(column: pl.Series) -> list[Suspect]:
    """Find the numbers that are common codes for "missing" and lie far outside a column's rest."""
    if not column.dtype.is_numeric() or not column.count():
        return []
    # `Tails` takes several columns at once, so this one becomes an array of shape (1, rows).
    values = column.cast(pl.Float64).to_numpy()[np.newaxis]
    lowest = np.fmin.reduce(values, axis=1)
    highest = np.fmax.reduce(values, axis=1)
    return Tails.of(list(values), lowest, highest).suspects()


def settle_codes(table: ImportedTable, options: ReadingOptions) -> ImportedTable:
    """Return the table with gaps in place of the numbers that `--missing` names.

    Raises:
        InputError: If a number is left that looks like a code, and `--real` does not name it.
    """
    columns = []
    readings = dict(table.readings)
    for original in table.frame:
        column = blanked(original, numbers_among(options.missing_in(original.name)))
        columns.append(column)
        new_gaps = column.null_count() - original.null_count()
        if new_gaps:
            remark = msg("remark.by_option", n=new_gaps)
            readings[column.name] = [*readings.get(column.name, []), remark]

    findings = _unexplained_codes(columns, options)
    if findings:
        raise InputError(*_problems(findings, columns))
    return replace(table, frame=pl.DataFrame(columns), readings=readings)


def _unexplained_codes(columns: list[pl.Series], options: ReadingOptions) -> list[_Finding]:
    """Find the suspected codes that `--real` does not name, outside keys and periods."""
    real = {code_as_typed(number) for number in options.real}
    findings = []
    for column in columns:
        if not is_code_name(column.name) and not is_period_name(column.name):
            findings += [_Finding(column, suspect) for suspect in suspects_in(column)]
    return [finding for finding in findings if finding.code not in real]


def _problems(findings: list[_Finding], columns: list[pl.Series]) -> list[str]:
    """Describe the first findings, name the columns of the rest, and end with both ways out."""
    row_names = next((column for column in columns if column.dtype == pl.String), None)
    problems = [_describe(finding, row_names) for finding in findings[:MOST_DETAILED]]
    undescribed = [finding.column.name for finding in findings[MOST_DETAILED:]]
    if undescribed:
        problems.append(msg("codes.also_in", names=quoted(undescribed)))

    codes = dict.fromkeys(finding.code for finding in findings)
    as_gaps = []
    for code in codes:
        as_gaps += _options_for_gap(code, findings, columns)
    as_values = [f"--real {code}" for code in codes]
    advice = msg("codes.import_advice", as_gaps=" ".join(as_gaps), as_values=" ".join(as_values))
    return [*problems[:-1], joined(problems[-1], advice)]


def _describe(finding: _Finding, row_names: pl.Series | None) -> str:
    """Describe a code with some of the rows that have it, by their names or else their numbers."""
    rows = (finding.column.cast(pl.Float64) == finding.suspect.code).arg_true().head(EXAMPLES)
    if row_names is None:
        examples = [msg("codes.data_row", n=row + 1) for row in rows]
    else:
        examples = [quoted([row_names[row]]) for row in rows]
    return describe_suspect(finding.column.name, finding.suspect, examples)


def _options_for_gap(code: str, findings: list[_Finding], columns: list[pl.Series]) -> list[str]:
    """Write the options that make a code a gap where it is suspect, and nowhere else."""
    names = [finding.column.name for finding in findings if finding.code == code]
    if len(names) > _MOST_COLUMNS_NAMED:
        others = (column for column in columns if column.name not in names)
        if all(blanked(column, [float(code)]).count() == column.count() for column in others):
            return [f"--missing {code}"]
    return [f"--missing {argument(f'{name}={code}')}" for name in names]
