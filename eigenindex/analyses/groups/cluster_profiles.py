"""`clusters`: the size, mean score and mean indicators of each cluster.

The clusters themselves are found in `learning/clusters.py`. Their totals are gathered while the
rows are scored, and stored by span, so that a later run needs only those of its new spans.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Observer, Output, RankedSegment, ScoredRows
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.tables import table_of
from eigenindex.model.index import Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.statistics.spread import Spread
from eigenindex.results.incremental.standing import take_over
from eigenindex.results.tables import RunTables


def _totals(scored: ScoredRows) -> Iterator[tuple[tuple[int, str], Spread]]:
    """By span and model, the spread in each cluster of the score and then of each indicator."""
    model = scored.model
    if model.clustering is None or scored.clusters is None:
        return
    # The values keep their own units, and each category gets a column of 0 and 1.
    plain = Preparation(model.preparation.sources, "exclude", levels=model.preparation.levels)
    values = np.vstack([scored.scores, plain.shape(scored.rows.raw.copy())])
    spread = Spread.of(values, scored.clusters, model.clustering.count + 1)
    yield (scored.rows.span, scored.model_key), spread


def _profiles(ranking: RankedSegment) -> Output:
    """Write the table `clusters`, from the totals of the new spans and of the standing ones."""
    files = _write_totals(ranking)
    every_span = take_over(files, ["cluster_totals"], ranking.standing, ranking.writer)
    spreads = _spreads_by_model(every_span)

    frames = []
    for model_key, model in ranking.fitted.models.items():
        if model_key not in spreads:
            continue
        frame = table_of("clusters", _rows(model, reduce(Spread.merge, spreads[model_key])))
        if ranking.fitted.per_period:
            frame = frame.select(pl.lit(model_key).alias(PERIOD), pl.all())
        frames.append(frame)
    return Output(frames={"clusters": pl.concat(frames)}, files=files)


def _write_totals(ranking: RankedSegment) -> RunTables:
    """Store the totals of the spans that this run has scored, in a file for each span."""
    arrays_by_span: dict[int, dict[str, Matrix]] = defaultdict(dict)
    for (span, model_key), spread in ranking.observed.items():
        arrays_by_span[span][model_key] = spread.as_array()
    files = RunTables()
    for span, arrays in arrays_by_span.items():
        files += ranking.writer.write_arrays("cluster_totals", span, arrays)
    return files


def _spreads_by_model(tables: RunTables) -> dict[str, list[Spread]]:
    """Read the stored totals. A model has one for each span that has any of its rows."""
    spreads = defaultdict(list)
    for arrays in tables.arrays("cluster_totals").values():
        for model_key, array in arrays.items():
            spreads[model_key].append(Spread.from_array(array))
    return spreads


def _rows(model: Model, spread: Spread) -> Iterator[tuple[object, ...]]:
    """A row for each cluster and indicator. The rows of no cluster have the label 0."""
    assert model.clustering
    mean_scores, *indicator_means = np.where(spread.count > 0, spread.mean, np.nan)
    sizes = spread.count[0]
    dimensions = dict(enumerate(model.clustering.dimensions, 1))
    for label in np.flatnonzero(sizes).tolist():
        cluster = (label or None, int(sizes[label]), mean_scores[label], dimensions.get(label))
        for name, means in zip(model.names, indicator_means, strict=True):
            yield *cluster, name, means[label]


CLUSTER_PROFILES = Analysis(
    name="clusters",
    run=_profiles,
    tables=("clusters", "cluster_totals"),
    applies=lambda definition, source: definition.clusters is not None,
    observer=lambda fitted, earlier, layout: Observer(
        update=_totals, merge=Spread.merge, reads_values=True
    ),
)
