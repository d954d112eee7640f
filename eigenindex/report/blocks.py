"""The tables and charts that documents are made of, and how they show text and numbers.

A section of a report describes what it has to say as blocks: a `Table`, a `Chart`, or a string
for a paragraph. Blocks hold plain values and no layout. The page, the paper and the workbook each
lay them out in their own way.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self
from unicodedata import east_asian_width

import polars as pl

from eigenindex.messages import written
from eigenindex.messages.language import Language, Number

# How a column shows its values. An integer is a number of decimals, and "any" is for figures of
# unknown size, which get four significant digits.
Style = Literal["text", "percent", "any"] | int
Rows = Iterable[Sequence[Any]]
# A name, and a value or None for each of a chart's labels.
Series = tuple[str, Sequence[float | None]]

# A dendrogram with more leaves than this has no room for their names.
MOST_LEAVES = 60
# A column whose largest value is under this keeps at most two digits at three decimals.
_TOO_SMALL_FOR_DECIMALS = 0.05
# From this size on, most digits of a float are noise, so it is written with an exponent.
_HUGE = 1e18
# XML forbids most of these characters, and the rest reorder the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


class Column(NamedTuple):
    """A column's heading, and the style of its values."""

    heading: str
    style: Style


class ColumnGroup(NamedTuple):
    """A heading over the headings of `span` neighbouring columns. It may be empty."""

    heading: str
    span: int


# The columns of a frame that a table shows, by their names in the frame.
Columns = dict[str, Column]


@dataclass(frozen=True)
class Table:
    """Plain values under headings. A workbook keeps every digit, and the other documents round.

    Attributes:
        title: The caption, which is also the name of the table's sheet in a workbook.
        columns: The heading and style of each column.
        rows: A value for each column. None is an empty cell.
        note: Sentences that are printed with the table.
        groups: An upper row of headings, whose spans add up to the number of columns.
    """

    title: str
    columns: Sequence[Column]
    rows: Rows
    _: KW_ONLY
    note: str = ""
    groups: Sequence[ColumnGroup] = ()

    @classmethod
    def from_frame(cls, title: str, frame: pl.DataFrame, columns: Columns, note: str = "") -> Self:
        """Make a table of some columns of a frame, in the order of `columns`."""
        values = [frame[name].to_list() for name in columns]
        return cls(title, list(columns.values()), list(zip(*values, strict=True)), note=note)

    @classmethod
    def grid(
        cls, title: str, headings: Sequence[str], style: Style, rows: Rows, note: str = ""
    ) -> Self:
        """Make a table with a column of labels, followed by numbers that share one style."""
        columns = [Column(headings[0], "text")]
        columns += [Column(heading, style) for heading in headings[1:]]
        return cls(title, columns, list(rows), note=note)

    def texts(self, say: Language) -> list[list[str]]:
        """Give the text of every cell, with numbers rounded and in the language's symbols."""
        rows = list(self.rows)
        styles = self.styles(rows)
        return [[say.word(text) for text in map(cell_text, row, styles)] for row in rows]

    def styles(self, rows: Sequence[Sequence[Any]]) -> list[Style]:
        """Give each column's style, changed where it would round away the values in `rows`."""
        styles = []
        for position, column in enumerate(self.columns):
            styles.append(readable_style(column.style, (row[position] for row in rows)))
        return styles


@dataclass(frozen=True)
class Chart:
    """What a chart shows. Matplotlib draws it for print, and the page's script for the screen.

    The meaning of `labels` and `series` depends on the kind:

        kind       labels      series
        line       steps       one for each line
        ranks      steps       the same, drawn with 1 at the top
        bar        bars        one, drawn across in the order of the labels
        weights    bars        the shares, and the weights, whose signs colour the bars
        heat_map   columns     one for each row, coloured between the `limits`
        histogram  none        the edges of the bins, and their counts
        scree      components  the eigenvalues and the cumulative shares; the kept are `marked`
        intervals  entities    the ranks, their low ends and their high ends
        biplot     entities    two components' scores, with `arrows`; the `marked` are named
        dendrogram entities    the four columns of SciPy's linkage; one of each cluster is `marked`

    Attributes:
        axes: The titles of the horizontal and the vertical axis.
        note: Sentences that are printed with the chart.
        style: How lines, bars and heat maps write their values.
        limits: The values at which a heat map's colours are deepest.
        marked: Positions among the labels.
        arrows: The name and the two coordinates of each arrow of a biplot.
        times: Where the steps of a line lie in time. Without them they are evenly spaced.
    """

    kind: Literal[
        "line", "ranks", "bar", "weights", "heat_map", "histogram", "scree", "intervals", "biplot",
        "dendrogram",
    ]  # fmt: skip
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axes: tuple[str, str] = ("", "")
    _: KW_ONLY
    note: str = ""
    style: Style = "any"
    limits: tuple[float, float] = (-1.0, 1.0)
    marked: Sequence[int] = ()
    arrows: Sequence[tuple[str, float, float]] = ()
    times: Sequence[float] = ()


Block = Table | Chart | str  # a string is a paragraph
Blocks = Iterator[Block]


def scree_chart(
    eigenvalues: Sequence[float], cumulative: Sequence[float], kept: int, say: Language
) -> Chart:
    """Chart the first eigenvalues with their cumulative shares, marking the `kept` components."""
    eigenvalue = say("model.eigenvalue")
    numbers = [str(number) for number in range(1, len(eigenvalues) + 1)]
    return Chart(
        "scree",
        say("model.scree"),
        numbers,
        [(eigenvalue, eigenvalues), (say.term("cumulative_share"), cumulative)],
        axes=(say.term("component"), eigenvalue),
        marked=range(min(kept, len(numbers))),
    )


def weights_chart(title: str, rows: Iterable[tuple[str, float, float]], say: Language) -> Chart:
    """Chart indicators, each given as its name, share and weight, with the largest share first."""
    largest_first = sorted(rows, key=lambda row: -row[1])
    names, shares, weights = zip(*largest_first, strict=True)
    series = [(say.term("weight_share"), shares), (say.term("weight"), weights)]
    axes = (say("model.share_of_weights"), "")
    return Chart("weights", title, names, series, axes=axes, style="percent")


def migration_chart(title: str, grades: Sequence[str], counts: Sequence[Sequence[int]]) -> Chart:
    """Chart, for each earlier grade, the shares of its entities that are now in each grade.

    `counts` has a row for each earlier grade. A grade that nobody had gets empty cells.
    """
    series: list[Series] = []
    for grade, moved_to in zip(grades, counts, strict=True):
        total = sum(moved_to)
        if total:
            series.append((grade, [count / total for count in moved_to]))
        else:
            series.append((grade, [None] * len(moved_to)))
    return Chart("heat_map", title, grades, series, style="percent", limits=(0.0, 1.0))


def term_columns(say: Language, **styles: Style) -> Columns:
    """Declare columns in the given styles, each headed by the catalogue's term for its name.

    A style that is an integer is the number of decimals to show.

    >>> term_columns(Language("en"), rank=0)
    {'rank': Column(heading='Rank', style=0)}
    """
    return {name: Column(say.term(name), style) for name, style in styles.items()}


def readable_style(style: Style, values: Iterable[Any]) -> Style:
    """Give `style`, or "any" if it would round a whole column away, as with tiny variances.

    >>> readable_style(3, [0.00021, 0.00004])
    'any'
    """
    if not isinstance(style, int) or style < 3:
        return style
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0.0)
    if 0 < largest < _TOO_SMALL_FOR_DECIMALS:
        return "any"
    return style


def cell_text(value: Any, style: Style) -> str:
    """Give the text of a cell. Text stays as it is in any style, and None is empty."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if style == "text":
        return str(value)
    if style == "percent":
        return percent(value)
    if isinstance(value, int):
        return fixed(value, 0)
    if style == "any":
        return significant(value)
    return fixed(value, style)


def visible(value: object) -> str:
    r"""Give the text of a value with its control characters spelled out, as in `\x01`."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(value))


def width(text: str) -> int:
    """Measure a text in Latin letters. A Chinese character takes the room of two."""
    wide_letters = sum(east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide_letters


def shortened(value: object, most: int) -> str:
    """Give a one-line label whose `width` is at most `most`.

    The middle is cut out, because names often differ only at their end.

    >>> shortened("Household income in 2020", 18)
    'Household in… 2020'
    """
    text = " ".join(visible(value).split())
    if width(text) <= most:
        return text
    head_width = most * 2 // 3
    tail_width = most // 3 - 1
    head = text[:head_width]
    while width(head) > head_width:
        head = head[:-1]
    tail = text[-tail_width:]
    while width(tail) > tail_width:
        tail = tail[1:]
    return f"{head}…{tail}"


def fixed(value: float | None, places: int = 3) -> str:
    """Write a number with so many decimals and a true minus sign, or a dash if it has no value.

    >>> fixed(-1234.567, 1)
    '−1,234.6'
    """
    if value is None or not math.isfinite(value):
        return "–"
    pattern = f"z,.{places}f"
    if abs(value) >= _HUGE:
        pattern = ".3e"
    return Number(format(value, pattern).replace("-", "−"))


def significant(value: float | None) -> str:
    """Write a number of unknown size with four significant digits, or all before the point.

    >>> significant(0.0123456), significant(123456.7)
    ('0.01235', '123,457')
    """
    if value is None or not math.isfinite(value):
        return "–"
    if 1000 <= abs(value) < _HUGE:
        return fixed(value, 0)
    return Number(written(value, "z.4g").replace("-", "−"))


def percent(share: float | None) -> str:
    """Write a fraction as a percentage with one decimal, or a dash for None."""
    if share is None:
        return "–"
    return Number(f"{fixed(100 * share, 1)}%")
