"""Validate: the first pass over the rows, and every problem of the data at once.

The pass totals each column. Whatever else needs no model is gathered in it too, so that a plain
run reads the rows only twice.
"""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenindex.errors import InputError
from eigenindex.learning.clusters import require_few_enough
from eigenindex.learning.post_fit_steps import post_fit_steps
from eigenindex.learning.preparer import Preparer, learns_first
from eigenindex.model.batch import Batch
from eigenindex.model.index import WHOLE
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import Fit, RunPlan
from eigenindex.results import spill_files
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Accumulator
from eigenindex.validation.limits import check_limits
from eigenindex.validation.problems import table_problems
from eigenindex.validation.tally import probe_shares
from eigenindex.validation.totals import ColumnTotals, Totaller

_ALL_ROWS = Accumulator(
    update=lambda batch: [("", [batch.copy()])],
    merge=operator.iadd,
    finish=lambda batches: batches[""],
    on_workers=False,
)


@dataclass(frozen=True, kw_only=True)
class Validated:
    """What the first pass has learned of rows that are valid.

    Attributes:
        selection: Which rows each model is fitted on.
        totals: Each column's extremes, gaps and spread, and often the moments of the fit.
        statistics: What was gathered for `standardize`, and for the analyses by their names.
        all_rows: Every row, if there are few enough for an analysis that needs them.
        model_keys: Those of the index's models. A period without a rankable row has none.
        to_fit: Those of the models that are still to be fitted.
        tables: The totals of each span, for the next run.
    """

    selection: Selection
    totals: ColumnTotals
    statistics: Mapping[str, Any]
    all_rows: Sequence[Batch]
    model_keys: list[str]
    to_fit: list[str]
    tables: RunTables


def validate(plan: RunPlan, loaded: Loaded) -> Validated:
    """Total the rows, and raise an `InputError` that lists all that is wrong with them."""
    source = loaded.source
    is_fitting = isinstance(plan.model, Fit)
    check_limits(source, plan.inputs == "keep", loaded.scratch)
    selection, selection_problems = _selection(loaded, is_fitting=is_fitting)
    totaller = _totaller(loaded, selection, is_fitting=is_fitting)
    stored_totals = _stored_totals(plan, loaded, totaller.shares)

    accumulators, spans = _other_statistics(plan, loaded, selection)
    # This one comes last, because it overwrites the batch.
    accumulators["totals"] = Accumulator(totaller, ColumnTotals.add)
    every_span = range(len(source.layout.spans))
    statistics = loaded.passes.within(spans | (every_span - stored_totals.keys())).gather(
        accumulators
    )
    totals_by_span = stored_totals | statistics.pop("totals")
    tables = _totals_table(plan, loaded, totals_by_span, set(stored_totals), totaller.shares)
    totals = ColumnTotals.joined([totals_by_span[span] for span in every_span], totaller.shares)

    model_keys = [WHOLE]
    if selection.per_period and totals.rankable.any():
        model_keys = [source.layout.periods[place] for place in np.flatnonzero(totals.rankable)]
    problems = [*source.problems, *selection_problems]
    problems += table_problems(
        loaded.passes,
        loaded.settings,
        totals,
        totaller=totaller,
        model_keys=model_keys,
        fitting=is_fitting,
        scratch=loaded.scratch,
    )
    if problems:
        raise InputError(*problems)
    return Validated(
        selection=selection,
        totals=totals,
        all_rows=statistics.pop("all_rows", []),
        statistics=statistics,
        model_keys=model_keys,
        to_fit=[key for key in model_keys if key not in plan.known_models],
        tables=tables,
    )


def _selection(loaded: Loaded, *, is_fitting: bool) -> tuple[Selection, Sequence[str]]:
    """The fitted rows, and any problem with the base. With one, the other checks still go on."""
    settings = loaded.settings
    source = loaded.source
    problems: Sequence[str] = ()
    try:
        selection = Selection.of(settings, source.layout, fitting=is_fitting)
    except InputError as error:
        problems = error.problems
        selection = Selection.of(settings, source.layout, fitting=False)
    if is_fitting and settings.clusters:
        places = set(selection.base or range(len(source.period_rows)))
        counts = [source.period_rows[place] for place in places]
        rows_of_a_model = max(counts) if selection.per_period else sum(counts)
        require_few_enough(settings.clusters.method, rows_of_a_model)
    return selection, problems


def _totaller(loaded: Loaded, selection: Selection, *, is_fitting: bool) -> Totaller:
    settings = loaded.settings
    source = loaded.source
    preparation = Preparation.declared(settings, source.layout.indicators, source.layout.levels)
    # The moments must wait for a later pass if caps, fills or scales are to be learned first.
    with_moments = is_fitting and not learns_first(settings)
    fits_in_memory = source.rows <= spill_files.SORT_IN_MEMORY_ROWS
    keeps_hashes = fits_in_memory and not (loaded.passes.workers or source.scan.row_filter)
    # Only a definition has gates, which compare a sample of the entities.
    shares = probe_shares(source) if isinstance(settings, Definition) else None
    return Totaller(preparation, selection, with_moments, keeps_hashes, shares)


def _other_statistics(
    plan: RunPlan, loaded: Loaded, selection: Selection
) -> tuple[dict[str, Accumulator], set[int]]:
    """Whatever else shares this pass, by name, and the spans that it has to see."""
    accumulators: dict[str, Accumulator] = {}
    spans: set[int] = set()
    preparer = Preparer(loaded.passes, loaded.settings, selection, loaded.scratch)
    to_fit = preparer.declared.keys() - plan.known_models.keys()
    if isinstance(plan.model, Fit) and to_fit:
        accumulators |= preparer.first_statistics()
        for analysis in plan.analyses:
            addition = analysis.model_addition
            accumulator = addition.accumulator(preparer) if addition else None
            if accumulator:
                accumulators[analysis.name] = accumulator
        # The options of later passes are named now too, so that none waits to be refused.
        options = [accumulator.option for accumulator in accumulators.values()]
        options += [step.rows_for for step in post_fit_steps(0, loaded.settings, {})]
        loaded.passes.refuse_on_workers(options)
    if accumulators:
        spans = selection.spans(to_fit)
    if any(analysis.needs_all_rows(loaded.source) for analysis in plan.analyses):
        accumulators["all_rows"] = _ALL_ROWS
        spans = set(range(len(loaded.source.layout.spans)))
    return accumulators, spans


def _stored_totals(plan: RunPlan, loaded: Loaded, shares: Vector | None) -> dict[int, ColumnTotals]:
    """The totals of the unchanged spans, where their sample is still large enough."""
    if plan.previous is None or shares is None or not plan.unchanged_spans:
        return {}
    stored = plan.previous.stored.tables.arrays("totals")
    totals = {}
    for span, earlier_span in plan.unchanged_spans.items():
        arrays = stored.get(earlier_span)
        needed_shares = shares[loaded.source.layout.spans[span]]
        if arrays and (arrays["shares"] >= needed_shares).all():
            totals[span] = ColumnTotals.of_arrays(arrays)
    return totals


def _totals_table(
    plan: RunPlan,
    loaded: Loaded,
    totals: Mapping[int, ColumnTotals],
    stored_spans: set[int],
    shares: Vector | None,
) -> RunTables:
    """Store the totals of each span, if there are several, and share those that are stored."""
    spans = loaded.source.layout.spans
    tables = RunTables()
    if len(spans) == 1 or shares is None:
        return tables
    if plan.previous:
        numbers = {span: plan.unchanged_spans[span] for span in stored_spans}
        tables = plan.previous.stored.tables.renumbered("totals", numbers)
    for span in totals.keys() - stored_spans:
        arrays = totals[span].as_arrays() | {"shares": shares[spans[span]]}
        tables += loaded.writer.write_arrays("totals", span, arrays)
    return tables
