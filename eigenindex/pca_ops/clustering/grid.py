"""Clusters as connected regions of dense cells, after Agrawal and others' CLIQUE."""

from itertools import groupby

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from eigenindex.pca_ops.arrays import Integers, Matrix

# With more components than this, nearly every row would have a cell to itself.
MOST_DIMENSIONS = 4
# A cell is dense with this share of the rows that the typical row shares its cell with.
_DENSE = 0.2
_MOST_NOISE = 0.15
_TRIAL_ROWS = 20_000


def grid_clusters(
    points: Matrix, cells: int | None, min_size: int
) -> tuple[float, Matrix, Integers]:
    """The side of a cell, the centres of the clusters' cells in sides, and their labels from 1.

    `cells` is their number along the longest axis. Without it, ever finer grids are tried, and one
    is taken from the longest run of them that agree on the number of clusters.
    """
    points = points[:, :MOST_DIMENSIONS]
    reach = float(np.ptp(np.quantile(points, [0.001, 0.999], axis=0), axis=0).max()) or 1.0
    if cells:
        return reach / cells, *_regions(points * cells / reach, min_size)[:2]
    some, tried = points[:_TRIAL_ROWS], list[tuple[int, float]]()
    for side in reach / np.geomspace(4, 120, 40):
        _, labels, noise = _regions(some / side, min_size * len(some) // len(points))
        if tried and noise > _MOST_NOISE:
            break
        tried.append((int(labels.max(initial=0)), side))
    runs = [list(run) for _, run in groupby(tried, lambda one: one[0])]
    # Coarse grids always give one cluster, so a run of them is no evidence against more.
    best = max(runs, key=lambda run: (run[0][0] > 1 and len(run) > 2, len(run)))
    side = float(best[len(best) // 2][1])
    return side, *_regions(points / side, min_size)[:2]


def _regions(points: Matrix, min_size: int) -> tuple[Matrix, Integers, float]:
    """The cells of the large enough regions, their labels, and the share of rows in none."""
    places = np.ascontiguousarray(np.floor(points) + 0.5)
    _, first, counts = np.unique(
        places.view(f"V{8 * places.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    dense = counts >= np.clip(_DENSE * (counts @ counts) / len(points), 2, counts.max())
    centres = places[first[dense]]
    pairs = KDTree(centres).query_pairs(1, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(centres),) * 2)
    region = connected_components(links, directed=False)[1]
    large = (np.bincount(region, counts[dense]) >= min_size)[region]
    centres, labels = centres[large], np.unique(region[large], return_inverse=True)[1] + 1
    outside = nearest_cell(places[first], centres) == len(centres)
    return centres, labels, float(counts[outside].sum() / len(points))


def nearest_cell(points: Matrix, centres: Matrix) -> Integers:
    """The place of the cell that each point is in or beside, or one past the last for neither."""
    found: Integers = KDTree(centres).query(points, p=np.inf, distance_upper_bound=1.5)[1]
    return found
