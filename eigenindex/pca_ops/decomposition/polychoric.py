"""Correlations of the normal variables that are taken to lie behind ratings and yes-or-no answers.

Pearson's correlation understates how closely two coarse ratings are related. Under
`matrix: polychoric`, a run sums `tabulate` over its batches, gives the total to
`mixed_correlation`, and analyses the `nearest_correlation` to that in place of Pearson's matrix.

A column with a few distinct values, its levels, is ordinal. The points on the unseen normal
variable at which one level gives way to the next are its thresholds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# A column with more distinct values than this is continuous, as in psych's `mixedCor`.
MOST_LEVELS = 8
# Every pair of ordinal columns has its own search, and this limit keeps them to about 20,000.
MOST_INDICATORS = 200

# psych's correction for continuity: a cell without rows counts as half a row.
_EMPTY_CELL = 0.5
# The terms of a continuous column: whether it is known, its value, and the square of that.
_CONTINUOUS_TERMS = 3

# Owen's formula divides by each threshold, so one of 0 is moved aside by this much.
_NEAR_ZERO = 1e-12
# A normal variable has no weight beyond this many standard deviations that a float64 could show.
_FURTHEST_THRESHOLD = 9
# A cell's probability is a difference of numbers up to 1, so a smaller one is only rounding.
_LEAST_PROBABILITY = 1e-15
# So many halvings find a correlation to within 2e-9.
_BISECTIONS = 29

# An eigenvalue above this is not negative but for rounding.
_LEAST_EIGENVALUE = -1e-12
# Higham's method ends when the diagonal is this near to 1.
_DIAGONAL_TOLERANCE = 1e-10
_MOST_PROJECTIONS = 500


def tabulate(x: Matrix, weights: Vector, levels: Sequence[Vector], center: Vector) -> Matrix:
    """Give weighted cross-products of (p, n) data with gaps, which add up over batches.

    Each column is expanded into terms. An ordinal one has a 0/1 term for each level, so that the
    cross-products of two are their contingency table. A continuous one has three terms: whether it
    is known, its value, and the square of that.

    Args:
        x: The data, with NaN for a gap.
        weights: The rows' weights.
        levels: Each column's ascending levels, which are empty for a continuous one.
        center: A typical value of each column. It is subtracted so that squares stay precise.
    """
    terms: list[Matrix] = []
    for values, column_levels, column_center in zip(x, levels, center, strict=True):
        if len(column_levels):
            terms.append(values == column_levels[:, None])
        else:
            centred = np.nan_to_num(values - column_center)
            terms.append(np.array([~np.isnan(values), centred, centred * centred]))
    design = np.vstack(terms) * np.sqrt(weights)
    return design @ design.T


def mixed_correlation(table: Matrix, levels: Sequence[Vector]) -> Matrix:
    """Give the (p, p) correlations of ordinal and continuous columns, as psych's ``mixedCor`` does.

    Two ordinal columns get the polychoric correlation, two continuous ones Pearson's, and one of
    each the polyserial. Each pair uses the rows that have both.

    Args:
        table: The sum of `tabulate` over all rows, with weights that have a mean of 1.
        levels: As they were given to `tabulate`.

    Example:
        >>> answers = np.repeat([[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]], [40, 20, 20, 40], 1)
        >>> levels = [np.array([0.0, 1.0])] * 2
        >>> table = tabulate(answers, np.ones(120), levels, center=np.zeros(2))
        >>> float(mixed_correlation(table, levels)[0, 1].round(3))  # Pearson's is 0.333
        0.5
    """
    columns = _read_columns(table, levels)
    # Pearson's correlations of the level numbers, corrected for the coarseness of each column.
    corrections = np.array([_polyserial_correction(column) for column in columns])
    correlation: Matrix = np.clip(
        _pairwise_pearson(table, columns) * np.outer(corrections, corrections), -1, 1
    )
    ordinal = [position for position, column in enumerate(columns) if column.level_count]
    pairs = list(combinations(ordinal, 2))
    if pairs:
        first, second = np.array(pairs).T
        polychoric = _polychoric(table, columns, pairs)
        correlation[first, second] = polychoric
        correlation[second, first] = polychoric
    np.fill_diagonal(correlation, 1.0)
    return correlation


def nearest_correlation(matrix: Matrix) -> Matrix:
    """Give the nearest correlation matrix that has no negative eigenvalue, by Higham's method.

    Correlations that were estimated pair by pair need not fit together. The method alternates
    between removing negative eigenvalues and restoring the diagonal. A valid matrix is given back.
    """
    if np.linalg.eigvalsh(matrix)[0] > _LEAST_EIGENVALUE:
        return matrix
    unit_diagonal = matrix
    correction = np.zeros(matrix.shape)  # Dykstra's, without which the limit is not the nearest
    for _ in range(_MOST_PROJECTIONS):
        start = unit_diagonal - correction
        values, vectors = np.linalg.eigh(start)
        semidefinite = (vectors * np.maximum(values, 0)) @ vectors.T
        correction = semidefinite - start
        unit_diagonal = semidefinite.copy()
        np.fill_diagonal(unit_diagonal, 1.0)
        if np.abs(np.diag(semidefinite) - 1).max() < _DIAGONAL_TOLERANCE:
            break
    root = np.sqrt(np.diag(semidefinite))
    scaled: Matrix = semidefinite / np.outer(root, root)
    return scaled


@dataclass(frozen=True)
class _Column:
    """What the table of cross-products says about one column.

    Attributes:
        terms: The positions of its terms in the table.
        counts: The weight of the rows at each level. It is empty for a continuous column.
        thresholds: The lower threshold of each level, starting with minus infinity. Infinities
            follow, up to one length for all columns.
    """

    terms: Integers
    counts: Vector
    thresholds: Vector

    @property
    def level_count(self) -> int:
        """The number of levels, which is 0 for a continuous column."""
        return len(self.counts)


def _read_columns(table: Matrix, levels: Sequence[Vector]) -> list[_Column]:
    """Find each column's terms, and place its thresholds by the shares of rows below them."""
    from scipy.special import ndtri

    most_levels = max(len(column_levels) for column_levels in levels)
    columns = []
    start = 0
    for column_levels in levels:
        level_count = len(column_levels)
        terms = start + np.arange(level_count or _CONTINUOUS_TERMS)
        start += len(terms)
        counts = np.empty(0)
        thresholds = np.full(most_levels + 1, np.inf)
        if level_count:
            counts = table[terms, terms]
            thresholds[:level_count] = ndtri((np.cumsum(counts) - counts) / counts.sum())
        columns.append(_Column(terms, counts, thresholds))
    return columns


def _polyserial_correction(column: _Column) -> float:
    """Give the factor from a correlation with a column's levels to one with its normal variable."""
    if not column.level_count:
        return 1.0
    sd = np.sqrt(np.cov(np.arange(column.level_count), aweights=column.counts, ddof=0))
    # The standard deviation, over the sum of the normal densities at the thresholds.
    correction = sd * np.sqrt(2 * np.pi) / np.exp(-(column.thresholds**2) / 2).sum()
    if column.level_count == 2:
        # psych's biserial correlation takes the other column's standard deviation with n - 1.
        correction *= np.sqrt(1 - 1 / column.counts.sum())
    return float(correction)


def _pairwise_pearson(table: Matrix, columns: Sequence[_Column]) -> Matrix:
    """Give Pearson's correlations over the rows that have both columns, or 0 where undefined.

    The values of an ordinal column are taken to be 0, 1, 2 and so on.
    """
    # These three (p, terms) matrices turn a column's terms into 1, its value and its square.
    powers = np.zeros((3, len(columns), len(table)))
    for position, column in enumerate(columns):
        if column.level_count:
            level_numbers = np.arange(column.level_count)
            powers[:, position, column.terms] = level_numbers ** np.arange(3)[:, None]
        else:
            powers[:, position, column.terms] = np.eye(_CONTINUOUS_TERMS)
    known, value, square = powers
    # Entry (j, k) of each is a sum for column j, over the rows in which column k is known too.
    counts = known @ table @ known.T
    sums = value @ table @ known.T
    squares = square @ table @ known.T
    with np.errstate(all="ignore"):
        centred_squares = squares - sums**2 / counts
        centred_products = value @ table @ value.T - sums * sums.T / counts
        pearson: Matrix = centred_products / np.sqrt(centred_squares * centred_squares.T)
    return np.nan_to_num(pearson)


def _polychoric(
    table: Matrix, columns: Sequence[_Column], pairs: Sequence[tuple[int, int]]
) -> Vector:
    """Give the polychoric correlation of each pair of ordinal columns.

    psych has three conventions for empty cells and for thresholds, which are followed here. They
    agree where no cell is empty and no value is missing.
    """
    most_levels = max(column.level_count for column in columns)
    rating_lengths = {column.level_count for column in columns if column.level_count > 2}
    cells = np.zeros((len(pairs), most_levels, most_levels))
    row_thresholds = np.array([columns[first].thresholds for first, _ in pairs])
    column_thresholds = np.array([columns[second].thresholds for _, second in pairs])
    for pair, (first, second) in enumerate(pairs):
        counts = table[np.ix_(columns[first].terms, columns[second].terms)]
        height, width = counts.shape
        corrected = np.where(counts > 0, counts, _EMPTY_CELL)
        total = counts.sum()
        if height == width == 2:
            # Two yes-or-no answers: empty cells are corrected.
            counts = corrected
        elif total and (height != width or len(rating_lengths) > 1):
            # Scales of mixed lengths: empty cells are corrected at the levels that occur, and the
            # pair gets thresholds of its own.
            counts = corrected * np.outer(counts.any(axis=1), counts.any(axis=0))
            row_thresholds[pair, 1:height] = _inner_thresholds(counts.sum(axis=1), total)
            column_thresholds[pair, 1:width] = _inner_thresholds(counts.sum(axis=0), total)
        # Otherwise all ratings have one length, and the counts stay as they are.
        cells[pair, :height, :width] = counts
    return _likeliest_correlations(cells, row_thresholds, column_thresholds)


def _inner_thresholds(counts: Vector, total: float) -> Vector:
    """Give the thresholds between levels. Corrected counts can exceed the total that was seen."""
    from scipy.special import ndtri

    thresholds: Vector = ndtri(np.minimum(np.cumsum(counts)[:-1] / total, 1))
    return thresholds


def _likeliest_correlations(
    cells: Matrix, row_thresholds: Matrix, column_thresholds: Matrix
) -> Vector:
    """Find the correlation under which each contingency table is likeliest, for all at once.

    It bisects on the slope of the log likelihood. As in Owen's formula for the bivariate normal
    distribution, h and k are the corners of the cells and r is the correlation.

    Args:
        cells: The (pairs, levels, levels) counts.
        row_thresholds: The (pairs, levels + 1) edges of the tables' rows.
        column_thresholds: The same for their columns.
    """
    from scipy.special import ndtr, owens_t

    h = _finite_and_nonzero(row_thresholds)[:, :, None]
    k = _finite_and_nonzero(column_thresholds)[:, None, :]
    part_without_r = (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
    r = np.zeros((len(cells), 1, 1))
    step = 1.0
    for _ in range(_BISECTIONS):
        root = np.sqrt(1 - r * r)
        cumulative = (
            part_without_r
            - owens_t(h, (k - r * h) / (h * root))
            - owens_t(k, (h - r * k) / (k * root))
        )
        # The derivative of that by r is the density. Its positive factor cannot change a sign.
        density = np.exp((2 * r * h * k - h * h - k * k) / (2 * root**2))
        probability = np.maximum(_within_cells(cumulative), _LEAST_PROBABILITY)
        slope = (cells * _within_cells(density) / probability).sum((1, 2), keepdims=True)
        step /= 2
        r += step * np.sign(slope)
    return r.ravel()


def _finite_and_nonzero(thresholds: Matrix) -> Matrix:
    nonzero = np.where(thresholds == 0, _NEAR_ZERO, thresholds)
    return np.clip(nonzero, -_FURTHEST_THRESHOLD, _FURTHEST_THRESHOLD)


def _within_cells(at_corners: Matrix) -> Matrix:
    """Turn a cumulative function at the corners of each table's cells into its amount in each."""
    return np.diff(np.diff(at_corners, axis=1), axis=2)
