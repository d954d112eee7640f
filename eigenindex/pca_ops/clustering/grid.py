"""Clusters as connected regions of dense cells in a grid, after Agrawal and others' CLIQUE.

This is `clusters.method: grid`. It finds clusters of any shape, and only counts rows into cells,
so it suits large tables. Rows outside every dense region are noise.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from eigenindex.pca_ops.arrays import Integers, Matrix

# With more components than this, nearly every row would have a cell to itself.
MOST_DIMENSIONS = 4
# The grid's extent is measured between these quantiles, so that a stray row cannot coarsen it.
_EXTENT_QUANTILES = (0.001, 0.999)
# A cell is dense if it has this share of the rows that the typical row shares its cell with. It
# was chosen by judgement, to keep the thin parts of a cluster but not the gaps between clusters.
_DENSE_SHARE = 0.2
# A lone row does not make its cell dense, unless no cell has more.
_FEWEST_DENSE_ROWS = 2
# A cell's own points are within half a side of its centre, and its neighbours' within this many.
_REACH_OF_A_CELL = 1.5

# Without a given number of cells, these numbers along the longest axis are tried on a sample.
_CELLS_TRIED = np.geomspace(4, 120, 40)
_TRIAL_ROWS = 20_000
# A grid that leaves a larger share of the rows as noise is too fine, and ends the trials.
_MOST_NOISE = 0.15
# Several clusters are believed if this many grids in a row agree on their number.
_FEWEST_AGREEING = 3


@dataclass(frozen=True, kw_only=True)
class GridClusters:
    """The clusters in a grid of one size.

    Attributes:
        side: The length of a cell's side.
        centres: The (m, d) centres of the cells that belong to clusters, in units of `side`.
        labels: The cluster of each of those cells, counted from 1.
        noise_share: The share of the rows that are neither in such a cell nor beside one.
    """

    side: float
    centres: Matrix
    labels: Integers
    noise_share: float

    @property
    def count(self) -> int:
        """The number of clusters."""
        return int(self.labels.max(initial=0))


def grid_clusters(points: Matrix, cells: int | None, min_size: int) -> GridClusters:
    """Find the dense regions of some points, in their first `MOST_DIMENSIONS` dimensions.

    Args:
        points: The (n, d) points, in a shuffled order.
        cells: The number of cells along the longest axis, or None to choose it.
        min_size: The fewest rows that make a region a cluster.
    """
    points = points[:, :MOST_DIMENSIONS]
    extents = np.ptp(np.quantile(points, _EXTENT_QUANTILES, axis=0), axis=0)
    extent = float(extents.max()) or 1.0
    if cells:
        return _dense_regions(points * cells / extent, side=extent / cells, min_size=min_size)
    side = _steadiest_side(points, extent, min_size)
    return _dense_regions(points / side, side=side, min_size=min_size)


def nearest_cell(points: Matrix, centres: Matrix) -> Integers:
    """Give the position of the cell that each point is in or beside, or one past the last for none.

    Both arguments are in units of a cell's side.
    """
    nearest: Integers
    _, nearest = KDTree(centres).query(points, p=np.inf, distance_upper_bound=_REACH_OF_A_CELL)
    return nearest


def _steadiest_side(points: Matrix, extent: float, min_size: int) -> float:
    """Try ever finer grids, and take the middle of the longest run that agree on the count."""
    sample = points[:_TRIAL_ROWS]
    sample_min_size = min_size * len(sample) // len(points)
    grids: list[GridClusters] = []
    for side in (extent / _CELLS_TRIED).tolist():
        grid = _dense_regions(sample / side, side=side, min_size=sample_min_size)
        if grids and grid.noise_share > _MOST_NOISE:
            break
        grids.append(grid)
    runs = [list(run) for _, run in groupby(grids, key=lambda grid: grid.count)]
    # Coarse grids always give one cluster, so a run of them is no evidence against more.
    runs_of_several = [run for run in runs if run[0].count > 1 and len(run) >= _FEWEST_AGREEING]
    longest = max(runs_of_several or runs, key=len)
    return longest[len(longest) // 2].side


def _dense_regions(points: Matrix, *, side: float, min_size: int) -> GridClusters:
    """Join the dense cells that touch into regions. The points are in units of the `side`."""
    centres, counts = _occupied_cells(points)
    # The mean over all rows of the count in the row's cell is sum(counts²) / n.
    least_dense_count = _DENSE_SHARE * (counts @ counts) / len(points)
    is_dense = counts >= np.clip(least_dense_count, _FEWEST_DENSE_ROWS, counts.max())
    dense_centres = centres[is_dense]

    # Two cells touch, at least at a corner, if their centres are within 1 along every axis.
    first, second = KDTree(dense_centres).query_pairs(r=1, p=np.inf, output_type="ndarray").T
    size = len(dense_centres)
    touching = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    _, region = connected_components(touching, directed=False)

    rows_by_region = np.bincount(region, weights=counts[is_dense])
    in_cluster = rows_by_region[region] >= min_size
    cluster_centres = dense_centres[in_cluster]
    _, labels = np.unique(region[in_cluster], return_inverse=True)
    is_noise = nearest_cell(centres, cluster_centres) == len(cluster_centres)
    return GridClusters(
        side=side,
        centres=cluster_centres,
        labels=labels + 1,
        noise_share=float(counts[is_noise].sum() / len(points)),
    )


def _occupied_cells(points: Matrix) -> tuple[Matrix, Integers]:
    """Give the centres of the unit cells that have points, and how many each has."""
    centres = np.ascontiguousarray(np.floor(points) + 0.5)
    # Comparing rows as bytes is much faster than `np.unique` along an axis.
    as_bytes = centres.view(f"V{centres.itemsize * centres.shape[1]}").ravel()
    _, first_points, counts = np.unique(as_bytes, return_index=True, return_counts=True)
    return centres[first_points], counts
