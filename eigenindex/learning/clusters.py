"""Finding clusters among a model's fitted rows, and numbering them by their mean scores.

Both are steps after the fit. Clusters are found on all the rows if there are few enough, and are
then numbered at once. Otherwise they are found on a sample, and numbering them takes another pass,
since cluster 1 must be the one whose rows score best in the whole table.
"""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.clustering.methods import Clustering, find_clusters
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Totals

# These methods compare all the rows with each other, so their time or memory grows much faster
# than the table. They refuse more rows than this.
MOST_ROWS = {"ward": 15_000, "hdbscan": 50_000, "sparse_subspace": 3_000}
# The other methods are fitted on about this many rows, chosen by key, and then assign all the rest.
SAMPLE_ROWS = 100_000
# Where the method chooses the number of clusters, it makes at least this many.
_FEWEST_CLUSTERS = 2


class _SampledRows(NamedTuple):
    """Some rows as the (n, d) points to cluster, with their scores and their keys' hashes."""

    points: Matrix
    scores: Vector
    key_hashes: NDArray[np.uint64]


class _ClusterTotals(NamedTuple):
    """The number of rows and the sum of their scores, by label. Label 0 is for noise."""

    sizes: Vector
    score_sums: Vector

    def merge(self, other: "_ClusterTotals") -> "_ClusterTotals":
        """Give the totals of both sets of rows."""
        return _ClusterTotals(self.sizes + other.sizes, self.score_sums + other.score_sums)


def require_few_enough(method: str, rows: int) -> None:
    """Raise an `InputError` if a method of clustering cannot take this many rows."""
    if method in MOST_ROWS and rows > MOST_ROWS[method]:
        raise refusal("clusters.too_many_rows", method=method, most=MOST_ROWS[method], rows=rows)


def cluster_search(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that finds each model's clusters, or None if the settings ask for none."""
    options = settings.clusters
    if not options:
        return None

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, list[_SampledRows]]]:
        chosen = rows.batch.drawn(share=SAMPLE_ROWS / model.rows)
        x = rows.x[:, chosen]
        sampled = _SampledRows(
            points=model.cluster_points(x, options.method),
            scores=scores_of(model.solution, x),
            key_hashes=rows.batch.key_hash[chosen],
        )
        yield "sample", [sampled]

    def finish(model: Model, totals: Totals) -> Model:
        sample: list[_SampledRows] = totals["sample"]
        points = np.concatenate([part.points for part in sample])
        if len(points) < (options.count or _FEWEST_CLUSTERS):
            rows = msg("count.rows", n=len(points))
            raise refusal("clusters.too_few_rows", rows=rows, count=options.count)
        # Sorting by the keys' hashes makes the clusters independent of the order of the source.
        order = np.argsort(np.concatenate([part.key_hashes for part in sample]))
        clustering = find_clusters(
            points[order], options.method, options.count, options.min_size, options.cells
        )
        if _is_sampled(model):
            return replace(model, clustering=clustering)
        scores = np.concatenate([part.scores for part in sample])
        return _with_numbered(model, clustering, _cluster_totals(clustering, points, scores))

    return PostFitStep(finish=finish, update=update, merge=operator.iadd, rows_for="`clusters`")


def cluster_numbering(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that numbers the clusters found on a sample, or None if there are none."""
    if not settings.clusters or not any(map(_is_sampled, models.values())):
        return None

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, _ClusterTotals]]:
        if model.clustering and _is_sampled(model):
            points = model.cluster_points(rows.x, model.clustering.method)
            scores = scores_of(model.solution, rows.x)
            yield "clusters", _cluster_totals(model.clustering, points, scores)

    def finish(model: Model, totals: Totals) -> Model:
        if model.clustering and totals:
            return _with_numbered(model, model.clustering, totals["clusters"])
        return model

    return PostFitStep(finish=finish, update=update, merge=_ClusterTotals.merge)


def _is_sampled(model: Model) -> bool:
    return model.rows > SAMPLE_ROWS


def _cluster_totals(clustering: Clustering, points: Matrix, scores: Vector) -> _ClusterTotals:
    labels = clustering.assign(points)
    label_count = clustering.count + 1
    return _ClusterTotals(
        sizes=np.bincount(labels, minlength=label_count).astype(float),
        score_sums=np.bincount(labels, weights=scores, minlength=label_count).astype(float),
    )


def _with_numbered(model: Model, clustering: Clustering, totals: _ClusterTotals) -> Model:
    """Give a model its clusters, numbered from the best mean score down, without empty ones."""
    mean_scores = {
        label: totals.score_sums[label] / totals.sizes[label]
        for label in range(1, len(totals.sizes))
        if totals.sizes[label]
    }
    clustering = clustering.renumbered(sorted(mean_scores, key=lambda label: -mean_scores[label]))
    findings = Findings()
    findings.figure("clusters", None, clustering.count)
    findings.figure("cluster_silhouette", None, clustering.silhouette)
    findings.each("subspace_dimension", enumerate(clustering.dimensions, 1))
    noise = int(totals.sizes[0])
    findings.inform("clusters", method=clustering.method, count=clustering.count, noise=noise)
    return replace(model, clustering=clustering).noting(findings)
