"""Compare: the new ranking against the published one. Here a run is held, or goes on."""

import json
from dataclasses import dataclass, replace

from eigenindex.analyses.changes import revisions, write_changes
from eigenindex.analyses.comparing import overlaps
from eigenindex.analyses.gates.memory import write_memory
from eigenindex.analyses.gates.provenance import novelties, origin, returning
from eigenindex.analyses.gates.ranking import ranking_reasons
from eigenindex.analyses.gates.reasons import Reason, hold_unless_accepted, texts
from eigenindex.analyses.gates.steps import Habit
from eigenindex.model.findings import Findings
from eigenindex.results.lineage import Rejection
from eigenindex.results.registry import Run
from eigenindex.results.store import StoredRun
from eigenindex.results.stored import to_json
from eigenindex.tasks.assess import Assessed
from eigenindex.tasks.load import Loaded
from eigenindex.tasks.recall import Recalled
from eigenindex.tasks.screen import Screened
from eigenindex.version import VERSION


@dataclass(frozen=True)
class Compared:
    """A run that has passed the gates."""

    stored: StoredRun
    findings: list[Findings]
    rejections: list[Rejection]  # those that hold once it is published
    reasons: list[Reason]  # for which it was accepted, or for which a preview would be held


def hold_for(recalled: Recalled, reasons: list[Reason]) -> None:
    """Raise unless the user has accepted every reason."""
    if not recalled.options.preview:
        hold_unless_accepted(reasons, recalled.options.accept, recalled.past.last_attempt)


def compare(recalled: Recalled, loaded: Loaded, screened: Screened, assessed: Assessed) -> Compared:
    """Pass the gates, explain the changes, and write what the next run's gates will need."""
    definition, previous, scratch = recalled.definition, recalled.previous, recalled.results.scratch
    stored = StoredRun(_run(recalled, loaded, screened, assessed), loaded.folder)
    fitted, layout = assessed.fitted, loaded.source.layout
    run, reasons, inspection, shared = stored.run, screened.reasons, screened.inspection, []
    if previous:
        tolerance = 1e-9 * min(model.solution.score_sd for model in fitted.models.values())
        same = layout.periods_of(assessed.shared)
        shared = overlaps(previous[0], stored, same, tolerance, scratch) if run.rows_ranked else []
        habit = inspection.habit if inspection else Habit([], 1)
        reasons = [
            *reasons,
            *ranking_reasons(definition.gates, previous, (stored, fitted), shared, habit),
        ]
    changes = Findings()
    if run.rows_ranked:
        changes = write_changes(previous, (stored, fitted), layout, assessed.shared, scratch)
    rejections, snapshot = _rejections(recalled), inspection.new if inspection else None
    returned = list(returning(rejections, screened.fingerprints, snapshot, stored.folder))
    reasons = reasons if recalled.options.force else [*returned, *reasons]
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
    let_in = {reason.subject for reason in returned}
    rejections = [
        Rejection(r.run_id, None, None) if str(r.run_id) in let_in else r for r in rejections
    ]
    return Compared(StoredRun(run, stored.folder), findings, rejections, reasons)


def _rejections(recalled: Recalled) -> list[Rejection]:
    """An early version's rollback did not note what the rejected run had brought in."""
    runs, rejections = {run.run_id: run for run in recalled.past.runs}, []
    for one in recalled.past.rejections:
        run, current = runs.get(one.run_id), recalled.current
        if run and current and one.data_fingerprint and one.novelties == "{}":
            restored = recalled.results.open(runs.get(run.replaced_run_id or 0, current.run))
            one = replace(
                one, novelties=novelties(recalled.results.open(run).folder, restored.folder)
            )
        rejections.append(one)
    return rejections


def _run(recalled: Recalled, loaded: Loaded, screened: Screened, assessed: Assessed) -> Run:
    definition, source = recalled.definition, loaded.source
    return Run(
        index_name=recalled.results.index,
        run_id=loaded.run_id,
        definition=json.dumps(definition.written(), ensure_ascii=False),
        digest=definition.digest(),
        fingerprint=screened.fingerprints[0],
        data_fingerprint=screened.fingerprints[1],
        replaced_run_id=recalled.previous[0].run.run_id if recalled.previous else None,
        key_columns=to_json(source.layout.keys),
        rows_read=source.rows,
        rows_ranked=assessed.rows_ranked,
        rows_excluded=source.rows - assessed.rows_ranked if assessed.rows_ranked else 0,
        model_run_id=assessed.fitted.run_id,
        version=VERSION,
    )
