"""Making the plan of a run, from the definition, the options, the history and the open source."""

from dataclasses import replace
from typing import Literal

from eigenindex.analyses.analysis import Analysis
from eigenindex.analyses.changes.comparing import keys_match
from eigenindex.analyses.changes.inputs import KEEP_INPUTS_CELLS
from eigenindex.analyses.registry import ANALYSES
from eigenindex.errors import InputError, refusal
from eigenindex.model.batch import Layout
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.planning.plan import Compute, Fit, FromMatrix, Ledger, RunPlan, Share
from eigenindex.pipeline.planning.reuse import Unchanged, unchanged_rows
from eigenindex.pipeline.planning.score_columns import score_columns
from eigenindex.results.tables import RunTables
from eigenindex.schemas.tables import TABLES


def plan(history: History, options: RunOptions, loaded: Loaded) -> RunPlan:
    """Decide what to do with one segment's rows.

    Finding the unchanged periods of a large panel takes one scan, which only hashes the rows.
    """
    definition = history.definition
    if definition.source.holds:
        return RunPlan(
            model=FromMatrix(), spans=(), previous=history.previous, run_id=history.next_id
        )
    inputs = _inputs(history, loaded)
    unchanged = Unchanged()
    if options.reusing:
        unchanged = unchanged_rows(history, loaded, keeps_inputs=inputs == "keep")
    model = loaded.kept_model or Fit(
        kept=_models_that_stand(history, loaded, unchanged),
        freezes=bool(definition.frozen) and options.publishing,
    )
    analyses = tuple(each for each in ANALYSES if each.applies(definition, loaded.source))
    # A pooled model moves with any row, and then so does every score.
    models_stand = not isinstance(model, Fit) or bool(model.kept)
    can_share = models_stand and _has_tables_by_span(history, analyses)
    return RunPlan(
        model=model,
        spans=_spans(loaded.source.layout, unchanged, can_share=can_share),
        ledger=_ledger(history, options, loaded.source.layout),
        inputs=inputs,
        shows_components=definition.shows_components,
        analyses=analyses,
        previous=history.previous,
        run_id=history.next_id,
        publishes=options.publishing,
    )


def plain_plan(loaded: Loaded) -> RunPlan:
    """The plan for rows that have no history, such as a frame's: score them all, and no more."""
    spans = _spans(loaded.source.layout, Unchanged(), can_share=False)
    return RunPlan(model=loaded.kept_model or Fit(), spans=spans)


def revised(run_plan: RunPlan, loaded: Loaded, fitted: FittedIndex) -> RunPlan:
    """The plan once the models are known. It shares nothing if every row must be scored again.

    That is so if an analysis has yet to observe the rows, and if `scores` has other columns now,
    as when a new period's own model keeps more components than any did before.
    """
    previous = run_plan.previous
    if previous is None or not run_plan.standing.periods:
        return run_plan
    if _has_new_observer(run_plan, loaded.source.layout, fitted):
        return run_plan.without_sharing()
    columns = score_columns(run_plan, loaded, fitted)
    had_distances = "t2" in previous.stored.tables.columns("scores")
    is_alike = columns == score_columns(run_plan, loaded, previous.fitted)
    if is_alike and had_distances == columns.has_distances:
        return run_plan
    return run_plan.without_sharing()


def foreseen(history: History, options: RunOptions, loaded: Loaded, fitted: FittedIndex) -> RunPlan:
    """The plan of the run that a check stands for. Unlike the check, that run may share work."""
    return revised(plan(history, replace(options, publish=True), loaded), loaded, fitted)


def _inputs(history: History, loaded: Loaded) -> Literal["keep", "omit", "withhold"]:
    """By default a small table keeps its inputs. All segments are treated alike."""
    definition = history.definition
    if definition.keep_inputs is False:
        return "withhold"
    is_small = loaded.rows_of_index * len(definition.indicators) <= KEEP_INPUTS_CELLS
    # One large backfill must not cost a ledger the inputs of all its periods.
    current = history.of_index.current
    ledger_has_them = definition.accumulate and current and current.tables.has("inputs")
    if definition.keep_inputs or is_small or ledger_has_them:
        return "keep"
    return "omit"


def _models_that_stand(history: History, loaded: Loaded, unchanged: Unchanged) -> dict[str, Model]:
    """The current run's models that would be fitted on the very same rows again."""
    if history.previous is None or not unchanged.periods:
        return {}
    layout = loaded.source.layout
    models = history.previous.fitted.models
    try:
        selection = Selection.of(loaded.settings, layout)
    except InputError:
        # The base is not in the source. Validation reports that, with any other problems.
        return {}
    if selection.per_period:
        return {period: model for period, model in models.items() if period in unchanged.periods}
    base = {layout.periods[place] for place in selection.base or ()}
    if base and base <= unchanged.periods:
        return {WHOLE: models[WHOLE]}
    return {}


def _has_tables_by_span(history: History, analyses: tuple[Analysis, ...]) -> bool:
    """Whether the current run still has what the analyses gathered while it was scored."""
    earlier = history.current.tables if history.current else RunTables()
    gathered = (table for analysis in analyses if analysis.observer for table in analysis.tables)
    return all(earlier.has(table) for table in gathered if TABLES[table].by_span)


def _has_new_observer(run_plan: RunPlan, layout: Layout, fitted: FittedIndex) -> bool:
    """Whether an analysis gathers, while rows are scored, for a table that the current run lacks.

    Some analyses gather nothing under some models, so this cannot be told before the fit.
    """
    previous = run_plan.previous
    assert previous
    for analysis in run_plan.analyses:
        if not (analysis.observer and analysis.observer(fitted, previous.fitted, layout)):
            continue
        for table in analysis.tables:
            is_withheld = run_plan.inputs == "withhold" and TABLES[table].reveals_inputs
            if not (is_withheld or previous.stored.tables.has(table)):
                return True
    return False


def _spans(layout: Layout, unchanged: Unchanged, *, can_share: bool) -> tuple[Compute | Share, ...]:
    spans: list[Compute | Share] = []
    for number in range(len(layout.spans)):
        periods = tuple(layout.periods_of([number]))
        earlier_number = unchanged.spans.get(number)
        if can_share and earlier_number is not None:
            spans.append(Share(periods=periods, same_rows_as=earlier_number))
        else:
            spans.append(Compute(periods=periods, same_rows_as=earlier_number))
    return tuple(spans)


def _ledger(history: History, options: RunOptions, layout: Layout) -> Ledger | None:
    if not history.definition.accumulate:
        return None
    if options.preview:
        return Ledger(is_trial=True)
    previous = history.previous
    # A run without periods has none to keep.
    if previous is None or not previous.stored.run.has_periods:
        return Ledger()
    if not keys_match(previous.stored.run.keys, layout.keys):
        raise refusal("ledger.other_keys", run=previous.stored.run.run_id)
    in_source = set(layout.periods)
    stored = previous.stored.tables.read("periods")["period"]
    return Ledger(
        earlier=previous, carried=tuple(period for period in stored if period not in in_source)
    )
