"""Ward's tree, without the matrix of all distances that makes SciPy's slow and large."""

import numpy as np
from scipy.spatial.distance import cdist

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.threads import in_threads

_BLOCK_CELLS = 400_000


def ward_tree(points: Matrix) -> Matrix:
    """The merges of (n, d) points as SciPy lists them: two clusters, their distance and size.

    No merge brings a cluster nearer to a third than the nearer of its parts was. So any two that
    are each other's nearest can be merged at once, and only those who pointed at them look again.
    """
    centres, names, place = np.unique(points, axis=0, return_index=True, return_inverse=True)
    size, height, merges = np.ones(len(centres)), np.zeros(len(centres)), list[Matrix]()
    for row in np.setdiff1d(np.arange(len(points)), names):  # copies would take a round each
        own = place[row]
        size[own] += 1
        merges.append(np.array([[names[own], row, 0, size[own]]]))
        names[own] = len(points) + len(merges) - 1
    made = len(points) + len(merges)
    nearest, cost = np.full(len(centres), -1), np.zeros(len(centres))
    while len(centres) > 1:
        stale = np.flatnonzero(nearest < 0)
        nearest[stale], cost[stale] = _nearest(centres, size, stale)
        nearest[nearest[cost.argmin()]] = cost.argmin()  # among ties, no two need agree
        every = np.arange(len(centres))
        a = np.flatnonzero((nearest[nearest] == every) & (every < nearest))
        b = nearest[a]
        height[a] = np.max([np.sqrt(2 * cost[a]), height[a], height[b]], axis=0)
        size[a] += size[b]
        centres[a] += (centres[b] - centres[a]) * (size[b] / size[a])[:, None]
        merges.append(np.column_stack([names[a], names[b], height[a], size[a]]))
        names[a] = np.arange(made, made := made + len(a))
        kept = np.delete(every, b)
        nearest = np.where(np.isin(nearest, [a, b]), -1, np.searchsorted(kept, nearest))[kept]
        centres, names = centres[kept], names[kept]
        size, height, cost = size[kept], height[kept], cost[kept]
    tree = np.vstack(merges)
    order = np.argsort(tree[:, 2], kind="stable")
    renamed = np.append(np.arange(len(points)), len(points) + np.argsort(order))
    tree[:, :2] = np.sort(renamed[tree[:, :2].astype(np.int64)], axis=1)
    return tree[order]


def _nearest(centres: Matrix, size: Vector, some: Integers) -> tuple[Vector, Vector]:
    """For some clusters, the merge that adds least to the sum of squares, and what it adds."""
    inverse = 1 / size

    def block(rows: Integers) -> Matrix:
        cost, at = cdist(centres[rows], centres, "sqeuclidean"), np.arange(len(rows))
        cost /= inverse[rows, None] + inverse
        cost[at, rows] = np.inf
        return np.array([best := cost.argmin(axis=1), cost[at, best]])

    blocks = np.array_split(some, len(some) * len(centres) // _BLOCK_CELLS + 1)
    nearest, cost = np.hstack(list(in_threads(block, blocks)))
    return nearest, cost
