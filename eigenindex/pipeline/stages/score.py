"""Score: the last pass gives each row's score, or the reason that it has none."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses import scale_ends
from eigenindex.analyses.changes.inputs import has_constant, with_inputs
from eigenindex.analyses.monitoring import drift
from eigenindex.analyses.monitoring.drift import Tallied
from eigenindex.analyses.scale_ends import AtEnds
from eigenindex.errors import InputError
from eigenindex.messages import listed, msg
from eigenindex.messages.message import from_json
from eigenindex.model.batch import Batch, Layout, as_lists
from eigenindex.model.index import FittedIndex, Model, by_model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix
from eigenindex.pca_ops.composite.grades import grade_of
from eigenindex.pca_ops.composite.scoring import (
    Projection,
    blame,
    pillar_scores,
    project,
    scores_of,
    unusual_limits,
)
from eigenindex.pca_ops.statistics.spread import Spread
from eigenindex.pca_ops.statistics.stability import Baseline
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.spill_files import PARTS, PERIOD_CODE, Piece, PieceWriter
from eigenindex.results.withholding import components_in_private
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.tables import TABLES
from eigenindex.validation.faults import of_exclusions

_ENOUGH = 20  # columns of component scores, where categories keep hundreds
# Beyond this many different reasons for exclusion, the rest are stored in English alone.
_MOST_REASONS = 20_000


@dataclass(frozen=True)
class Scored:
    """Scored rows that still lack their ranks. The `shared` spans are in the run's folder."""

    fitted: FittedIndex
    pieces: list[Piece]
    counts: Integers  # per period
    clusters: dict[tuple[int, str], Spread]  # by span and model: the score, then the source values
    reasons: list[str]  # why rows are excluded
    tallied: Tallied  # for drift
    at_ends: AtEnds
    shared: dict[int, int] = field(
        default_factory=dict
    )  # with each one's number in the current run
    earlier: RunFolder | None = None


def score(
    loaded: Loaded, validated: Validated, fitted: FittedIndex, baseline: Baseline | None
) -> Scored:
    """Score the rows of every span whose data or model is new, and share the others' files."""
    settings, source, folder = loaded.settings, loaded.source, loaded.folder
    for model in fitted.models.values():
        model.require_whole()
    job = replace(_job(loaded, fitted), baseline=baseline)
    shared = _shared(loaded, validated, fitted)
    parts = loaded.passes.within(range(len(source.layout.spans)) - shared.keys()).over_partitions(
        job
    )
    clusters: dict[tuple[int, str], Spread] = {}
    for key, spread in (pair for part in parts for pair in part.clusters.items()):
        _add(clusters, key, spread)
    if pillars := list(settings.structure.walk())[1:]:
        parents = {c.name: one.name for one in pillars for c in one.children}
        rows = [(n, one.name, one.level, parents.get(one.name)) for n, one in enumerate(pillars, 1)]
        schema = {name: column.dtype for name, column in TABLES["pillar_names"].columns.items()}
        folder.write("pillar_names", pl.DataFrame(rows, schema, orient="row"))
    counts = sum((part.counts for part in parts), np.zeros(len(source.period_rows), np.int64))
    reasons = {reason for part in parts for reason in part.reasons}
    earlier = validated.reusable.folder if validated.reusable and shared else None
    if earlier:
        for part in (*PARTS, "cluster_totals"):
            folder.adopt(earlier, part, shared)
        ranked = dict(earlier.read("periods")["period", "rows_ranked"].rows())
        for place in (place for span in shared for place in source.layout.spans[span]):
            counts[place] = ranked[source.layout.periods[place]]
        reasons = reasons | reasons_in(folder, earlier)
    # Only now is it known which rows have a category that the model has never seen.
    if problems := of_exclusions(source, settings, counts, validated.totals):
        raise InputError(*problems)
    pieces, worded = (
        [piece for part in parts for piece in part.pieces],
        list(reasons)[:_MOST_REASONS],
    )
    tallied = drift.summed([part.tallied for part in parts])
    at_ends = scale_ends.merged(part.at_ends for part in parts)
    return Scored(fitted, pieces, counts, clusters, worded, tallied, at_ends, shared, earlier)


def reasons_in(folder: RunFolder, earlier: RunFolder) -> set[str]:
    """The messages of the excluded rows that came from an earlier run."""
    if not (folder.has("excluded") and earlier.has("wordings")):
        return set()
    used = folder.scan("excluded").select(text="reason").unique()
    return set(map(from_json, earlier.scan("wordings").join(used, "text").collect()["message"]))


def _job(loaded: Loaded, fitted: FittedIndex) -> "Scorer":
    settings = loaded.settings
    layout = loaded.source.layout
    components = fitted.kept
    if layout.levels and "components" not in settings.model_fields_set:
        summed = settings.structure.weighting.components == "kept"
        components = components if summed else min(components, max(len(fitted.sources), _ENOUGH))
    shows_components = not isinstance(settings, Definition) or settings.shows_components
    if not shows_components:
        components = components_in_private(fitted)
    return Scorer(
        layout=layout,
        fitted=fitted,
        scratch=loaded.folder.path.parent,
        keep_inputs=loaded.keep_inputs,
        grades=settings.grades.names if settings.grades else (),
        components=components,
        shows_distances=shows_components,
        constant=any(has_constant(model.solution) for model in fitted.models.values()),
    )


def _shared(loaded: Loaded, validated: Validated, fitted: FittedIndex) -> dict[int, int]:
    """The unchanged spans whose models are the current run's, if the columns are its too."""
    if not (old := validated.reusable) or (validated.to_fit and not fitted.per_period):
        return {}
    jobs = (_job(loaded, one) for one in (old.fitted, fitted))
    if len({(job.components, job.constant) for job in jobs}) > 1:
        return {}
    # A run of an early version stored these columns despite `keep_inputs: false`, or has lost them.
    if ("t2" in old.folder.columns("scores")) != _job(loaded, fitted).shows_distances:
        return {}
    return old.spans if old.folder.has("cluster_totals") or not loaded.settings.clusters else {}


def _add(totals: dict[Any, Spread], key: Any, spread: Spread) -> None:
    totals[key] = totals[key].merge(spread) if key in totals else spread


@dataclass(frozen=True)
class Scorer:
    """The job that scores a partition. Rows go to files; only counts come back."""

    layout: Layout
    fitted: FittedIndex
    scratch: Path
    keep_inputs: bool
    grades: tuple[str, ...]
    components: int  # how many get a column
    shows_distances: bool  # `t2`, `residual`, and the rows that are unusual by them
    constant: bool  # whether any model's score has one
    baseline: Baseline | None = None  # to measure drift from
    # Wording a reason costs as much as scoring 100 rows, so the partitions share them.
    reasons: dict[Any, str] = field(default_factory=dict)

    def __call__(self, batches: Iterator[Batch], number: int) -> Scored:
        """Score every batch."""
        counts = np.zeros(max(len(self.layout.periods), 1), np.int64)
        clusters: dict[tuple[int, str], Spread] = {}
        tallies: list[Tallied] = []
        at_ends: list[AtEnds] = []
        with PieceWriter(self.scratch, number) as writer:
            for batch in batches:
                for part, rows in _by_part(self._batch(batch, clusters, tallies, at_ends)):
                    writer.write(batch.span, part, rows)
                    if part == "scores" and self.layout.periods:
                        counts += np.bincount(rows[PERIOD_CODE].to_numpy(), minlength=len(counts))
                    elif part == "scores":
                        counts += rows.num_rows
                del batch  # the next one can have its memory
        worded = list(self.reasons.copy().values())[:_MOST_REASONS]
        return Scored(
            fitted=self.fitted,
            pieces=writer.pieces,
            counts=counts,
            clusters=clusters,
            reasons=worded,
            tallied=drift.summed(tallies),
            at_ends=scale_ends.merged(at_ends),
        )

    def _batch(
        self,
        batch: Batch,
        clusters: dict[Any, Spread],
        tallies: list[Tallied],
        at_ends: list[AtEnds],
    ) -> Iterator[tuple[str, pa.RecordBatch]]:
        if batch.invalid is not None and len(out := batch.set_aside):
            self.reasons.update({why: why for why in batch.invalid[out]})
            yield "excluded", _excluded(batch, out, _texts(batch.invalid[out]))
            batch = batch.without(out)
        for key, rows in by_model(batch, self.layout, self.fitted.per_period):
            # A period without a model has no rankable row, under any model's rule.
            model = self.fitted.models.get(key) or next(iter(self.fitted.models.values()))
            preparation = model.preparation
            # A new category is not a gap to fill: the codes may have changed their meaning.
            new = np.zeros(len(rows), bool)
            for source, unknown in preparation.recode(rows.raw, self.layout.levels).items():
                if len(out := np.flatnonzero(unknown & ~new)):
                    self.reasons[source] = msg("excluded.new_category", name=source)
                    why = _texts([self.reasons[source]] * len(out))
                    yield "excluded", _excluded(rows, out, why)
                new |= unknown
            rows = rows.without(np.flatnonzero(new))
            doubtful, gaps, carried = rows.incomplete()
            if len(out := np.flatnonzero(~preparation.rankable(gaps, carried))):
                carried = None if carried is None else carried[:, out]
                why = _gap_reasons(preparation, gaps[:, out], carried, self.reasons)
                yield "excluded", _excluded(rows, doubtful[out], why)
            if not len(rows := rows.without(doubtful[out])):
                continue
            if self.baseline:
                tallies.append(drift.tally(self.baseline, rows))
            original = _original(model, rows) if model.clustering else None
            for part, found in self._scores(model, rows, at_ends):
                if part == "scores" and original is not None and model.clustering:
                    values = np.vstack([found["score"].to_numpy(), original])
                    labels = found["cluster"].fill_null(0).to_numpy()
                    spread = Spread.of(values, labels, model.clustering.count + 1)
                    _add(clusters, (batch.span, key), spread)
                yield part, found

    def _scores(
        self, model: Model, rows: Batch, at_ends: list[AtEnds]
    ) -> Iterator[tuple[str, pa.RecordBatch]]:
        solution = model.solution
        if self.keep_inputs:
            x, inputs = with_inputs(model, rows, self.constant)
        else:
            x = model.centred(rows.raw, rows.groups)
        at_ends.append(scale_ends.find(model, rows, x, self.layout))
        columns: dict[str, Any] = {"score": scores_of(solution, x)}
        if self.keep_inputs:
            yield "inputs", _beside(rows.keys, columns | inputs)
        if solution.tree and solution.tree.children:
            each = as_lists(pillar_scores(solution, x))
            yield "pillar_lists", _beside(rows.keys, {"scores": each})
        last: dict[str, Any] = {}
        if model.cuts is not None:
            last["grade"] = _texts(self.grades).take(grade_of(columns["score"], model.cuts))
        if clustering := model.clustering:
            labels = clustering.assign(model.cluster_points(x, clustering.method))
            last["cluster"] = pa.array(labels, mask=labels == 0)
        if regression := model.regression:
            at_center = regression.intercept + regression.coefficients @ solution.center
            last["predicted"] = at_center + regression.coefficients @ x
        if "peer_group" in rows.texts:
            last["peer_group"] = rows.texts["peer_group"]
        if rows.period is not None:
            last[PERIOD_CODE] = rows.period
        projection = project(solution, x)
        components = list(solution.mix.T[: self.components] @ projection.raw)
        components += [pa.nulls(len(rows), pa.float64())] * (self.components - len(components))
        columns |= {f"pc{number}": values for number, values in enumerate(components, 1)}
        if self.shows_distances:
            columns |= {"t2": projection.t2, "residual": projection.residual}
        yield "scores", _beside(rows.keys, _label(rows) | columns | last)
        if self.shows_distances:
            yield from _unusual(model, rows, x, projection)


def _by_part(pairs: Iterator[tuple[str, pa.RecordBatch]]) -> Iterator[tuple[str, pa.RecordBatch]]:
    """One batch for each part. Those of many small periods would each be slow to store."""
    found = defaultdict(list)
    for part, rows in pairs:
        found[part].append(rows)
    return ((part, pa.concat_batches(own) if own[1:] else own[0]) for part, own in found.items())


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
        "reason": _texts(["residual", "t2"]).take(by_t2.astype(np.int8)),
        "indicator": _texts(model.names).take(responsible),
    }
    yield "unusual", _beside(rows.keys.take(found), columns)


def _texts(values: Collection[str]) -> pa.Array:
    """To infer their type, Arrow would look for libraries to import, every time."""
    return pa.array(values, pa.string())


def _label(rows: Batch) -> dict[str, Any]:
    return {"label": rows.texts["label"]} if "label" in rows.texts else {}


def _excluded(rows: Batch, places: Integers, reasons: pa.Array) -> pa.RecordBatch:
    labels = {name: values.take(places) for name, values in _label(rows).items()}
    return _beside(rows.keys.take(places), labels | {"reason": reasons})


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
    packed = np.packbits(np.ascontiguousarray(gaps.T), axis=1)
    each = pa.Array.from_buffers(
        pa.binary(packed.shape[1]), len(packed), [None, pa.py_buffer(packed)]
    ).dictionary_encode()
    for key in (patterns := each.dictionary.to_pylist()):
        if key not in known:
            places = np.flatnonzero(np.unpackbits(np.frombuffer(key, np.uint8)))
            absent = [preparation.sources[j] for j in places]
            absent = [f"{n} / {preparation.per[n]}" if n in preparation.per else n for n in absent]
            why = msg("excluded.missing", names=listed(absent))
            if preparation.missing != "exclude" and len(absent) > preparation.most_gaps:
                share = preparation.min_observed
                why = msg(
                    "excluded.under_half" if share == 0.5 else "excluded.under_share",
                    missing=why,
                    share=share,
                )
            known[key] = why
    return _texts([known[key] for key in patterns]).take(each.indices)
