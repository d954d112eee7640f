"""Fitting the columns of a table to the width of a printed page.

Word would break numbers across lines to make a table fit, so the widths are fixed here from an
estimate of each text's width. A table that is too wide gets a smaller font or, failing that, is
split into parts. All lengths are in points.
"""

import re
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import NamedTuple
from unicodedata import east_asian_width

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Table, visible

TEXT_WIDTH = 453.0  # of an A4 page between its margins
FONT_SIZE = 9.0
SMALL_FONT_SIZE = 8.0
PADDING = 7.0  # of a cell, on both sides together

_SLACK = 1.08  # for a reader whose font is a little wider than Times
_WIDEST_FONT = 1.17  # DejaVu Serif, beyond that slack
_NARROWEST = 12.0
# A column of text wraps where it is wider than this.
_WIDEST_TEXT = 150.0
_WIDEST_SMALL_TEXT = 100.0
# A table with more naming columns, or wider ones, is mostly text. It wraps instead of splitting.
_MOST_NAMING_COLUMNS = 3
_WIDEST_NAMING = 0.7 * TEXT_WIDTH
# So few columns under one heading, such as a score and its rank, stay in one part.
_LARGEST_UNPARTED_GROUP = 3
# Where even the narrowest widths do not fit, text columns wider than this give up room, though no
# more than this share of it.
_SQUEEZABLE_TEXT = 60.0
_MOST_SQUEEZED = 0.7
_BALANCING_STEPS = 20
# A heading can wrap between words, and after three Chinese characters.
_UNBREAKABLE = re.compile(r"[^\s\u2e80-\uffef]+|[\u2e80-\uffef]{1,3}")


class Group(NamedTuple):
    """The upper heading of a column. Neighbours with the same `number` stand under it together."""

    number: int
    heading: str


@dataclass(frozen=True, kw_only=True)
class PrintedColumn:
    """A column with its finished texts.

    Attributes:
        group: Its upper heading. A column without one is a group of its own.
        heading: Its own heading.
        cells: The text in each row.
        is_text: Whether it may wrap, as numbers may not.
        widest_cell: The width of its widest cell, in the usual font.
        small: Whether it is set in the smaller font.
    """

    group: Group
    heading: str
    cells: list[str]
    is_text: bool
    widest_cell: float
    small: bool = False

    @property
    def _scale(self) -> float:
        if self.small:
            return SMALL_FONT_SIZE / FONT_SIZE
        return 1.0

    @property
    def content_width(self) -> float:
        """The width of its widest cell in its own font."""
        return self.widest_cell * self._scale

    @property
    def safe_width(self) -> float:
        """The width in which no number breaks, even where a much wider font stands in for Times."""
        return self.content_width * _WIDEST_FONT

    @property
    def least_width(self) -> float:
        """Its width with padding if the heading, and any long text, wraps."""
        words = _UNBREAKABLE.findall(self.heading)
        heading = max(map(_text_width, words), default=_NARROWEST) * self._scale
        if not self.is_text:
            cells = self.safe_width
        elif self.small:
            cells = min(self.content_width, _WIDEST_SMALL_TEXT)
        else:
            cells = min(self.content_width, _WIDEST_TEXT)
        return max(cells, heading) + PADDING

    @property
    def full_width(self) -> float:
        """Its width with padding if nothing wraps."""
        heading = _text_width(self.heading) * self._scale
        return max(max(self.content_width, heading, _NARROWEST) + PADDING, self.least_width)


def _text_width(text: str) -> float:
    """About the width of a text in Times, or in a Chinese font, at the usual size."""
    return FONT_SIZE * sum(map(_ems, text)) * _SLACK


def _ems(letter: str) -> float:
    """About a letter's width, as a share of the font's size."""
    if east_asian_width(letter) in "WF":
        return 1.0
    if letter in "%mwMW":
        return 0.85
    if letter.isupper():
        return 0.72
    if letter in " .,:ijlt'":
        return 0.28
    if letter == "−":
        return 0.57
    return 0.5


def _least_width(columns: list[PrintedColumn]) -> float:
    return sum(column.least_width for column in columns)


def split_to_fit(table: Table, say: Language) -> list[list[PrintedColumn]]:
    """Give a table's columns as one part, or as several that each fit the page.

    Every part repeats the columns at the left that name the rows.
    """
    columns = _printed_columns(table, say)
    small = [replace(column, small=True) for column in columns]
    if _least_width(small) <= TEXT_WIDTH < _least_width(columns):
        return [small]
    naming = list(takewhile(lambda column: column.is_text and not column.group.heading, columns))
    if len(naming) > _MOST_NAMING_COLUMNS or _least_width(naming) > _WIDEST_NAMING:
        return [columns]
    room = TEXT_WIDTH - _least_width(naming)
    return [naming + part for part in _balanced_parts(columns[len(naming) :], room)]


def _printed_columns(table: Table, say: Language) -> list[PrintedColumn]:
    group_at = []
    for number, group in enumerate(table.groups):
        group_at += [Group(number, group.heading)] * group.span
    rows = table.texts(say)
    columns = []
    for position, (heading, style) in enumerate(table.columns):
        column_group = Group(-1 - position, "")  # a number that no other column has
        if group_at and group_at[position].heading:
            column_group = group_at[position]
        cells = [" ".join(visible(row[position]).split()) for row in rows]
        column = PrintedColumn(
            group=column_group,
            heading=heading,
            cells=cells,
            is_text=style == "text",
            widest_cell=max(map(_text_width, cells), default=0.0),
        )
        columns.append(column)
    return columns


def _balanced_parts(columns: list[PrintedColumn], room: float) -> list[list[PrintedColumn]]:
    """As few parts as fit into `room`, and of like width, so that the last is no stub."""
    units = []
    for _, group in groupby(columns, lambda column: column.group):
        members = list(group)
        if len(members) <= _LARGEST_UNPARTED_GROUP:
            units.append(members)
        else:
            units += [[member] for member in members]
    fullest = _filled_parts(units, room)
    # The narrowest limit that needs no further part spreads the columns most evenly.
    for step in range(1, _BALANCING_STEPS):
        parts = _filled_parts(units, room * step / _BALANCING_STEPS)
        if len(parts) <= len(fullest):
            return parts
    return fullest


def _filled_parts(units: list[list[PrintedColumn]], limit: float) -> list[list[PrintedColumn]]:
    """Fill one part after another up to a width, with units of columns that stay together."""
    parts: list[list[PrintedColumn]] = [[]]
    for unit in units:
        if parts[-1] and _least_width(parts[-1] + unit) > limit:
            parts.append([])
        parts[-1] += unit
    return parts


def share_page_width(columns: list[PrintedColumn]) -> list[float]:
    """Give each column's width, so that they fill the page.

    Spare room goes first to the columns that would wrap, and then evenly to all. Missing room is
    taken from wide columns of text or, if that is not enough, from all.
    """
    least = _least_width(columns)
    full = sum(column.full_width for column in columns)
    if full <= TEXT_WIDTH:
        return [column.full_width + (TEXT_WIDTH - full) / len(columns) for column in columns]
    if least < TEXT_WIDTH:
        share = (TEXT_WIDTH - least) / (full - least)
        return [
            column.least_width + share * (column.full_width - column.least_width)
            for column in columns
        ]
    missing = least - TEXT_WIDTH
    squeezable = sum(map(_squeezable_width, columns))
    if missing < _MOST_SQUEEZED * squeezable:
        return [
            column.least_width - missing * _squeezable_width(column) / squeezable
            for column in columns
        ]
    return [column.least_width * TEXT_WIDTH / least for column in columns]


def _squeezable_width(column: PrintedColumn) -> float:
    if column.is_text and column.least_width > _SQUEEZABLE_TEXT:
        return column.least_width
    return 0.0
