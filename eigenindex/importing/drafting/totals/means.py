"""Rows that are the averages of runs of other rows, as regions are in a table of rates.

The weights of such averages are unknown, so no one row can be proved. But where the whole table
divides into runs that each lie close around one row, the odds against chance add up.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from eigenindex.pca_ops.arrays import Matrix

# The search takes time with the square of the rows.
_MOST_ROWS = 160
_MOST_GROUPS = 10
_MOST_DIMENSIONS = 8
_SHORTEST_RUN = 2
# An average weighted by population differs from the plain mean of k rows by about this share of
# their variance, divided by k.
_WEIGHTING = 0.4


@dataclass(frozen=True)
class Division:
    """The `rows` that would be averages, and the logarithm of the `odds` against chance."""

    rows: list[int]
    odds: float


def likeliest_division(values: Matrix) -> Division:
    """Averages that head their runs, close them, or stand together at one end of the table."""
    best = Division([], -math.inf)
    if not 12 <= len(values) <= _MOST_ROWS:
        return best
    scores = _normal_scores(values)
    if scores.shape[1] < 2:
        return best
    # Neighbours are often alike, so a row among its run is judged by how neighbours differ.
    local = _whitened(scores, np.diff(scores, axis=0) / math.sqrt(2))
    overall = _whitened(scores, scores)
    forward = np.arange(len(values))
    for order in (forward, forward[::-1]):
        for division in (_heading(local[order]), _in_a_block(overall[order])):
            if division.odds > best.odds:
                best = Division(order[division.rows].tolist(), division.odds)
    return best


def _normal_scores(values: Matrix) -> Matrix:
    """The full and finely graded columns, each as the normal quantiles of its ranks."""
    count = len(values)
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    columns = [
        np.interp(column, np.sort(column), quantiles)
        for column in values.T
        if not np.isnan(column).any() and 2 * len(np.unique(column)) > count
    ]
    return np.array(columns).reshape(-1, count).T


def _whitened(scores: Matrix, deviations: Matrix) -> Matrix:
    """The rows along the main axes of `deviations`, on each of which those have unit variance."""
    _, sizes, axes = np.linalg.svd(deviations, full_matrices=False)
    kept = min(int((sizes > 0.15 * sizes[0]).sum()), _MOST_DIMENSIONS, len(scores) // 4)
    return np.asarray(scores @ axes[:kept].T / sizes[:kept] * math.sqrt(len(deviations)))


def _heading(points: Matrix) -> Division:
    """The best division in which each average stands above its run, after at most one whole."""
    count, dimensions = points.shape
    running = np.vstack([np.zeros(dimensions), points.cumsum(axis=0)])
    # These are the odds of the best division from each row on, and where its first run ends.
    odds = np.append(np.full(count, -np.inf), 0.0)
    following = np.full(count, count)
    for head in reversed(range(count - _SHORTEST_RUN)):
        ends = np.arange(head + 1 + _SHORTEST_RUN, count + 1)
        sizes = ends - head - 1
        means = (running[ends] - running[head + 1]) / sizes[:, None]
        distances = np.square(points[head] - means).sum(axis=1)
        as_average = _log_density(distances, _WEIGHTING / sizes, dimensions)
        as_member = _log_density(distances, 1 + 1 / sizes, dimensions)
        # Each run pays for the freedom to end where it likes.
        totals = as_average - as_member - np.log(2 * sizes) + odds[ends]
        odds[head] = totals.max()
        following[head] = ends[totals.argmax()]
    first = int(odds[1] - 1 > odds[0])
    heads = [first]
    while following[heads[-1]] < count:
        heads.append(int(following[heads[-1]]))
    if len(heads) < 2:
        return Division([], -math.inf)
    return Division(sorted({0, *heads}), float(odds[first] - first))


def _in_a_block(points: Matrix) -> Division:
    """The best division in which the first rows are the averages of the others' runs, in order."""
    count, dimensions = points.shape
    running = np.vstack([np.zeros(dimensions), points.cumsum(axis=0)])
    sizes = np.arange(count + 1)[None] - np.arange(count + 1)[:, None]
    lengths = np.maximum(sizes, 1)
    means = (running[None] - running[:, None]) / lengths[:, :, None]
    # These are the odds that a row is the average of the run between any two places.
    fits = []
    for point in points[: min(_MOST_GROUPS, count // 4)]:
        distances = np.square(point - means).sum(axis=2)
        fit = _log_density(distances, _WEIGHTING / lengths, dimensions) + np.square(point).sum() / 2
        fits.append(np.where(sizes >= _SHORTEST_RUN, fit, -np.inf))
    best = Division([], -math.inf)
    for groups in range(2, len(fits) + 1):
        odds = fits[0][groups]
        for fit in fits[1:groups]:
            odds = (odds[:, None] + fit).max(axis=0)
        ways = math.comb(count - _SHORTEST_RUN * groups - 1, groups - 1)
        if odds[count] - math.log(ways) > best.odds:
            best = Division(list(range(groups)), float(odds[count] - math.log(ways)))
    return best


def _log_density(distances: Matrix, variances: Matrix, dimensions: int) -> Matrix:
    """Of a round normal distribution at squared `distances`, less the constant that all share."""
    return np.asarray(-distances / (2 * variances) - dimensions / 2 * np.log(variances))
