"""The options with which a user says how a file is to be read.

Each field of `ReadingOptions` is an option of both `eigenindex import` and `eigenindex init`:
`header_row` is `--header-row`. The commands build their options from these fields (see
`cli.importing.with_reading_options`), so a new option needs only a new field here.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# In `ReadingOptions.missing_by_column`, the key of the marks that apply to every column.
_EVERY_COLUMN = ""
# The value of `--period` that says that all rows are ranked together.
NO_PERIOD = "none"
# The value of `--entity` that says that each row is ranked as it is, under a number.
NO_ENTITY = "none"


def _option(
    help: str, metavar: str | None = None, *, default: object = None, **settings: object
) -> Any:
    """Declare a field whose metadata are the arguments for its `typer.Option`."""
    return field(default=default, metadata={"help": help, "metavar": metavar, **settings})


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What the user said about the files. Every default leaves the decision to the file.

    A field that is a tuple is an option that may be repeated. Each field's help text explains it.
    """

    # Where the table is in the file.
    encoding: str | None = _option("A text file's encoding, such as gbk or cp1250.", "NAME")
    separator: str | None = _option("What separates cells: a character, or tab.", "CHAR")
    sheet: str | None = _option("A workbook's sheet, by name or number.", "NAME")
    header_row: int | None = _option("The row that names the columns; 0 if none does.", "N", min=0)
    pad_rows: bool = _option("Read a short line's absent last cells as missing.", default=False)

    # What its cells mean.
    decimal: Literal["point", "comma"] | None = _option(
        "The decimal mark, for cells like 1.203 and 1,203."
    )
    percent: Literal["points", "fraction"] | None = _option("Whether 12% is 12 or 0.12.")
    dates: Literal["dmy", "mdy", "ymd"] | None = _option("The order in dates like 03/04/2020.")
    missing: tuple[str, ...] = _option(
        "A mark or number that is a gap: -999, or COLUMN=9 for one column. May be repeated.",
        "MARK",
        default=(),
    )
    mark: tuple[str, ...] = _option(
        "A mark beside a number, which keeps its value. May be repeated.", "MARK", default=()
    )
    trailing_minus: Literal["negative", "floor"] | None = _option(
        "Whether 3- is -3, or 3 for `3 or less`."
    )
    real: tuple[float, ...] = _option(
        "Keep this number, though it looks like a missing code.", "NUMBER", default=()
    )
    text: tuple[str, ...] = _option(
        "Keep this column as text. May be repeated.", "COLUMN", default=()
    )

    # How to reshape and combine files.
    years_to_rows: bool = _option("Turn years as columns into a row for each year.", default=False)
    value_name: tuple[str, ...] = _option(
        "With --years-to-rows, the indicator's name. One per file.", "NAME", default=()
    )
    key: tuple[str, ...] = _option(
        "Match several files on this column. May be repeated.", "COLUMN", default=()
    )

    # Which column of a long table is which dimension.
    entity: tuple[str, ...] = _option(
        "The column to rank, or none to number the rows. May be repeated.", "COLUMN", default=()
    )
    period: tuple[str, ...] = _option(
        "The column of periods, or none. Repeat it for a year and its month.", "COLUMN", default=()
    )
    series: tuple[str, ...] = _option(
        "In a long table, a column that names the indicators. May be repeated.",
        "COLUMN",
        default=(),
    )
    value: str | None = _option("In a long table, the column of values.", "COLUMN")
    where: tuple[str, ...] = _option(
        "Take only these rows, as in sex=Total. May be repeated.", "COLUMN=LEVEL", default=()
    )

    @property
    def shapes(self) -> bool:
        """Whether any option says which column is which dimension of a long table."""
        return bool(self.entity or self.period or self.series or self.value or self.where)

    @property
    def numbers_rows(self) -> bool:
        """Whether `--entity` says that no column names the rows."""
        return self.entity == (NO_ENTITY,)

    @property
    def entity_columns(self) -> list[str]:
        """The columns that `--entity` names."""
        if self.numbers_rows:
            return []
        return list(self.entity)

    @property
    def period_columns(self) -> list[str]:
        """The columns that `--period` names."""
        if self.period == (NO_PERIOD,):
            return []
        return list(self.period)

    @property
    def missing_by_column(self) -> dict[str, list[str]]:
        """The marks of `--missing`, by the column that they are for. Those for all are under "".

        >>> ReadingOptions(missing=("-999", "radio=9", "<=5")).missing_by_column
        {'': ['-999', '<=5'], 'radio': ['9']}
        """
        marks: dict[str, list[str]] = {}
        for given in self.missing:
            column, _, mark = given.rpartition("=")
            # `<=5` and `=` have an equals sign too, but no column's name before it.
            if not (mark and re.search(r"\w", column)):
                column = _EVERY_COLUMN
                mark = given
            marks.setdefault(column, []).append(mark)
        return marks

    def missing_in(self, name: str) -> list[str]:
        """Return the marks that are gaps in a column, whatever the letter case of its name."""
        marks = []
        for column, column_marks in self.missing_by_column.items():
            if column.casefold() in (_EVERY_COLUMN, name.casefold()):
                marks += column_marks
        return marks

    def unshaped(self) -> "ReadingOptions":
        """Return these options without those that say which column is which dimension."""
        return replace(self, entity=(), period=(), series=(), value=None, where=())
