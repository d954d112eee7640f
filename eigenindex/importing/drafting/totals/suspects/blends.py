"""Rows that are weighted means of a few rows that follow each other, wherever they stand.

               income   life span   jobless
    Islands      30.0        80.5       4.5
    Skerry       40.0        82.0       3.0
    Holm         20.0        79.0       6.0

The weights are unknown, but they are the same in every column. So a mean of k rows has k - 1 free
numbers, and each further column tests it. Geometrically, it lies in the simplex (the segment, the
triangle, and so on) that has its parts for corners. The chance that an unrelated row does is the
volume of that simplex, thickened by the miss, times the density of rows around it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.sums.amounts import rounding_unit
from eigenindex.importing.drafting.totals.suspects.outsiders import grand_total
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# How often a table without groups may have a row taken for a weighted mean.
_FALSE_ALARMS = 1e-3
# Fewer rows do not show their own density, and the search takes time with the square of the rows.
_FEWEST_ROWS = 10
_MOST_ROWS = 300
_MOST_DIMENSIONS = 8
# Directions with under this share of the largest spread hold little but rounding.
_SMALLEST_SPREAD = 0.02
# Every part weighs at least this much. With less, the row is a copy of the other parts.
_LIGHTEST_PART = 0.01
# The density around a row is taken from its distance to this many of its nearest neighbours.
_NEIGHBOURS = 2
# A mean misses its simplex by under this share of its distance to the nearest row.
_MISS_TO_NEAREST = 0.1
# Rates have different denominators, and so slightly different weights. That is allowed for beside
# the parts. Elsewhere the tries are so many that the miss must be within this many rounding errors.
_EXACT_WITHIN = 4
# If more than this share of the rows are blends, the table was interpolated or made by a formula.
_LARGEST_SHARE = 0.25


@dataclass(frozen=True)
class _Blend:
    """A `row` that is a weighted mean of the rows `parts`."""

    row: int
    parts: Integers


@dataclass(frozen=True)
class _Cloud:
    """The rows as `points` with unit variance in every direction, and their `rounding` error."""

    points: Matrix
    rounding: float


def weighted_means(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect each row that is a weighted mean of a run of others.

    If that row is the table's whole, as Germany is of West and East, a few rows cover everything.
    Then those are the groups.
    """
    if entities.are_periods or not _FEWEST_ROWS <= len(entities) <= _MOST_ROWS:
        return
    values = figures.finely_graded(entities.values)
    if values.shape[1] < 3:
        return
    blends = list(_blends(_whitened(values)))
    if len({blend.row for blend in blends}) > _LARGEST_SHARE * len(entities):
        return
    whole = grand_total(entities, noted)
    for blend in blends:
        if blend.row == whole and 3 * len(blend.parts) <= len(entities):
            yield Suspicion(entities.mask(blend.parts), msg("totals.make_the_whole"))
        else:
            yield Suspicion(entities.mask([blend.row]), msg("totals.weighted_mean"))


def _whitened(values: Matrix) -> _Cloud:
    """Put the rows on their principal axes, each scaled to unit variance."""
    spreads = values.std(axis=0)
    _, sizes, axes = np.linalg.svd((values - values.mean(axis=0)) / spreads, full_matrices=False)
    clear = int((sizes > _SMALLEST_SPREAD * sizes[0]).sum())
    kept = min(clear, _MOST_DIMENSIONS, len(values) // 3)
    transform = axes[:kept].T / sizes[:kept] * math.sqrt(len(values)) / spreads[:, None]
    # An error that is uniform over one unit has a standard deviation of 1 / sqrt(12) units.
    errors = np.array([rounding_unit(column) for column in values.T]) / math.sqrt(12)
    return _Cloud(
        points=(values - values.mean(axis=0)) @ transform,
        rounding=float(np.linalg.norm(errors[:, None] * transform) / math.sqrt(kept)),
    )


def _blends(cloud: _Cloud) -> Iterator[_Blend]:
    """Test every row against every run that leaves two dimensions or more in which to miss."""
    count, dimensions = cloud.points.shape
    gaps = np.sort(np.linalg.norm(cloud.points[:, None] - cloud.points, axis=2), axis=1)
    reach = np.maximum(gaps[:, _NEIGHBOURS], cloud.rounding)
    densities = _NEIGHBOURS / (count * _ball_volume(reach, dimensions))
    for size in range(2, dimensions):
        runs = np.arange(count - size + 1)[:, None] + np.arange(size)
        misses, volumes = _fit_simplices(cloud.points, runs)
        misses = np.maximum(misses, cloud.rounding)
        chances = densities * volumes[:, None] * _ball_volume(misses, dimensions - size + 1)
        # A mean mostly stands right beside its parts, so those two places are tried apart.
        rows = np.arange(count)
        adjoins = (rows == runs[:, :1] - 1) | (rows == runs[:, -1:] + 1)
        tries = len(runs) * (dimensions - 2) * np.where(adjoins, 2, count)
        is_exact = misses < _EXACT_WITHIN * cloud.rounding
        is_clear = misses < _MISS_TO_NEAREST * gaps[:, 1]
        is_close = np.where(adjoins, is_exact | is_clear, is_exact & is_clear)
        for run, row in np.argwhere(is_close & (tries * chances < _FALSE_ALARMS)):
            yield _Blend(int(row), runs[run])


def _fit_simplices(points: Matrix, runs: Integers) -> tuple[Matrix, Vector]:
    """Hold every point against the simplex of each of the (runs, size) `runs`.

    Returns:
        The (runs, points) distances to the simplices, and the volume of each. A distance is
        infinite if the point lies over the outside of the simplex, or the simplex is flat.
    """
    corners = points[runs]
    edges = corners[:, 1:] - corners[:, :1]
    offsets = points - corners[:, :1]
    weights = offsets @ np.linalg.pinv(edges)
    misses = np.linalg.norm(offsets - weights @ edges, axis=2)
    lightest = np.minimum(weights.min(axis=2), 1 - weights.sum(axis=2))
    volumes = np.linalg.svd(edges, compute_uv=False).prod(axis=1) / math.factorial(edges.shape[1])
    is_flat = volumes < 1e-9
    misses[(lightest < _LIGHTEST_PART) | is_flat[:, None]] = np.inf
    return misses, np.maximum(volumes, 1e-9)


def _ball_volume(radii: Matrix, dimensions: int) -> Matrix:
    unit_ball = math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
    return np.asarray(unit_ball * radii**dimensions)
