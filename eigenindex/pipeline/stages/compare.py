"""Compare: the new ranking against the published one. Here a run is held, or goes on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from eigenindex.analyses.changes.comparing import overlaps, ranked_rows
from eigenindex.analyses.changes.row_changes import revisions, write_changes
from eigenindex.gates.memory import write_memory
from eigenindex.gates.provenance import ledger_dropped, novelties, origin, returning, staleness
from eigenindex.gates.ranking import ranking_reasons
from eigenindex.gates.reasons import Reason, hold_unless_accepted, texts, with_labels
from eigenindex.gates.steps import UsualChanges
from eigenindex.model.description.findings import Findings
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.assess import Assessed
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.results.model_json import to_json
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.lineage import Rejection
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.version import VERSION


@dataclass(frozen=True)
class Compared:
    """A run that has passed the gates."""

    stored: StoredRun
    findings: list[Findings]
    let_in: set[int]  # the rolled-back runs whose input it brings back
    reasons: list[Reason]  # for which it was accepted, or for which a preview would be held
    periods: Sequence[str]  # those in the source
    invalid_rows: Mapping[str, int] = field(default_factory=dict)  # set aside, by period


def hold_for(recalled: History, reasons: list[Reason]) -> None:
    """Raise unless the user has accepted every reason. Those of segments are judged together."""
    if not recalled.options.preview and recalled.segment is None:
        hold_unless_accepted(reasons, recalled.options.accept, recalled.past.last_attempt)


def of_the_index(
    recalled: History, fingerprints: tuple[str, str], folder: RunFolder
) -> list[Reason]:
    """The reasons that are of no one segment."""
    definition, runs = recalled.definition, recalled.past.runs
    stale = [] if recalled.options.force else staleness(definition, runs, fingerprints[1], folder)
    return stale + ledger_dropped(definition, recalled.current)


def compare(recalled: History, loaded: Loaded, screened: Screened, assessed: Assessed) -> Compared:
    """Pass the gates, explain the changes, and write what the next run's gates will need."""
    definition, previous, scratch = recalled.definition, recalled.previous, recalled.results.scratch
    stored = as_stored(recalled, loaded, screened.fingerprints, assessed)
    fitted, layout = assessed.fitted, loaded.source.layout
    run, reasons, inspection, shared = stored.run, screened.reasons, screened.inspection, []
    if previous:
        tolerance = 1e-9 * min(model.solution.score_sd for model in fitted.models.values())
        same = assessed.same
        shared = overlaps(previous[0], stored, same, tolerance, scratch) if run.rows_ranked else []
        habit = inspection.habit if inspection else UsualChanges([], 1)
        # A preview of a ledger leaves out the periods that a real run would keep.
        only = layout.periods if definition.accumulate and recalled.options.preview else None
        own = ranking_reasons(definition.gates, previous, (stored, fitted), shared, habit, only)
        reasons = [*reasons, *own]
    changes = Findings()
    if run.rows_ranked:
        changes = write_changes(previous, (stored, fitted), layout, assessed.shared, scratch)
    rejections, snapshot = rejections_of(recalled), inspection.new if inspection else None
    returned = list(returning(rejections, screened.fingerprints, snapshot, stored.folder))
    returned = with_labels(returned, definition)
    reasons = reasons if recalled.options.force else [*returned, *reasons]
    if recalled.segment is None:
        reasons = [*of_the_index(recalled, screened.fingerprints, stored.folder), *reasons]
    hold_for(recalled, reasons)

    stored.folder.write("origin", origin(definition))
    if inspection:
        write_memory(stored.folder, inspection.remember(run.run_id, {one.gate for one in reasons}))
    accepted = Findings()
    for reason in () if recalled.options.preview else texts(reasons):
        accepted.warn("accepted", reason=str(reason), worded=reason)
    run = replace(run, accepted="\n".join(texts(reasons)) or None)
    findings = [screened.findings, accepted, changes]
    if previous and shared:
        scores, ranks, found = revisions(shared, previous[0].run.run_id)
        run, findings = replace(run, scores_revised=scores, ranks_revised=ranks), [*findings, found]
    if previous and definition.retention and not definition.accumulate:
        findings.append(_last_copies(previous[0], layout.periods))
    let_in = {int(reason.subject) for reason in returned}
    stored = StoredRun(run, stored.folder)
    return Compared(stored, findings, let_in, reasons, layout.periods, screened.invalid_rows)


def _last_copies(previous: StoredRun, periods: Sequence[str]) -> Findings:
    found = Findings()
    if gone := [one for one in ranked_rows(previous) if one and one not in periods]:
        found.warn("last_copy", periods=gone[:20], total=len(gone), run=previous.run.run_id)
    return found


def rejections_of(recalled: History) -> list[Rejection]:
    """An early version's rollback did not note what the rejected run had brought in."""
    runs, rejections = {run.run_id: run for run in recalled.past.runs}, []
    for one in recalled.past.rejections:
        run, current = runs.get(one.run_id), recalled.current
        silent = one.data_fingerprint and one.novelties == "{}" and recalled.segment is None
        if run and current and silent:
            restored = recalled.results.open(runs.get(run.replaced_run_id or 0, current.run))
            brought = novelties(recalled.results.open(run).folder, restored.folder)
            one = replace(one, novelties=brought)
        rejections.append(one)
    return rejections


def as_stored(
    recalled: History, loaded: Loaded, fingerprints: tuple[str, str], assessed: Assessed
) -> StoredRun:
    """The run that is being made."""
    return StoredRun(
        new_run(recalled, loaded, fingerprints, assessed.rows_ranked, assessed.fitted.run_id),
        loaded.folder,
    )


def new_run(
    recalled: History,
    loaded: Loaded,
    fingerprints: tuple[str, str],
    ranked: int,
    model_run_id: int,
) -> Run:
    """Its row in the list of runs."""
    definition, source = recalled.definition, loaded.source
    return Run(
        index_name=recalled.results.index,
        run_id=loaded.run_id,
        definition=json.dumps(definition.written(), ensure_ascii=False),
        digest=definition.digest(),
        fingerprint=fingerprints[0],
        data_fingerprint=fingerprints[1],
        replaced_run_id=recalled.current.run.run_id if recalled.current else None,
        key_columns=to_json(source.layout.keys),
        rows_read=source.rows,
        rows_ranked=ranked,
        rows_excluded=loaded.folder.rows("excluded"),
        model_run_id=model_run_id,
        version=VERSION,
    )
