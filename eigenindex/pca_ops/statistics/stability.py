"""How far a column has moved from its fitted rows, and how well a score foretells an outcome.

These are the measures for monitoring a model in use. A fit stores each column's deciles as a
`Baseline`. Later rows are counted into the same bins, and compared by the population stability
index (PSI).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from typing import Self

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.quantiles import quantiles
from eigenindex.pca_ops.statistics.ranks import mid_ranks

_DECILES = np.arange(1, 10) / 10
# An empty bin counts as this share, or the index would be infinite.
LEAST_SHARE = 1e-4
# Rounding moves an edge by at most this share of a bin, which adds under 0.005 to the index.
_MOST_ROUNDING = 0.05


@dataclass(frozen=True, kw_only=True)
class Bins:
    """The distribution of one column in the fitted rows.

    Attributes:
        edges: The ascending upper edges of all the bins but the last.
        counts: The number of rows in each bin, and last the number of gaps.
        mean: The column's mean.
        sd: Its standard deviation. It is 0 for categories, whose mean means nothing.

    Example:
        >>> fitted = Bins.of(np.arange(100.0))
        >>> later_counts = binned(np.arange(100.0) + 5, fitted.edges)[0]
        >>> round(fitted.psi(later_counts), 3)
        0.055
    """

    edges: Vector
    counts: Vector
    mean: float
    sd: float

    @classmethod
    def of(cls, x: Vector, categories: int = 0, rounded: bool = False) -> Self:
        """Bin a column's observed values at their deciles.

        Args:
            x: The values, without gaps.
            categories: If the values are codes from 0, their number. Each then gets a bin.
            rounded: Whether to pass the edges through `round_edges`.
        """
        if categories:
            edges = np.arange(categories - 1.0)
            return cls(edges=edges, counts=binned(x, edges)[0], mean=0.0, sd=0.0)
        edges = quantiles(x, _DECILES)
        if rounded:
            edges = round_edges(edges)
        sd = 0.0
        if len(x) > 1:
            sd = float(x.std(ddof=1))
        return cls(edges=edges, counts=binned(x, edges)[0], mean=float(x.mean()), sd=sd)

    def psi(self, counts: Vector) -> float:
        """Give the population stability index of other rows, from their counts in these bins."""
        actual = np.maximum(counts / counts.sum(), LEAST_SHARE)
        expected = np.maximum(self.counts / self.counts.sum(), LEAST_SHARE)
        return float((actual - expected) @ np.log(actual / expected))


@dataclass(frozen=True)
class Baseline:
    """What a model's later rows are compared with.

    Attributes:
        indicators: The bins of each source indicator.
        score: The bins of the score. They are added once the fitted rows have been scored.
    """

    indicators: tuple[Bins, ...]
    score: Bins | None = None


def binned(x: Vector, edges: Vector, starts: Sequence[int] = (0,)) -> Matrix:
    """Count values into bins, each of which includes its upper edge.

    Args:
        x: The values, with NaN for a gap.
        edges: The ascending upper edges of all the bins but the last.
        starts: Where each stretch of `x` begins that is counted by itself, such as a period.

    Returns:
        For each stretch, the count in each bin and last the number of gaps.

    Example:
        >>> binned(np.array([1.0, 2.0, 3.0, np.nan]), edges=np.array([2.0]))
        array([[2., 1., 1.]])
    """
    upper_edges = [*edges, np.inf]
    # The counts are differences of running totals. Those begin with 0, go on with the values up to
    # each edge, and end with all the rows, so that the last difference is the number of gaps.
    cumulative = np.zeros((len(starts), 1 + len(upper_edges) + 1))
    for position, edge in enumerate(upper_edges, 1):
        within = x <= edge
        if len(starts) == 1:
            cumulative[:, position] = np.count_nonzero(within)
        else:
            cumulative[:, position] = np.add.reduceat(within, starts, dtype=np.int32)
    cumulative[:, -1] = np.diff([*starts, len(x)])
    return np.diff(cumulative)


def round_edges(edges: Vector) -> Vector:
    """Round ascending edges up to round numbers, such that rounding them again changes nothing.

    A decile is often one row's very value, which results without inputs must not reveal.

    Example:
        >>> round_edges(np.array([1234.56, 2345.67, 3456.78]))
        array([1240., 2350., 3460.])
    """
    # How far an edge may move depends on the bins beside it. Rounding changes their widths, so it
    # is repeated until no edge moves.
    while True:
        distinct, distinct_of_edge = np.unique(edges, return_inverse=True)
        if len(distinct) < 2:
            return edges
        widths = np.diff(distinct, prepend=-np.inf, append=np.inf)
        narrower_bin = np.minimum(widths[:-1], widths[1:])
        powers = np.floor(np.log10(_MOST_ROUNDING * narrower_bin))
        rounded = np.array(list(map(_rounded_up, distinct.tolist(), powers.tolist())))
        rounded = rounded[distinct_of_edge]
        if np.array_equal(rounded, edges, equal_nan=True):
            return edges
        edges = rounded


def _rounded_up(value: float, power: float) -> float:
    """Round up to a multiple of a power of ten, in decimal so that 0.3 stays 0.3."""
    if not np.isfinite([value, power]).all():
        return value
    steps = Decimal(repr(value)).scaleb(-int(power)).to_integral_value(ROUND_CEILING)
    return float(steps.scaleb(int(power)))


def discrimination(scores: Vector, outcomes: Vector) -> dict[str, float]:
    """Measure how well scores foretell outcomes, by whichever statistics are defined.

    "spearman" is their rank correlation. For a 0/1 outcome such as a default, "auc" is the chance
    that a row with 1 scores below a row with 0, where a tie counts as half.

    Example:
        >>> discrimination(np.array([1.0, 2.0, 3.0, 4.0]), np.array([1.0, 0.0, 1.0, 0.0]))["auc"]
        0.75
    """
    statistics: dict[str, float] = {}
    if not np.ptp(outcomes):
        return statistics
    score_ranks, outcome_ranks = mid_ranks(np.array([scores, outcomes]))
    if np.ptp(scores):
        statistics["spearman"] = float(np.corrcoef(score_ranks, outcome_ranks)[0, 1])
    zeros = int((outcomes == 0).sum())
    ones = int((outcomes == 1).sum())
    if zeros + ones == len(outcomes):
        # Mann and Whitney's U: the number of pairs in which the row with 0 has the higher score.
        pairs_in_order = float(score_ranks[outcomes == 0].sum() - zeros * (zeros + 1) / 2)
        statistics["auc"] = pairs_in_order / zeros / ones
    return statistics
