"""Correlations of the normal variables behind ratings and yes-or-no answers."""

from collections.abc import Sequence

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector

# A column with more distinct values than this is continuous.
MOST_LEVELS = 8
MOST_INDICATORS = 200
_EMPTY_CELL = 0.5


def tabulate(x: Matrix, weights: Vector, levels: Sequence[Vector], center: Vector) -> Matrix:
    """Weighted cross-products that add up over batches of (p, n) data with gaps.

    Each column gives a 0/1 row for each of its `levels` or, if it has none, rows for whether it is
    known, its value less its `center`, and the square of that.
    """
    rows: list[Matrix] = []
    for column, own, middle in zip(x, levels, center, strict=True):
        if len(own):
            rows.append(column == own[:, None])
        else:
            value = np.nan_to_num(column - middle)
            rows.append(np.array([~np.isnan(column), value, value * value]))
    design = np.vstack(rows) * np.sqrt(weights)
    return design @ design.T


def mixed_correlation(table: Matrix, levels: Sequence[Vector]) -> Matrix:
    """Polychoric, polyserial or Pearson's correlation of each pair, as psych's ``mixedCor``.

    `table` is from `tabulate`, with weights of mean 1. Each pair uses the rows that have both.
    """
    from scipy.special import ndtri

    sizes = np.array([len(own) for own in levels])
    ends = np.cumsum(np.where(sizes, sizes, 3))
    rows = np.split(np.arange(ends[-1]), ends[:-1])
    # What turns a column's rows into its count, its sum and its sum of squares.
    powers = np.zeros((3, len(sizes), ends[-1]))
    cuts = np.full((len(sizes), sizes.max() + 1), np.inf)
    stretch = np.ones(len(sizes))
    for j, (own, size) in enumerate(zip(rows, sizes, strict=True)):
        powers[:, j, own] = np.arange(size) ** np.arange(3)[:, None] if size else np.eye(3)
        if size:
            counts = table[own, own]
            cuts[j, :size] = ndtri((np.cumsum(counts) - counts) / counts.sum())
            spread = np.sqrt(np.cov(np.arange(size), aweights=counts, ddof=0))
            stretch[j] = spread * np.sqrt(2 * np.pi) / np.exp(-(cuts[j] ** 2) / 2).sum()
            stretch[j] *= np.sqrt(1 - 1 / counts.sum()) if size == 2 else 1  # a biserial's sd
    count, sums, squares = (one @ table @ powers[0].T for one in powers)
    with np.errstate(all="ignore"):
        spread = squares - sums**2 / count
        pearson = (powers[1] @ table @ powers[1].T - sums * sums.T / count) / np.sqrt(
            spread * spread.T
        )
    correlation: Matrix = np.clip(np.nan_to_num(pearson) * np.outer(stretch, stretch), -1, 1)
    first, second = np.nonzero(np.triu(np.outer(sizes, sizes), 1))
    cells = np.zeros((len(first), *[max(sizes.max(), 1)] * 2))
    both, alike = np.array([cuts[first], cuts[second]]), len(set(sizes[sizes > 2])) == 1
    for n, (j, k) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        counts = table[np.ix_(rows[j], rows[k])]
        padded = np.where(counts > 0, counts, _EMPTY_CELL)
        # psych's three conventions, which agree where no cell is empty and no value missing.
        if sizes[j] == sizes[k] == 2:
            counts = padded
        elif not (alike and sizes[j] == sizes[k]) and (total := counts.sum()):
            counts = padded * np.outer(counts.any(axis=1), counts.any(axis=0))
            for own, margin in zip(
                both[:, n], (counts.sum(axis=1), counts.sum(axis=0)), strict=True
            ):
                own[1 : len(margin)] = ndtri(np.minimum(np.cumsum(margin)[:-1] / total, 1))
        cells[n, : sizes[j], : sizes[k]] = counts
    if len(cells):
        correlation[first, second] = correlation[second, first] = _likeliest(cells, *both)
    np.fill_diagonal(correlation, 1.0)
    return correlation


def _likeliest(cells: Matrix, row_cuts: Matrix, column_cuts: Matrix) -> Vector:
    """The correlation under which each table is likeliest, by bisection on the slope."""
    from scipy.special import ndtr, owens_t

    # Owen's formula divides by each cut, and nothing lies beyond 9 standard deviations.
    h, k = (np.clip(np.where(cuts == 0, 1e-12, cuts), -9, 9) for cuts in (row_cuts, column_cuts))
    h, k = h[:, :, None], k[:, None, :]
    base = (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
    r, step = np.zeros((len(cells), 1, 1)), 1.0
    while (step := step / 2) > 1e-9:
        root = np.sqrt(1 - r * r)
        below = base - owens_t(h, (k - r * h) / (h * root)) - owens_t(k, (h - r * k) / (k * root))
        density = np.exp((2 * r * h * k - h * h - k * k) / (2 * root**2))
        chance, slope = (np.diff(np.diff(corners, axis=1), axis=2) for corners in (below, density))
        r += step * np.sign((cells * slope / np.maximum(chance, 1e-15)).sum((1, 2), keepdims=True))
    return r.ravel()


def nearest_correlation(matrix: Matrix) -> Matrix:
    """The nearest correlation matrix with no negative eigenvalue, by Higham's projections."""
    nearest, correction = matrix, np.zeros(matrix.shape)
    if np.linalg.eigvalsh(matrix)[0] > -1e-12:
        return matrix
    for _ in range(500):
        values, vectors = np.linalg.eigh(start := nearest - correction)
        definite = (vectors * np.maximum(values, 0)) @ vectors.T
        nearest, correction = definite.copy(), definite - start
        np.fill_diagonal(nearest, 1.0)
        if np.abs(np.diag(definite) - 1).max() < 1e-10:
            break
    root = np.sqrt(np.diag(definite))
    scaled: Matrix = definite / np.outer(root, root)
    return scaled
