"""Undo two habits of tables that are laid out for print.

One is to cut a long, narrow table into blocks and set them side by side. The other is to write the
name of a group only on its first row. `cutting` calls both functions, and any other table stays as
it is.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.cells.numbers import mostly_numeric
from eigenindex.importing.grid import GridColumn, as_seen
from eigenindex.importing.layout.body import Body
from eigenindex.importing.shaping.roles import counts_within_groups
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total
from eigenindex.messages import Message, msg, quoted

# The names of a column that only numbers the rows. It tells them all apart, and so proves nothing.
_ROW_NUMBERS = re.compile(r"序号|行号|no\.?|nr\.?|#|№", re.I)
# A leading column of whole numbers in this range is taken for years, whatever its name.
_FIRST_YEAR = 1900
_LAST_YEAR = 2099


def block_width(names: Sequence[str]) -> int | None:
    """Find after how many columns a whole header starts again, or return None if it does not.

    >>> block_width(["City", "GDP", "city", "GDP"])
    2
    """
    plain = ["".join(name.split()).casefold() for name in names]
    for width in range(2, len(plain) // 2 + 1):
        if len(plain) % width == 0 and plain[width:] == plain[:-width]:
            # A block needs two different names: one for its entities and one for their values.
            if len(set(plain[:width]) - {""}) < 2:
                return None
            return width
    return None


def stack_blocks(body: Body) -> Body:
    """Put blocks that stand side by side under the same header one under another.

                                              City    GDP
        City   GDP   City    GDP              Anqing  24
        Anqing 24    Hefei   100   becomes    Bengbu  20
        Bengbu 20    Wuhu    37               Hefei   100
                                              Wuhu    37

    If each row names one entity in all blocks, they hold different indicators and are left alone.

    Raises:
        InputError: If the blocks share only some entities, so that neither reading is safe.
    """
    grid, names = body
    width = block_width(names)
    if width is None:
        return body
    blocks = _cut_into_blocks(grid.cells, width)
    first = blocks[0]
    name_columns = _name_columns(first)
    keys = [
        first.columns[column]
        for column in range(width)
        if column in name_columns or is_period_name(names[column])
    ]
    if all(block[keys].equals(first[keys]) for block in blocks[1:]):
        return body

    entities = pl.concat(block[keys].drop_nulls().unique(maintain_order=True) for block in blocks)
    in_several_blocks = entities.filter(entities.is_duplicated())[first.columns[name_columns[0]]]
    # Each block may have a total of its own.
    shared = [
        as_seen(name)
        for name in in_several_blocks.unique(maintain_order=True)
        if not is_total(name)
    ]
    if shared:
        raise refusal("layout.blocks", n=len(blocks), names=quoted(shared, 3))

    # Each row is taken once for each block, so that its cells keep their line number.
    rows = pl.concat(pl.int_range(grid.cells.height, eager=True) for _ in blocks)
    stacked = replace(grid[rows], cells=pl.concat(blocks)).without_blank_rows()
    return Body(stacked.with_notes(msg("read.stacked_blocks", n=len(blocks))), names[:width])


def _cut_into_blocks(cells: pl.DataFrame, width: int) -> list[pl.DataFrame]:
    """Cut a frame into blocks of `width` columns, all with the column names of the first."""
    blocks = []
    for left in range(0, cells.width, width):
        block = cells[:, left : left + width]
        blocks.append(block.rename(dict(zip(block.columns, cells.columns[:width], strict=True))))
    return blocks


def _name_columns(block: pl.DataFrame) -> range:
    """Find the first run of columns of text in a block. If it has none, take its first column."""
    is_numeric = mostly_numeric(block)
    start = next((column for column in range(block.width) if not is_numeric[column]), 0)
    later_columns = range(start + 1, block.width)
    end = next((column for column in later_columns if is_numeric[column]), block.width)
    return range(start, end)


class FilledTable(NamedTuple):
    """A typed table, and a note on each column that was filled down."""

    frame: pl.DataFrame
    notes: list[Message]


def fill_groups(frame: pl.DataFrame, columns: list[GridColumn]) -> FilledTable:
    """Fill a leading column down, if the rows cannot be told apart without it.

        Region   Year   GDP               Region   Year   GDP
        North    2019   12                North    2019   12
                 2020   13     becomes    North    2020   13
        South    2019   8                 South    2019   8
                 2020   9                 South    2020   9

    Args:
        frame: The typed table.
        columns: Its columns as text, where a blank cell can be told from a sign for a gap.

    Raises:
        InputError: If rows repeat even then, or several stand above the first name. The names may
            have been centred on their groups, and filling down would put rows in the wrong one.
    """
    candidates = [column for column in columns if not _ROW_NUMBERS.fullmatch(column.name)]
    leading = list(takewhile(lambda column: _may_be_key(frame[column.name]), candidates))
    group_columns = [column for column in leading if _heads_groups(column.cells)]
    # From the right, since a city lies within its province.
    to_fill = [column for column in reversed(group_columns) if not column.as_text]
    if not to_fill:
        return FilledTable(frame, [])

    keys = {column.name for column in leading} | set(filter(is_period_name, frame.columns))
    # The next column is a key too if it numbers the rows within each group, as deciles do.
    following = candidates[len(leading) :]
    if following and counts_within_groups(frame[following[0].name]):
        keys.add(following[0].name)
    group_names = [column.name for column in group_columns]
    inner_keys = [name for name in frame.columns if name in keys and name not in group_names]
    if inner_keys and not _repeats_earlier_row(frame[inner_keys]).any():
        return FilledTable(frame, [])

    notes = []
    for column in to_fill:
        filled = _fill_down(frame, column, inner_keys)
        count = msg("count.blank_cells", n=filled.count() - frame[column.name].count())
        notes.append(msg("read.filled_down", cells=count, name=column.name))
        frame = frame.with_columns(filled)
    _check_filled(frame[[*inner_keys, *group_names]], outermost=to_fill[-1])
    return FilledTable(frame, notes)


def _may_be_key(values: pl.Series) -> bool:
    """Tell whether a typed column holds names, codes or periods."""
    if values.dtype in (pl.String, pl.Date, pl.Datetime):
        return True
    if is_period_name(values.name) or is_code_name(values.name):
        return True
    return values.dtype.is_integer() and bool(values.is_between(_FIRST_YEAR, _LAST_YEAR).all())


def _heads_groups(cells: pl.Series) -> bool:
    """Tell whether blanks follow most of a column's names, and none is written twice running."""
    if cells.drop_nulls().n_unique() < 2:
        # One word on some rows marks those rows, and names no groups.
        return False
    next_is_blank = cells.shift(-1, fill_value="").is_null()
    followed_by_blank = int((cells.is_not_null() & next_is_blank).sum())
    is_written_twice = (cells == cells.shift()).any()
    return followed_by_blank > 1 and followed_by_blank >= cells.count() / 2 and not is_written_twice


def _fill_down(frame: pl.DataFrame, column: GridColumn, inner_keys: list[str]) -> pl.Series:
    """Give each blank cell of a column the typed value of the last filled cell above it."""
    original = frame[column.name]
    is_blank = column.cells.is_null()
    source_rows = pl.int_range(frame.height, eager=True).set(is_blank, None).forward_fill()
    filled = original.gather(source_rows)
    if not inner_keys:
        return filled
    # A row with no label at all, such as a total, belongs to no group.
    is_unlabelled = frame[inner_keys].select(pl.all_horizontal(pl.all().is_null())).to_series()
    return filled.zip_with(~(is_blank & is_unlabelled), original)


def _check_filled(keys: pl.DataFrame, outermost: GridColumn) -> None:
    """Refuse a filled table whose keys repeat, or with two rows above its first group's name."""
    above_first_name = outermost.cells.forward_fill().is_null()
    # One such row is common: it is the total.
    is_doubtful = _repeats_earlier_row(keys) | (above_first_name & (above_first_name.cum_sum() > 1))
    if is_doubtful.any():
        raise refusal(
            "layout.merged_cells",
            name=outermost.name,
            place=outermost.body.place(is_doubtful.arg_true()[0]),
            argument=argument(outermost.name),
        )


def _repeats_earlier_row(keys: pl.DataFrame) -> pl.Series:
    """Mark the rows whose keys an earlier row has too. Rows without any key do not count."""
    has_key = pl.any_horizontal(pl.all().is_not_null())
    return keys.select(has_key & ~pl.struct(pl.all()).is_first_distinct()).to_series()
