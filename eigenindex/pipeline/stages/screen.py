"""Screen: identify the data, and set it beside what the current run remembers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eigenindex.gates.inspection import Inspection
from eigenindex.gates.measuring.snapshot import take_snapshot
from eigenindex.gates.memory import read_memory
from eigenindex.gates.provenance import source_change
from eigenindex.gates.reasons import Reason
from eigenindex.gates.timeline import Timeline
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
    """What the data is, and where it came from.

    Attributes:
        fingerprint: Identifies it.
        tables: Where it came from, and the checksum of each period.
        reasons: Why the run should be held, whatever its values are like.
        inspection: The data beside what the current run remembers. A matrix has none.
        invalid_rows: How many rows were set aside in each period.
    """

    fingerprint: Fingerprint
    tables: RunTables
    reasons: Sequence[Reason]
    inspection: Inspection | None
    invalid_rows: Mapping[str, int]


def screen(
    history: History, plan: RunPlan, loaded: Loaded, validated: Validated | None
) -> Screened:
    """Sum up the data for the gates. A published matrix has no validated rows."""
    definition = history.definition
    fingerprint = fingerprint_of(history, loaded)
    tables = loaded.writer.write("origin", origin_table(definition))
    reasons: list[Reason] = []
    if history.current:
        reasons += source_change(definition, history.current, fingerprint.of_data)

    inspection = None
    invalid_rows = {}
    if validated:
        tables += spans_table(definition, loaded, keeps_inputs=plan.inputs == "keep")
        inspection = _inspection(history, loaded, validated)
        invalid_rows = invalid_by_period(loaded.source, validated.totals)
    return Screened(
        fingerprint=fingerprint,
        tables=tables,
        reasons=reasons,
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
    return Inspection(
        timeline=Timeline(snapshot, memory, may_be_late=definition.missing == "carry_forward"),
        gates=definition.gates,
        kept=loaded.kept_model.fitted if loaded.kept_model else None,
        stores_samples=definition.keep_inputs is not False,
    )
