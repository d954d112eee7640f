"""A three-line table as Word's XML, in parts if it is wider than the page.

python-docx takes a millisecond for each cell, so the XML is written here.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from unicodedata import east_asian_width
from xml.sax.saxutils import escape

from docx.oxml.ns import nsdecls

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Table, visible

TEXT_WIDTH = 453.0  # points between the margins
SIZE, SMALL_SIZE = 9.0, 8.0
_PADDING = 7.0  # of a cell, on both sides together
_SLACK = 1.08  # for a reader whose font is wider
_WIDEST_FONT = 1.17  # DejaVu Serif, beyond that slack
_WIDEST_TEXT, _WIDEST_SMALL_TEXT = 150.0, 100.0  # beyond these, text wraps
_KEPT_TOGETHER = 16  # a table of up to this many rows stays on one page


@dataclass(frozen=True)
class _Column:
    group: tuple[int, str]  # its number and its heading
    head: str
    cells: list[str]
    is_text: bool
    widest: float  # of its cells, at the usual size
    small: bool = False

    @property
    def _scale(self) -> float:
        return SMALL_SIZE / SIZE if self.small else 1.0

    @property
    def content(self) -> float:
        """The width of its widest cell."""
        return self.widest * self._scale

    @property
    def room(self) -> float:
        """That in which no number breaks, even where a much wider font stands in for Times."""
        return self.content * _WIDEST_FONT

    @property
    def least(self) -> float:
        """Its width if the heading wraps wherever it can."""
        words = re.findall(r"[^\s\u2e80-\uffef]+|[\u2e80-\uffef]{1,3}", self.head)
        heading = max(map(_points, words), default=12.0) * self._scale
        limit = _WIDEST_SMALL_TEXT if self.small else _WIDEST_TEXT
        return max(min(self.content, limit) if self.is_text else self.room, heading) + _PADDING

    @property
    def most(self) -> float:
        """Its width if nothing wraps."""
        return max(max(self.content, _points(self.head) * self._scale, 12.0) + _PADDING, self.least)


def _points(text: str) -> float:
    """About the width of a text in Times, or in a Chinese font."""
    ems = (
        1.0 if east_asian_width(c) in "WF" else 0.85 if c in "%mwMW" else 0.72 if c.isupper()
        else 0.28 if c in " .,:ijlt'" else 0.57 if c == "−" else 0.5
        for c in text
    )  # fmt: skip
    return SIZE * sum(ems) * _SLACK


def parts(table: Table, say: Language) -> Iterator[str]:
    """The XML of the table, or of each part. Every part repeats the columns that name the rows."""
    groups = [(n, head) for n, (head, span) in enumerate(table.groups) for _ in range(span)]
    rows, columns = table.texts(say), []
    for n, (head, style) in enumerate(table.columns):
        cells = [" ".join(visible(row[n]).split()) for row in rows]
        group = groups[n] if groups and groups[n][1] else (-1 - n, "")
        widest = max(map(_points, cells), default=0.0)
        columns.append(_Column(group, head, cells, style == "text", widest))
    small = [replace(one, small=True) for one in columns]
    if sum(one.least for one in small) <= TEXT_WIDTH < sum(one.least for one in columns):
        yield _xml(small)
        return
    count = len(list(takewhile(lambda one: one.is_text and not one.group[1], columns)))
    if count > 3 or sum(one.least for one in columns[:count]) > 0.7 * TEXT_WIDTH:
        yield _xml(columns)  # mostly text, which wraps
        return
    names, room = columns[:count], TEXT_WIDTH - sum(one.least for one in columns[:count])
    for chunk in _chunks(columns[count:], room):
        yield _xml([*names, *chunk])


def _chunks(columns: list[_Column], room: float) -> list[list[_Column]]:
    """As few runs of columns as fit, of like width. A small group is never parted."""
    units: list[list[_Column]] = []
    for _, members in groupby(columns, lambda one: one.group):
        own = list(members)
        units += [own] if len(own) <= 3 else [[one] for one in own]

    def filled(limit: float) -> list[list[_Column]]:
        chunks: list[list[_Column]] = [[]]
        for unit in units:
            if chunks[-1] and sum(one.least for one in chunks[-1] + unit) > limit:
                chunks.append([])
            chunks[-1] += unit
        return chunks

    fewest = len(filled(room))
    return next(c for step in range(1, 21) if len(c := filled(room * step / 20)) <= fewest)


def _widths(columns: list[_Column]) -> list[float]:
    """The page's width, shared out: first to what would wrap, and then evenly."""
    least, most = sum(one.least for one in columns), sum(one.most for one in columns)
    if most <= TEXT_WIDTH:
        return [one.most + (TEXT_WIDTH - most) / len(columns) for one in columns]
    if least < TEXT_WIDTH:
        share = (TEXT_WIDTH - least) / (most - least)
        return [one.least + share * (one.most - one.least) for one in columns]
    wide = [one.least if one.is_text and one.least > 60 else 0.0 for one in columns]
    if (over := least - TEXT_WIDTH) < 0.7 * sum(wide):
        return [one.least - over * own / sum(wide) for one, own in zip(columns, wide, strict=True)]
    return [one.least * TEXT_WIDTH / least for one in columns]


def _twips(points: float) -> int:
    return round(20 * points)


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _cell(text: str, width: float, paragraph: str, layout: str = "", ruled: bool = False) -> str:
    rule = f"<w:tcBorders>{_rule('bottom', 6)}</w:tcBorders>" if ruled else ""
    run = f'<w:r><w:t xml:space="preserve">{escape(visible(text))}</w:t></w:r>' if text else ""
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{_twips(width)}" w:type="dxa"/>{layout}{rule}'
        f'<w:vAlign w:val="center"/></w:tcPr>'
        f"<w:p><w:pPr>{paragraph}</w:pPr>{run}</w:p></w:tc>"
    )


def _row(cells: Sequence[str], heading: bool = False) -> str:
    repeated = "<w:tblHeader/>" if heading else ""
    return f"<w:tr><w:trPr><w:cantSplit/>{repeated}</w:trPr>{''.join(cells)}</w:tr>"


def _side(column: _Column, first: bool) -> str:
    """Names start at the left, and short codes are centred."""
    left = column.is_text and (first or column.content > 50)
    return f'<w:jc w:val="{"left" if left else "center"}"/>'


def _headings(columns: list[_Column], widths: list[float], style: str) -> Iterator[str]:
    grouped, keep = any(one.group[1] for one in columns), f"{style}<w:keepNext/>"
    upper, lower = [], []
    each = enumerate(zip(columns, widths, strict=True))
    for (_, title), members in groupby(each, lambda one: one[1][0].group):
        own = [(column, width, keep + _side(column, n == 0)) for n, (column, width) in members]
        if title or not grouped:
            span, whole = f'<w:gridSpan w:val="{len(own)}"/>', sum(width for _, width, _ in own)
            upper.append(_cell(title, whole, f'{keep}<w:jc w:val="center"/>', span, ruled=True))
            lower += [_cell(column.head, width, side, ruled=True) for column, width, side in own]
        else:
            ((column, width, side),) = own
            upper.append(_cell(column.head, width, side, '<w:vMerge w:val="restart"/>', True))
            lower.append(_cell("", width, side, "<w:vMerge/>", ruled=True))
    yield from (_row(cells, heading=True) for cells in ([upper, lower] if grouped else [lower]))


def _xml(columns: list[_Column]) -> str:
    widths, count = _widths(columns), len(columns[0].cells)
    # Numbers line up at the right, as a block in the middle of their column.
    sides = [
        _side(one, n == 0)
        if one.is_text
        else f'<w:ind w:right="{_twips(max(width - _PADDING - one.room, 0) / 2)}"/>'
        '<w:jc w:val="right"/>'
        for n, (one, width) in enumerate(zip(columns, widths, strict=True))
    ]
    style = f'<w:pStyle w:val="{"SmallTableText" if columns[0].small else "TableText"}"/>'
    rows = list(_headings(columns, widths, style))
    for line in range(count):
        held = count <= _KEPT_TOGETHER or not 2 <= line < count - 2
        keep = f"{style}<w:keepNext/>" if held else style
        each = zip(columns, widths, sides, strict=True)
        rows.append(_row([_cell(one.cells[line], width, keep + side) for one, width, side in each]))
    margins = "".join(
        f'<w:{side} w:w="{_twips(_PADDING / 2 - 1)}" w:type="dxa"/>' for side in ("left", "right")
    )
    grid = "".join(f'<w:gridCol w:w="{_twips(width)}"/>' for width in widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{_twips(TEXT_WIDTH)}" w:type="dxa"/>'
        f'<w:jc w:val="center"/><w:tblBorders>{_rule("top", 12)}{_rule("bottom", 12)}'
        f'</w:tblBorders><w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar>'
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )
