"""Rows that are weighted means of a few rows that follow each other, wherever they stand.

               income   life span   jobless
    Islands      30.0        80.5       4.5
    Skerry       40.0        82.0       3.0
    Holm         20.0        79.0       6.0

The weights are unknown, but they are the same in every column. So a mean of k rows has k - 1 free
numbers, and each further column tests it. Geometrically, it lies in the simplex (the segment, the
triangle, and so on) that has its parts for corners. The chance that an unrelated row does is the
volume of that simplex, thickened by the row's distance from it, times the density of rows around
the row. That distance is called the *miss* here.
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
# The smallest test is of a mean of two rows, which needs this many columns.
_FEWEST_COLUMNS = 3
# There must be this many rows for each dimension that is kept.
_ROWS_PER_DIMENSION = 3
# Directions with under this share of the largest spread hold little but rounding.
_SMALLEST_SPREAD = 0.02
# Every part weighs at least this much. With less, the row is a copy of the other parts.
_LIGHTEST_PART = 0.01
# The density around a row is taken from its distance to this many of its nearest neighbours.
_NEIGHBOURS = 2
# A mean misses its simplex by under this share of its distance to the nearest row.
_MISS_TO_NEAREST = 0.1
# A miss of under this many rounding errors counts as exact. A row next to its parts need not be
# exact, since rates have different denominators and so slightly different weights. Any other row
# must be, because so many of them are tested.
_EXACT_WITHIN = 4
# If more than this share of the rows are blends, the table was interpolated or made by a formula.
_LARGEST_SHARE = 0.25
# The parts of a grand total are groups only if the table has this many rows for each of them.
_ROWS_PER_GROUP = 3
# A simplex with less volume than this is flat.
_SMALLEST_VOLUME = 1e-9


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
    """Suspect each row that is a weighted mean of some consecutive rows.

    If that row is the grand total and its parts are few, the parts are suspected instead. Where
    Germany is the mean of West and East, those two are groups of the other rows.

    Args:
        entities: The table's rows.
        noted: Marks the rows that are already known as totals or suspects.
    """
    if entities.are_periods or not _FEWEST_ROWS <= len(entities) <= _MOST_ROWS:
        return
    values = figures.finely_graded(entities.values)
    if values.shape[1] < _FEWEST_COLUMNS:
        return
    blends = [blend for blend in _blends(_whitened(values)) if not _is_copied(blend, entities)]
    if len({blend.row for blend in blends}) > _LARGEST_SHARE * len(entities):
        return
    whole = grand_total(entities, noted)
    for blend in blends:
        if blend.row == whole and _ROWS_PER_GROUP * len(blend.parts) <= len(entities):
            yield Suspicion(entities.mask(blend.parts), msg("totals.make_the_whole"))
        else:
            yield Suspicion(entities.mask([blend.row]), msg("totals.weighted_mean"))


def _is_copied(blend: _Blend, entities: Entities) -> bool:
    """Whether a row just shares most figures with a part, as the rows of one region may."""
    is_same = entities.values[blend.parts] == entities.values[blend.row]
    return bool(is_same.mean(axis=1).max() > 0.5)


def _whitened(values: Matrix) -> _Cloud:
    """Put the rows on their principal axes, each scaled to unit variance."""
    spreads = values.std(axis=0)
    centred = values - values.mean(axis=0)
    _, singular_values, axes = np.linalg.svd(centred / spreads, full_matrices=False)
    usable_axes = int((singular_values > _SMALLEST_SPREAD * singular_values[0]).sum())
    kept = min(usable_axes, _MOST_DIMENSIONS, len(values) // _ROWS_PER_DIMENSION)
    unit_variance_axes = axes[:kept].T / singular_values[:kept] * math.sqrt(len(values))
    transform = unit_variance_axes / spreads[:, None]
    # An error that is uniform over one unit has a standard deviation of 1 / sqrt(12) units.
    errors = np.array([rounding_unit(column) for column in values.T]) / math.sqrt(12)
    return _Cloud(
        points=centred @ transform,
        rounding=float(np.linalg.norm(errors[:, None] * transform) / math.sqrt(kept)),
    )


def _blends(cloud: _Cloud) -> Iterator[_Blend]:
    """Find the rows that lie too near to the simplex of some consecutive rows for chance.

    Every row is tested against every window of consecutive rows. A window is small enough to
    leave two dimensions or more outside its simplex. The matrices here are (windows, rows).
    """
    count, dimensions = cloud.points.shape
    nearest_distances, densities = _neighbourhoods(cloud)
    window_sizes = range(2, dimensions)
    rows = np.arange(count)
    for size in window_sizes:
        windows = np.arange(count - size + 1)[:, None] + np.arange(size)
        misses, volumes = _fit_simplices(cloud.points, windows)
        misses = np.maximum(misses, cloud.rounding)
        chances = densities * volumes[:, None] * _ball_volume(misses, dimensions - size + 1)

        # The chances are multiplied by the number of tests, as in Bonferroni's correction. A mean
        # mostly stands just above or below its parts, so those two rows are a family of their own.
        adjoins = (rows == windows[:, :1] - 1) | (rows == windows[:, -1:] + 1)
        rows_tested = np.where(adjoins, 2, count)
        tests = len(windows) * len(window_sizes) * rows_tested
        is_significant = tests * chances < _FALSE_ALARMS

        is_exact = misses < _EXACT_WITHIN * cloud.rounding
        is_clear = misses < _MISS_TO_NEAREST * nearest_distances
        is_close = np.where(adjoins, is_exact | is_clear, is_exact & is_clear)
        for window, row in np.argwhere(is_close & is_significant):
            yield _Blend(int(row), windows[window])


def _neighbourhoods(cloud: _Cloud) -> tuple[Vector, Vector]:
    """Give each row's distance to the nearest other row, and the density of rows around it."""
    count, dimensions = cloud.points.shape
    # Column k is the distance to the kth nearest neighbour, and column 0 that to the row itself.
    distances = np.sort(np.linalg.norm(cloud.points[:, None] - cloud.points, axis=2), axis=1)
    radii = np.maximum(distances[:, _NEIGHBOURS], cloud.rounding)
    densities = _NEIGHBOURS / (count * _ball_volume(radii, dimensions))
    return distances[:, 1], densities


def _fit_simplices(points: Matrix, windows: Integers) -> tuple[Matrix, Vector]:
    """Measure how far every point is from the simplex of each window, which is a row of `windows`.

    Returns:
        The (windows, points) distances to the simplices, and the volume of each. A distance is
        infinite if the point lies over the outside of the simplex, or the simplex is flat.
    """
    corners = points[windows]
    edges = corners[:, 1:] - corners[:, :1]
    offsets = points - corners[:, :1]
    weights = offsets @ np.linalg.pinv(edges)
    misses = np.linalg.norm(offsets - weights @ edges, axis=2)
    lightest = np.minimum(weights.min(axis=2), 1 - weights.sum(axis=2))
    volumes = np.linalg.svd(edges, compute_uv=False).prod(axis=1) / math.factorial(edges.shape[1])
    is_flat = volumes < _SMALLEST_VOLUME
    misses[(lightest < _LIGHTEST_PART) | is_flat[:, None]] = np.inf
    return misses, np.maximum(volumes, _SMALLEST_VOLUME)


def _ball_volume(radii: Matrix, dimensions: int) -> Matrix:
    unit_ball = math.pi ** (dimensions / 2) / math.gamma(dimensions / 2 + 1)
    return np.asarray(unit_ball * radii**dimensions)
