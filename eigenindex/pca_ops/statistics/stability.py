"""How far a column has moved from its fitted rows, and how well a score foretells an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.quantiles import quantiles

# An empty bin counts as this share, or the index would be infinite.
LEAST_SHARE = 1e-4
# Rounding moves an edge by at most this share of a bin, which adds under 0.005 to the index.
_MOST_ROUNDING = 0.05


def binned(x: Vector, edges: Vector, starts: Sequence[int] = (0,)) -> Matrix:
    """For each stretch of `x`: the count in each bin, with its upper edge, and last of gaps."""
    through = np.zeros((len(starts), len(edges) + 3))
    through[:, -1] = np.diff([*starts, len(x)])
    for place, edge in enumerate([*edges, np.inf], 1):
        below = x <= edge
        through[:, place] = (
            np.add.reduceat(below, starts, dtype=np.int32)
            if starts[1:]
            else np.count_nonzero(below)
        )
    return np.diff(through)


def round_edges(edges: Vector) -> Vector:
    """Ascending edges rounded up to round numbers, since a decile is often one row's very value.

    Rounding them again changes nothing.
    """
    while True:
        distinct, places = np.unique(edges, return_inverse=True)
        if len(distinct) < 2:
            return edges
        gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
        powers = np.floor(np.log10(_MOST_ROUNDING * np.minimum(gaps[:-1], gaps[1:])))
        rounded = np.array(list(map(_rounded_up, distinct.tolist(), powers.tolist())))[places]
        if np.array_equal(rounded, edges, equal_nan=True):
            return edges
        edges = rounded


def _rounded_up(value: float, power: float) -> float:
    """The next multiple of a power of ten."""
    if not np.isfinite([value, power]).all():
        return value
    steps = Decimal(repr(value)).scaleb(-int(power)).to_integral_value(ROUND_CEILING)
    return float(steps.scaleb(int(power)))


@dataclass(frozen=True)
class Bins:
    """The fitted rows of one column."""

    edges: Vector
    counts: Vector  # as `binned` gives them
    mean: float
    sd: float  # 0 where a mean means nothing

    @classmethod
    def of(cls, x: Vector, categories: int = 0, rounded: bool = False) -> Self:
        """Deciles of some observed values, or a bin for each of so many codes."""
        if categories:
            return cls(edges := np.arange(categories - 1.0), binned(x, edges)[0], 0.0, 0.0)
        edges = quantiles(x, np.arange(1, 10) / 10)
        if rounded:
            edges = round_edges(edges)
        return cls(edges, binned(x, edges)[0], float(x.mean()), float(x.std(ddof=len(x) > 1)))

    def psi(self, counts: Vector) -> float:
        """The population stability index of other rows."""
        actual, expected = (np.maximum(n / n.sum(), LEAST_SHARE) for n in (counts, self.counts))
        return float((actual - expected) @ np.log(actual / expected))


@dataclass(frozen=True)
class Baseline:
    """The fitted rows of each indicator, and of the score."""

    indicators: tuple[Bins, ...]
    score: Bins | None = None


def mid_ranks(x: Vector) -> Vector:
    """Ascending ranks from 1, with ties at their mean."""
    _, place, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks: Vector = (np.cumsum(counts) - (counts - 1) / 2)[place]
    return ranks


def discrimination(scores: Vector, outcomes: Vector) -> dict[str, float]:
    """Spearman's correlation and, for a 0/1 outcome, the chance that a 1 scores below a 0."""
    if not np.ptp(outcomes):
        return {}
    ranks, found = mid_ranks(scores), {}
    if np.ptp(scores):
        found["spearman"] = float(np.corrcoef(ranks, mid_ranks(outcomes))[0, 1])
    if (zeros := int((outcomes == 0).sum())) + (ones := int((outcomes == 1).sum())) == len(scores):
        found["auc"] = float(ranks[outcomes == 0].sum() - zeros * (zeros + 1) / 2) / zeros / ones
    return found
