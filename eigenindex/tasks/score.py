"""Score: the last pass gives each row's score, or the reason that it has none."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.faults import of_exclusions
from eigenindex.errors import InputError
from eigenindex.messages import listed, msg
from eigenindex.model.batch import Batch, Layout, as_lists
from eigenindex.model.fitted import FittedIndex, Model, by_model
from eigenindex.model.preparation import Preparation
from eigenindex.pca_ops.aggregations import weighted_sum
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix
from eigenindex.pca_ops.grades import grade_of
from eigenindex.pca_ops.scoring import (
    Projection,
    blame,
    project,
    scores_of,
    snap,
    unusual_limits,
)
from eigenindex.pca_ops.spread import Spread
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.sorted_scores import PERIOD_CODE
from eigenindex.tasks.load import Loaded
from eigenindex.tasks.validate import Validated

_ENOUGH = 20  # columns of component scores, where categories keep hundreds
# Beyond this many different reasons for exclusion, the rest are stored in English alone.
_MOST_REASONS = 20_000


@dataclass(frozen=True)
class Scored:
    """Files of scored rows that still lack their ranks."""

    fitted: FittedIndex
    files: list[Path]
    counts: Integers  # per period
    unusual: int
    clusters: dict[str, Spread]  # by model: the score, then the source values, in each cluster
    reasons: list[str]  # why rows are excluded


def score(loaded: Loaded, validated: Validated, fitted: FittedIndex) -> Scored:
    """Score every row, and write the parts `excluded`, `unusual` and maybe `inputs`."""
    settings, source, folder = loaded.settings, loaded.source, loaded.folder
    components = fitted.kept
    if source.layout.levels and "components" not in settings.model_fields_set:
        summed = settings.weighting.components == "kept"
        components = components if summed else min(components, max(len(fitted.sources), _ENOUGH))
    job = Scorer(
        source.layout,
        fitted,
        folder,
        loaded.keep_inputs and not any(m.solution.nonlinear for m in fitted.models.values()),
        settings.grades.names if settings.grades else (),
        components,
    )
    parts = loaded.passes.over_partitions(job)
    clusters: dict[str, Spread] = {}
    for key, spread in (pair for part in parts for pair in part.clusters.items()):
        _add(clusters, key, spread)
    if names := list(settings.pillars):
        folder.write("pillar_names", pl.DataFrame({"pillar": names}).with_row_index("position", 1))
    counts = np.sum([part.counts for part in parts], axis=0)
    # Only now is it known which rows have a category that the model has never seen.
    if problems := of_exclusions(source, settings, counts, validated.totals):
        raise InputError(*problems)
    files = [file for part in parts for file in part.files]
    for part in _SPARSE_PARTS:
        if not folder.has(part):
            folder.write_empty(part, source.key_schema())
    reasons = list({reason for part in parts for reason in part.reasons})[:_MOST_REASONS]
    return Scored(fitted, files, counts, sum(part.unusual for part in parts), clusters, reasons)


def _add(totals: dict[str, Spread], key: str, spread: Spread) -> None:
    totals[key] = totals[key].merge(spread) if key in totals else spread


_SPARSE_PARTS = ("excluded", "unusual")


@dataclass(frozen=True)
class Scorer:
    """The job that scores a partition. Rows go to files; only counts come back."""

    layout: Layout
    fitted: FittedIndex
    folder: RunFolder
    keep_inputs: bool
    grades: tuple[str, ...]
    components: int  # how many get a column

    def __call__(self, batches: Iterator[Batch], number: int) -> Scored:
        """Score every batch."""
        file = self.folder.path.parent / f"scored.{number:05}.arrow"
        counts = np.zeros(max(len(self.layout.periods), 1), np.int64)
        sparse: dict[str, list[pa.RecordBatch]] = {part: [] for part in _SPARSE_PARTS}
        writers: dict[str, Any] = {}
        clusters: dict[str, Spread] = {}
        reasons: dict[Any, str] = {}
        with ExitStack() as stack:
            for batch in batches:
                for part, rows in self._batch(batch, clusters, reasons):
                    if part in sparse:
                        sparse[part].append(rows)
                        continue
                    if part not in writers:
                        writers[part] = stack.enter_context(
                            pa.ipc.new_file(str(file), rows.schema)
                            if part == "scored"
                            else self.folder.writer(part, rows.schema, number)
                        )
                    writers[part].write_batch(rows)
                    if part == "scored" and self.layout.periods:
                        counts += np.bincount(rows[PERIOD_CODE].to_numpy(), minlength=len(counts))
                    elif part == "scored":
                        counts += rows.num_rows
        for part, pieces in sparse.items():
            if pieces:
                self.folder.write_arrow(part, pa.Table.from_batches(pieces), number)
        unusual = sum(piece.num_rows for piece in sparse["unusual"])
        files, worded = [file] if writers else [], list(reasons.values())[:_MOST_REASONS]
        return Scored(self.fitted, files, counts, unusual, clusters, worded)

    def _batch(
        self, batch: Batch, clusters: dict[str, Spread], reasons: dict[Any, str]
    ) -> Iterator[tuple[str, pa.RecordBatch]]:
        for key, rows in by_model(batch, self.layout, self.fitted.per_period):
            # A period without a model has no rankable row, under any model's rule.
            model = self.fitted.models.get(key) or next(iter(self.fitted.models.values()))
            preparation = model.preparation
            # A new category is not a gap to fill: the codes may have changed their meaning.
            known = np.ones(len(rows), bool)
            for source, unknown in preparation.recode(rows.raw, self.layout.levels).items():
                if len(out := np.flatnonzero(unknown & known)):
                    reasons[source] = msg("excluded.new_category", name=source)
                    why = pa.array([reasons[source]] * len(out))
                    yield "excluded", _beside(rows.keys.take(out), {"reason": why})
                known &= ~unknown
            if not len(rows := rows.take(np.flatnonzero(known))):
                continue
            if rows.carried is not None or np.isnan(rows.raw.min()):
                gaps = np.isnan(rows.raw)
                usable = preparation.rankable(gaps, rows.carried)
                if len(out := np.flatnonzero(~usable)):
                    carried = None if rows.carried is None else rows.carried[:, out]
                    why = _gap_reasons(preparation, gaps[:, out], carried, reasons)
                    yield "excluded", _beside(rows.keys.take(out), {"reason": why})
                rows = rows.take(np.flatnonzero(usable))
            if not len(rows):
                continue
            original = _original(model, rows) if model.clustering else None
            for part, found in self._scores(model, rows):
                if part == "scored" and original is not None and model.clustering:
                    values = np.vstack([found["score"].to_numpy(), original])
                    labels = found["cluster"].fill_null(0).to_numpy()
                    _add(clusters, key, Spread.of(values, labels, model.clustering.count + 1))
                yield part, found

    def _scores(self, model: Model, rows: Batch) -> Iterator[tuple[str, pa.RecordBatch]]:
        solution, preparation = model.solution, model.preparation
        inputs: dict[str, Any] = {}
        if self.keep_inputs:
            inputs["raw"] = as_lists(rows.raw)
            gaps = np.isnan(rows.raw) | (False if rows.carried is None else rows.carried)
        x = preparation.apply(rows.raw)
        if self.keep_inputs and not preparation.keeps_values:
            # `apply` leaves the codes of categories in `raw` as they are.
            compact = preparation.stores_codes
            inputs["prepared"] = as_lists(preparation.by_source(x, rows.raw) if compact else x)
            inputs["gaps"] = as_lists(gaps if compact else gaps[preparation.origin])
        x -= solution.center[:, None]
        columns: dict[str, Any] = {"score": scores_of(solution, x)}
        if self.keep_inputs:
            if any(other.solution.constant for other in self.fitted.models.values()):
                inputs["constant"] = np.full(len(rows), solution.constant)
            yield "inputs", _beside(rows.keys, columns | inputs)
        if model.tree:
            each = [snap(weighted_sum(w / solution.scale, x), 1.0) for w in model.tree.within.T]
            yield "pillar_lists", _beside(rows.keys, {"scores": as_lists(np.array(each))})
        last: dict[str, Any] = {}
        if model.cuts is not None:
            last["grade"] = pa.array(self.grades).take(grade_of(columns["score"], model.cuts))
        if clustering := model.clustering:
            labels = clustering.assign(model.cluster_points(x, clustering.method))
            last["cluster"] = pa.array(labels, mask=labels == 0)
        if regression := model.regression:
            at_center = regression.intercept + regression.coefficients @ solution.center
            last["predicted"] = at_center + regression.coefficients @ x
        if rows.period is not None:
            last[PERIOD_CODE] = rows.period
        projection = project(solution, x)
        components = list(solution.mix.T[: self.components] @ projection.raw)
        components += [pa.nulls(len(rows), pa.float64())] * (self.components - len(components))
        columns |= {f"pc{number}": values for number, values in enumerate(components, 1)}
        columns |= {"t2": projection.t2, "residual": projection.residual}
        yield "scored", _beside(rows.keys, columns | last)
        yield from _unusual(model, rows, x, projection)


def _original(model: Model, rows: Batch) -> Matrix:
    """A copy of the values in their own units, with a 0/1 column for each category."""
    plain = Preparation(model.preparation.sources, "exclude", levels=model.preparation.levels)
    return plain.shape(rows.raw.copy())


def _unusual(
    model: Model, rows: Batch, analysed: Matrix, projection: Projection
) -> Iterator[tuple[str, pa.RecordBatch]]:
    t2_limit, residual_limit = unusual_limits(model.solution, model.rows)
    found = np.flatnonzero((projection.t2 > t2_limit) | (projection.residual > residual_limit))
    if not len(found):
        return
    t2, residual = projection.t2[found], projection.residual[found]
    by_t2 = t2 / t2_limit >= residual / residual_limit
    parts = blame(model.solution, analysed[:, found], projection.raw[:, found])
    responsible = np.where(by_t2, parts[0].argmax(axis=0), parts[1].argmax(axis=0))
    columns = {
        "t2": t2,
        "residual": residual,
        "reason": pa.array(["residual", "t2"]).take(by_t2.astype(np.int8)),
        "indicator": pa.array(model.names).take(responsible),
    }
    yield "unusual", _beside(rows.keys.take(found), columns)


def _beside(keys: pa.RecordBatch, columns: dict[str, Any]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(
        [*keys.columns, *columns.values()], [*keys.schema.names, *columns]
    )


def _gap_reasons(
    preparation: Preparation, gaps: Mask, carried: Mask | None, known: dict[Any, str]
) -> pa.Array:
    """Each row's reason. `known` keeps those of the patterns of gaps that have been seen."""
    if carried is not None:
        # A row without gaps is excluded only when too much of it was carried forward.
        gaps = np.where(gaps.any(axis=0), gaps, carried)
    packed = np.ascontiguousarray(np.packbits(gaps, axis=0).T)
    patterns, firsts, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    for key, row in zip(patterns.tolist(), firsts, strict=True):
        if key not in known:
            absent = [preparation.sources[j] for j in np.flatnonzero(gaps[:, row])]
            known[key] = msg("excluded.missing", names=listed(absent))
            if preparation.missing != "exclude" and 2 * len(absent) > len(gaps):
                known[key] = msg("excluded.under_half", missing=known[key])
    return pa.array([known[key] for key in patterns.tolist()]).take(pattern)
