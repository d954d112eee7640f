"""Cutting the table out of a grid, and accounting for every row that is left behind."""

import re
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.columns import named, typed_table
from eigenindex.importing.grid import Grid, GridColumn
from eigenindex.importing.layout.blocks import stacked
from eigenindex.importing.layout.groups import fill_groups
from eigenindex.importing.layout.header import Excerpt, Header, distinct_names, find_header
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable
from eigenindex.importing.vocabulary import is_total
from eigenindex.messages import listed, msg, quoted

_MOST_NOTE_ROWS = 200
_MOST_QUOTED = 12
_NOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|notas?|fuentes?|fontes?|quelle|last updated?|"
    r"data from database|注释?|备注|说明|(?:数据|资料)?来源)\s*\d*\s*[:：]|注\s*\d|©|```",
    re.I,
)
_SIGNATURE = re.compile(
    r"(?:(?:制表|填表|填报|审核|复核|(?:单位|统计)?负责)人|"
    r"(?:prepared|compiled|checked|approved) by)"
    r"\s*(?:[:：]|$)|(?:制表|审核|复核|联系人|(?:联系)?电话|(?:填表|填报|制表|报出)(?:日期|时间|单位))\s*[:：]",
    re.I,
)
_PROSE = re.compile(r":$|[：。]|^[*#†①-⑳]|^\(?\w[.)] |^(?:source|note|unit)s?\b|(?:\S+ ){8}", re.I)


def table_in(grid: Grid, options: ReadingOptions) -> ImportedTable:
    """The typed table in a grid."""
    if grid.cells.is_empty():
        raise refusal("file.empty")
    header = find_header(grid, options)
    end = _end_of_data(grid, header, options)
    body = grid[header.start : end]
    top = header.rows[0] if header.rows else 0
    notes = _skipped(grid, list(range(top)), "above the header")
    if len(header.rows) > 1:
        lines = listed(grid.lines[row] for row in header.rows)
        notes.append(f"Joined {grid.unit}s {lines} into column names.")
    unused = [row for row in range(top, header.start) if row not in header.rows]
    notes += _skipped(grid, unused, "part of the header")
    body = _without_repeats(body, grid, header, notes)
    if grid.separator:
        _check_widths(body, grid, header, options, notes)
    notes += _skipped(grid, list(range(end, grid.cells.height)), "below the table")
    kept = [j for j, name in enumerate(header.cells) if name or body.cells.to_series(j).count()]
    if blank := kept[-1] + 1 - len(kept):
        notes.append(f"Skipped {msg('count.blank_columns', n=blank)}.")
    body = replace(body, cells=body.cells[:, kept])
    body, names = stacked(body, [header.cells[j] for j in kept], notes)
    names = distinct_names(names, notes)
    columns = [GridColumn(name, cells, body) for name, cells in zip(names, body.cells, strict=True)]
    table = typed_table(columns, options)
    notes += _kept_doubts(table, body)
    table.notes, table.titles = notes, [grid.text(row) for row in range(top)]
    fill_groups(table, columns, named(options.text, names, "--text"))
    return table


def _end_of_data(grid: Grid, header: Header, options: ReadingOptions) -> int:
    """Where the notes start. A last entity that has no values is data, and stays."""
    offset = max(header.start, grid.cells.height - _MOST_NOTE_ROWS)
    if offset >= grid.cells.height:
        return grid.cells.height
    tail = Excerpt(grid[offset:], options)
    end = len(tail.rows)
    for row in reversed(range(len(tail.rows))):
        filled = tail.filled(row)
        first = tail.rows[row][filled[0]]
        if not (_NOTE.match(first) or _is_signature(tail, row, header)):
            if tail.numbers(row, filled[1:] or header.numeric) or (
                len(filled) > 2 and not header.numeric
            ):
                break
            alone = len(filled) == 1
            short = grid.separator is not None and grid.widths[offset + row] == 1
            worded = len(filled) <= 2 and bool(tail.words(row, header.numeric))
            apart = tail.follows_blank(row) and alone
            prose = bool(_PROSE.search(first)) and (alone or worded)
            if not (short or apart or prose or (alone and worded)):
                if len(filled) > 2 and not tail.words(row, header.numeric):
                    break
                continue
        end = row
    return offset + end


def _is_signature(tail: Excerpt, row: int, header: Header) -> bool:
    """Whether a row signs the table off, like `制表人：, 张三, 电话：, 88886666`."""
    cells = [tail.rows[row][column] for column in tail.filled(row)]
    labels = [cell for cell in cells if cell.endswith((":", "："))]
    form = len(labels) > 1 and labels[0] == cells[0] and bool(tail.words(row, header.numeric))
    return bool(_SIGNATURE.match(cells[0])) or (form and tail.follows_blank(row))


def _kept_doubts(table: ImportedTable, body: Grid) -> list[str]:
    """Point out the rows that were kept although they may not be entities."""
    notes = []
    labels = [column for column in table.frame if column.dtype == pl.String][:2]
    for column in labels:
        if totals := [name for name in column.drop_nulls().unique().sort() if is_total(name)]:
            notes.append(f"Kept {quoted(totals)} in '{column.name}', though it may be a total.")
    if table.frame.width > 2:
        alone = body.cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
        if rows := alone.arg_true().to_list():
            shown = listed((f"'{body.text(row)[:40]}'" for row in rows[:8]), total=len(rows))
            notes.append(
                f"Kept {msg('count.rows', n=len(rows))} with a name and no values: {shown}."
            )
    return notes


def _skipped(grid: Grid, rows: list[int], where: str) -> list[str]:
    notes = []
    for row in rows[:_MOST_QUOTED]:
        text = grid.text(row)
        text = text if len(text) <= 70 else text[:69] + "…"
        notes.append(f"Skipped {grid.unit} {grid.lines[row]}, {where}: {text}")
    if rest := rows[_MOST_QUOTED:]:
        notes.append(f"Skipped {grid.unit}s {grid.lines[rest[0]]} to {grid.lines[rest[-1]]} too.")
    return notes


def _without_repeats(body: Grid, grid: Grid, header: Header, notes: list[str]) -> Grid:
    """Printed tables repeat their header on every page."""
    for row in range(header.rows[0], header.start) if header.rows else ():
        cells = grid.cells.row(row)
        column = next(j for j, cell in enumerate(cells) if cell)
        suspects = (body.cells.to_series(column) == cells[column]).arg_true()
        if again := [body.lines[one] for one in suspects if body.cells.row(one) == cells]:
            notes.append(
                f"Skipped the header where it is repeated, on {grid.unit} {listed(again)}."
            )
            body = body.where(~body.lines.is_in(again))
    if body.cells.is_empty():
        raise refusal("layout.only_header")
    return body


def _check_widths(
    body: Grid, grid: Grid, header: Header, options: ReadingOptions, notes: list[str]
) -> None:
    """A line with too many or too few cells has values under the wrong names."""
    usual = max(body.widths.mode())
    width = max((grid.widths[row] for row in header.rows), default=usual)
    needed = max((j + 1 for j, name in enumerate(header.cells) if name), default=usual)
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
            separator=grid.separator,
        )
    short = (body.widths < needed) & (body.widths > 1)
    if short.any() and not options.pad_rows:
        row = short.arg_true()[0]
        raise refusal(
            "layout.short_line", line=body.lines[row], cells=body.widths[row], needed=needed
        )
    if short.any():
        notes.append(f"Padded {msg('count.short_lines', n=int(short.sum()))} with missing values.")
