"""The ways to put indicators on one scale, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eigenindex.pca_ops.arrays import Vector

# A scale of ranks is a line through knots. Each model keeps this many, shared among its columns.
MOST_KNOTS = 250_000
FEWEST_KNOTS = 1_000


@dataclass(frozen=True)
class Normalization:
    """A scale for one column, on which more is better.

    `learn` takes what it `needs` of the column, -1 if less is better or else 1, and the most knots
    that it may keep. It gives the numbers that `apply` takes, and that `sql` takes as literals.
    Without `sql`, those numbers are knots: ascending values, and then what each becomes.
    """

    needs: Literal["goalposts", "extremes", "values"]
    learn: Callable[[Vector, float, int], Vector]
    apply: Callable[[Vector, Vector], Vector]
    sql: Callable[[str, Sequence[str]], str] | None = None
    bounded: bool = True  # the fitted values come to lie from 0 to 1

    @property
    def by_rank(self) -> bool:
        """Whether what it learns are knots."""
        return self.sql is None


def _ends(x: Vector, sign: float, most: int) -> Vector:
    """The worst value and the best. A constant column stays constant."""
    return np.array([x.min(), x.max() + (x.min() == x.max())])[:: int(sign)]


def _between(x: Vector, ends: Vector) -> Vector:
    scaled: Vector = (x - ends[0]) / (ends[1] - ends[0])
    return scaled


def _between_sql(x: str, ends: Sequence[str]) -> str:
    return f"({x} - {ends[0]}) / ({ends[1]} - {ends[0]})"


def _ranked(place: Callable[..., Vector]) -> Callable[..., Vector]:
    """Learn knots from `place(worse, equal, n)`, which is given each value's counts of rows."""

    def learn(x: Vector, sign: float, most: int) -> Vector:
        values, equal = np.unique(x, return_counts=True)
        below = np.cumsum(equal) - equal
        y = place(below if sign > 0 else len(x) - below - equal, equal, len(x))
        if len(values) > most:
            # Those on both sides of evenly spaced heights, so that no error exceeds one space.
            at = np.searchsorted(sign * y, np.linspace(sign * y[0], sign * y[-1], most // 2))
            kept = np.unique(np.clip([at - 1, at], 0, len(y) - 1))
            values, y = values[kept], y[kept]
        return np.concatenate([values, y])

    return learn


def _normal_score(worse: Vector, equal: Vector, n: int) -> Vector:
    from scipy.special import ndtri

    scores: Vector = ndtri((worse + (equal + 1) / 2) / (n + 1))
    return scores


def _through_knots(x: Vector, knots: Vector) -> Vector:
    # `interp` starts each search where the last one ended, which in order is several times faster.
    order, y = np.argsort(x), np.empty(len(x))
    y[order] = np.interp(x[order], *knots.reshape(2, -1))
    return y


# `zscore` has no step of its own: a solution's center and scale carry it, from the moments.
NORMALIZATIONS: dict[str, Normalization | None] = {
    "zscore": None,
    "minmax": Normalization("extremes", _ends, _between, _between_sql),
    "goalposts": Normalization(
        "goalposts",
        _ends,
        lambda x, ends: np.clip(_between(x, ends), 0, 1),
        lambda x, ends: f"least(greatest({_between_sql(x, ends)}, 0), 1)",
    ),
    "percent_rank": Normalization(
        "values", _ranked(lambda worse, equal, n: worse / max(n - 1, 1)), _through_knots
    ),
    "normal_score": Normalization("values", _ranked(_normal_score), _through_knots, bounded=False),
}


def knots_each(columns: int) -> int:
    """How many distinct values of each column a scale of ranks places exactly."""
    return max(MOST_KNOTS // columns, FEWEST_KNOTS)
