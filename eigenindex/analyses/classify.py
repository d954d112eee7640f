"""Learning each model's grade cuts and clusters from its fitted rows."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from eigenindex.analyses.fitted_rows import FittedRows, Models
from eigenindex.errors import InputError
from eigenindex.messages import counted
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import Model
from eigenindex.model.selection import in_period
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.clusters import find_clusters
from eigenindex.pca_ops.grades import quantile_cuts
from eigenindex.pca_ops.scoring import scores_of
from eigenindex.schemas.definition.groupings import Clusters, Grades

# These methods need every row at once, and refuse more.
MOST_ROWS = {"ward": 15_000, "hdbscan": 50_000, "sparse_subspace": 3_000}
# The others are fitted on about this many rows, chosen by key, and then assign all.
SAMPLE_ROWS = 100_000


def with_grades(rows: FittedRows, models: Models, grades: Grades) -> Models:
    """Add the cuts between grades."""
    if not grades.quantiles:
        return {
            key: replace(
                model,
                cuts=np.sort(grades.cuts)
                if grades.cuts
                else model.solution.constant + model.solution.score_sd * np.sort(grades.sd),
            )
            for key, model in models.items()
        }

    def summarise(
        model: Model, batch: Batch, _: Vector | None
    ) -> Iterator[tuple[str, list[Vector]]]:
        if grades.weight:
            yield "weights", [batch.side[grades.weight].copy()]
        yield "scores", [model.score(batch.raw)]

    graded = {}
    for key, found in rows.reduce(models, summarise, operator.iadd).items():
        weights = np.concatenate(found["weights"]) if grades.weight else None
        if weights is not None and not weights.any():
            raise InputError(
                in_period(key, f"'{grades.weight}' is 0 in every row. Choose another.")
            )
        cuts = quantile_cuts(np.concatenate(found.pop("scores")), grades.quantiles, weights)
        graded[key] = replace(models[key], cuts=cuts)
    return graded


def cluster_limit(clusters: Clusters, rows: int) -> None:
    """Refuse a method that cannot take this many rows."""
    if rows > (most := MOST_ROWS.get(clusters.method, rows)):
        raise InputError(
            f"`clusters.method: {clusters.method}` takes up to {most:,} rows, and there are "
            f"{rows:,}. Use `kmeans` or `gaussian_mixture`, which take any number."
        )


def with_clusters(rows: FittedRows, models: Models, clusters: Clusters) -> Models:
    """Add clusters, numbered by their mean score, best first."""

    def sample(model: Model, batch: Batch, _: Vector | None) -> Iterator[tuple[str, list[Any]]]:
        assert batch.key_hash is not None
        if model.rows > SAMPLE_ROWS:
            limit = np.uint64(SAMPLE_ROWS / model.rows * 2**64)
            batch = batch.take(np.flatnonzero(batch.key_hash < limit))
        points = model.cluster_points(model.centred(batch.raw), clusters.method)
        yield "points", [(points, batch.key_hash)]

    found = {}
    for key, gathered in rows.reduce(models, sample, operator.iadd).items():
        points, hashes = (np.concatenate(part) for part in zip(*gathered["points"], strict=True))
        if (clusters.count or 2) > len(points):
            message = (
                f"{counted(len(points), 'row')} cannot make {clusters.count} clusters. Lower it."
            )
            raise InputError(in_period(key, message))
        points = points[np.argsort(hashes)]
        clustering = find_clusters(points, clusters.method, clusters.count, clusters.min_size)
        found[key] = replace(models[key], clustering=clustering)

    def totals(model: Model, batch: Batch, _: Vector | None) -> Iterator[tuple[str, Matrix]]:
        assert model.clustering
        centred = model.centred(batch.raw)
        labels = model.clustering.assign(model.cluster_points(centred, clusters.method))
        size, scores = model.clustering.count + 1, scores_of(model.solution, centred)
        yield "totals", np.array([np.bincount(labels, w, size) for w in (None, scores)])

    for key, summed in rows.reduce(found, totals, operator.add).items():
        (sizes, sums), model = summed["totals"], found[key]
        assert model.clustering
        present = [label for label in range(1, len(sizes)) if sizes[label]]
        clustering = model.clustering.renumbered(sorted(present, key=lambda c: -sums[c] / sizes[c]))
        model.findings.figure("clusters", None, clustering.count)
        model.findings.figure("cluster_silhouette", None, clustering.silhouette)
        for number, dimension in enumerate(clustering.dimensions, 1):
            model.findings.figure("subspace_dimension", number, dimension)
        noise = f", and {counted(int(sizes[0]), 'row')} in none" if sizes[0] else ""
        message = f"{clusters.method} found {counted(clustering.count, 'cluster')}{noise}."
        model.findings.inform(
            "clusters", message, method=clusters.method, count=clustering.count, noise=int(sizes[0])
        )
        found[key] = replace(model, clustering=clustering)
    return found
