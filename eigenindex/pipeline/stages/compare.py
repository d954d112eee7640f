"""Compare: the new ranking against the published one, and against any that were rolled back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eigenindex.analyses.changes.comparing import FittedRun, Overlap, overlaps, score_tolerance
from eigenindex.gates.memory import memory_tables
from eigenindex.gates.provenance import returning
from eigenindex.gates.ranking import ranking_reasons
from eigenindex.gates.reasons import Reason, with_labels
from eigenindex.gates.steps import UsualChanges
from eigenindex.model.description.findings import Findings
from eigenindex.pipeline.draft import Draft
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.results.periods import ranked_rows

_MOST_PERIODS_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Compared:
    """A draft that all the gates have judged.

    Attributes:
        draft: It now has what the next run's gates will need, and the count of revisions.
        reasons: Why its data or its ranking should be held.
        returning: A reason for each rolled-back run whose input is here again.
        dropped_periods: Those of the current run that it lacks, if retention could lose them.
    """

    draft: Draft
    reasons: Sequence[Reason]
    returning: Sequence[Reason]
    dropped_periods: Sequence[str]


def compare(
    history: History, plan: RunPlan, loaded: Loaded, screened: Screened, draft: Draft
) -> Compared:
    """Find the remaining reasons to hold the run. It is not held here."""
    definition = loaded.definition
    inspection = screened.inspection
    reasons = list(screened.reasons)
    draft = replace(draft, findings=[*draft.findings, screened.findings])
    dropped_periods = []
    if plan.previous:
        compared = _overlaps(plan.previous, loaded, draft)
        # A preview of a ledger leaves out the periods that a real run would keep.
        is_trial = plan.ledger and plan.ledger.is_trial
        reasons += ranking_reasons(
            definition.gates,
            plan.previous,
            draft.as_fitted_run,
            compared,
            inspection.usual_changes if inspection else UsualChanges([], 1),
            loaded.source.layout.periods if is_trial else None,
        )
        if compared:
            draft = _with_revisions(draft, compared, plan.previous.stored.run.run_id)
        if definition.retention and not plan.ledger:
            dropped_periods = _dropped_periods(plan.previous, loaded)

    snapshot = inspection.new if inspection else None
    returned = returning(history.rejections, screened.fingerprint, snapshot, draft.tables)
    if inspection:
        # The run is stored only if the user accepts these reasons, so the memory may assume that.
        memory = inspection.remember(plan.run_id, {reason.gate for reason in reasons})
        frames = memory_tables(memory, draft.tables.read("periods"))
        draft = replace(draft, tables=draft.tables | loaded.writer.write_all(frames))
    return Compared(
        draft=draft,
        reasons=reasons,
        returning=with_labels(returned, definition),
        dropped_periods=dropped_periods,
    )


def last_copy_warning(plan: RunPlan, compared: Compared) -> Findings:
    """Warn that the current run has the last copy of some periods."""
    findings = Findings()
    dropped = compared.dropped_periods
    if plan.previous and dropped:
        run_id = plan.previous.stored.run.run_id
        named = dropped[:_MOST_PERIODS_NAMED]
        findings.warn("last_copy", periods=named, total=len(dropped), run=run_id)
    return findings


def _overlaps(previous: FittedRun, loaded: Loaded, draft: Draft) -> list[Overlap]:
    if not draft.run.rows_ranked:
        return []
    tolerance = score_tolerance(draft.fitted)
    return overlaps(
        previous.stored, draft.stored, draft.standing.periods, tolerance, loaded.scratch
    )


def _with_revisions(draft: Draft, compared: Sequence[Overlap], published_run_id: int) -> Draft:
    """Count the scores and ranks of the published run that this one revises."""
    scores = sum(overlap.scores_revised for overlap in compared)
    ranks = sum(overlap.ranks_revised for overlap in compared)
    largest = 0.0
    if scores:
        largest = max(overlap.largest_revision for overlap in compared)
    findings = Findings()
    findings.inform(
        "revisions",
        run_id=published_run_id,
        rows=sum(overlap.rows for overlap in compared),
        scores=scores,
        ranks=ranks,
        largest=largest,
    )
    run = replace(draft.run, scores_revised=scores, ranks_revised=ranks)
    return replace(draft, run=run, findings=[*draft.findings, findings])


def _dropped_periods(previous: FittedRun, loaded: Loaded) -> list[str]:
    in_source = set(loaded.source.layout.periods)
    published = ranked_rows(previous.stored.tables)
    return [period for period in published if period and period not in in_source]
