"""Rows that are the averages of runs of other rows, as regions are in a table of rates.

The weights of such averages are unknown, so no one row can be proved. But where the whole table
divides into runs that each lie close around one row, the odds against chance add up. Two layouts
are tried, each from the top and from the bottom:

    Uplands         Uplands
      Avon          Coast
      Bray            Avon
    Coast             Bray
      Cove            Cove
      Dale            Dale

The best division of each is found by dynamic programming over the places where a run could end.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Mask, Matrix

# The logarithms of the odds from which runs are taken to have their averages. Among 220 published
# tables without groups, one reached 2.4 and no other 1.
_LOG_ODDS = 5.0
_LOG_ODDS_BESIDE_TOTAL = 1.5
# Fewer rows give no such odds, and the search takes time with the square of the rows.
_FEWEST_ROWS = 12
_MOST_ROWS = 160
_MOST_GROUPS = 10
_MOST_DIMENSIONS = 8
_SHORTEST_RUN = 2
# There must be this many rows for each dimension that is kept, and for each group.
_ROWS_PER_DIMENSION = 4
_ROWS_PER_GROUP = 4
# Directions with under this share of the largest spread are too noisy to be scaled up.
_SMALLEST_SPREAD = 0.15
# An average weighted by population differs from the plain mean of k rows by about this share of
# their variance, divided by k.
_WEIGHTING = 0.4


@dataclass(frozen=True)
class _Division:
    """The `rows` that would be averages, and the `log_odds` of that against chance."""

    rows: list[int]
    log_odds: float


_NO_DIVISION = _Division([], -math.inf)


def averages_of_runs(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the averages of the likeliest division into runs, if its odds are high enough."""
    rows = np.flatnonzero(~noted)
    division = _likeliest_division(entities.values[rows])
    totals = np.flatnonzero(noted).tolist()
    has_average = any(not figures.outweighs(entities.values, total, rows) for total in totals)
    needed = _LOG_ODDS
    # Groups are likely where the table has an average of everything, and none has been found.
    if has_average and len(totals) < 3:
        needed = _LOG_ODDS_BESIDE_TOTAL
    if division.log_odds > needed:
        yield Suspicion(entities.mask(rows[division.rows]), msg("totals.average_of_run"))


def _likeliest_division(values: Matrix) -> _Division:
    """The best division in either layout and either direction."""
    if not _FEWEST_ROWS <= len(values) <= _MOST_ROWS:
        return _NO_DIVISION
    scores = _normal_scores(figures.finely_graded(values))
    if scores.shape[1] < 2:
        return _NO_DIVISION
    # Neighbours are often alike, so a row among its run is judged by how neighbours differ.
    local = _whitened(scores, np.diff(scores, axis=0) / math.sqrt(2))
    overall = _whitened(scores, scores)
    best = _NO_DIVISION
    forward = np.arange(len(values))
    for order in (forward, forward[::-1]):
        for division in (_averages_as_headings(local[order]), _averages_in_a_block(overall[order])):
            if division.log_odds > best.log_odds:
                best = _Division(order[division.rows].tolist(), division.log_odds)
    return best


def _normal_scores(values: Matrix) -> Matrix:
    """Each column as the normal quantiles of its ranks, so that skew does not matter."""
    count = len(values)
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    columns = [np.interp(column, np.sort(column), quantiles) for column in values.T]
    return np.array(columns).reshape(-1, count).T


def _whitened(scores: Matrix, deviations: Matrix) -> Matrix:
    """The rows along the main axes of `deviations`, on each of which those have unit variance."""
    _, spreads, axes = np.linalg.svd(deviations, full_matrices=False)
    usable_axes = int((spreads > _SMALLEST_SPREAD * spreads[0]).sum())
    kept = min(usable_axes, _MOST_DIMENSIONS, len(scores) // _ROWS_PER_DIMENSION)
    return np.asarray(scores @ axes[:kept].T / spreads[:kept] * math.sqrt(len(deviations)))


def _averages_as_headings(points: Matrix) -> _Division:
    """The best division in which each average stands above its run, after at most one whole."""
    count, dimensions = points.shape
    running = np.vstack([np.zeros(dimensions), points.cumsum(axis=0)])
    # For each row, these are the odds of the best division from there on, and its next heading.
    log_odds = np.append(np.full(count, -np.inf), 0.0)
    next_head = np.full(count, count)
    for head in reversed(range(count - _SHORTEST_RUN)):
        ends = np.arange(head + 1 + _SHORTEST_RUN, count + 1)
        sizes = ends - head - 1
        means = (running[ends] - running[head + 1]) / sizes[:, None]
        distances = np.square(points[head] - means).sum(axis=1)
        as_average = _log_density(distances, _WEIGHTING / sizes, dimensions)
        as_member = _log_density(distances, 1 + 1 / sizes, dimensions)
        # Each run pays for the freedom to end where it likes.
        odds_by_end = as_average - as_member - np.log(2 * sizes) + log_odds[ends]
        log_odds[head] = odds_by_end.max()
        next_head[head] = ends[odds_by_end.argmax()]
    # The first row may be the whole, above the first heading. That freedom costs 1.
    heads = [0]
    best_odds = log_odds[0]
    if log_odds[1] - 1 > best_odds:
        heads = [1]
        best_odds = log_odds[1] - 1
    while next_head[heads[-1]] < count:
        heads.append(int(next_head[heads[-1]]))
    if len(heads) < 2:
        return _NO_DIVISION
    return _Division(sorted({0, *heads}), float(best_odds))


def _averages_in_a_block(points: Matrix) -> _Division:
    """The best division in which the first rows are the averages of the others' runs, in order."""
    count, dimensions = points.shape
    running = np.vstack([np.zeros(dimensions), points.cumsum(axis=0)])
    # These have a row for each start of a run, and a column for each end.
    sizes = np.arange(count + 1)[None] - np.arange(count + 1)[:, None]
    divisors = np.maximum(sizes, 1)
    means = (running[None] - running[:, None]) / divisors[:, :, None]
    # For each of the first rows, these are the odds that it is the average of each run.
    fits = []
    for point in points[: min(_MOST_GROUPS, count // _ROWS_PER_GROUP)]:
        distances = np.square(point - means).sum(axis=2)
        as_average = _log_density(distances, _WEIGHTING / divisors, dimensions)
        as_member = -np.square(point).sum() / 2
        fits.append(np.where(sizes >= _SHORTEST_RUN, as_average - as_member, -np.inf))
    best = _NO_DIVISION
    for groups in range(2, len(fits) + 1):
        odds_by_end = fits[0][groups]
        for fit in fits[1:groups]:
            odds_by_end = (odds_by_end[:, None] + fit).max(axis=0)
        ways_to_divide = math.comb(count - _SHORTEST_RUN * groups - 1, groups - 1)
        log_odds = float(odds_by_end[count] - math.log(ways_to_divide))
        if log_odds > best.log_odds:
            best = _Division(list(range(groups)), log_odds)
    return best


def _log_density(distances: Matrix, variances: Matrix, dimensions: int) -> Matrix:
    """The log density of a round normal distribution at squared `distances`, less its constant."""
    return np.asarray(-distances / (2 * variances) - dimensions / 2 * np.log(variances))
