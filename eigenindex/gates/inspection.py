"""Judging a run's data, from the first pass to what the next run will remember.

An `Inspection` is made before anything is fitted, and has the odd readings. Once the run is ranked,
`findings` weighs and words them. `findings_in_ranks` adds what only the finished ranks can show.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.analyses.changes.comparing import RankMoves, rank_moves
from eigenindex.gates import periods
from eigenindex.gates.faults import Finding, findings_of
from eigenindex.gates.measuring.readings import Figures, figures_of, read_ranks
from eigenindex.gates.measuring.snapshot import Snapshot
from eigenindex.gates.memory import Memory
from eigenindex.gates.timeline import Timeline
from eigenindex.gates.trials import Trial, trial, trials_of
from eigenindex.gates.weighing import Evidence
from eigenindex.model.index import FittedIndex
from eigenindex.schemas.definition.operation import Gates

# A very wide table remembers fewer steps, so that steps times indicators stay within this.
_MOST_REMEMBERED_FIGURES = 100_000
# Each step's moves in the ranking cost a join of its rows, so only the latest few are counted.
_MOST_RANKED_STEPS = 3
# Accepting a run past one of these gates accepts its number of rows as the new level.
_GATES_ON_ROW_COUNTS = {"drain", "rows_gone", "new_period_rows"}

# How far the entities moved in the ranking, by the position of the period that they moved into.
MovesByPosition = Mapping[int, RankMoves]


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """A run's data, ready to be judged.

    The measures divide by counts and spreads that may be 0, and take NaN for "not known". So each
    public method here turns NumPy's warnings off.

    Attributes:
        timeline: This run's data, beside what the current run knew.
        gates: The definition's settings.
        kept: The run's models, if it fits none of its own.
        stores_samples: Whether the next run will have this one's samples.
    """

    timeline: Timeline
    gates: Gates
    kept: FittedIndex | None
    stores_samples: bool

    @property
    def snapshot(self) -> Snapshot:
        """This run's data."""
        return self.timeline.snapshot

    @cached_property
    def _trials(self) -> list[Trial]:
        return list(trials_of(self.timeline, self.gates, self.kept))

    @np.errstate(all="ignore")
    def findings(self, evidence: Evidence) -> list[Finding]:
        """Find every fault of the data, each once."""
        if self.gates.are_off:
            return []
        found: list[Finding] = []
        for judged in self._trials:
            found += findings_of(judged, self.snapshot.names, self.gates, evidence)
        holding = [reason for reason, holds in found if holds]
        for reason in periods.reasons(self.timeline, self.gates, holding):
            found.append(Finding(reason, holds=True))
        # Of two wordings of one fault, the first that holds the run is kept.
        by_identity: dict[str, Finding] = {}
        for finding in sorted(found, key=lambda finding: not finding.holds):
            by_identity.setdefault(finding.reason.identity, finding)
        return list(by_identity.values())

    def rank_moves(self, evidence: Evidence, of_reload: RankMoves | None) -> MovesByPosition:
        """Count how far the entities moved in the latest steps, where the samples cannot tell.

        Args:
            evidence: It has the finished run.
            of_reload: For a table without periods, the moves since the current run, if its ranks
                can be compared.
        """
        timeline = self.timeline
        samples = [period.sample for period in timeline.periods[-2:]]
        is_sampled_whole = all(sample and sample.share == 1 for sample in samples)
        if self.gates.are_off or (is_sampled_whole and self.stores_samples):
            return {}
        if not self.snapshot.is_panel:
            return {0: of_reload} if of_reload else {}
        pairs = {}
        for position in timeline.changed_positions[-_MOST_RANKED_STEPS:]:
            pair = evidence.periods_of(timeline.step_into(position))
            if pair:
                pairs[position] = pair
        return dict(zip(pairs, rank_moves(list(pairs.values()), evidence.scratch), strict=True))

    @np.errstate(all="ignore")
    def findings_in_ranks(
        self, moves: MovesByPosition, evidence: Evidence, found: Sequence[Finding]
    ) -> list[Finding]:
        """Judge the moves in the ranking, except where the values have explained them."""
        held = {finding.reason.period for finding in found if finding.holds}
        noted = {finding.reason.period for finding in found} - held
        by_step = {id(judged.step): judged for judged in self._trials if not judged.next_label}
        more: list[Finding] = []
        earlier: list[Figures] = []
        for position, counts in moves.items():
            step = self.timeline.step_into(position)
            readings = read_ranks(replace(step, rank_moves=counts))
            of_values = by_step.get(id(step))
            # A fault whose gate is off has oddities and no finding, and must not be held here.
            if of_values and (step.after.label in noted or not of_values.oddities):
                history = [*of_values.history, *earlier]
                judged = trial(step, readings, history, self.gates.sensitivity)
                more += findings_of(judged, self.snapshot.names, self.gates, evidence)
            earlier.append(figures_of(readings))
        return more

    @np.errstate(all="ignore")
    def history(self) -> list[Figures]:
        """Give the figures that show what is usual for the latest period."""
        return self.timeline.history(len(self.timeline.periods) - 1)

    @np.errstate(all="ignore")
    def remember(self, run_id: int, accepted: set[str], moves: MovesByPosition) -> Memory:
        """Give what the next run should know, if this one was accepted past the gates named."""
        timeline = self.timeline
        latest = timeline.periods[-1]
        peak_rows = latest.rows
        peak_place = latest.label or str(run_id)
        has_new_level = bool(accepted & _GATES_ON_ROW_COUNTS)
        if timeline.memory and timeline.memory.peak_rows > peak_rows and not has_new_level:
            peak_rows = timeline.memory.peak_rows
            peak_place = timeline.memory.peak_place
        records = timeline.records(moves, self.gates.sensitivity)
        most = max(_MOST_REMEMBERED_FIGURES // len(self.snapshot.names), 1)
        return Memory(
            snapshot=self.snapshot,
            older=timeline.older_periods(),
            records=records[-most:],
            peak_rows=peak_rows,
            peak_place=peak_place,
        )
