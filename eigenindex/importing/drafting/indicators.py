"""Which columns could be indicators, and which of them are complete enough."""

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total, words
from eigenindex.messages import Message, msg, quoted
from eigenindex.pca_ops.arrays import Mask
from eigenindex.schemas.definition.settings import Settings

_MAX_EXCLUDED: float = Settings.model_fields["max_excluded"].default
_RANKS = {"rank", "ranking", "lugar", "lug", "rang", "排名", "名次", "位次", "排序", "综合排名"}
_PLACES = {"latitude", "longitude", "lat", "lon", "lng", "经度", "纬度"}


def named_directions(frame: pl.DataFrame, named: list[tuple[str, str]]) -> dict[str, str]:
    """The columns that options name, each with its direction."""
    wanted = [name for name, _ in named]
    found, problems = match_names(wanted, frame.columns, msg("noun.column"), msg("noun.the_table"))
    directions: dict[str, str] = {}
    for name, direction in named:
        if name in found and directions.setdefault(found[name], direction) != direction:
            first = directions[found[name]]
            problems.append(msg("init.two_directions", name=name, first=first, direction=direction))
    if unusable := [name for name in directions if not _varies(frame[name])]:
        problems.append(msg("init.unusable", names=quoted(unusable)))
    if problems:
        raise InputError(*problems)
    return directions


def _varies(column: pl.Series) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    return values.min() != values.max() and not values.is_infinite().any()


def unfit(column: pl.Series) -> Message | None:
    """Why a column is no indicator, if it is none."""
    values = column.drop_nulls()
    if values.is_empty():
        return msg("unfit.no_values")
    if not column.dtype.is_numeric():
        return msg("unfit.text") if column.dtype == pl.String else msg("unfit.not_numbers")
    if values.min() == values.max():
        return msg("data.constant")
    if column.dtype.is_float() and values.is_infinite().any():
        return msg("unfit.infinite")
    whole = column.dtype.is_integer() or (column.dtype.is_float() and (values % 1 == 0).all())
    named = set(words(column.name))
    if whole and is_code_name(column.name):
        return msg("unfit.code")
    counts = column.dtype.is_integer() and values[0] in (0, 1)
    least = 4 if re.fullmatch(r"column_1|index|n|row", column.name) else 10
    if counts and len(values) >= least and (values.cast(pl.Int64).diff() == 1).all():
        return msg("unfit.counter")
    if whole and is_period_name(column.name):
        return msg("unfit.period")
    if whole and named & _RANKS:
        return msg("unfit.rank")
    if named and named <= _PLACES:
        return msg("unfit.coordinate")
    if is_total(column.name) or column.name in ("总分", "综合得分"):
        return msg("unfit.total")
    return None


@dataclass(frozen=True)
class Coverage:
    """The `columns` to keep, the rows `within` the periods to keep, and those that are `complete`.

    `max_excluded` is the setting that they need, if the default is too low.
    """

    columns: list[str]
    within: Mask
    complete: Mask
    max_excluded: float | None


def coverage(frame: pl.DataFrame, names: list[str], period: str | None, fewest: int) -> Coverage:
    """Give up the emptiest columns, or whole periods, until each period ranks enough rows.

    Of the choices that keep `fewest` columns or more, under the smallest allowance for unranked
    rows that has any, this takes the one with most values.
    """
    periods = frame[period] if period else pl.zeros(frame.height, eager=True)
    numbers = periods.rank("dense").to_numpy().astype(np.int64) - 1
    sizes = np.bincount(numbers)
    names = sorted(names, key=lambda name: frame[name].null_count())
    # Row j says which rows have a gap in any of the j + 1 fullest columns.
    gaps = np.logical_or.accumulate([frame[name].is_null().to_numpy() for name in names])
    lost = np.array([np.bincount(numbers, row, len(sizes)) for row in gaps])
    counts = np.arange(1, len(names) + 1)
    for most in (_MAX_EXCLUDED, 0.4, 0.6, 0.8, 0.95):
        usable = lost <= most * sizes
        enough = (counts >= fewest) & (((sizes - lost) * usable).sum(axis=1) >= 3)
        if enough.any():
            # Rows lost within the allowance do not count against a column.
            best = int(np.argmax(enough * counts * (usable @ sizes)))
            within, worst = usable[best][numbers], (lost[best] / sizes)[usable[best]].max()
            needed = (math.floor(worst * 20) + 1) / 20 if most > _MAX_EXCLUDED else None
            return Coverage(names[: best + 1], within, within & ~gaps[best], needed)
    raise refusal("init.too_many_gaps")
