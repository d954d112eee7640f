"""Gives a draft its keys, and deals with rows that have no key.

`keys` chooses the columns. This module follows `--entity` and `--period`, numbers the rows if
nothing names them, and records the outcome in the draft.
"""

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import refusal
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.keys import (
    Keys,
    codes_for,
    names_for,
    periods_among,
    propose_keys,
)
from eigenindex.importing.drafting.mixtures import require_like_rows
from eigenindex.importing.drafting.periods import require_clear_period, require_more_than_periods
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.roles import distinct, is_code, is_period, is_readable
from eigenindex.importing.table import existing_columns
from eigenindex.importing.vocabulary import is_period_name
from eigenindex.messages import msg

# A column numbers the rows if this share of them have a number, and as many numbers follow the one
# before. The rest allows for a few totals, and for a last code such as 999.
_SHARE_NUMBERED = 0.8


def find_keys(draft: Draft, options: ReadingOptions) -> None:
    """Set the keys of a wide table, following `--entity` and `--period`.

    Raises:
        DoubtError: If no entity is given, and the rows seem to be several series, are nothing
            but periods, or have a period that is not proved.
    """
    entity = existing_columns(options.entity_columns, draft.frame.columns)
    period = next(iter(existing_columns(options.period_columns, draft.frame.columns)), None)
    if period in entity:
        raise refusal("init.entity_and_period", name=period)
    taken = {*draft.indicators, *draft.denominators, *entity}
    free_columns = [column for column in draft.frame if column.name not in taken]
    if options.numbers_rows:
        keys = Keys([], period)
        if not options.period:
            require_clear_period(draft.frame, keys)
    elif entity and options.period:
        keys = Keys(entity, period)
    elif entity:
        keys = Keys(entity, _period_beside(draft.frame, entity, free_columns))
    else:
        keys = _proposed_keys(draft, free_columns, period)
        if options.period:
            keys = _with_period(draft.frame, keys, period)
        require_more_than_periods(draft.frame, keys)
        require_like_rows(draft.frame, keys)
        if not options.period:
            require_clear_period(draft.frame, keys)
    draft.entity = keys.entity
    draft.period = keys.period
    if not draft.entity:
        _number_the_rows(draft)


def _period_beside(
    frame: pl.DataFrame, entity: list[str], free_columns: list[pl.Series]
) -> str | None:
    """Choose the period column to go with the entity columns that the user gave, if there is one.

    If each entity has only one row, a column is taken only if its heading names a period.
    """
    periods = periods_among(free_columns)
    if distinct(frame, entity) == frame.height:
        periods = list(filter(is_period_name, periods))
    return next(iter(periods), None)


def _with_period(frame: pl.DataFrame, keys: Keys, period: str | None) -> Keys:
    """Keys with the user's period. Any other that was proposed becomes part of the entity."""
    others = [name for name in keys.columns if name != period]
    return Keys([name for name in others if frame[name].n_unique() > 1], period)


def _proposed_keys(draft: Draft, free_columns: list[pl.Series], period: str | None) -> Keys:
    if not free_columns:
        return Keys([])
    keys = propose_keys(pl.DataFrame(free_columns), period)
    if not keys.columns and _numbers_most_rows(free_columns[0]):
        return Keys([free_columns[0].name])
    # Data that comes with an indicator sheet (the outline) usually has both a code and a name for
    # each entity. The code is then the key.
    if draft.outline and len(keys.entity) == 1 and not is_code(draft.frame[keys.entity[0]]):
        codes = codes_for(draft.frame, keys.entity[0])
        if codes:
            return Keys([codes], keys.period)
    return keys


def _numbers_most_rows(column: pl.Series) -> bool:
    """Whether a column counts up, and passes over a few rows, as a list does over its totals."""
    if not column.dtype.is_integer() or not column.has_nulls():
        return False
    numbers = column.drop_nulls()
    if len(numbers) < _SHARE_NUMBERED * len(column) or numbers.is_duplicated().any():
        return False
    steps = numbers.diff().drop_nulls()
    return steps.eq(1).sum() >= _SHARE_NUMBERED * len(steps)


def _number_the_rows(draft: Draft) -> None:
    name = draft.free_name(msg("made.row"))
    draft.entity = [name]
    draft.frame = draft.frame.with_row_index(name, offset=1)
    draft.query.added.append(f"row_number() OVER () AS {sql.name(name)}")
    draft.key_notes.append(msg("draft.numbered"))


def check_keys(draft: Draft) -> None:
    """Leave out rows with a gap in a key, and label a key of codes."""
    for name in draft.keys:
        if draft.frame[name].has_nulls():
            _leave_out_gaps(draft, draft.frame[name])
    key = draft.frame[draft.entity[0]]
    is_coded = (is_code(key) or key.dtype.is_integer() or not is_readable(key)) and not is_period(
        key
    )
    if len(draft.entity) == 1 and is_coded:
        draft.label = names_for(draft.frame, key.name)


def _leave_out_gaps(draft: Draft, key: pl.Series) -> None:
    condition = "IS NOT NULL"
    if key.dtype == pl.String:
        # This fails for a null as well as for empty text.
        condition = "<> ''"
    draft.query.conditions.append(f"{sql.name(key.name)} {condition}")
    draft.frame = draft.frame.filter(key.is_not_null())
    rows = msg("count.rows", n=key.null_count())
    draft.source_notes.append(msg("draft.unnamed", rows=rows, name=key.name))
