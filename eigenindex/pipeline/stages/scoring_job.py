"""The job that scores one partition of the source, on a thread or on a Dask worker.

The rows go into spill files, since their ranks are known only once all have been scored. Nothing
but counts and small summaries comes back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from eigenindex.analyses.analysis import Observer, ScoredRows
from eigenindex.analyses.changes.inputs import centred_with_inputs
from eigenindex.model.batch import Batch, Layout, as_lists
from eigenindex.model.index import FittedIndex, Model, by_model
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.composite.grades import grade_of
from eigenindex.pca_ops.composite.scoring import (
    Projection,
    blame,
    pillar_scores,
    project,
    scores_of,
    unusual_limits,
)
from eigenindex.pipeline.planning.score_columns import ScoreColumns
from eigenindex.pipeline.stages.exclusions import Sieve, text_array, with_keys
from eigenindex.results.spill_files import PERIOD_CODE, SpillFiles, SpillWriter

# Some rows for one of the tables that scoring gives, after the table's name.
_TableRows = tuple[str, pa.RecordBatch]
_Observed = dict[str, dict[Any, Any]]


@dataclass(frozen=True, kw_only=True)
class ScoredPartition:
    """What comes back from one partition."""

    spills: list[SpillFiles]
    rows: Integers  # scored, in each period
    reasons: list[str]  # for excluding rows
    observed: _Observed  # by the name of the analysis


@dataclass(frozen=True, kw_only=True)
class ScoringJob:
    """Scores the batches of a partition.

    Attributes:
        layout: What the arrays of a batch stand for.
        fitted: The models.
        scratch: The folder for the spill files.
        keeps_inputs: Whether to write the table `inputs`.
        grades: Their names, highest first.
        columns: Which optional columns the rows get.
        observers: What the analyses gather from the scored rows, by their names.
    """

    layout: Layout
    fitted: FittedIndex
    scratch: Path
    keeps_inputs: bool
    grades: tuple[str, ...]
    columns: ScoreColumns
    observers: Mapping[str, Observer]

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.layout)

    def __call__(self, batches: Iterator[Batch], number: int) -> ScoredPartition:
        """Score every batch of the partition with this number."""
        counts = np.zeros(max(len(self.layout.periods), 1), np.int64)
        observed: _Observed = {name: {} for name in self.observers}
        with SpillWriter(self.scratch, number) as writer:
            for batch in batches:
                for table, rows in _one_for_each_table(self._rows_of_batch(batch, observed)):
                    writer.write(batch.span, table, rows)
                    if table == "scores":
                        counts += _rows_by_period(rows, len(counts))
                # The next batch can then have its memory.
                del batch
        return ScoredPartition(
            spills=writer.spills, rows=counts, reasons=self._sieve.reasons(), observed=observed
        )

    def _rows_of_batch(self, batch: Batch, observed: _Observed) -> Iterator[_TableRows]:
        """The rows that a batch gives to each table. Its summaries are added to `observed`."""
        valid = self._sieve.valid(batch)
        yield from (("excluded", rows) for rows in valid.excluded)
        for key, rows_of_model in by_model(valid.rows, self.layout, self.fitted.per_period):
            # A period without a model has no rankable row, under any model's rule.
            model = self.fitted.models.get(key) or next(iter(self.fitted.models.values()))
            rankable = self._sieve.rankable(rows_of_model, model.preparation)
            yield from (("excluded", rows) for rows in rankable.excluded)
            if not len(rankable.rows):
                continue
            scored, inputs = self._scored(key, model, rankable.rows)
            for name, observer in self.observers.items():
                merge_into(observed[name], observer.update(scored), observer)
            if inputs:
                yield "inputs", with_keys(scored.rows.keys, {"score": scored.scores} | inputs)
            yield from self._results(scored)

    def _scored(self, key: str, model: Model, rows: Batch) -> tuple[ScoredRows, dict[str, Any]]:
        """Score rankable rows. Also gives their columns of `inputs`, if those are kept."""
        intact = rows
        if any(observer.reads_values for observer in self.observers.values()):
            # Preparing the values overwrites them.
            intact = rows.copy()
        inputs: dict[str, Any] = {}
        if self.keeps_inputs:
            with_constant = self.columns.has_constant
            centred, inputs = centred_with_inputs(model, rows, with_constant=with_constant)
        else:
            centred = model.centred(rows.raw, rows.groups)
        clusters = None
        if model.clustering:
            points = model.cluster_points(centred, model.clustering.method)
            clusters = model.clustering.assign(points)
        scored = ScoredRows(
            model_key=key,
            model=model,
            rows=intact,
            centred=centred,
            scores=scores_of(model.solution, centred),
            clusters=clusters,
        )
        return scored, inputs

    def _results(self, scored: ScoredRows) -> Iterator[_TableRows]:
        """The rows of `scores`, `pillar_lists` and `unusual`."""
        solution = scored.model.solution
        rows = scored.rows
        if solution.tree and solution.tree.children:
            lists = as_lists(pillar_scores(solution, scored.centred))
            yield "pillar_lists", with_keys(rows.keys, {"scores": lists})

        option_columns = self._option_columns(scored)
        # Projecting overwrites the centred values, so whatever needs them comes before it.
        projection = project(solution, scored.centred)
        columns: dict[str, Any] = {}
        if "label" in rows.texts:
            columns["label"] = rows.texts["label"]
        columns["score"] = scored.scores
        columns |= self._component_columns(scored, projection)
        columns |= option_columns
        yield "scores", with_keys(rows.keys, columns)
        if self.columns.has_distances:
            yield from _unusual(scored.model, rows, scored.centred, projection)

    def _component_columns(self, scored: ScoredRows, projection: Projection) -> dict[str, Any]:
        count = self.columns.components
        components = list(scored.model.solution.mix.T[:count] @ projection.raw)
        # Another period's model may keep more components than this one.
        components += [pa.nulls(len(scored.rows), pa.float64())] * (count - len(components))
        columns = {f"pc{number}": values for number, values in enumerate(components, 1)}
        if self.columns.has_distances:
            columns |= {"t2": projection.t2, "residual": projection.residual}
        return columns

    def _option_columns(self, scored: ScoredRows) -> dict[str, Any]:
        """The columns that options add, and the place of the period, by which rows are ranked."""
        model = scored.model
        rows = scored.rows
        columns: dict[str, Any] = {}
        if model.cuts is not None:
            columns["grade"] = text_array(self.grades).take(grade_of(scored.scores, model.cuts))
        if scored.clusters is not None:
            columns["cluster"] = pa.array(scored.clusters, mask=scored.clusters == 0)
        if model.regression:
            coefficients = model.regression.coefficients
            at_center = model.regression.intercept + coefficients @ model.solution.center
            columns["predicted"] = at_center + coefficients @ scored.centred
        if "peer_group" in rows.texts:
            columns["peer_group"] = rows.texts["peer_group"]
        if rows.period is not None:
            columns[PERIOD_CODE] = rows.period
        return columns


def merge_into(
    totals: dict[Any, Any], items: Iterable[tuple[Any, Any]], observer: Observer
) -> None:
    """Add an observer's keyed summaries to its totals so far."""
    for key, summary in items:
        if key in totals:
            summary = observer.merge(totals[key], summary)
        totals[key] = summary


def _one_for_each_table(pieces: Iterable[_TableRows]) -> Iterator[_TableRows]:
    """Join the rows of each table. Those of many small periods would each be slow to write."""
    by_table = defaultdict(list)
    for table, rows in pieces:
        by_table[table].append(rows)
    for table, batches in by_table.items():
        if len(batches) == 1:
            yield table, batches[0]
        else:
            yield table, pa.concat_batches(batches)


def _rows_by_period(scores: pa.RecordBatch, periods: int) -> Integers:
    if PERIOD_CODE not in scores.schema.names:
        return np.array([len(scores)])
    return np.bincount(scores[PERIOD_CODE].to_numpy(), minlength=periods)


def _unusual(
    model: Model, rows: Batch, centred: Matrix, projection: Projection
) -> Iterator[_TableRows]:
    """The rows that lie far out along the components or far from them, if there are any."""
    t2_limit, residual_limit = unusual_limits(model.solution, model.rows)
    places = np.flatnonzero((projection.t2 > t2_limit) | (projection.residual > residual_limit))
    if not len(places):
        return
    t2 = projection.t2[places]
    residual = projection.residual[places]
    is_by_t2 = t2 / t2_limit >= residual / residual_limit
    t2_parts, residual_parts = blame(model.solution, centred[:, places], projection.raw[:, places])
    responsible = np.where(is_by_t2, t2_parts.argmax(axis=0), residual_parts.argmax(axis=0))
    columns = {
        "t2": t2,
        "residual": residual,
        "reason": text_array(["residual", "t2"]).take(is_by_t2.astype(np.int8)),
        "indicator": text_array(model.names).take(responsible),
    }
    yield "unusual", with_keys(rows.keys.take(places), columns)
