"""Sparse subspace clustering, after Elhamifar and Vidal.

This is `clusters.method: sparse_subspace`. It groups rows whose indicators stand in the same linear
relations, even if the rows lie far apart. Each row is written as a sparse combination of the
others, which mostly picks rows of its own subspace. Spectral clustering then cuts the graph of
who picked whom.
"""

from itertools import combinations

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.threads import in_threads

# The lasso's penalty, as a share of the one at which a row's combination would be empty.
_LASSO_SHARE = 0.1
# A ridge penalty per row beside it (You, Li, Robinson and Vidal). The lasso alone links a row to
# so few others that a subspace falls apart.
_RIDGE_PER_ROW = 0.01
# Nesterov's method shrinks its error by about e in as many steps as the root of the problem's
# condition number. It is given this many times that.
_STEPS_PER_ROOT = 15
# So many rows are solved together, which keeps each thread's arrays small.
_ROWS_PER_BLOCK = 32

# A faint link between all rows, as a share of the mean one, keeps a few stray rows from passing for
# a cluster.
_FAINT_LINK = 0.01
# The most clusters that the eigengap may find, before those of one subspace are joined.
_MOST_PIECES = 30
# Two clusters are joined if one subspace misses their rows by at most this many times what two do.
_MOST_MISFIT_GROWTH = 2

# Singular values drop steeply where the signal ends. A drop counts if it is by the first factor or,
# where none is that large, if it is the largest and by at least the second. Chosen by judgement.
_STEEP_DROP = 2.0
_LEAST_DROP = 1.5
# Noise has steep drops of its own, unless there are this many rows for each dimension.
_ROWS_PER_DIMENSION = 3
# One stray row would add a dimension, so one row in this many is left out: those of most leverage.
_ROWS_PER_STRAY = 10

# Below these sizes, a figure of unit rows and a ratio of singular values are only rounding.
_ROUNDING = 1e-12
_NULL_SINGULAR_VALUE = 1e-8


def unit_rows(points: Matrix) -> Matrix:
    """Scale (n, d) points to length 1. A row of zeros stays as it is."""
    length = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(length > 0, length, 1.0)


def subspace_labels(rows: Matrix, count: int | None) -> Integers:
    """Label (n, d) unit rows by their subspace, from 0. Without a count, the data chooses it."""
    # A row and its copy would explain each other and nothing else, so each line counts once.
    first_on_line = (np.abs(rows @ rows.T) > 1 - _ROUNDING).argmax(axis=0)
    distinct, line_of_row = np.unique(first_on_line, return_inverse=True)
    lines = rows[distinct]

    affinity = _sparse_combinations(lines)
    affinity += affinity.T
    affinity += _FAINT_LINK * affinity.mean() + _ROUNDING
    labels = _spectral_labels(affinity, count)
    if count is None:
        labels = _join_pieces(lines, labels)
    _, without_holes = np.unique(labels, return_inverse=True)
    return without_holes[line_of_row]


def dimension(rows: Matrix) -> int:
    """Estimate the dimension of the subspace that some (n, d) rows lie near.

    It is at the last steep drop of their singular values, after which only noise is left.

    Example:
        >>> generator = np.random.default_rng(0)
        >>> dimension(generator.normal(size=(40, 2)) @ generator.normal(size=(2, 6)))
        2
    """
    rows = _without_strays(rows)
    values = np.linalg.svd(rows, compute_uv=False)
    if len(values) < 2 or not values[0]:
        return len(values)
    values = np.maximum(values, values[0] * _NULL_SINGULAR_VALUE)
    drops = (values[:-1] / values[1:])[: _most_dimensions(rows)]
    steep = np.flatnonzero(drops >= np.clip(drops.max(), _LEAST_DROP, _STEEP_DROP))
    if not len(steep):
        return len(values)
    return int(steep[-1]) + 1


def _most_dimensions(rows: Matrix) -> int:
    """Give the most dimensions that so many rows can tell from noise."""
    return max(len(rows) // _ROWS_PER_DIMENSION, 1)


def _without_strays(rows: Matrix) -> Matrix:
    """Leave out the rows of most leverage, which have a direction nearly to themselves."""
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    directions = left[:, values > values[0] * _NULL_SINGULAR_VALUE][:, : _most_dimensions(rows)]
    leverage = np.square(directions).sum(axis=1)
    kept_count = len(rows) - len(rows) // _ROWS_PER_STRAY
    return rows[np.argsort(leverage)[:kept_count]]


def _sparse_combinations(rows: Matrix) -> Matrix:
    """Write each row as a sparse combination of the others, by the elastic net.

    Returns:
        The (n, n) sizes of the coefficients, scaled so that each row's sum to 1.
    """
    ridge = _RIDGE_PER_ROW * len(rows)
    condition = 1 + np.linalg.norm(rows, 2) ** 2 / ridge

    def solve(block: Integers) -> Matrix:
        return np.abs(_elastic_net(rows, block, ridge=ridge, condition=condition))

    blocks = np.array_split(np.arange(len(rows)), len(rows) // _ROWS_PER_BLOCK + 1)
    sizes = np.vstack(list(in_threads(solve, blocks)))
    totals = sizes.sum(axis=1, keepdims=True)
    sizes /= np.where(totals > 0, totals, 1.0)
    return sizes


def _elastic_net(rows: Matrix, block: Integers, *, ridge: float, condition: float) -> Matrix:
    """Give the coefficients of all rows in the combinations for some of them, times the ridge.

    The dual problem has only a row's residual for unknowns, and Nesterov's method finds that for
    many rows at once. scikit-learn's coordinate descent takes minutes on nearly parallel rows.

    Args:
        rows: All the (n, d) unit rows.
        block: The positions of the rows to be explained.
        ridge: The ridge penalty.
        condition: The dual's condition number, which sets the step and the momentum.
    """
    targets = rows[block]
    itself = (np.arange(len(block)), block)  # no row may explain itself
    likeness = np.abs(targets @ rows.T)
    likeness[itself] = 0.0
    lasso = _LASSO_SHARE * likeness.max(axis=1, keepdims=True)
    momentum = 1 - 2 / (np.sqrt(condition) + 1)
    residual = targets
    last_step = targets
    for _ in range(int(_STEPS_PER_ROOT * np.sqrt(condition))):
        coefficients: Matrix = residual @ rows.T
        coefficients -= np.clip(coefficients, -lasso, lasso)  # soft thresholding
        coefficients[itself] = 0.0
        gradient = residual - targets + coefficients @ rows / ridge
        step = residual - gradient / condition
        residual = step + momentum * (step - last_step)
        last_step = step
    return coefficients


def _spectral_labels(affinity: Matrix, count: int | None) -> Integers:
    """Cut a graph into so many pieces or, without a count, at the largest gap in its spectrum."""
    from scipy.linalg import eigh
    from sklearn.cluster import KMeans

    size = len(affinity)
    root_degree = np.sqrt(affinity.sum(axis=1))
    normalised = affinity / np.outer(root_degree, root_degree)
    leading = min((count or _MOST_PIECES) + 1, size)
    ascending, vectors = eigh(normalised, subset_by_index=[size - leading, size - 1])
    if not count:
        gaps = np.append(-np.diff(ascending[::-1]), 0)
        count = int(gaps.argmax()) + 1
    count = min(count, size)
    embedding = unit_rows(vectors[:, ::-1][:, :count])
    labels: Integers = KMeans(count, n_init=10, random_state=0).fit_predict(embedding)
    return labels


def _join_pieces(rows: Matrix, labels: Integers) -> Integers:
    """Join clusters that lie in one subspace.

    Unit rows in a plane form a ring, which the eigengap takes for several arcs.
    """
    for first, second in combinations(np.unique(labels).tolist(), 2):
        if _share_a_subspace(rows[labels == first], rows[labels == second]):
            labels = np.where(labels == second, first, labels)
    return labels


def _share_a_subspace(first: Matrix, second: Matrix) -> bool:
    """Whether one subspace fits two sets of rows about as well as a subspace for each does."""
    if not len(first) or not len(second):  # one of them has already joined another
        return False
    dimensions = max(dimension(first), dimension(second))
    if dimensions >= first.shape[1]:  # the whole space fits anything
        return False
    apart = _misfit(first, dimensions) + _misfit(second, dimensions)
    together = _misfit(np.vstack([first, second]), dimensions)
    return together <= _MOST_MISFIT_GROWTH * apart + _ROUNDING


def _misfit(rows: Matrix, dimensions: int) -> float:
    """Give the sum of the rows' squared distances from their best subspace of some dimension."""
    return float(np.square(np.linalg.svd(rows, compute_uv=False)[dimensions:]).sum())
