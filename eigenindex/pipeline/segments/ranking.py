"""Taking one segment through the stages, in order. An index without `by` is one segment."""

from eigenindex.errors import InputError
from eigenindex.gates.reasons import Reason, reason_texts
from eigenindex.model.index import FittedIndex
from eigenindex.pipeline.decision import hold_for, reasons_of_index
from eigenindex.pipeline.fingerprint import KnownInput, fingerprint
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.partial_run import Candidate, PartialRun
from eigenindex.pipeline.planning import planner
from eigenindex.pipeline.planning.plan import FromMatrix, Reuse, RunPlan
from eigenindex.pipeline.planning.plan_text import plan_text
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.segments.dividing import reasons_in_segment
from eigenindex.pipeline.stages.accumulate import accumulate
from eigenindex.pipeline.stages.analyse import assess, monitor, trace
from eigenindex.pipeline.stages.compare import Compared, compare
from eigenindex.pipeline.stages.describe import describe
from eigenindex.pipeline.stages.fit import fit
from eigenindex.pipeline.stages.fit_matrix import fit_matrix
from eigenindex.pipeline.stages.rank import rank
from eigenindex.pipeline.stages.score import score
from eigenindex.pipeline.stages.screen import Screened, screen
from eigenindex.pipeline.stages.standardize import standardize
from eigenindex.pipeline.stages.validate import Validated, validate
from eigenindex.pipeline.stages.weigh import Weighed, reasons_without_ranking, weigh


def rank_segment(
    history: History, options: RunOptions, loaded: Loaded, call: Runner
) -> Candidate | KnownInput:
    """Plan and make one segment's part of a run. No gate holds it yet, unless the fit fails."""
    is_whole_index = history.segment is None
    plan = call(planner.plan, history, options, loaded)
    if isinstance(plan.model, FromMatrix):
        screened = call(screen, history, plan, loaded, None)
        partial_run = call(fit_matrix, plan, loaded, screened)
        weighed = Weighed(findings=[])
        shown_plan = plan
    else:
        validated = call(validate, plan, loaded)
        if is_whole_index:
            # The first pass has hashed every row, so the same rows in another order show now.
            known = fingerprint(history, options, loaded)
            if known:
                return known
        screened = call(screen, history, plan, loaded, validated)
        try:
            fitted = fit_or_reuse(plan, loaded, validated, call)
        except InputError:
            # A broken load is the likelier cause of a fit that fails, and the one to mend.
            reasons = reasons_without_ranking(plan, loaded, screened)
            hold_for(history, options, reasons_in_segment(history, reasons))
            raise
        plan = planner.revised(plan, loaded, fitted)
        shown_plan = plan
        if options.checking:
            shown_plan = planner.foreseen(history, options, loaded, fitted)
        weighed, partial_run = _rank_and_analyse(
            plan, loaded, validated, screened, fitted, call, closes_source=is_whole_index
        )
    compared = call(compare, history, plan, loaded, screened, weighed, partial_run)
    reasons = _reasons(history, options, compared)
    accepted = [] if options.preview else reason_texts(reasons)
    return call(
        describe, plan, loaded, screened, compared, reasons, accepted, plan_text(shown_plan)
    )


def fit_or_reuse(plan: RunPlan, loaded: Loaded, validated: Validated, call: Runner) -> FittedIndex:
    """The models that the plan asks for."""
    if isinstance(plan.model, Reuse):
        return plan.model.fitted
    standardized = call(standardize, loaded, validated)
    return call(fit, plan, loaded, standardized)


def _rank_and_analyse(
    plan: RunPlan,
    loaded: Loaded,
    validated: Validated,
    screened: Screened,
    fitted: FittedIndex,
    call: Runner,
    *,
    closes_source: bool,
) -> tuple[Weighed, PartialRun]:
    scored = call(score, plan, loaded, validated, fitted)
    ranked = call(rank, plan, loaded, scored)
    partial_run = call(assess, plan, loaded, validated, screened, ranked)
    if plan.ledger:
        partial_run = call(accumulate, plan, loaded, partial_run)
    partial_run = call(monitor, plan, loaded, validated, ranked, partial_run)
    weighed = call(weigh, plan, loaded, screened, partial_run)
    if closes_source:
        # Its memory is needed for comparing. Segments share one source, which must stay open.
        loaded.source.close()
    return weighed, call(trace, plan, loaded, validated, ranked, partial_run)


def _reasons(history: History, options: RunOptions, compared: Compared) -> list[Reason]:
    """The reasons to hold the segment. Those of the index are among them if it is the only one."""
    partial_run = compared.partial_run
    reasons = []
    if history.segment is None:
        reasons += reasons_of_index(
            history, options, partial_run.run.data_fingerprint, partial_run.tables
        )
    if not options.force:
        reasons += compared.returning
    return [*reasons, *compared.reasons]
