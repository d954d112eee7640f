"""Screen: the gates that judge the data, before any model is fitted to it."""

from dataclasses import dataclass

from eigenindex.gates.inspection import Inspection
from eigenindex.gates.memory import read_memory
from eigenindex.gates.provenance import source_change
from eigenindex.gates.reasons import Reason, texts, with_labels
from eigenindex.gates.snapshot import take_snapshot
from eigenindex.model.description.findings import Findings
from eigenindex.pipeline.fingerprint import fingerprints
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.validation.invalid_rows import invalid_by_period


@dataclass(frozen=True)
class Screened:
    """The faults of the data."""

    reasons: list[Reason]
    inspection: Inspection | None
    fingerprints: tuple[str, str]
    findings: Findings
    invalid_rows: dict[str, int]  # set aside, by period


def screen(recalled: History, loaded: Loaded, validated: Validated | None) -> Screened:
    """Find the reasons to hold the run. A published matrix has no rows to validate."""
    definition, previous = recalled.definition, recalled.current
    prints = fingerprints(recalled, loaded)
    snapshot = take_snapshot(loaded.source, definition, validated.totals) if validated else None
    reasons: list[Reason] = []
    inspection, found = None, Findings()
    if previous:
        reasons += source_change(definition, previous, prints[1])
    if snapshot:
        memory = read_memory(previous, snapshot) if previous else None
        if memory and definition.accumulate:
            snapshot = snapshot.after(memory.snapshot)
        carries = definition.missing == "carry_forward"
        inspection = Inspection(snapshot, memory, definition.gates, carries)
        reasons += with_labels(inspection.reasons(), definition)
        for doubt in texts(with_labels(inspection.doubts(), definition)):
            found.warn("latest_period", reason=doubt)
    invalid_rows = {}
    if validated:
        invalid_rows = invalid_by_period(loaded.source, validated.totals)
    return Screened(reasons, inspection, prints, found, invalid_rows)
