"""Clusters of rows. scikit-learn finds them; plain arrays store them and assign any row."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.clustering.subspaces import dimension, subspace_labels, unit_rows
from eigenindex.threads import in_threads

Method = Literal["kmeans", "ward", "hdbscan", "gaussian_mixture", "sparse_subspace", "grid"]

MOST_AUTO = 10
_SILHOUETTE_ROWS = 3000
_AUTO_ROWS = 20_000


@dataclass(frozen=True)
class Clustering:
    """A row takes the label of its nearest anchor, or of its likeliest one in a mixture.

    Anchors are the centres for k-means and a mixture, the centres of a grid's dense cells in
    units of their `side`, and the fitted rows themselves otherwise.
    Labels count from 1, and 0 is noise.
    """

    method: Method
    anchors: Matrix  # (m, d)
    labels: tuple[int, ...]
    whitening: Matrix | None = None  # (m, d, d) Cholesky factors of a mixture's precisions
    log_prior: Vector | None = None
    dimensions: tuple[int, ...] = ()  # of each cluster's subspace
    silhouette: float | None = None
    side: float | None = None

    @property
    def count(self) -> int:
        """The number of clusters."""
        return max(self.labels, default=0)

    def assign(self, points: Matrix) -> Integers:
        """The label of each of (n, d) points."""
        if self.whitening is not None and self.log_prior is not None:
            parts = zip(self.anchors, self.whitening, strict=True)
            far = np.column_stack([np.square((points - m) @ root).sum(axis=1) for m, root in parts])
            heights = self.log_prior + np.log(self.whitening.diagonal(0, 1, 2)).sum(axis=1)
            nearest = (heights - far / 2).argmax(axis=1)
        elif self.method == "kmeans":
            nearest = (points @ self.anchors.T - np.square(self.anchors).sum(1) / 2).argmax(axis=1)
        elif self.side:
            from eigenindex.pca_ops.clustering.grid import nearest_cell

            nearest = nearest_cell(points[:, : self.anchors.shape[1]] / self.side, self.anchors)
        elif self.method == "sparse_subspace":
            nearest = np.abs(unit_rows(points) @ self.anchors.T).argmax(axis=1)
        else:
            from scipy.spatial import KDTree

            nearest = KDTree(self.anchors).query(points)[1]
        labels: Integers = np.array([*self.labels, 0])[nearest]
        return labels

    def renumbered(self, best_first: list[int]) -> "Clustering":
        """The same clusters, numbered in the given order. Any left out become noise."""
        number = {old: new for new, old in enumerate(best_first, 1)}
        dimensions = tuple(self.dimensions[old - 1] for old in best_first if self.dimensions)
        labels = tuple(number.get(label, 0) for label in self.labels)
        return replace(self, labels=labels, dimensions=dimensions)


def find_clusters(
    points: Matrix,
    method: Method,
    count: int | None,
    min_size: int | None = None,
    cells: int | None = None,
) -> Clustering:
    """Cluster (n, d) points, given in a fixed and shuffled order. None chooses the count."""
    min_size = min_size or max(5, len(points) // 50)
    if method == "grid":
        from eigenindex.pca_ops.clustering.grid import grid_clusters

        side, centres, regions = grid_clusters(points, cells, min_size)
        return Clustering(method, centres, tuple(regions.tolist()), side=side)

    from sklearn.exceptions import ConvergenceWarning

    distinct = len(np.unique(points[:_AUTO_ROWS].round(9), axis=0))
    most = max(min(MOST_AUTO, distinct, len(points) - 1), 2)
    counts = [count] if count else list(range(2, most + 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        if method == "sparse_subspace":
            rows = unit_rows(points)
            labels = subspace_labels(rows, count)
            sizes = tuple(dimension(rows[labels == label]) for label in range(labels.max() + 1))
            return Clustering(method, rows, _from_one(labels), dimensions=sizes)
        if method == "gaussian_mixture":
            return _mixture(points, counts if count else [1, *counts])
        if method == "hdbscan":
            return _density(points, min_size)
        return _kmeans(points, counts) if method == "kmeans" else _ward(points, counts)


def _from_one(labels: Any) -> tuple[int, ...]:
    return tuple((np.asarray(labels) + 1).tolist())


def _silhouette(points: Matrix) -> Callable[[Integers], float]:
    """What gives the mean silhouette of any labels of these points."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    distances = pairwise_distances(points[:_SILHOUETTE_ROWS])

    def of(labels: Integers) -> float:
        if not 1 < len(np.unique(labels := labels[: len(distances)])) < len(distances):
            return -1.0
        return float(silhouette_score(distances, labels, metric="precomputed"))

    return of


def _kmeans(points: Matrix, counts: list[int]) -> Clustering:
    from sklearn.cluster import KMeans

    def fitted(count: int, rows: Matrix) -> Any:
        return KMeans(count, n_init=10, random_state=0).fit(rows)

    silhouette, count = _silhouette(points), counts[0]
    if len(counts) > 1:
        count = _best(counts, lambda count: silhouette(fitted(count, points[:_AUTO_ROWS]).labels_))
    model = fitted(count, points)
    labels = _from_one(range(count))
    return Clustering(
        "kmeans", model.cluster_centers_, labels, silhouette=silhouette(model.labels_)
    )


def _best(counts: list[int], merit: Callable[[int], float]) -> int:
    return counts[np.argmax(list(in_threads(merit, counts)))]


def _ward(points: Matrix, counts: list[int]) -> Clustering:
    from scipy.cluster.hierarchy import fcluster

    from eigenindex.pca_ops.clustering.ward import ward_tree

    tree = ward_tree(points)
    cuts = [fcluster(tree, count, "maxclust") - 1 for count in counts]
    scores = list(map(_silhouette(points), cuts))
    return Clustering("ward", points, _from_one(cuts[np.argmax(scores)]), silhouette=max(scores))


def _density(points: Matrix, min_size: int) -> Clustering:
    from sklearn.cluster import HDBSCAN

    size = min(min_size, len(points))
    model = HDBSCAN(min_cluster_size=size, min_samples=min(size, 15), copy=True)
    return Clustering("hdbscan", points, _from_one(model.fit_predict(points)))


def _mixture(points: Matrix, counts: list[int]) -> Clustering:
    from sklearn.mixture import GaussianMixture

    # The floor on a variance follows the data's own size. Without it, a cluster of a few rows
    # collapses onto them and wins on likelihood.
    floor = 1e-3 * float(points.var(axis=0).min())

    def fitted(count: int, rows: Matrix) -> Any:
        return GaussianMixture(count, n_init=3, reg_covar=floor, random_state=0).fit(rows)

    def bic(count: int) -> float:
        model = fitted(count, some)
        thin = count > 1 and model.weights_.min() * len(some) < points.shape[1] + 1.5
        return np.inf if thin else float(model.bic(some))

    some = points[:_AUTO_ROWS]
    count = _best(counts, lambda count: -bic(count)) if len(counts) > 1 else counts[0]
    model = fitted(count, points)
    labels, prior = _from_one(range(count)), np.log(model.weights_)
    return Clustering("gaussian_mixture", model.means_, labels, model.precisions_cholesky_, prior)
