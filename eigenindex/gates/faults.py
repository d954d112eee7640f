"""From a trial's odd readings to the reasons that hold a run, or to notes that do not.

The readings are sorted into faults. Each fault whose gate is on is then weighed and worded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from eigenindex.gates.deciding.limits import passed_limits
from eigenindex.gates.diagnosing import causes
from eigenindex.gates.diagnosing.causes import Cause, Fault, diagnose
from eigenindex.gates.diagnosing.wording import (
    reason_of,
)
from eigenindex.gates.measuring.steps import Step
from eigenindex.gates.reasons import Reason
from eigenindex.gates.trials import Trial
from eigenindex.gates.weighing import Evidence, Weighing
from eigenindex.messages import msg
from eigenindex.schemas.definition.operation import Gates


class Finding(NamedTuple):
    """A fault in words, and whether it `holds` the run or is only a note."""

    reason: Reason
    holds: bool


def findings_of(
    trial: Trial, names: Sequence[str], gates: Gates, evidence: Evidence
) -> Iterator[Finding]:
    """Word each fault of a trial whose gate is on. `names` are those of the indicators."""
    step = trial.step
    faults = [fault for fault in diagnose(step, trial.oddities) if _is_watched(fault, step, gates)]
    for gate, found in passed_limits(step, trial.readings, trial.history, gates):
        faults.append(Fault(Cause(gate, gate), found, is_past_limit=True))
    weighing = Weighing(step, faults, evidence, gates.sensitivity)
    for fault in faults:
        weight = weighing.weight_of(fault)
        gate = fault.cause.gate
        limit = gates.fixed_limit(gate)
        verdict = ""
        if limit is not None:
            verdict = msg("gate.past_limit", key=gate, limit=limit)
        elif weight.is_serious:
            verdict = msg(f"cause.{fault.cause.name}", key=gate)
        reason = reason_of(fault, step, names, weight.effect, verdict)
        if trial.next_label and verdict:
            text = msg(
                "gate.broken_period",
                period=step.after.label,
                before=step.before.label,
                after=trial.next_label,
                reason=reason.text,
            )
            reason = replace(reason, text=text)
        yield Finding(reason, holds=bool(verdict))


def _is_watched(fault: Fault, step: Step, gates: Gates) -> bool:
    # Whoever turns off `rank_correlation` allows a revision to shuffle the entities.
    is_shuffled = fault.cause == causes.WRONG_KEYS and len(fault.columns) > step.width / 2
    if is_shuffled and step.is_revision and gates.rank_correlation is None:
        return False
    return gates.goes_by_history(fault.cause.gate)
