"""Sparse subspace clustering, after Elhamifar and Vidal."""

from itertools import combinations

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.threads import in_threads

# The lasso's penalty, as a share of the one at which a row's combination would be empty.
_PENALTY = 0.1
# A ridge penalty per row beside it (You, Li, Robinson and Vidal). The lasso alone links a row to
# so few others that a subspace falls apart.
_RIDGE = 0.01
_MOST_PIECES = 30


def unit_rows(points: Matrix) -> Matrix:
    """(n, d) points scaled to length 1. A row of zeros stays so."""
    length = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(length > 0, length, 1.0)


def subspace_labels(rows: Matrix, count: int | None) -> Integers:
    """Labels from 0 for (n, d) unit rows. Without a count, the largest eigengap gives it."""
    from scipy.linalg import eigh
    from sklearn.cluster import KMeans

    # A row and its copy would explain each other and nothing else, so each line counts once.
    first = (np.abs(rows @ rows.T) > 1 - 1e-12).argmax(axis=0)
    lines, copies = np.unique(first, return_inverse=True)
    affinity = _combinations(rows[lines])
    affinity += affinity.T
    # A faint link between all rows keeps a few stray ones from passing for a cluster.
    affinity += 0.01 * affinity.mean() + 1e-12
    root = np.sqrt(affinity.sum(axis=1))
    size, wanted = len(lines), min((count or _MOST_PIECES) + 1, len(lines))
    values, vectors = eigh(
        affinity / np.outer(root, root), subset_by_index=[size - wanted, size - 1]
    )
    values, vectors = values[::-1], vectors[:, ::-1]
    pieces = min(count or int(np.append(-np.diff(values), 0).argmax()) + 1, size)
    labels = KMeans(pieces, n_init=10, random_state=0).fit_predict(unit_rows(vectors[:, :pieces]))
    if count is None:
        labels = _join_pieces(rows[lines], labels)
    return np.unique(labels, return_inverse=True)[1][copies]


def _combinations(rows: Matrix) -> Matrix:
    """|C|: each row written as a sparse combination of the others, by the elastic net.

    Its dual has only a row's residual for unknowns, and Nesterov's method finds that for many rows
    at once. scikit-learn's coordinate descent takes minutes on rows that are nearly parallel.
    """
    size, ridge = len(rows), _RIDGE * len(rows)
    steepest = 1 + np.linalg.norm(rows, 2) ** 2 / ridge
    momentum = 1 - 2 / (np.sqrt(steepest) + 1)

    def of(some: Integers) -> Matrix:
        own, itself = rows[some], (np.arange(len(some)), some)
        likeness = np.abs(own @ rows.T)
        likeness[itself] = 0.0
        lasso, last, residual = _PENALTY * likeness.max(axis=1, keepdims=True), own, own
        for _ in range(int(15 * np.sqrt(steepest))):
            weights = residual @ rows.T
            weights -= np.clip(weights, -lasso, lasso)
            weights[itself] = 0.0
            step = residual - (residual - own + weights @ rows / ridge) / steepest
            last, residual = step, step + momentum * (step - last)
        return np.abs(weights)

    found = np.vstack(list(in_threads(of, np.array_split(np.arange(size), size // 32 + 1))))
    found /= np.maximum(found.sum(axis=1, keepdims=True), 1e-300)
    return found


def _join_pieces(rows: Matrix, labels: Integers) -> Integers:
    """Join clusters that lie in one subspace.

    Unit rows in a plane form a ring, which the eigengap takes for several arcs.
    """

    def misfit(points: Matrix, size: int) -> float:
        return float(np.square(np.linalg.svd(points, compute_uv=False)[size:]).sum())

    for first, second in combinations(np.unique(labels).tolist(), 2):
        a, b = rows[labels == first], rows[labels == second]
        if len(a) and len(b) and (size := max(dimension(a), dimension(b))) < rows.shape[1]:
            apart = misfit(a, size) + misfit(b, size)
            if misfit(np.vstack([a, b]), size) <= 2 * apart + 1e-12:
                labels = np.where(labels == second, first, labels)
    return labels


def dimension(rows: Matrix) -> int:
    """The dimension of the subspace that some rows lie near.

    It is at the last steep drop of their singular values, after which only noise is left.
    """
    # One stray row would add a dimension, so the tenth with the most leverage is left out.
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    leverage = np.square(left[:, values > values[0] * 1e-8][:, : max(len(rows) // 3, 1)]).sum(1)
    rows = rows[np.argsort(leverage)[: len(rows) - len(rows) // 10]]
    values = np.linalg.svd(rows, compute_uv=False)
    if len(values) < 2 or not values[0]:
        return len(values)
    values = np.maximum(values, values[0] * 1e-8)
    # Noise has steep drops of its own once there are few rows for each dimension.
    drops = (values[:-1] / values[1:])[: max(len(rows) // 3, 1)]
    steep = np.flatnonzero(drops >= max(min(2.0, drops.max()), 1.5))
    return int(steep[-1]) + 1 if len(steep) else len(values)
