"""Rows that share a key, which no run accepts.

They may be a mistake in the data, or namesakes, or repeated measurements, and only the user knows.
So `init` stops and gives the options that would tell them apart. This comes after the totals are
gone, since those often share a name.
"""

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError, argument
from eigenindex.importing import doubts
from eigenindex.importing.drafting.columns.selection import FEWEST_INDICATORS
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.keys import is_key_by_design, repeated_keys
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.roles import by_place, distinct, is_readable
from eigenindex.messages import Message, joined, listed, msg, quoted

# A message shows this many repeated keys, and counts the rest.
_MOST_SHOWN = 8
# This many columns are tried as a further key, and put the rows of one key in order.
_MOST_COLUMNS = 30


def require_distinct_rows(draft: Draft, options: ReadingOptions) -> None:
    """Check that no two rows of a wide table share their keys.

    Raises:
        InputError: If some do. It gives the options that tell them apart.
    """
    repeats = repeated_keys(draft.frame, draft.keys)
    if repeats.is_empty():
        return
    sentences = [msg("repeats.rows", keys=_shown(repeats), names=quoted(draft.keys))]
    further_key = _further_key(draft)
    if further_key:
        entity = [*draft.entity, further_key]
        # Options that the user gave are still there when the advice is pasted.
        added = [further_key] if options.entity else entity
        aim = doubts.to_rank(*entity).aim
        sentences.append(msg("aim.advice", aim=aim, options=doubts.to_rank(*added).typed))
    raise InputError(joined(*sentences, msg("repeats.number_them")))


def _further_key(draft: Draft) -> str | None:
    """A column that tells the rows of each key apart, and is no measure that does so by chance."""
    frame = draft.frame
    taken = {*draft.keys, *draft.indicators, *draft.denominators}
    for column in frame[:, :_MOST_COLUMNS]:
        if column.name in taken or column.has_nulls():
            continue
        keys = [*draft.keys, column.name]
        if column.dtype.is_integer() and is_key_by_design(frame, keys):
            return column.name
        is_label = column.dtype in (pl.String, pl.Date) and is_readable(column)
        if is_label and distinct(frame, keys) == frame.height:
            return column.name
    return None


def number_repeats(draft: Draft) -> None:
    """Add a column to the entity that counts the rows of each key from 1, if any key repeats.

    Raises:
        InputError: If the table is long. Nothing says which of its rows belong together.
    """
    if draft.long:
        raise InputError(msg("repeats.long_table"))
    if distinct(draft.frame, draft.keys) == draft.frame.height:
        return
    name = draft.free_name(msg("made.repeat"))
    keys = ", ".join(map(sql.name, draft.keys))
    # With an order of its own, each run gives a row the same number.
    order = ", ".join(map(sql.name, draft.profile.frame.columns[:_MOST_COLUMNS]))
    window = f"PARTITION BY {keys} ORDER BY {order}"
    draft.query.added.append(f"row_number() OVER ({window}) AS {sql.name(name)}")
    key_values = by_place(draft.frame[key] for key in draft.keys)
    numbers = key_values.select(pl.int_range(1, pl.len() + 1).over(key_values.columns))
    draft.frame = draft.frame.with_columns(numbers.to_series().alias(name))
    draft.key_notes.append(msg("repeats.numbered", names=quoted(draft.keys), name=name))
    draft.entity = [*draft.entity, name]


def require_distinct_cells(draft: Draft, series: list[str]) -> None:
    """Check that a long table has one row for each value of these `series`. Others may repeat.

    Raises:
        InputError: If it has several. It offers to leave the series out, where that can be done.
    """
    cells = draft.repeated_cells
    if cells.is_empty():
        return
    # After the keys comes the name of the cell's series.
    cells = cells.filter(cells.to_series(-1).is_in(series))
    if cells.is_empty():
        return
    sentences = [msg("repeats.cells", keys=_shown(cells))]
    repeated = cells.to_series(-1).unique(maintain_order=True).to_list()
    are_optional = set(repeated) <= set(draft.proposed)
    if are_optional and len(draft.indicators) - len(repeated) >= FEWEST_INDICATORS:
        drop = " ".join(f"--drop-column {argument(name)}" for name in repeated)
        sentences.append(msg("repeats.drop_series", options=drop))
    raise InputError(joined(*sentences))


def _shown(repeats: pl.DataFrame) -> Message:
    keys = repeats.unique(maintain_order=True)
    shown = (quoted([", ".join(map(str, key))]) for key in keys.head(_MOST_SHOWN).rows())
    return listed(shown, total=keys.height)
