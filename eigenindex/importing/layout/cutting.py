"""Cutting the table out of a grid, and accounting for every row that is left behind."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.columns import typed_table
from eigenindex.importing.cells.marks import LEGEND_LINE, legend_in
from eigenindex.importing.grid import Grid, GridColumn
from eigenindex.importing.layout.annotations import (
    under_headings,
    unpacked,
    without_footnote_columns,
)
from eigenindex.importing.layout.header import Header, Row, find_header, rows_of
from eigenindex.importing.layout.printed import fill_groups, stacked
from eigenindex.importing.table import ImportedTable, among, distinct_names
from eigenindex.importing.vocabulary import is_total
from eigenindex.messages import Message, listed, msg, quoted

_MOST_NOTE_ROWS = 200
_MOST_QUOTED = 12
_NOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|notas?|fuentes?|fontes?|quelle|last updated?|"
    r"data from database|注释?|备注|说明|(?:数据|资料)?来源)\s*\d*\s*[:：]|注\s*\d|©|```|"
    r"(?:footnote|fn)SeqID",
    re.I,
)
_SIGNATURE = re.compile(
    r"(?:(?:制表|填表|填报|审核|复核|(?:单位|统计)?负责)人|"
    r"(?:prepared|compiled|checked|approved) by)"
    r"\s*(?:[:：]|$)|(?:制表|审核|复核|联系人|(?:联系)?电话|(?:填表|填报|制表|报出)(?:日期|时间|单位))\s*[:：]",
    re.I,
)
_PROSE = re.compile(r":$|[：。]|^[*#†①-⑳]|^\(?\w[.)] |^(?:source|note|unit)s?\b|(?:\S+ ){8}", re.I)


def table_in(grid: Grid) -> ImportedTable:
    """The typed table in a grid."""
    if grid.cells.is_empty():
        raise refusal("file.empty")
    grid = without_footnote_columns(grid)
    header, notes = find_header(grid), grid.notes
    top, below = min(header.rows, default=0), range(_end_of_data(grid, header), grid.cells.height)
    _note_skipped(grid, range(top), msg("read.above_header"))
    if len(header.rows) > 1:
        notes.append(msg("read.joined", places=grid.places(grid.lines[header.rows].to_list())))
    unused = [row for row in range(top, header.start) if row not in header.rows]
    _note_skipped(grid, unused, msg("read.in_header"))
    body = _without_repeats(grid[header.start : below.start], grid[top : header.start])
    if grid.separator:
        _check_widths(body, [grid.widths[row] for row in header.rows], header.cells)
    _note_skipped(grid, below, msg("read.below_table"))
    kept = [j for j, name in enumerate(header.cells) if name or body.cells.to_series(j).count()]
    if blank := kept[-1] + 1 - len(kept):
        notes.append(msg("read.skipped_columns", columns=msg("count.blank_columns", n=blank)))
    legend = legend_in(grid.text(row) for row in (*range(top), *below))
    body = replace(body, cells=body.cells[:, kept], legend=legend)
    names = [header.cells[j] for j in kept]
    for step in (stacked, unpacked, under_headings):
        body, names = step(body, names)
    names = distinct_names(names, notes)
    as_text = among(grid.options.text, names)
    columns = [GridColumn(n, body.cells[:, j], body, n in as_text) for j, n in enumerate(names)]
    frame, readings = typed_table(columns)
    _note_doubts(frame, body)
    titles = [grid.text(row) for row in range(top)]
    frame = fill_groups(frame, columns)
    return ImportedTable(frame, notes, readings, titles, header.labels, header.units)


def _end_of_data(grid: Grid, header: Header) -> int:
    """Where the notes start. A last entity that has no values is data, and stays."""
    end = grid.cells.height
    offset = max(header.start, end - _MOST_NOTE_ROWS)
    for n, row in reversed(list(enumerate(rows_of(grid[offset:]), offset))):
        first, filled = row.cells[row.filled[0]], len(row.filled)
        worded = bool(row.words(header.numeric))
        prose = _PROSE.search(first) and (filled == 1 or (filled == 2 and worded))
        prose = prose or (
            filled <= 2 and LEGEND_LINE.fullmatch(grid.text(n)) and (filled == 1 or worded)
        )
        short = grid.separator and grid.widths[n] == 1
        if _NOTE.match(first) or _SIGNATURE.match(first) or (worded and _is_form(row)):
            end = n
        elif row.numbers(row.filled[1:] or header.numeric) or (filled > 2 and not worded):
            break
        elif prose or short or (filled == 1 and (worded or row.follows_blank)):
            end = n
    return end


def _is_form(row: Row) -> bool:
    """Whether a row signs the table off, like `制表人：, 张三, 电话：, 88886666`."""
    labels = [cell.endswith((":", "：")) for cell in row.at(row.filled)]
    return row.follows_blank and labels[0] and sum(labels) > 1


def _note_doubts(frame: pl.DataFrame, body: Grid) -> None:
    """Point out the rows that were kept although they may not be entities."""
    for column in [column for column in frame if column.dtype == pl.String][:2]:
        if totals := [name for name in column.drop_nulls().unique().sort() if is_total(name)]:
            body.notes.append(msg("read.kept_total", names=quoted(totals), name=column.name))
    alone = body.cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
    if frame.width > 2 and (rows := alone.arg_true().to_list()):
        names = listed((quoted([body.text(row)[:40]]) for row in rows[:8]), total=len(rows))
        body.notes.append(msg("read.kept_empty", rows=msg("count.rows", n=len(rows)), names=names))


def _note_skipped(grid: Grid, rows: Sequence[int], where: Message) -> None:
    for row in rows[:_MOST_QUOTED]:
        text = grid.text(row)
        text = text if len(text) <= 70 else text[:69] + "…"
        grid.notes.append(msg("read.skipped", place=grid.place(row), where=where, text=text))
    if rest := rows[_MOST_QUOTED:]:
        first, last = grid.place(rest[0]), grid.place(rest[-1])
        grid.notes.append(msg("read.skipped_too", first=first, last=last))


def _without_repeats(body: Grid, header: Grid) -> Grid:
    """Printed tables repeat their header on every page."""
    for cells in header.cells.rows():
        column = next(j for j, cell in enumerate(cells) if cell)
        suspects = (body.cells.to_series(column) == cells[column]).arg_true()
        if again := [body.lines[one] for one in suspects if body.cells.row(one) == cells]:
            body.notes.append(msg("read.repeated_header", places=body.places(again)))
            body = body[(~body.lines.is_in(again)).arg_true()]
    if body.cells.is_empty():
        raise refusal("layout.only_header")
    return body


def _check_widths(body: Grid, header_widths: list[int], names: list[str]) -> None:
    """A line with too many or too few cells has values under the wrong names."""
    usual = max(body.widths.mode())
    width = max(header_widths, default=usual)
    needed = max((j + 1 for j, name in enumerate(names) if name), default=usual)
    spills = (body.widths > width) & (body.widths != usual)
    for column in body.cells.get_columns()[width:]:
        spills |= column.is_not_null()
    if spills.any():
        row = spills.arg_true()[0]
        raise refusal(
            "layout.long_line",
            line=body.lines[row],
            cells=body.widths[row],
            width=width,
            separator=body.separator,
        )
    short = (body.widths < needed) & (body.widths > 1)
    if short.any() and not body.options.pad_rows:
        row = short.arg_true()[0]
        raise refusal(
            "layout.short_line", line=body.lines[row], cells=body.widths[row], needed=needed
        )
    if short.any():
        body.notes.append(msg("read.padded", lines=msg("count.short_lines", n=int(short.sum()))))
