"""Validate: the first pass, and every problem of the data at once."""

import operator
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenindex.analyses import suspects
from eigenindex.analyses.monitoring import drift
from eigenindex.analyses.trust import refitting
from eigenindex.errors import InputError
from eigenindex.learning.caps_and_fills import Preparer, learns_first
from eigenindex.learning.clusters import require_few_enough
from eigenindex.learning.post_fit_steps import lessons
from eigenindex.model.batch import Batch
from eigenindex.model.index import WHOLE, Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.reuse import Reusable
from eigenindex.results import spill_files
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Accumulator
from eigenindex.validation.limits import check_limits
from eigenindex.validation.problems import table_problems
from eigenindex.validation.tally import probe_shares
from eigenindex.validation.totals import ColumnTotals, Totaller

_WHOLE_TABLE = Accumulator(
    lambda batch: [("", [batch.copy()])], operator.iadd, lambda found: found[""], on_workers=False
)


@dataclass(frozen=True)
class Validated:
    """What the first pass has learned."""

    selection: Selection
    totals: ColumnTotals
    statistics: dict[str, Any]  # for `standardize`
    table: list[Batch]  # every row, if there are few enough for an analysis that needs them
    reusable: Reusable | None
    models: dict[str, Model]  # those that need no fitting

    @property
    def model_keys(self) -> list[str]:
        """The models of the index. A period without any rankable row has none."""
        if not self.selection.per_period or not self.totals.rankable.any():
            return [WHOLE]
        return [
            self.selection.layout.periods[code] for code in np.flatnonzero(self.totals.rankable)
        ]

    @property
    def to_fit(self) -> list[str]:
        """The models that are still to be fitted."""
        return [key for key in self.model_keys if key not in self.models]


def validate(loaded: Loaded, reusable: Reusable | None = None) -> Validated:
    """Total the rows, and raise an `InputError` that lists all that is wrong with them."""
    settings, source, fitting = loaded.settings, loaded.source, not loaded.frozen
    check_limits(source, loaded.keep_inputs, loaded.folder.path.parent)
    problems = list(source.problems)
    try:
        selection = Selection.of(settings, source.layout, fitting)
    except InputError as error:
        problems += error.problems
        selection = Selection.of(settings, source.layout, fitting=False)
    if fitting and settings.clusters:
        counts = [source.period_rows[c] for c in set(selection.base or ())] or source.period_rows
        require_few_enough(
            settings.clusters.method, max(counts) if selection.per_period else sum(counts)
        )

    preparation = Preparation.declared(settings, source.layout.indicators, source.layout.levels)
    with_moments = fitting and not learns_first(settings)
    models = (loaded.frozen and loaded.frozen.models) or (
        reusable.models(selection) if reusable else {}
    )
    shares = probe_shares(source) if isinstance(settings, Definition) else None
    few = source.rows <= spill_files.SORT_IN_MEMORY_ROWS
    few = few and not (loaded.passes.workers or source.scan.vetting)
    stored = _stored_totals(loaded, reusable, shares)
    wanted, spans = _wanted(loaded, selection, models)
    # Last, because it overwrites the batch.
    totaller = Totaller(preparation, selection, with_moments, few, shares)
    wanted["totals"] = Accumulator(totaller, ColumnTotals.add)
    every = range(len(source.layout.spans))
    found = loaded.passes.within(spans | (every - stored.keys())).gather(wanted)
    fresh = found.pop("totals")
    if len(every) > 1 and shares is not None:
        for span in fresh.keys() - stored.keys():
            sampled = {"shares": shares[source.layout.spans[span]]}
            loaded.folder.write_arrays("totals", span, fresh[span].as_arrays() | sampled)
    totals = ColumnTotals.joined([fresh.get(span) or stored[span] for span in every], shares)
    validated = Validated(selection, totals, found, found.pop("table", []), reusable, models)
    problems += table_problems(
        loaded.passes,
        settings,
        totals,
        totaller=totaller,
        model_keys=validated.model_keys,
        fitting=fitting,
        scratch=loaded.folder.path.parent,
    )
    if problems:
        raise InputError(*problems)
    return validated


def _stored_totals(
    loaded: Loaded, reusable: Reusable | None, shares: Vector | None
) -> dict[int, ColumnTotals]:
    """The totals of the unchanged spans, where their sample is still large enough."""
    if not reusable or shares is None:
        return {}
    old, layout = reusable.folder.arrays("totals"), loaded.source.layout
    spans = {
        span: was
        for span, was in reusable.spans.items()
        if was in old and "invalid_rows" in old[was]  # which an earlier version did not store
        if (old[was]["shares"] >= shares[layout.spans[span]]).all()
    }
    loaded.folder.adopt(reusable.folder, "totals", spans)
    return {span: ColumnTotals.of_arrays(old[was]) for span, was in spans.items()}


def _wanted(
    loaded: Loaded, selection: Selection, known: Collection[str]
) -> tuple[dict[str, Accumulator], set[int]]:
    """Whatever else needs no model and so shares this pass, and the spans that it has to see."""
    settings, source = loaded.settings, loaded.source
    wanted: dict[str, Accumulator] = {}
    preparer = Preparer(loaded.passes, settings, selection, loaded.folder.path.parent)
    if not loaded.frozen and (keys := preparer.declared.keys() - known):
        wanted |= preparer.first_statistics()
        if isinstance(settings, Definition) and drift.is_watched(settings, source):
            wanted["baseline"] = drift.baselines(preparer)
        # Named now, with those of later passes, so that none waits for a pass to be refused.
        later = [lesson.rows_for for lesson in lessons(0, settings, {})]
        loaded.passes.refuse_on_workers([*(one.option for one in wanted.values()), *later])
    spans = selection.spans(keys) if wanted else set()
    if isinstance(settings, Definition):
        cells = source.rows * len(source.layout.indicators)
        refits = (settings.intervals or settings.sensitivity) and source.rows <= refitting.MOST_ROWS
        refits = refits and len(source.layout.indicators) <= refitting.MOST_INDICATORS
        if refits or (suspects.has_neighbours(source.layout) and cells <= suspects.MOST_CELLS):
            wanted["table"], spans = _WHOLE_TABLE, set(range(len(source.layout.spans)))
    return wanted, spans
