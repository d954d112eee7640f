"""Clusters: finding them among the fitted rows, numbering them, and describing them."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import table_of
from eigenindex.model.index import FittedIndex, Model
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.clustering.methods import Clustering, find_clusters
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.statistics.spread import Spread
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Totals

# These methods need every row at once, and refuse more.
MOST_ROWS = {"ward": 15_000, "hdbscan": 50_000, "sparse_subspace": 3_000}
# The others are fitted on about this many rows, chosen by key, and then assign all.
SAMPLE_ROWS = 100_000


def require_few_enough(method: str, rows: int) -> None:
    """Refuse a method that cannot take this many rows."""
    if rows > (most := MOST_ROWS.get(method, rows)):
        raise refusal("clusters.too_many_rows", method=method, most=most, rows=rows)


def find(settings: Settings, models: Models) -> PostFitStep | None:
    """Add clusters. Those found on all the rows are numbered at once."""
    if not (wanted := settings.clusters):
        return None

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, list[Any]]]:
        chosen = rows.batch.drawn(SAMPLE_ROWS / model.rows)
        x = rows.x[:, chosen]
        points = model.cluster_points(x, wanted.method)
        yield "", [(points, scores_of(model.solution, x), rows.batch.key_hash[chosen])]

    def finish(model: Model, totals: Totals) -> Model:
        points, scores, hashes = map(np.concatenate, zip(*totals[""], strict=True))
        if (wanted.count or 2) > len(points):
            raise refusal(
                "clusters.too_few_rows", rows=msg("count.rows", n=len(points)), count=wanted.count
            )
        shuffled = points[np.argsort(hashes)]
        found = find_clusters(shuffled, wanted.method, wanted.count, wanted.min_size, wanted.cells)
        if model.rows > SAMPLE_ROWS:
            return replace(model, clustering=found)
        return _numbered(model, found, _sums(found, points, scores))

    return PostFitStep(finish, update, operator.iadd, rows_for="`clusters`")


def number(settings: Settings, models: Models) -> PostFitStep | None:
    """Number the clusters that were found on a sample, by the scores of all their rows."""

    def update(model: Model, rows: Rows) -> Iterator[tuple[str, Matrix]]:
        if (found := model.clustering) and model.rows > SAMPLE_ROWS:
            points = model.cluster_points(rows.x, found.method)
            yield "", _sums(found, points, scores_of(model.solution, rows.x))

    def finish(model: Model, totals: Totals) -> Model:
        found = model.clustering
        return _numbered(model, found, totals[""]) if found and totals else model

    sampled = settings.clusters and any(model.rows > SAMPLE_ROWS for model in models.values())
    return PostFitStep(finish, update) if sampled else None


def _sums(clustering: Clustering, points: Matrix, scores: Vector) -> Matrix:
    labels = clustering.assign(points)
    return np.array([np.bincount(labels, w, clustering.count + 1) for w in (None, scores)])


def _numbered(model: Model, clustering: Clustering, totals: Matrix) -> Model:
    """By mean score, best first."""
    sizes, sums = totals
    present = [label for label in range(1, len(sizes)) if sizes[label]]
    clustering = clustering.renumbered(sorted(present, key=lambda c: -sums[c] / sizes[c]))
    found = Findings()
    found.figure("clusters", None, clustering.count)
    found.figure("cluster_silhouette", None, clustering.silhouette)
    found.each("subspace_dimension", enumerate(clustering.dimensions, 1))
    found.inform("clusters", method=clustering.method, count=clustering.count, noise=int(sizes[0]))
    return replace(model, clustering=clustering).noting(found)


def profiles(fitted: FittedIndex, spreads: dict[str, Spread]) -> pl.DataFrame:
    """A row for each cluster and indicator. The spreads' first column is the score."""
    periods, rows = [], []
    for key, model in fitted.models.items():
        if (spread := spreads.get(key)) is None or model.clustering is None:
            continue
        scores, *means = np.where(spread.count > 0, spread.mean, np.nan)
        dimensions = dict(enumerate(model.clustering.dimensions, 1))
        for label in np.flatnonzero(spread.count[0]).tolist():
            own = label or None, int(spread.count[0, label]), scores[label], dimensions.get(label)
            rows += [(*own, name, x[label]) for name, x in zip(model.names, means, strict=True)]
            periods += [key] * len(means)
    table = table_of("clusters", rows)
    return table.insert_column(0, pl.Series(PERIOD, periods)) if fitted.per_period else table
