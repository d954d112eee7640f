"""Deal with what publishers put among a table's data: footnote letters, packed keys and headings.

Each function recognizes one such habit, and leaves any other table as it is. What it changes, it
adds to the grid's notes. `cutting` calls them before the columns get their types.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.cells.marks import FOOTNOTE
from eigenindex.importing.cells.numbers import mostly_numeric
from eigenindex.importing.grid import SAMPLE_ROWS, Grid, as_seen
from eigenindex.importing.groups import heads_aggregates, is_aggregate
from eigenindex.importing.layout.body import Body
from eigenindex.messages import msg, quoted

# The name of the column that headings are moved into.
HEADING = "heading"

# Footnotes mark some values. A column that is filled more than this, against the one to its left,
# holds data such as grades a to e.
_MOST_SHARE_FOOTNOTED = 0.6
# The name of a packed key: its parts, and after a backslash what the other columns are.
_PACKED_NAME = re.compile(r"(?P<parts>\w+(?:,\w+)*)(?P<across>\\[\w ]+)?")

# With more lone cells than this, the table is sparse and not divided by headings. The limit also
# bounds the rows that are judged one by one.
_MOST_HEADINGS = 500
# In a table of two columns, every entity that lacks its value would look like a heading.
_FEWEST_COLUMNS_WITH_HEADINGS = 3
# A section has at least this many rows. A lone cell over fewer may be an entity without values.
_FEWEST_ROWS_IN_SECTION = 2
# Text in capitals is set off as a heading if it is longer than a code such as USA or EU27.
_LONGEST_CODE = 4


def blank_footnote_columns(grid: Grid) -> Grid:
    """Blank each unnamed column that only holds a footnote's letter here and there.

        Country   Life span       Income
        Norway    83.2            64,660
        Chad      52.5       a    1,364

    This comes before the header is known. So a column counts as unnamed if it starts lower than the
    one to its left.
    """
    cells = grid.cells
    only_marks_at_top = cells.head(SAMPLE_ROWS).select(pl.all().str.contains(FOOTNOTE).all()).row(0)
    candidates = [
        column
        for column in range(1, cells.width)
        if only_marks_at_top[column] and cells.to_series(column).count()
    ]
    if not candidates:
        return grid

    table_rows = cells.filter(grid.filled_counts() > 1)
    footnote_columns = [
        cells.columns[column]
        for column in candidates
        if _annotates_left_column(table_rows, column)
        and cells.to_series(column).str.contains(FOOTNOTE).all()
    ]
    if not footnote_columns:
        return grid
    blanked = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in footnote_columns)
    note = msg("read.footnote_columns", n=len(footnote_columns))
    return replace(grid, cells=blanked).without_blank_rows().with_notes(note)


def _annotates_left_column(table_rows: pl.DataFrame, column: int) -> bool:
    """Tell whether a column is sparser than the one to its left, and starts lower."""
    filled = table_rows.to_series(column).is_not_null().arg_true()
    filled_left = table_rows.to_series(column - 1).is_not_null().arg_true()
    is_sparse = 0 < len(filled) <= _MOST_SHARE_FOOTNOTED * len(filled_left)
    return is_sparse and bool(filled_left[0] < filled[0])


def split_packed_key(body: Body) -> Body:
    r"""Split a first column that packs several, as Eurostat's does, into the columns that it names.

    unit,geo\time   2020               unit   geo   2020
    EUR,AT          41.2    becomes    EUR    AT    41.2
    """
    grid, names = body
    packed = _PACKED_NAME.fullmatch(names[0])
    if not packed:
        return body
    part_names = packed["parts"].split(",")
    if len(part_names) == 1 and not packed["across"]:
        return body
    keys = grid.cells.to_series(0).str.split(",")
    if not (keys.list.len() == len(part_names)).all():
        return body

    if len(part_names) > 1:
        grid = grid.with_notes(msg("read.unpacked", name=names[0], names=quoted(part_names, 20)))
    parts = [
        keys.list.get(position).str.strip_chars().alias(f"part{position}")
        for position in range(len(part_names))
    ]
    cells = pl.DataFrame([*parts, *grid.cells.get_columns()[1:]])
    return Body(replace(grid, cells=cells), [*part_names, *names[1:]])


def move_headings_to_column(body: Body) -> Body:
    """Turn the headings between groups of rows into a last column, called `HEADING`.

        HIGH INCOME
        Norway        83.2   64,660               Norway   83.2   64,660   HIGH INCOME
        LOW INCOME                     becomes    Chad     52.5   1,364    LOW INCOME
        Chad          52.5   1,364

    A heading that stands over all the rows tells none apart, and is only skipped.
    """
    grid, names = body
    heading_rows = _find_headings(body)
    if not heading_rows:
        return body
    texts = [grid.text(row) for row in heading_rows]
    headings = pl.repeat(None, grid.cells.height, dtype=pl.String, eager=True)
    headings = headings.scatter(heading_rows, texts)
    cells = grid.cells.with_columns(headings.forward_fill().alias(HEADING))
    grid = replace(grid, cells=cells)[headings.is_null().arg_true()]

    if grid.cells[HEADING].n_unique() == 1:
        grid = replace(grid, cells=grid.cells.drop(HEADING))
        return Body(grid.with_notes(msg("read.skipped_headings", names=quoted(texts))), names)
    note = msg("read.headings", names=quoted(texts), name=HEADING)
    return Body(grid.with_notes(note), [*names, HEADING])


def _find_headings(body: Body) -> list[int]:
    """Of the rows that have a single cell, pick those that are not entities without values."""
    grid = body.grid
    height = grid.cells.height
    is_lone = grid.filled_counts() == 1
    is_wide_enough = len(body.names) >= _FEWEST_COLUMNS_WITH_HEADINGS
    if not is_wide_enough or not 0 < is_lone.sum() <= min(_MOST_HEADINGS, height / 2):
        return []
    data = grid.cells.filter(~is_lone)
    is_numeric = mostly_numeric(data.head(SAMPLE_ROWS))
    if all(is_numeric):
        return []
    name_column = is_numeric.index(False)
    entity_names = grid.cells.to_series(name_column)
    usual_names = data.to_series(name_column).drop_nulls().head(SAMPLE_ROWS)

    lone_rows = is_lone.arg_true().to_list()
    ends = [*lone_rows[1:], height]
    rows_under = {
        row: entity_names[row + 1 : end] for row, end in zip(lone_rows, ends, strict=True)
    }
    all_are_headings = _divide_into_sections(rows_under) and not entity_names.is_sorted()

    headings = []
    for row in lone_rows:
        cells = grid.cells.row(row)
        column = next(position for position, cell in enumerate(cells) if cell)
        text = as_seen(cells[column])
        # The last row heads nothing, and a cell among the values is a value.
        if row == height - 1 or (is_numeric[column] and column > 0):
            continue
        if is_numeric[column]:
            stands_out = _stands_out_among_numbers(text, data[0, 0] or "")
        else:
            stands_out = _stands_out_among_names(text, usual_names)
        if all_are_headings or stands_out or _heads_its_rows(text, rows_under[row]):
            headings.append(row)
    return headings


def _divide_into_sections(rows_under: dict[int, pl.Series]) -> bool:
    """Tell whether lone cells start at the first row, and each has a section's rows under it."""
    has_sections = all(len(rows) >= _FEWEST_ROWS_IN_SECTION for rows in rows_under.values())
    return 0 in rows_under and len(rows_under) > 1 and has_sections


def _stands_out_among_numbers(text: str, first_value: str) -> bool:
    """Tell whether a cell in a first column of ranks or codes is a word or a lone period."""
    return not re.search(r"\d", text) or (is_time(text) and not is_time(first_value))


def _stands_out_among_names(text: str, usual_names: pl.Series) -> bool:
    """Tell whether a text is in capitals, a period or a group's name, while most names are not."""
    looks: tuple[Callable[[str], bool], ...] = (_is_in_capitals, is_time, is_aggregate)
    return any(look(text) and sum(map(look, usual_names)) < len(usual_names) / 2 for look in looks)


def _is_in_capitals(text: str) -> bool:
    return text.isupper() and len(text) > _LONGEST_CODE


def _heads_its_rows(text: str, names_under: pl.Series) -> bool:
    """Tell whether a text is worded as a heading, or stands over rows that are mostly groups."""
    if text.endswith((":", "：")) or heads_aggregates(text):
        return True
    groups = sum(map(is_aggregate, names_under.drop_nulls().head(SAMPLE_ROWS)))
    return groups >= _FEWEST_ROWS_IN_SECTION and groups >= len(names_under) / 2
