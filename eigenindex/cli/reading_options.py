"""The options with which `import` and `init` read a file."""

from typing import Annotated, Literal

import typer

Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="A text file's encoding, such as gbk or cp1250.")
]
Separator = Annotated[
    str | None, typer.Option(metavar="CHAR", help="What separates cells: a character, or tab.")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")
]
HeaderRow = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="The row that names the columns; 0 if none does."),
]
PadRows = Annotated[
    bool, typer.Option("--pad-rows", help="Read a short line's absent last cells as missing.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="The decimal mark, for cells like 1.203 and 1,203."),
]
Percent = Annotated[
    Literal["points", "fraction"] | None, typer.Option(help="Whether 12% is 12 or 0.12.")
]
Dates = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="The order in dates like 03/04/2020.")
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="MARK", help="A mark or number (-999) that is a gap. May be repeated."),
]
Real = Annotated[
    list[float] | None,
    typer.Option(metavar="NUMBER", help="Keep this number, though it looks like a missing code."),
]
Text = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Keep this column as text. May be repeated."),
]
YearsToRows = Annotated[
    bool, typer.Option("--years-to-rows", help="Turn years as columns into a row for each year.")
]
ValueName = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="With --years-to-rows, the indicator's name. One per file."),
]
Key = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Match several files on this column. May be repeated."),
]
