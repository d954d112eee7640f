"""What a table laid out for print does: blocks side by side, and a group's name written once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, GridColumn, shown
from eigenindex.importing.shaping.roles import counts_within_groups
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total
from eigenindex.messages import msg, quoted

_ROW_NUMBERS = re.compile(r"序号|行号|no\.?|nr\.?|#|№", re.I)


def block_width(names: Sequence[str]) -> int | None:
    """After how many columns the whole header starts again, if it does."""
    plain = ["".join(name.split()).casefold() for name in names]
    for width in range(2, len(plain) // 2 + 1):
        if len(plain) % width == 0 and plain[width:] == plain[:-width]:
            return width if len(set(plain[:width]) - {""}) > 1 else None
    return None


def stacked(body: Grid, names: list[str]) -> tuple[Grid, list[str]]:
    """The blocks one under another, and their header. Any other table stays as it is."""
    width = block_width(names)
    if width is None:
        return body, names
    own = body.cells.columns[:width]
    parts = (body.cells[:, left : left + width] for left in range(0, len(names), width))
    blocks = [part.rename(dict(zip(part.columns, own, strict=True))) for part in parts]
    numeric = blocks[0].select(looks_numeric(pl.all()).mean().fill_null(1) >= 0.5).row(0)
    label = numeric.index(False) if False in numeric else 0
    end = next((j for j in range(label + 1, width) if numeric[j]), width)
    keys = [own[j] for j in range(width) if label <= j < end or is_period_name(names[j])]
    if all(block[keys].equals(blocks[0][keys]) for block in blocks[1:]):
        # Each row is about one entity throughout, so the blocks hold different indicators.
        return body, names
    named = pl.concat(block[keys].drop_nulls().unique(maintain_order=True) for block in blocks)
    twice = named.filter(named.is_duplicated())[own[label]].unique(maintain_order=True)
    if shared := [shown(name) for name in twice if not is_total(name)]:
        raise refusal("layout.blocks", n=len(blocks), names=quoted(shared, 3))
    body.notes.append(msg("read.stacked_blocks", n=len(blocks)))
    rows = pl.concat([pl.int_range(body.cells.height, eager=True)] * len(blocks))
    return replace(body[rows], cells=pl.concat(blocks)).without_blanks(), names[:width]


def fill_groups(frame: pl.DataFrame, columns: list[GridColumn]) -> pl.DataFrame:
    """Fill a leading column down, where the rows cannot be told apart without it."""
    usable = [one for one in columns if not _ROW_NUMBERS.fullmatch(one.name)]
    leading = list(takewhile(lambda one: _is_key(frame[one.name]), usable))
    sparse = {one.name: one for one in leading if _heads_groups(one.cells)}
    keys = {one.name for one in leading} | set(filter(is_period_name, frame.columns))
    keys |= {
        one.name for one in usable[len(leading) :][:1] if counts_within_groups(frame[one.name])
    }
    inner = [name for name in frame.columns if name in keys and name not in sparse]
    # From the right, since a city lies within its province.
    pending = [one for one in reversed(sparse.values()) if not one.as_text]
    if not pending or (inner and not _repeats(frame[inner]).any()):
        return frame
    for column in pending:
        blank = column.cells.is_null()
        heads = pl.int_range(len(blank), eager=True).set(blank, None).forward_fill()
        values = frame[column.name].gather(heads)
        if inner:
            # A row with no label at all, such as a total, belongs to no group.
            bare = frame[inner].select(pl.all_horizontal(pl.all().is_null())).to_series()
            values = values.zip_with(~(blank & bare), frame[column.name])
        filled = msg("count.blank_cells", n=values.count() - frame[column.name].count())
        column.body.notes.append(msg("read.filled_down", cells=filled, name=column.name))
        frame = frame.with_columns(values)
    first = pending[-1]
    doubtful = _repeats(frame[[*inner, *sparse]])
    doubtful |= first.cells.forward_fill().is_null() & first.cells.is_null().cum_sum().gt(1)
    if doubtful.any():
        raise refusal(
            "layout.merged_cells",
            name=first.name,
            place=first.body.place(doubtful.arg_true()[0]),
            argument=argument(first.name),
        )
    return frame


def _is_key(values: pl.Series) -> bool:
    named = is_period_name(values.name) or is_code_name(values.name)
    years = values.dtype.is_integer() and bool(values.is_between(1900, 2099).all())
    return values.dtype in (pl.String, pl.Date, pl.Datetime) or named or years


def _heads_groups(cells: pl.Series) -> bool:
    """Whether blanks follow most of a column's names, and none is written twice running."""
    followed = int((cells.is_not_null() & cells.shift(-1, fill_value="").is_null()).sum())
    if cells.drop_nulls().n_unique() < 2:
        return False  # one word on some rows marks those rows
    return followed > 1 and 2 * followed >= cells.count() and not (cells == cells.shift()).any()


def _repeats(keys: pl.DataFrame) -> pl.Series:
    labelled = pl.any_horizontal(pl.all().is_not_null())
    return keys.select(labelled & ~pl.struct(pl.all()).is_first_distinct()).to_series()
