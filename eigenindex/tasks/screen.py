"""Screen: the gates that judge the data, before any model is fitted to it."""

from dataclasses import dataclass

from eigenindex.analyses.gates.inspection import Inspection
from eigenindex.analyses.gates.memory import read_memory
from eigenindex.analyses.gates.provenance import returning, source_change
from eigenindex.analyses.gates.reasons import Reason
from eigenindex.analyses.gates.snapshot import take_snapshot
from eigenindex.results.lineage import Rejection
from eigenindex.tasks.load import Loaded, fingerprints
from eigenindex.tasks.recall import Recalled
from eigenindex.tasks.validate import Validated


@dataclass(frozen=True)
class Screened:
    """The faults of the data, and what will hold once it is published."""

    reasons: list[Reason]
    inspection: Inspection | None
    fingerprints: tuple[str, str]
    rejections: list[Rejection]


def screen(recalled: Recalled, loaded: Loaded, validated: Validated | None) -> Screened:
    """Find the reasons to hold the run. A published matrix has no rows to validate."""
    definition, previous = recalled.definition, recalled.previous and recalled.previous[0]
    prints = fingerprints(loaded, definition)
    snapshot = take_snapshot(loaded.source, definition, validated.totals) if validated else None
    returned = list(returning(recalled.past.rejections, prints, snapshot))
    reasons, inspection = [] if recalled.options.force else list(returned), None
    if previous:
        reasons += source_change(definition, previous, prints[1])
    if snapshot:
        memory = read_memory(previous, snapshot) if previous else None
        carries = definition.missing == "carry_forward"
        inspection = Inspection(snapshot, memory, definition.gates, carries)
        reasons += inspection.reasons()
    let_in = {reason.subject for reason in returned}
    rejections = [
        Rejection(one.run_id, None, None) if str(one.run_id) in let_in else one
        for one in recalled.past.rejections
    ]
    return Screened(reasons, inspection, prints, rejections)
