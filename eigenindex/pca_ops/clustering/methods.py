"""The clustering methods that a definition can name, and the stored form of their results.

A run finds clusters among the fitted rows once the index is fitted. scikit-learn does most of the
finding, and is imported only then because it is slow to load. What it finds is kept as plain
arrays in a `Clustering`, which can be stored as JSON and can assign rows that come later.

Rows are (n, d) points here, as scikit-learn has them. Usually they are component scores.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.clustering.subspaces import dimension, subspace_labels, unit_rows
from eigenindex.threads import in_threads

Method = Literal["kmeans", "ward", "hdbscan", "gaussian_mixture", "sparse_subspace", "grid"]

NOISE = 0  # the label of a row in no cluster

# Where the number of clusters is not given, up to this many are tried. More are hard to describe.
_MOST_CLUSTERS_TRIED = 10
# These samples bound the time of that search. A silhouette needs the distances of all pairs.
_TRIAL_ROWS = 20_000
_SILHOUETTE_ROWS = 3000
# Points that agree to this many decimals are the same but for rounding.
_DISTINCT_DECIMALS = 9

# By default a dense region is a cluster if it has one row in 50, and at least 5 rows.
_ROWS_PER_SMALLEST_CLUSTER = 50
_SMALLEST_CLUSTER = 5
# HDBSCAN judges density by at most this many neighbours. With more, most rows become noise.
_MOST_NEIGHBOURS = 15
# The floor on a mixture's variances, as a share of the smallest variance of any dimension. Without
# it, a cluster of a few rows collapses onto them and wins on likelihood.
_VARIANCE_FLOOR = 1e-3


@dataclass(frozen=True, kw_only=True)
class Clustering:
    """Clusters as m labelled anchors. A row takes the label of its nearest or likeliest anchor.

    Attributes:
        method: The method that found them.
        anchors: The (m, d) centres, for k-means and a mixture. For a grid they are the centres of
            its dense cells, in units of their `side`. Otherwise they are the fitted rows.
        labels: The cluster of each anchor, counted from 1, or `NOISE`.
        whitening: For a mixture, the (m, d, d) Cholesky factors of the clusters' precisions.
        log_prior: For a mixture, the logarithm of each cluster's share of the rows.
        dimensions: For subspaces, the dimension of each cluster's.
        silhouette: For k-means and Ward's method, the mean silhouette, from -1 to 1.
        side: For a grid, the length of a cell's side.
    """

    method: Method
    anchors: Matrix
    labels: tuple[int, ...]
    whitening: Matrix | None = None
    log_prior: Vector | None = None
    dimensions: tuple[int, ...] = ()
    silhouette: float | None = None
    side: float | None = None

    @property
    def count(self) -> int:
        """The number of clusters."""
        return max(self.labels, default=0)

    def assign(self, points: Matrix) -> Integers:
        """Give the label of each of (n, d) points."""
        labels: Integers = np.array([*self.labels, NOISE])[self._best_anchors(points)]
        return labels

    def renumbered(self, best_first: list[int]) -> "Clustering":
        """Number the clusters in the order of some of their labels. Any others become noise."""
        new_label = {old: new for new, old in enumerate(best_first, 1)}
        labels = tuple(new_label.get(label, NOISE) for label in self.labels)
        if not self.dimensions:
            return replace(self, labels=labels)
        dimensions = tuple(self.dimensions[old - 1] for old in best_first)
        return replace(self, labels=labels, dimensions=dimensions)

    def _best_anchors(self, points: Matrix) -> Any:
        """Give the position of each point's anchor, or one past the last for a point with none."""
        if self.whitening is not None and self.log_prior is not None:
            return _log_densities(points, self.anchors, self.whitening, self.log_prior).argmax(1)
        if self.method == "kmeans":
            # Half the squared distance, negated, less the part that is the same for all centres.
            nearness = points @ self.anchors.T - np.square(self.anchors).sum(axis=1) / 2
            return nearness.argmax(axis=1)
        if self.side:
            from eigenindex.pca_ops.clustering.grid import nearest_cell

            return nearest_cell(points[:, : self.anchors.shape[1]] / self.side, self.anchors)
        if self.method == "sparse_subspace":
            # In a subspace only a point's line through the origin matters, so nearness is by angle.
            return np.abs(unit_rows(points) @ self.anchors.T).argmax(axis=1)
        from scipy.spatial import KDTree

        _, nearest = KDTree(self.anchors).query(points)
        return nearest


def find_clusters(
    points: Matrix,
    method: Method,
    count: int | None,
    min_size: int | None = None,
    cells: int | None = None,
) -> Clustering:
    """Cluster some points, with fixed seeds.

    Args:
        points: The (n, d) points, in a fixed but shuffled order. The first ones serve as a sample.
        method: The method.
        count: The number of clusters, or None to choose it. HDBSCAN and the grid always choose.
        min_size: The fewest rows in a cluster, for those two.
        cells: The number of cells along the grid's longest axis, or None to choose it.

    Example:
        >>> points = np.array([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]])
        >>> clustering = find_clusters(points, "ward", count=None)
        >>> clustering.count, clustering.assign(np.array([[0.3], [4.0]]))
        (2, array([1, 2]))
    """
    min_size = min_size or max(_SMALLEST_CLUSTER, len(points) // _ROWS_PER_SMALLEST_CLUSTER)
    if method == "grid":
        return _grid(points, cells, min_size)

    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        # It warns of tables with fewer distinct rows than clusters, which simply get fewer.
        warnings.simplefilter("ignore", ConvergenceWarning)
        if method == "sparse_subspace":
            return _subspaces(points, count)
        if method == "hdbscan":
            return _hdbscan(points, min_size)
        if method == "gaussian_mixture":
            # Unlike a silhouette, its criterion can also find that there is only one cluster.
            return _mixture(points, _counts_to_try(points, count, fewest=1))
        if method == "kmeans":
            return _kmeans(points, _counts_to_try(points, count, fewest=2))
        return _ward(points, _counts_to_try(points, count, fewest=2))


def _counts_to_try(points: Matrix, count: int | None, *, fewest: int) -> list[int]:
    """List the given number of clusters, or else all the numbers that the points allow."""
    if count:
        return [count]
    distinct = len(np.unique(points[:_TRIAL_ROWS].round(_DISTINCT_DECIMALS), axis=0))
    most = max(min(_MOST_CLUSTERS_TRIED, distinct, len(points) - 1), 2)
    return list(range(fewest, most + 1))


def _best_count(counts: Sequence[int], merit: Callable[[int], float]) -> int:
    """Choose the count of the highest merit. A single one is not tried."""
    if len(counts) == 1:
        return counts[0]
    return counts[int(np.argmax(list(in_threads(merit, counts))))]


def _counted_from_one(labels: ArrayLike) -> tuple[int, ...]:
    """Turn scikit-learn's labels into ours. Its -1 for noise becomes `NOISE`."""
    return tuple((np.asarray(labels) + 1).tolist())


class _Silhouettes:
    """Judges labellings of some points by the first of them, whose distances are computed once."""

    def __init__(self, points: Matrix) -> None:
        from sklearn.metrics import pairwise_distances

        self._distances = pairwise_distances(points[:_SILHOUETTE_ROWS])

    def mean(self, labels: Integers) -> float:
        """Give the mean silhouette, or the worst possible where it is not defined."""
        from sklearn.metrics import silhouette_score

        sampled = labels[: len(self._distances)]
        if not 1 < len(np.unique(sampled)) < len(sampled):
            return -1.0
        return float(silhouette_score(self._distances, sampled, metric="precomputed"))


def _kmeans(points: Matrix, counts: Sequence[int]) -> Clustering:
    """Run k-means, with the count that has the best silhouette in a sample."""
    from sklearn.cluster import KMeans

    silhouettes = _Silhouettes(points)

    def fit(count: int, rows: Matrix) -> Any:
        return KMeans(count, n_init=10, random_state=0).fit(rows)

    def merit(count: int) -> float:
        return silhouettes.mean(fit(count, points[:_TRIAL_ROWS]).labels_)

    count = _best_count(counts, merit)
    kmeans = fit(count, points)
    return Clustering(
        method="kmeans",
        anchors=kmeans.cluster_centers_,
        labels=_counted_from_one(range(count)),
        silhouette=silhouettes.mean(kmeans.labels_),
    )


def _ward(points: Matrix, counts: Sequence[int]) -> Clustering:
    """Build Ward's tree, and cut it at the count that has the best silhouette."""
    from scipy.cluster.hierarchy import fcluster

    from eigenindex.pca_ops.clustering.ward import ward_tree

    tree = ward_tree(points)
    labellings = [fcluster(tree, count, "maxclust") for count in counts]
    silhouettes = _Silhouettes(points)
    merits = [silhouettes.mean(labels) for labels in labellings]
    labels = tuple(labellings[np.argmax(merits)].tolist())
    return Clustering(method="ward", anchors=points, labels=labels, silhouette=max(merits))


def _hdbscan(points: Matrix, min_size: int) -> Clustering:
    from sklearn.cluster import HDBSCAN

    min_size = min(min_size, len(points))
    neighbours = min(min_size, _MOST_NEIGHBOURS)
    hdbscan = HDBSCAN(min_cluster_size=min_size, min_samples=neighbours, copy=True)
    labels = _counted_from_one(hdbscan.fit_predict(points))
    return Clustering(method="hdbscan", anchors=points, labels=labels)


def _mixture(points: Matrix, counts: Sequence[int]) -> Clustering:
    """Fit a Gaussian mixture, with the count that has the lowest BIC in a sample."""
    from sklearn.mixture import GaussianMixture

    variance_floor = _VARIANCE_FLOOR * float(points.var(axis=0).min())
    sample = points[:_TRIAL_ROWS]
    # In d dimensions, d + 1 rows only just determine a covariance matrix. A cluster needs one
    # more, and as its size is a sum of probabilities, that is rounded.
    fewest_rows = points.shape[1] + 1.5

    def fit(count: int, rows: Matrix) -> Any:
        return GaussianMixture(count, n_init=3, reg_covar=variance_floor, random_state=0).fit(rows)

    def merit(count: int) -> float:
        trial = fit(count, sample)
        if count > 1 and trial.weights_.min() * len(sample) < fewest_rows:
            return -np.inf
        return -float(trial.bic(sample))

    count = _best_count(counts, merit)
    mixture = fit(count, points)
    return Clustering(
        method="gaussian_mixture",
        anchors=mixture.means_,
        labels=_counted_from_one(range(count)),
        whitening=mixture.precisions_cholesky_,
        log_prior=np.log(mixture.weights_),
    )


def _log_densities(points: Matrix, means: Matrix, whitening: Matrix, log_prior: Vector) -> Matrix:
    """Give the (n, m) log density of each point in each cluster of a mixture, less a constant."""
    squared_distances = [
        np.square((points - mean) @ factor).sum(axis=1)
        for mean, factor in zip(means, whitening, strict=True)
    ]
    peaks = log_prior + np.log(whitening.diagonal(axis1=1, axis2=2)).sum(axis=1)
    densities: Matrix = peaks - np.column_stack(squared_distances) / 2
    return densities


def _subspaces(points: Matrix, count: int | None) -> Clustering:
    rows = unit_rows(points)
    labels = subspace_labels(rows, count)
    dimensions = tuple(dimension(rows[labels == label]) for label in range(labels.max() + 1))
    return Clustering(
        method="sparse_subspace",
        anchors=rows,
        labels=_counted_from_one(labels),
        dimensions=dimensions,
    )


def _grid(points: Matrix, cells: int | None, min_size: int) -> Clustering:
    from eigenindex.pca_ops.clustering.grid import grid_clusters

    grid = grid_clusters(points, cells, min_size)
    labels = tuple(grid.labels.tolist())
    return Clustering(method="grid", anchors=grid.centres, labels=labels, side=grid.side)
