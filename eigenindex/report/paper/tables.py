"""Writing a table as Word's XML, with the three rules that journals ask for.

Those are one above the headings, one below them, and one below the last row. python-docx takes a
millisecond for each cell, so the XML is written here as text.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple
from xml.sax.saxutils import escape

from docx.oxml.ns import nsdecls

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Table, visible
from eigenindex.report.paper.column_widths import (
    PADDING,
    TEXT_WIDTH,
    PrintedColumn,
    share_page_width,
    split_to_fit,
)

# A table of up to this many rows stays on one page. A longer one keeps so many at each end.
_MOST_KEPT_TOGETHER = 16
_KEPT_AT_EACH_END = 2
_WIDEST_CENTRED_TEXT = 50.0  # points, which suits codes and grades but not names
# Word measures rules in eighths of a point.
_THIN = 6
_THICK = 12

_KEEP_WITH_NEXT = "<w:keepNext/>"
_LEFT = '<w:jc w:val="left"/>'
_CENTRE = '<w:jc w:val="center"/>'
_RIGHT = '<w:jc w:val="right"/>'


class _Placed(NamedTuple):
    """A column with its width in points, and the XML that aligns its heading and its cells."""

    column: PrintedColumn
    width: float
    heading_alignment: str
    cell_alignment: str


def table_parts_xml(table: Table, say: Language) -> list[str]:
    """Give the XML of a table, or of each of its parts if it is wider than the page."""
    return [_table_xml(columns) for columns in split_to_fit(table, say)]


def _table_xml(columns: list[PrintedColumn]) -> str:
    placed = list(_placed_columns(columns))
    style = '<w:pStyle w:val="TableText"/>'
    if columns[0].small:
        style = '<w:pStyle w:val="SmallTableText"/>'
    rows = [*_heading_rows(placed, style), *_body_rows(placed, style)]
    margin = f'w:w="{_twips(PADDING / 2 - 1)}" w:type="dxa"'
    grid = "".join(f'<w:gridCol w:w="{_twips(place.width)}"/>' for place in placed)
    return (
        f"<w:tbl {nsdecls('w')}><w:tblPr>"
        f'<w:tblW w:w="{_twips(TEXT_WIDTH)}" w:type="dxa"/>{_CENTRE}'
        f"<w:tblBorders>{_rule('top', _THICK)}{_rule('bottom', _THICK)}</w:tblBorders>"
        '<w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar>"
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _placed_columns(columns: list[PrintedColumn]) -> Iterator[_Placed]:
    """Names start at the left, and short codes are centred.

    Numbers line up at the right, as a block in the middle of their column.
    """
    widths = share_page_width(columns)
    for position, (column, width) in enumerate(zip(columns, widths, strict=True)):
        if not column.is_text:
            spare = max(width - PADDING - column.safe_width, 0)
            indented_right = f'<w:ind w:right="{_twips(spare / 2)}"/>{_RIGHT}'
            yield _Placed(column, width, _CENTRE, indented_right)
        elif position == 0 or column.content_width > _WIDEST_CENTRED_TEXT:
            yield _Placed(column, width, _LEFT, _LEFT)
        else:
            yield _Placed(column, width, _CENTRE, _CENTRE)


def _heading_rows(placed: list[_Placed], style: str) -> list[str]:
    """One row of headings, or two where groups have headings. They repeat on every page."""
    style += _KEEP_WITH_NEXT
    if not any(place.column.group.heading for place in placed):
        return [_heading_row(_heading_cell(place, style) for place in placed)]
    upper = []
    lower = []
    for group, in_group in groupby(placed, lambda place: place.column.group):
        members = list(in_group)
        if group.heading:
            width = sum(place.width for place in members)
            span = f'<w:gridSpan w:val="{len(members)}"/>'
            upper.append(_cell(group.heading, width, style + _CENTRE, span + _rule_below()))
            lower += [_heading_cell(place, style) for place in members]
        else:
            # A column outside any group has its heading in a cell that takes both rows.
            (place,) = members
            upper.append(_heading_cell(place, style, '<w:vMerge w:val="restart"/>'))
            paragraph = style + place.heading_alignment
            lower.append(_cell("", place.width, paragraph, "<w:vMerge/>" + _rule_below()))
    return [_heading_row(upper), _heading_row(lower)]


def _heading_cell(place: _Placed, style: str, merge: str = "") -> str:
    paragraph = style + place.heading_alignment
    return _cell(place.column.heading, place.width, paragraph, merge + _rule_below())


def _heading_row(cells: Iterable[str]) -> str:
    return f"<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{''.join(cells)}</w:tr>"


def _body_rows(placed: list[_Placed], style: str) -> Iterator[str]:
    count = len(placed[0].column.cells)
    for row in range(count):
        row_style = style
        at_an_end = row < _KEPT_AT_EACH_END or row >= count - _KEPT_AT_EACH_END
        if at_an_end or count <= _MOST_KEPT_TOGETHER:
            row_style += _KEEP_WITH_NEXT
        cells = "".join(
            _cell(place.column.cells[row], place.width, row_style + place.cell_alignment)
            for place in placed
        )
        yield f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{cells}</w:tr>"


def _cell(text: str, width: float, paragraph_properties: str, cell_properties: str = "") -> str:
    run = ""
    if text:
        run = f'<w:r><w:t xml:space="preserve">{escape(visible(text))}</w:t></w:r>'
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{_twips(width)}" w:type="dxa"/>{cell_properties}'
        '<w:vAlign w:val="center"/></w:tcPr>'
        f"<w:p><w:pPr>{paragraph_properties}</w:pPr>{run}</w:p></w:tc>"
    )


def _rule(side: str, thickness: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{thickness}" w:space="0" w:color="000000"/>'


def _rule_below() -> str:
    return f"<w:tcBorders>{_rule('bottom', _THIN)}</w:tcBorders>"


def _twips(points: float) -> int:
    """Word measures lengths in twentieths of a point."""
    return round(20 * points)
