"""The ways to put indicators on one scale, under the names that definitions use.

Normalizing is the last step in preparing a value. An entry of `NORMALIZATIONS` learns a few numbers
from a column's fitted values. The model stores them, so that later rows get the same scale.

A scale by rank has no formula. It is stored as a line through knots: points that pair a fitted
value with what it becomes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Vector

# The knots of a model, shared among its columns. At 16 bytes each, they keep it to 4 MB.
MOST_KNOTS = 250_000
# However many columns there are, each gets this many. No value is then off by over 0.2% of a scale.
FEWEST_KNOTS = 1_000

# Gives what each distinct value becomes, from the rows that are worse, that are equal, and in all.
_Height = Callable[[Integers, Integers, int], Vector]


@dataclass(frozen=True, kw_only=True)
class Normalization:
    """A scale for one column, on which more is better.

    Attributes:
        needs: What it must be given of a column: the definition's goalposts, at least the
            extremes of the fitted values, or all of those values.
        learn: Takes that, then -1 if less is better or else 1, and the most knots that it may
            keep. It gives the numbers that define the scale.
        apply: Puts values on the scale, given those numbers.
        sql: The same as SQL, given SQL for the value and for each of the numbers. None if the
            numbers are knots: first the ascending values, and then what each of them becomes.
        bounded: Whether the fitted values come to lie from 0 to 1.

    Example:
        >>> minmax = NORMALIZATIONS["minmax"]
        >>> crime = np.array([2.0, 4.0, 10.0])
        >>> minmax.apply(crime, minmax.learn(crime, -1, FEWEST_KNOTS)).round(2) + 0
        array([1.  , 0.75, 0.  ])
    """

    needs: Literal["goalposts", "extremes", "values"]
    learn: Callable[[Vector, float, int], Vector]
    apply: Callable[[Vector, Vector], Vector]
    sql: Callable[[str, Sequence[str]], str] | None = None
    bounded: bool = True

    @property
    def by_rank(self) -> bool:
        """Whether the numbers that it learns are knots."""
        return self.sql is None


def knots_each(columns: int) -> int:
    """Give how many distinct values of each column a scale by rank places exactly."""
    return max(MOST_KNOTS // columns, FEWEST_KNOTS)


def _learn_ends(values: Vector, sign: float, most_knots: int) -> Vector:
    """Give the worst value and the best."""
    low = values.min()
    high = values.max() + 0.0  # adding 0.0 turns -0.0 into 0.0
    if low == high:
        high = low + 1  # so that a constant column stays constant, and does not become NaN
    if sign < 0:
        return np.array([high, low])
    return np.array([low, high])


def _between_ends(values: Vector, ends: Vector) -> Vector:
    worst, best = ends
    scaled: Vector = (values - worst) / (best - worst)
    return scaled


def _between_ends_sql(value: str, ends: Sequence[str]) -> str:
    worst, best = ends
    return f"({value} - {worst}) / ({best} - {worst})"


def _within_goalposts(values: Vector, ends: Vector) -> Vector:
    return np.clip(_between_ends(values, ends), 0, 1)


def _within_goalposts_sql(value: str, ends: Sequence[str]) -> str:
    return f"least(greatest({_between_ends_sql(value, ends)}, 0), 1)"


def _learn_knots(values: Vector, sign: float, most_knots: int, *, height: _Height) -> Vector:
    """Give the distinct values followed by their heights on the scale, thinned if too many."""
    distinct, equal = np.unique(values, return_counts=True)
    worse = np.cumsum(equal) - equal
    if sign < 0:
        worse = len(values) - worse - equal
    heights = height(worse, equal, len(values))
    if len(distinct) > most_knots:
        kept = _thinned(sign * heights, most_knots)
        distinct = distinct[kept]
        heights = heights[kept]
    return np.concatenate([distinct, heights])


def _thinned(ascending_heights: Vector, most_knots: int) -> Integers:
    """Choose the knots on both sides of evenly spaced heights, so no error exceeds one space."""
    spaced = np.linspace(ascending_heights[0], ascending_heights[-1], most_knots // 2)
    above = np.searchsorted(ascending_heights, spaced)
    return np.unique(np.clip([above - 1, above], 0, len(ascending_heights) - 1))


def _percent_rank(worse: Integers, equal: Integers, rows: int) -> Vector:
    """Give the share of the other rows that are worse."""
    return worse / max(rows - 1, 1)


def _normal_score(worse: Integers, equal: Integers, rows: int) -> Vector:
    """Give van der Waerden's normal quantile of the rank, with ties at their mean rank."""
    from scipy.special import ndtri

    scores: Vector = ndtri((worse + (equal + 1) / 2) / (rows + 1))
    return scores


def _through_knots(values: Vector, knots: Vector) -> Vector:
    """Interpolate between the knots. A value beyond the last one gets that one's height."""
    knot_values, knot_heights = knots.reshape(2, -1)
    # `interp` starts each search where the last one ended, which in order is several times faster.
    order = np.argsort(values)
    heights = np.empty(len(values))
    heights[order] = np.interp(values[order], knot_values, knot_heights)
    return heights


NORMALIZATIONS: dict[str, Normalization | None] = {
    # Z-scores need no step of their own, since a solution's center and scale carry them.
    "zscore": None,
    "minmax": Normalization(
        needs="extremes", learn=_learn_ends, apply=_between_ends, sql=_between_ends_sql
    ),
    "goalposts": Normalization(
        needs="goalposts", learn=_learn_ends, apply=_within_goalposts, sql=_within_goalposts_sql
    ),
    "percent_rank": Normalization(
        needs="values", learn=partial(_learn_knots, height=_percent_rank), apply=_through_knots
    ),
    "normal_score": Normalization(
        needs="values",
        learn=partial(_learn_knots, height=_normal_score),
        apply=_through_knots,
        bounded=False,
    ),
}
