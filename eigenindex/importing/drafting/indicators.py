"""Which columns could be indicators, and which of them are complete enough."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.importing.drafting.keys import is_counter
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total, words
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask

_RANKS = {"rank", "ranking", "lugar", "lug", "rang", "排名", "名次", "位次", "排序", "综合排名"}
_PLACES = {"latitude", "longitude", "lat", "lon", "lng", "经度", "纬度"}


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
    if is_counter(column) and (
        len(values) > 9 or re.fullmatch(r"column_1|index|n|row", column.name)
    ):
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
    """The columns and periods that leave few rows with a gap."""

    columns: Mask
    periods: Mask


def coverage(gaps: Mask, period: Integers, most: float, fewest: int) -> Coverage | None:
    """Give up the emptiest columns, or whole periods, until each period ranks enough rows.

    `gaps` is (n, p), and `period` numbers each row's period from 0. Of the choices that leave
    at most the share `most` of each period unranked, this takes the one with most values.
    It keeps at least `fewest` columns.
    """
    sizes = np.bincount(period)
    order = np.argsort(gaps.sum(axis=0), kind="stable")
    incomplete = np.zeros(len(period), dtype=bool)
    best, best_values = None, 0
    for count, column in enumerate(order, 1):
        incomplete |= gaps[:, column]
        lost = np.bincount(period, incomplete, len(sizes))
        usable = lost <= most * sizes
        rows = int((sizes - lost)[usable].sum())
        # Rows lost within the allowance do not count against a column.
        values = int(sizes[usable].sum()) * count
        if count >= fewest and rows >= 3 and values > best_values:
            best, best_values = (count, usable), values
    if best is None:
        return None
    return Coverage(np.isin(np.arange(gaps.shape[1]), order[: best[0]]), best[1])
