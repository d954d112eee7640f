"""Screen: identify the data, and pass it through the gates that need no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eigenindex.gates.inspection import Inspection
from eigenindex.gates.memory import read_memory
from eigenindex.gates.provenance import source_change
from eigenindex.gates.reasons import Reason, labelled_reasons, reason_texts
from eigenindex.gates.snapshot import take_snapshot
from eigenindex.model.description.findings import Findings
from eigenindex.pipeline.fingerprint import fingerprint_of
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.planning.reuse import spans_table
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.origin import origin_table
from eigenindex.results.store.lineage import Fingerprint
from eigenindex.results.tables import RunTables
from eigenindex.validation.invalid_rows import invalid_by_period


@dataclass(frozen=True, kw_only=True)
class Screened:
    """What the data is, and what is wrong with it.

    Attributes:
        fingerprint: Identifies it.
        tables: Where it came from, and the checksum of each period.
        reasons: Why the run should be held.
        findings: Doubts that are no reason to hold it.
        inspection: The data beside what the current run remembers. A matrix has none.
        invalid_rows: How many rows were set aside in each period.
    """

    fingerprint: Fingerprint
    tables: RunTables
    reasons: Sequence[Reason]
    findings: Findings
    inspection: Inspection | None
    invalid_rows: Mapping[str, int]


def screen(
    history: History, plan: RunPlan, loaded: Loaded, validated: Validated | None
) -> Screened:
    """Find the reasons to hold the run. A published matrix has no validated rows."""
    definition = history.definition
    fingerprint = fingerprint_of(history, loaded)
    tables = loaded.writer.write("origin", origin_table(definition))
    reasons: list[Reason] = []
    if history.current:
        reasons += source_change(definition, history.current, fingerprint.of_data)

    findings = Findings()
    inspection = None
    invalid_rows = {}
    if validated:
        tables += spans_table(definition, loaded, keeps_inputs=plan.inputs == "keep")
        inspection = _inspection(history, loaded, validated)
        reasons += labelled_reasons(inspection.reasons(), definition)
        for doubt in reason_texts(labelled_reasons(inspection.doubts(), definition)):
            findings.warn("latest_period", reason=doubt)
        invalid_rows = invalid_by_period(loaded.source, validated.totals)
    return Screened(
        fingerprint=fingerprint,
        tables=tables,
        reasons=reasons,
        findings=findings,
        inspection=inspection,
        invalid_rows=invalid_rows,
    )


def _inspection(history: History, loaded: Loaded, validated: Validated) -> Inspection:
    definition = history.definition
    snapshot = take_snapshot(loaded.source, definition, validated.totals)
    memory = read_memory(history.current, snapshot) if history.current else None
    if memory and definition.accumulate:
        # The periods that have left the source are still the history of the new ones.
        snapshot = snapshot.after(memory.snapshot)
    carries_forward = definition.missing == "carry_forward"
    return Inspection(
        new=snapshot, memory=memory, gates=definition.gates, carries_forward=carries_forward
    )
