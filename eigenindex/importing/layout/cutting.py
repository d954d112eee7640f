"""Cut the table out of a grid, and account for every row that is left behind.

    Regional accounts          above the header: a title
    region   gdp    jobs       the header
             (bn)   (1,000)    in the header: gives the units
    North    12.5   7          the body
    South    20.3   8
    Source: NBS                below the table: a note

This module runs the steps of `layout` in order, and has `cells` type the columns. Nothing is
dropped silently: the notes quote what was skipped, and point out doubtful rows that were kept.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.columns import type_columns
from eigenindex.importing.cells.marks import read_legend
from eigenindex.importing.grid import Grid, GridColumn
from eigenindex.importing.layout.annotations import (
    blank_footnote_columns,
    move_headings_to_column,
    split_packed_key,
)
from eigenindex.importing.layout.body import Body
from eigenindex.importing.layout.footer import find_end_of_data
from eigenindex.importing.layout.header import Header, find_header
from eigenindex.importing.layout.printed import fill_groups, stack_blocks
from eigenindex.importing.table import ImportedTable, distinct_names, existing_columns
from eigenindex.importing.vocabulary import is_total
from eigenindex.messages import Message, listed, msg, quoted

# This many skipped rows are quoted from each place, each cut to fit a line of the terminal.
_MOST_QUOTED_ROWS = 12
_LONGEST_QUOTE = 70
# Totals are pointed out in this many columns of text. Those name the entity, by a code and a name.
_NAME_COLUMNS = 2
# A column of data has a cell in this share of the rows, which one of remarks seldom has.
_SHARE_OF_FULL_COLUMN = 0.8


def cut_out_table(grid: Grid) -> ImportedTable:
    """Find the table in a grid, and give its columns their names and types.

    Raises:
        InputError: If the grid has no table, or one that cannot be read without a guess.
    """
    if grid.cells.is_empty():
        raise refusal("file.empty")
    grid = blank_footnote_columns(grid)
    header = find_header(grid)
    title_rows = range(min(header.rows, default=0))
    note_rows = range(find_end_of_data(grid, header), grid.cells.height)
    titles = [grid.text(row) for row in title_rows]
    legend = read_legend([*titles, *(grid.text(row) for row in note_rows)])

    body = _cut_out_body(replace(grid, legend=legend), header, title_rows, note_rows)
    body = stack_blocks(body)
    body = split_packed_key(body)
    body = move_headings_to_column(body)

    names, renaming_notes = distinct_names(body.names)
    columns = _grid_columns(body.grid, names)
    frame, readings = type_columns(columns)
    kept_notes = _notes_on_kept_rows(frame, body.grid)
    frame, filling_notes = fill_groups(frame, columns)
    return ImportedTable(
        frame=frame,
        notes=[*body.grid.notes, *renaming_notes, *kept_notes, *filling_notes],
        readings=readings,
        titles=titles,
        labels=header.labels,
        units=header.units,
    )


def _cut_out_body(grid: Grid, header: Header, title_rows: range, note_rows: range) -> Body:
    """Take the rows between the header and the notes, and say what is left out."""
    header_block = range(title_rows.stop, header.data_start)
    notes = _notes_on_skipped(grid, title_rows, msg("read.above_header"))
    if len(header.rows) > 1:
        notes.append(msg("read.joined", places=grid.name_lines(grid.lines[header.rows].to_list())))
    unused_header_rows = [row for row in header_block if row not in header.rows]
    notes += _notes_on_skipped(grid, unused_header_rows, msg("read.in_header"))

    data = grid[header.data_start : note_rows.start].with_notes(*notes)
    data = _drop_repeated_header(data, grid[header_block.start : header_block.stop])
    if data.cells.is_empty():
        raise refusal("layout.only_header")
    if grid.separator:
        _refuse_long_lines(data, header_widths=[grid.widths[row] for row in header.rows])
        data = _accept_short_lines(data, header.names)
    _refuse_shifted_cells(data, header.names)
    data = data.with_notes(*_notes_on_skipped(grid, note_rows, msg("read.below_table")))
    return _drop_blank_columns(data, header.names)


def _notes_on_skipped(grid: Grid, rows: Sequence[int], where: Message) -> list[Message]:
    """Quote the first of some skipped rows, and give the range of the rest."""
    quoted_rows = rows[:_MOST_QUOTED_ROWS]
    if len(rows) == _MOST_QUOTED_ROWS + 1:
        # One more row is no range.
        quoted_rows = rows
    notes = []
    for row in quoted_rows:
        text = grid.text(row)
        if len(text) > _LONGEST_QUOTE:
            text = text[: _LONGEST_QUOTE - 1] + "…"
        notes.append(msg("read.skipped", place=grid.place(row), where=where, text=text))
    rest = rows[len(quoted_rows) :]
    if rest:
        notes.append(msg("read.skipped_too", first=grid.place(rest[0]), last=grid.place(rest[-1])))
    return notes


def _drop_repeated_header(data: Grid, header: Grid) -> Grid:
    """Drop the rows that equal a row of the header, which printed tables repeat on every page."""
    for header_cells in header.cells.rows():
        # One column is compared first, since comparing every whole row would be slow.
        column = next(position for position, cell in enumerate(header_cells) if cell)
        candidates = (data.cells.to_series(column) == header_cells[column]).arg_true()
        lines = [data.lines[row] for row in candidates if data.cells.row(row) == header_cells]
        if lines:
            note = msg("read.repeated_header", places=data.name_lines(lines))
            data = data[(~data.lines.is_in(lines)).arg_true()].with_notes(note)
    return data


def _usual_width(data: Grid) -> int:
    """Return the commonest number of cells in a line, or the largest of several as common."""
    width: int = max(data.widths.mode())
    return width


def _refuse_long_lines(data: Grid, header_widths: list[int]) -> None:
    """Refuse a line with more cells than the header, whose values stand under the wrong names.

    An unquoted `Korea, Rep.` makes such a line. A separator at the end of every line does no harm.
    """
    usual_width = _usual_width(data)
    header_width = max(header_widths, default=usual_width)
    is_long = (data.widths > header_width) & (data.widths != usual_width)
    for column in data.cells.get_columns()[header_width:]:
        is_long |= column.is_not_null()
    if is_long.any():
        row = is_long.arg_true()[0]
        raise refusal(
            "layout.long_line",
            line=data.lines[row],
            cells=data.widths[row],
            width=header_width,
            separator=data.separator,
        )


def _accept_short_lines(data: Grid, names: list[str]) -> Grid:
    """Note the lines that end before the last named column, or refuse them without `--pad-rows`.

    Nothing shows which of their cells are absent. A line of one cell may be a heading, and passes.
    """
    named_positions = [position for position, name in enumerate(names, 1) if name]
    needed = max(named_positions, default=_usual_width(data))
    is_short = (data.widths < needed) & (data.widths > 1)
    if not is_short.any():
        return data
    if not data.options.pad_rows:
        row = is_short.arg_true()[0]
        raise refusal(
            "layout.short_line", line=data.lines[row], cells=data.widths[row], needed=needed
        )
    lines = msg("count.short_lines", n=int(is_short.sum()))
    return data.with_notes(msg("read.padded", lines=lines))


def _refuse_shifted_cells(data: Grid, names: list[str]) -> None:
    """Refuse data that stand one cell to the right of their names.

    A named column is then empty, and a full one without a name follows the last of the names.
    An empty column right before that one shows nothing, since a name may be merged over both.
    """
    empty_column = None
    for position, (name, cells) in enumerate(zip(names, data.cells, strict=True)):
        if name and not cells.count():
            empty_column = position
        if name:
            continue
        is_full = cells.count() >= _SHARE_OF_FULL_COLUMN * len(cells)
        if is_full and empty_column is not None and position > empty_column + 1:
            raise refusal("layout.shifted", name=names[empty_column], n=position + 1)
        empty_column = None


def _drop_blank_columns(data: Grid, names: list[str]) -> Body:
    """Drop the columns that have neither a name nor a cell. Those at the right end get no note."""
    kept = [
        column for column, name in enumerate(names) if name or data.cells.to_series(column).count()
    ]
    dropped_within = kept[-1] + 1 - len(kept)
    if dropped_within:
        columns = msg("count.blank_columns", n=dropped_within)
        data = data.with_notes(msg("read.skipped_columns", columns=columns))
    return Body(replace(data, cells=data.cells[:, kept]), [names[column] for column in kept])


def _grid_columns(data: Grid, names: list[str]) -> list[GridColumn]:
    requested_as_text = existing_columns(data.options.text, names)
    return [
        GridColumn(name=name, cells=cells, body=data, as_text=name in requested_as_text)
        for name, cells in zip(names, data.cells, strict=True)
    ]


def _notes_on_kept_rows(frame: pl.DataFrame, data: Grid) -> list[Message]:
    """Point out the rows that were kept but may be no entities: totals, and rows of one cell."""
    notes = []
    text_columns = [column for column in frame if column.dtype == pl.String]
    for column in text_columns[:_NAME_COLUMNS]:
        totals = [name for name in column.drop_nulls().unique().sort() if is_total(name)]
        if totals:
            notes.append(msg("read.kept_total", names=quoted(totals), name=column.name))

    lone_rows = (data.filled_counts() == 1).arg_true().to_list()
    # In a table of two columns, such a row only lacks one value.
    if lone_rows and frame.width > 2:
        examples = [quoted([data.text(row)[:40]]) for row in lone_rows[:8]]
        rows = msg("count.rows", n=len(lone_rows))
        notes.append(
            msg("read.kept_empty", rows=rows, names=listed(examples, total=len(lone_rows)))
        )
    return notes
