"""The pieces that a page is laid out from. A workbook holds the same tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import polars as pl

from eigenindex.messages.language import Language
from eigenindex.report.text import fixed, percent, significant

# How a column shows its numbers; an integer is a count of decimals.
Style = Literal["text", "percent", "any"] | int
# The heading and the style of each of some columns, by name.
Columns = dict[str, tuple[str, Style]]


@dataclass(frozen=True)
class Table:
    """Plain values under headings. A workbook keeps the numbers whole; a page rounds them."""

    title: str
    columns: Sequence[tuple[str, Style]]
    rows: Iterable[Sequence[Any]]
    note: str = ""
    groups: Sequence[tuple[str, int]] = ()  # headings over the headings, each so many columns wide

    @classmethod
    def of(cls, title: str, rows: pl.DataFrame, columns: Columns, note: str = "") -> Self:
        """These columns of a frame."""
        return cls(
            title,
            list(columns.values()),
            list(zip(*(rows[name].to_list() for name in columns), strict=True)),
            note,
        )

    def texts(self, say: Language) -> list[list[str]]:
        """The rows as a page shows them."""
        rows = list(self.rows)
        styles = self.styles(rows)
        return [[say.word(shown(*cell)) for cell in zip(row, styles, strict=True)] for row in rows]

    def styles(self, rows: Sequence[Sequence[Any]]) -> list[Style]:
        """Each column's style, as some of the rows need it."""
        return [
            fitting(style, (row[n] for row in rows)) for n, (_, style) in enumerate(self.columns)
        ]


@dataclass(frozen=True)
class Chart:
    """A finished chart."""

    title: str
    svg: str
    note: str = ""


@dataclass(frozen=True)
class Chapter:
    """A part of the page. A string is a paragraph."""

    anchor: str
    title: str
    blocks: Sequence[Table | Chart | str]


def headed(say: Language, **styles: Style) -> Columns:
    """Columns in these styles, each under the label of its name."""
    return {name: (say.term(name), style) for name, style in styles.items()}


def fitting(style: Style, values: Iterable[Any]) -> Style:
    """A style, unless it would round a whole column away, as it would the variances of returns."""
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0.0)
    return "any" if isinstance(style, int) and style >= 3 and 0 < largest < 0.05 else style


def shown(value: Any, style: Style) -> str:
    """A cell's text."""
    if value is None:
        return ""
    if isinstance(value, str) or style == "text":
        return value if isinstance(value, str) else str(value)
    if style == "percent":
        return percent(value)
    if isinstance(value, int):
        return fixed(value, 0)
    return significant(value) if style == "any" else fixed(value, style)
