"""Taking one run through the gates: its data before the fit, and its ranking after."""

from dataclasses import dataclass, field

from eigenindex.analyses.comparing import Overlap
from eigenindex.analyses.gates.inspection import Inspection
from eigenindex.analyses.gates.memory import read_memory, write_memory
from eigenindex.analyses.gates.provenance import origin, returning, source_change
from eigenindex.analyses.gates.ranking import ranking_reasons
from eigenindex.analyses.gates.reasons import Reason, hold_unless_accepted
from eigenindex.analyses.gates.snapshot import Snapshot
from eigenindex.analyses.gates.steps import Habit
from eigenindex.results.lineage import Rejection
from eigenindex.results.store import Past, StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.tasks.previous import Fitted


@dataclass
class Keeper:
    """The reasons found so far, and what the user has allowed."""

    definition: Definition
    past: Past
    previous: Fitted | None
    accept: bool
    force: bool  # lets in what was rolled back
    reasons: list[Reason] = field(default_factory=list)
    _inspection: Inspection | None = None
    _returned: set[str] = field(default_factory=set)

    def inspect_data(self, snapshot: Snapshot | None, fingerprints: tuple[str, str]) -> None:
        """Find the faults of the data. A matrix has no snapshot."""
        definition, previous = self.definition, self.previous and self.previous[0]
        returned = list(returning(self.past.rejections, fingerprints, snapshot))
        self._returned = {reason.subject for reason in returned}
        self.reasons += [] if self.force else returned
        if previous:
            self.reasons += source_change(definition, previous, fingerprints[1])
        if snapshot:
            memory = read_memory(previous, snapshot) if previous else None
            carries = definition.missing == "carry_forward"
            self._inspection = Inspection(snapshot, memory, definition.gates, carries)
            self.reasons += self._inspection.reasons()

    def inspect_ranking(self, new: Fitted, overlaps: list[Overlap]) -> None:
        """Find the faults of the ranking against the current one."""
        if self.previous:
            habit = self._inspection.habit if self._inspection else Habit([], 1)
            found = ranking_reasons(self.definition.gates, self.previous, new, overlaps, habit)
            self.reasons += found

    def decide(self) -> None:
        """Raise unless every reason so far is accepted."""
        hold_unless_accepted(self.reasons, self.accept, self.past.last_attempt)

    def remember(self, stored: StoredRun) -> None:
        """Write into a run's folder what the next run's gates will need."""
        stored.folder.write("origin", origin(self.definition))
        if self._inspection:
            memory = self._inspection.remember(stored.run.run_id, {r.gate for r in self.reasons})
            write_memory(stored.folder, memory)

    def rejections(self) -> list[Rejection]:
        """The rejections that hold once this run is published."""
        return [
            Rejection(one.run_id, None, None) if str(one.run_id) in self._returned else one
            for one in self.past.rejections
        ]
