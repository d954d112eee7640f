"""Compare: the new ranking against the published one, and against any that were rolled back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eigenindex.analyses.changes.comparing import (
    FittedRun,
    Overlap,
    RankMoves,
    overlaps,
    score_tolerance,
)
from eigenindex.gates.faults import Finding
from eigenindex.gates.inspection import MovesByPosition
from eigenindex.gates.memory import memory_tables
from eigenindex.gates.provenance import returning
from eigenindex.gates.ranking import has_same_settings, ranking_reasons
from eigenindex.gates.reasons import Reason, labelled_reasons, reason_texts, with_details
from eigenindex.model.description.findings import Findings
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import PartialRun
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.pipeline.stages.weigh import Weighed, evidence_of
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.schemas.definition import Definition

_MOST_PERIODS_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Compared:
    """A partial run that all the gates have judged.

    Attributes:
        partial_run: It now has what the next run's gates will need, and the count of revisions.
        reasons: Why its data or its ranking should be held.
        returning: A reason for each rolled-back run whose input is here again.
        dropped_periods: The periods that the current run has and this one lacks. They are listed
            only if `retention` deletes old runs and no ledger keeps the periods.
    """

    partial_run: PartialRun
    reasons: Sequence[Reason]
    returning: Sequence[Reason]
    dropped_periods: Sequence[str]


def compare(
    history: History,
    plan: RunPlan,
    loaded: Loaded,
    screened: Screened,
    weighed: Weighed,
    partial_run: PartialRun,
) -> Compared:
    """Find the remaining reasons to hold the run. It is not held here."""
    definition = loaded.definition
    inspection = screened.inspection
    period_overlaps = []
    if plan.previous:
        period_overlaps = _overlaps(plan.previous, loaded, partial_run)

    found = list(weighed.findings)
    rank_moves: MovesByPosition = {}
    if inspection:
        evidence = evidence_of(plan, loaded, partial_run)
        rank_moves = inspection.rank_moves(
            evidence, _moves_of_reload(plan, partial_run, period_overlaps)
        )
        found += inspection.findings_in_ranks(rank_moves, evidence, weighed.findings)
    holding = labelled_reasons((reason for reason, holds in found if holds), definition)
    reasons = [*screened.reasons, *holding]
    partial_run = replace(partial_run, findings=[*partial_run.findings, _notes(found, definition)])

    dropped_periods = []
    if plan.previous:
        # A preview of a ledger leaves out the periods that a real run would keep. Their rows must
        # not count as gone.
        only_periods = None
        if plan.ledger and plan.ledger.is_trial:
            only_periods = loaded.source.layout.periods
        reasons += ranking_reasons(
            definition.gates,
            plan.previous,
            partial_run.as_fitted_run,
            period_overlaps,
            inspection.history() if inspection else [],
            only_periods,
        )
        # Rows that are gone may have been found twice. The second count is the exact one.
        reasons = list({reason.identity: reason for reason in reasons}.values())
        if period_overlaps:
            published_run_id = plan.previous.stored.run.run_id
            partial_run = _with_revisions(partial_run, period_overlaps, published_run_id)
        if definition.retention and not plan.ledger:
            dropped_periods = _dropped_periods(plan.previous, loaded)

    snapshot = inspection.snapshot if inspection else None
    returned = returning(history.rejections, screened.fingerprint, snapshot, partial_run.tables)
    if inspection:
        # The memory is what the next run's gates will compare with. It may take these reasons as
        # accepted, since the run is not stored otherwise.
        memory = inspection.remember(plan.run_id, {reason.gate for reason in reasons}, rank_moves)
        frames = memory_tables(memory, partial_run.tables.read("periods"))
        partial_run = replace(
            partial_run, tables=partial_run.tables | loaded.writer.write_all(frames)
        )
    return Compared(
        partial_run=partial_run,
        reasons=reasons,
        returning=labelled_reasons(returned, definition),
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


def _notes(found: Sequence[Finding], definition: Definition) -> Findings:
    """Tell of the faults that do too little harm to hold the run."""
    harmless = labelled_reasons((reason for reason, holds in found if not holds), definition)
    notes = Findings()
    for text in reason_texts(with_details(harmless)):
        notes.inform("oddity", reason=str(text), worded=text)
    return notes


def _overlaps(previous: FittedRun, loaded: Loaded, partial_run: PartialRun) -> list[Overlap]:
    if not partial_run.run.rows_ranked:
        return []
    tolerance = score_tolerance(partial_run.fitted)
    return overlaps(
        previous.stored, partial_run.stored, partial_run.standing.periods, tolerance, loaded.scratch
    )


def _moves_of_reload(
    plan: RunPlan, partial_run: PartialRun, period_overlaps: Sequence[Overlap]
) -> RankMoves | None:
    """How the rows of a table without periods moved, unless the definition made them move."""
    if partial_run.run.has_periods or not (plan.previous and period_overlaps):
        return None
    if not has_same_settings(plan.previous.fitted, partial_run.fitted):
        return None
    overlap = period_overlaps[0]
    return RankMoves(overlap.rows, overlap.moved, overlap.leaps, overlap.long_leaps)


def _with_revisions(
    partial_run: PartialRun, period_overlaps: Sequence[Overlap], published_run_id: int
) -> PartialRun:
    """Count the scores and ranks of the published run that this one revises."""
    scores = sum(overlap.scores_revised for overlap in period_overlaps)
    ranks = sum(overlap.ranks_revised for overlap in period_overlaps)
    largest = 0.0
    if scores:
        largest = max(overlap.largest_revision for overlap in period_overlaps)
    findings = Findings()
    findings.inform(
        "revisions",
        run_id=published_run_id,
        rows=sum(overlap.rows for overlap in period_overlaps),
        scores=scores,
        ranks=ranks,
        largest=largest,
    )
    run = replace(partial_run.run, scores_revised=scores, ranks_revised=ranks)
    return replace(partial_run, run=run, findings=[*partial_run.findings, findings])


def _dropped_periods(previous: FittedRun, loaded: Loaded) -> list[str]:
    in_source = set(loaded.source.layout.periods)
    published = ranked_rows_by_period(previous.stored.tables)
    return [period for period in published if period and period not in in_source]
