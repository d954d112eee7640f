"""Ward's hierarchical clustering, without the matrix of all distances.

SciPy's version keeps that matrix, which makes it slow and large beyond a few thousand rows. This
one gives the same tree from the clusters' centres and sizes alone. A run cuts the tree for
`clusters.method: ward`, and reports draw it as a dendrogram.
"""

import numpy as np
from scipy.spatial.distance import cdist

from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.threads import in_threads

# Distances are computed in blocks of this many, about 3 MB, which fit in a processor's cache.
_BLOCK_CELLS = 400_000
_UNKNOWN = -1  # in place of a nearest cluster that has to be looked for


def ward_tree(points: Matrix) -> Matrix:
    """Merge (n, d) points into one cluster, always where the sum of squares grows least.

    No merge brings a cluster nearer to a third than the nearer of its parts was. So all pairs that
    are each other's nearest can be merged in one round, and only the clusters that were nearest to
    one of them have to look again.

    Returns:
        The (n - 1, 4) linkage matrix of `scipy.cluster.hierarchy`. Each line has the numbers of
        two clusters, the height at which they merge, and the size of the result. The points are
        numbered from 0, and the result of line i is n + i.

    Example:
        >>> ward_tree(np.array([[0.0], [1.0], [5.0]])).round(2)
        array([[0. , 1. , 1. , 2. ],
               [2. , 3. , 5.2, 3. ]])
    """
    forest = _Forest(points)
    while len(forest) > 1:
        forest.merge_mutual_neighbours()
    return _sorted_by_height(np.vstack(forest.merges), point_count=len(points))


class _Forest:
    """The clusters that are still apart, with an entry for each in every array.

    Attributes:
        merges: Blocks of lines of the linkage matrix, in the order in which they were made.
    """

    def __init__(self, points: Matrix) -> None:
        """Begin with a cluster for each distinct point."""
        self._centres, self._numbers, cluster_of_point = np.unique(
            points, axis=0, return_index=True, return_inverse=True
        )
        self._sizes = np.ones(len(self))
        self._heights = np.zeros(len(self))
        # The position of the cluster that each is cheapest to merge with, and what that would add
        # to the sum of squares.
        self._nearest = np.full(len(self), _UNKNOWN)
        self._costs = np.zeros(len(self))
        self._next_number = len(points)
        self.merges: list[Matrix] = []
        # Copies of a point are merged here, since they would otherwise take a round each.
        for copy in np.setdiff1d(np.arange(len(points)), self._numbers):
            cluster = cluster_of_point[copy]
            self._sizes[cluster] += 1
            self.merges.append(np.array([[self._numbers[cluster], copy, 0, self._sizes[cluster]]]))
            self._numbers[cluster] = self._next_number
            self._next_number += 1

    def __len__(self) -> int:
        return len(self._centres)

    def merge_mutual_neighbours(self) -> None:
        """Merge every two clusters that are each other's nearest. There is always such a pair."""
        self._find_nearest()
        # Among ties, no two clusters need have chosen each other, so the cheapest pair is made to.
        cheapest = self._costs.argmin()
        self._nearest[self._nearest[cheapest]] = cheapest
        positions = np.arange(len(self))
        is_mutual = self._nearest[self._nearest] == positions
        first = np.flatnonzero(is_mutual & (positions < self._nearest))
        second = self._nearest[first]
        self._absorb(first, second)
        self._nearest[np.isin(self._nearest, [first, second])] = _UNKNOWN
        self._keep(np.delete(positions, second))

    def _find_nearest(self) -> None:
        """Find the cheapest merge of each cluster whose nearest is not known."""
        inverse_sizes = 1 / self._sizes

        def search(block: Integers) -> tuple[Integers, Matrix]:
            costs = cdist(self._centres[block], self._centres, "sqeuclidean")
            costs /= inverse_sizes[block, None] + inverse_sizes
            lines = np.arange(len(block))
            costs[lines, block] = np.inf  # no cluster merges with itself
            nearest = costs.argmin(axis=1)
            return nearest, costs[lines, nearest]

        unknown = np.flatnonzero(self._nearest == _UNKNOWN)
        blocks = np.array_split(unknown, len(unknown) * len(self) // _BLOCK_CELLS + 1)
        for block, (nearest, costs) in zip(blocks, in_threads(search, blocks), strict=True):
            self._nearest[block] = nearest
            self._costs[block] = costs

    def _absorb(self, first: Integers, second: Integers) -> None:
        """Record the merges of some pairs, and put each result in the place of its first part."""
        # Rounding must not put a merge below one of its parts.
        heights = [np.sqrt(2 * self._costs[first]), self._heights[first], self._heights[second]]
        self._heights[first] = np.max(heights, axis=0)
        self._sizes[first] += self._sizes[second]
        second_share = (self._sizes[second] / self._sizes[first])[:, None]
        self._centres[first] += (self._centres[second] - self._centres[first]) * second_share
        parts = [self._numbers[first], self._numbers[second]]
        self.merges.append(np.column_stack([*parts, self._heights[first], self._sizes[first]]))
        self._numbers[first] = self._next_number + np.arange(len(first))
        self._next_number += len(first)

    def _keep(self, kept: Integers) -> None:
        """Drop all clusters but those at some ascending positions."""
        nearest = self._nearest[kept]
        self._nearest = np.where(nearest == _UNKNOWN, _UNKNOWN, np.searchsorted(kept, nearest))
        self._centres = self._centres[kept]
        self._numbers = self._numbers[kept]
        self._sizes = self._sizes[kept]
        self._heights = self._heights[kept]
        self._costs = self._costs[kept]


def _sorted_by_height(merges: Matrix, *, point_count: int) -> Matrix:
    """Put merges in SciPy's order, lowest first, and renumber their results to match."""
    order = np.argsort(merges[:, 2], kind="stable")
    new_numbers = np.append(np.arange(point_count), point_count + np.argsort(order))
    tree = merges[order]
    tree[:, :2] = np.sort(new_numbers[tree[:, :2].astype(np.int64)], axis=1)
    return tree
