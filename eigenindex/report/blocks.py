"""The pieces that a page or a workbook is laid out from, and how they show text and numbers."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self
from unicodedata import east_asian_width

import polars as pl

from eigenindex.messages import written
from eigenindex.messages.language import Language, Number

# How a column shows its numbers; an integer is a count of decimals.
Style = Literal["text", "percent", "any"] | int
# The heading and the style of each of some columns, by name.
Columns = dict[str, tuple[str, Style]]
Rows = Iterable[Sequence[Any]]
MOST_LEAVES = 60  # that a dendrogram names
# XML forbids most of these, and the rest reorder the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Table:
    """Plain values under headings. A workbook keeps the numbers whole; a page rounds them."""

    title: str
    columns: Sequence[tuple[str, Style]]
    rows: Rows
    note: str = ""
    groups: Sequence[tuple[str, int]] = ()  # headings over the headings, each so many columns wide

    @classmethod
    def of(cls, title: str, rows: pl.DataFrame, columns: Columns, note: str = "") -> Self:
        """These columns of a frame."""
        cells = zip(*(rows[name].to_list() for name in columns), strict=True)
        return cls(title, list(columns.values()), list(cells), note)

    @classmethod
    def grid(
        cls, title: str, heads: Sequence[str], style: Style, rows: Rows, note: str = ""
    ) -> Self:
        """A column of labels, and then numbers in one style."""
        return cls(title, [(heads[0], "text"), *((one, style) for one in heads[1:])], [*rows], note)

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


# A name, and a value or None for each of a chart's labels.
Series = tuple[str, Sequence[float | None]]


@dataclass(frozen=True)
class Chart:
    """What a chart shows. Matplotlib draws it for print, and the page's script for the screen.

    kind       labels      series
    line       steps       one for each line
    ranks      steps       the same, with 1 at the top
    bar        bars        one, drawn across in the labels' order
    weights    bars        the shares, and the weights, whose signs colour them
    heat_map   columns     one for each row, coloured between the `limits`
    histogram  none        the edges of the bins, and their counts
    scree      components  the eigenvalues and the cumulative shares; the kept are `marked`
    intervals  entities    the ranks, their low ends and their high ends
    biplot     entities    two components' scores, with `arrows`; the `marked` are named
    dendrogram entities    the four columns of SciPy's linkage; one of each cluster is `marked`
    """

    kind: Literal[
        "line", "ranks", "bar", "weights", "heat_map", "histogram", "scree", "intervals", "biplot",
        "dendrogram",
    ]  # fmt: skip
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axes: tuple[str, str] = ("", "")  # the titles across and up
    note: str = ""
    style: Style = "any"  # of the values in lines, bars and heat maps
    limits: tuple[float, float] = (-1.0, 1.0)
    marked: Sequence[int] = ()  # places among the labels
    arrows: Sequence[tuple[str, float, float]] = ()
    times: Sequence[float] = ()  # where the steps of a line lie. Without them, evenly.


def scree_chart(
    eigenvalues: Sequence[float], cumulative: Sequence[float], kept: int, say: Language
) -> Chart:
    """The first eigenvalues, with their cumulative shares."""
    axes = say.term("component"), say("model.eigenvalue")
    series = [(axes[1], eigenvalues), (say.term("cumulative_share"), cumulative)]
    numbers = [str(n + 1) for n in range(len(eigenvalues))]
    return Chart(
        "scree", say("model.scree"), numbers, series, axes, marked=range(len(numbers))[:kept]
    )


def weights_chart(title: str, rows: Iterable[tuple[str, float, float]], say: Language) -> Chart:
    """Indicators with their shares and weights, the largest share first."""
    names, shares, weights = zip(*sorted(rows, key=lambda row: -row[1]), strict=True)
    series = [(say.term("weight_share"), shares), (say.term("weight"), weights)]
    axes = say("model.share_of_weights"), ""
    return Chart("weights", title, names, series, axes, style="percent")


def migration_chart(title: str, grades: Sequence[str], counts: Sequence[Sequence[int]]) -> Chart:
    """For each earlier grade, the shares of its entities that are now in each grade."""
    rows = [
        (grade, [n / sum(own) if any(own) else None for n in own])
        for grade, own in zip(grades, counts, strict=True)
    ]
    return Chart("heat_map", title, grades, rows, style="percent", limits=(0.0, 1.0))


Blocks = Iterator[Table | Chart | str]  # a part of the page; a string is a paragraph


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


def visible(value: object) -> str:
    """The text of a value, with control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(value))


def width(text: str) -> int:
    """The room that a text takes, in Latin letters. A Chinese character takes two."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def shortened(value: object, most: int) -> str:
    """A one-line label no wider than `most`. Names often differ only at the end, so that stays."""
    text = " ".join(visible(value).split())
    if width(text) <= most:
        return text
    head, tail = text[: most * 2 // 3], text[-(most // 3 - 1) :]
    while width(head) > most * 2 // 3:
        head = head[:-1]
    while width(tail) > most // 3 - 1:
        tail = tail[1:]
    return f"{head}…{tail}"


def fixed(value: float | None, places: int = 3) -> str:
    """A number with so many decimals and a true minus sign, or a dash for none."""
    if value is None or not math.isfinite(value):
        return "–"
    style = ".3e" if abs(value) >= 1e18 else f"z,.{places}f"
    return Number(format(value, style).replace("-", "−"))


def significant(value: float | None) -> str:
    """A number of unknown size."""
    if value is None or not math.isfinite(value):
        return "–"
    if 1000 <= abs(value) < 1e18:
        return fixed(value, 0)
    return Number(written(value, "z.4g").replace("-", "−"))


def percent(share: float | None) -> str:
    """A fraction as a percentage."""
    return "–" if share is None else Number(f"{fixed(100 * share, 1)}%")
