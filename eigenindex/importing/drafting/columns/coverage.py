"""Which columns and periods are complete enough to be ranked.

A row with a gap in any indicator is not ranked, and a run stops if too many rows of a period are
not. A draft fills nothing in. It gives up the emptiest columns or periods instead.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Mask
from eigenindex.schemas.definition.settings import Settings

_DEFAULT_ALLOWANCE: float = Settings.model_fields["max_excluded"].default
# The shares of unranked rows that are tried in turn, if the default allows no choice.
_ALLOWANCES = (_DEFAULT_ALLOWANCE, 0.4, 0.6, 0.8, 0.95)
# A ranking needs this many rows.
FEWEST_ROWS = 3


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What is left of a table once its gaps are bearable.

    Attributes:
        columns: The columns to keep, fullest first.
        in_kept_period: Marks the rows of the periods to keep.
        complete: Marks those of them that have no gap in any kept column.
        max_excluded: The setting that they need, or None if the default is enough.
    """

    columns: list[str]
    in_kept_period: Mask
    complete: Mask
    max_excluded: float | None


def best_coverage(
    frame: pl.DataFrame, names: list[str], periods: pl.Series, fewest_columns: int
) -> Coverage:
    """Give up the emptiest of the columns `names`, or whole periods, until each period is ranked.

    Of the choices that keep `fewest_columns` or more, under the smallest allowance for unranked
    rows that has any, this takes the one with most values. `periods` has each row's period.

    People want the latest ranking most. So columns that have ended are given up for the latest
    period, as long as most columns go on.

    Raises:
        InputError: If no choice leaves rows enough.
    """
    fullest = _fullest_coverage(frame, names, periods, fewest_columns)
    is_latest = periods.rank("dense", descending=True) == 1
    if fullest.in_kept_period[is_latest.to_numpy()].any():
        return fullest
    latest = frame.filter(is_latest)
    most_gaps = _DEFAULT_ALLOWANCE * latest.height
    continued = [name for name in names if latest[name].null_count() <= most_gaps]
    if len(continued) < fewest_columns or 2 * len(continued) <= len(fullest.columns):
        return fullest
    if latest[continued].drop_nulls().height < FEWEST_ROWS:
        return fullest
    current = _fullest_coverage(frame, continued, periods, fewest_columns)
    if current.in_kept_period[is_latest.to_numpy()].any():
        return current
    return fullest


def _fullest_coverage(
    frame: pl.DataFrame, names: list[str], periods: pl.Series, fewest_columns: int
) -> Coverage:
    """The choice with most values, whichever periods it gives up."""
    period_of_row = periods.rank("dense").to_numpy().astype(np.int64) - 1
    period_sizes = np.bincount(period_of_row)
    names = sorted(names, key=lambda name: frame[name].null_count())
    # Choice j keeps the j + 1 fullest columns. These have a row for each choice.
    column_counts = np.arange(1, len(names) + 1)
    has_gap = np.logical_or.accumulate([frame[name].is_null().to_numpy() for name in names])
    lost = np.array([np.bincount(period_of_row, gaps, len(period_sizes)) for gaps in has_gap])
    for allowance in _ALLOWANCES:
        is_kept = lost <= allowance * period_sizes
        ranked = ((period_sizes - lost) * is_kept).sum(axis=1)
        is_possible = (column_counts >= fewest_columns) & (ranked >= FEWEST_ROWS)
        if not is_possible.any():
            continue
        # Rows lost within the allowance do not count against a column.
        best = int(np.argmax(np.where(is_possible, column_counts * (is_kept @ period_sizes), 0)))
        in_kept_period = is_kept[best][period_of_row]
        max_excluded = None
        if allowance > _DEFAULT_ALLOWANCE:
            max_excluded = _next_twentieth((lost[best] / period_sizes)[is_kept[best]].max())
        return Coverage(
            columns=names[: best + 1],
            in_kept_period=in_kept_period,
            complete=in_kept_period & ~has_gap[best],
            max_excluded=max_excluded,
        )
    raise refusal("init.too_many_gaps")


def _next_twentieth(share: float) -> float:
    """The next multiple of 5% above a share, which reads well as a setting."""
    return (math.floor(share * 20) + 1) / 20
