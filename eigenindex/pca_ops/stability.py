"""How far a column has moved from its fitted rows, and how well a score foretells an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.quantiles import quantiles

# An empty bin counts as this share, or the index would be infinite.
LEAST_SHARE = 1e-4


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


@dataclass(frozen=True)
class Bins:
    """The fitted rows of one column."""

    edges: Vector
    counts: Vector  # as `binned` gives them
    mean: float
    sd: float  # 0 where a mean means nothing

    @classmethod
    def of(cls, x: Vector, categories: int = 0) -> Self:
        """Deciles of some observed values, or a bin for each of so many codes."""
        if categories:
            return cls(edges := np.arange(categories - 1.0), binned(x, edges)[0], 0.0, 0.0)
        edges = quantiles(x, np.arange(1, 10) / 10)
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
