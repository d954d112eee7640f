"""What a user can say about a file. Each field is an option of both `import` and `init`."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal


def _option(help: str, metavar: str | None = None, default: object = None, **more: object) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar, **more})


@dataclass(frozen=True)
class ReadingOptions:
    """The defaults let the file decide. An option whose value is a tuple may be repeated."""

    encoding: str | None = _option("A text file's encoding, such as gbk or cp1250.", "NAME")
    separator: str | None = _option("What separates cells: a character, or tab.", "CHAR")
    sheet: str | None = _option("A workbook's sheet, by name or number.", "NAME")
    header_row: int | None = _option("The row that names the columns; 0 if none does.", "N", min=0)
    pad_rows: bool = _option("Read a short line's absent last cells as missing.", default=False)
    decimal: Literal["point", "comma"] | None = _option(
        "The decimal mark, for cells like 1.203 and 1,203."
    )
    percent: Literal["points", "fraction"] | None = _option("Whether 12% is 12 or 0.12.")
    dates: Literal["dmy", "mdy", "ymd"] | None = _option("The order in dates like 03/04/2020.")
    missing: tuple[str, ...] = _option(
        "A mark or number that is a gap: -999, or COLUMN=9 for one column. May be repeated.",
        "MARK",
        (),
    )
    mark: tuple[str, ...] = _option(
        "A mark beside a number, which keeps its value. May be repeated.", "MARK", ()
    )
    trailing_minus: Literal["negative", "floor"] | None = _option(
        "Whether 3- is -3, or 3 for `3 or less`."
    )
    real: tuple[float, ...] = _option(
        "Keep this number, though it looks like a missing code.", "NUMBER", ()
    )
    text: tuple[str, ...] = _option("Keep this column as text. May be repeated.", "COLUMN", ())
    years_to_rows: bool = _option("Turn years as columns into a row for each year.", default=False)
    value_name: tuple[str, ...] = _option(
        "With --years-to-rows, the indicator's name. One per file.", "NAME", ()
    )
    key: tuple[str, ...] = _option(
        "Match several files on this column. May be repeated.", "COLUMN", ()
    )
    entity: tuple[str, ...] = _option("The column to rank. May be repeated.", "COLUMN", ())
    series: tuple[str, ...] = _option(
        "In a long table, a column that names the indicators. May be repeated.", "COLUMN", ()
    )
    value: str | None = _option("In a long table, the column of values.", "COLUMN")
    where: tuple[str, ...] = _option(
        "Take only these rows, as in sex=Total. May be repeated.", "COLUMN=LEVEL", ()
    )

    @property
    def shapes(self) -> bool:
        """Whether any option says which column is which dimension."""
        return bool(self.entity or self.series or self.value or self.where)

    @property
    def missing_by_column(self) -> dict[str, list[str]]:
        """The marks that `--missing COLUMN=VALUE` gives each column. The others are under ''."""
        marks: dict[str, list[str]] = {}
        for given in self.missing:
            column, _, mark = given.rpartition("=")
            # `<=5` and `=` are marks themselves.
            if not (mark and re.search(r"\w", column)):
                column = ""
                mark = given
            marks.setdefault(column, []).append(mark)
        return marks

    def missing_in(self, name: str) -> list[str]:
        """The marks that are gaps in a column, whatever the letter case of its name."""
        columns = self.missing_by_column.items()
        wanted = ("", name.casefold())
        return [mark for column, marks in columns if column.casefold() in wanted for mark in marks]

    def unshaped(self) -> "ReadingOptions":
        """The other options."""
        return replace(self, entity=(), series=(), value=None, where=())
