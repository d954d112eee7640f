"""Putting a fault into words: what was seen, what is usual, the harm, and the rows to look at.

A reason's text is stored, and so names no row: that a row is 0, or is the highest, would give its
value away. The rows and their values are in the reason's details.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenindex.gates.deciding.closer_look import Look
from eigenindex.gates.deciding.harm import Harm
from eigenindex.gates.deciding.rule import Oddity
from eigenindex.gates.diagnosing.causes import GROUP_GONE, NEW_UNIT, SHIFT, Fault
from eigenindex.gates.measuring.of_changes import JUMP
from eigenindex.gates.measuring.of_rows import lost_groups
from eigenindex.gates.measuring.readings import Count
from eigenindex.gates.measuring.steps import Step
from eigenindex.gates.reasons import Reason
from eigenindex.messages import Message, joined, listed, msg, quoted, written
from eigenindex.pca_ops.arrays import Mask
from eigenindex.pca_ops.statistics.agreement import column_medians

ROWS_NAMED = 3
# A figure that is 0 to so many decimals is written as 0.
_DECIMALS = 6


class Effect(NamedTuple):
    """The sentences on what a fault does. Any may be empty.

    Attributes:
        harm: How far ranks would move.
        rows: Which rows to look at.
        values: What those rows hold.
    """

    harm: str = ""
    rows: str = ""
    values: str = ""


def reason_of(
    fault: Fault, step: Step, names: Sequence[str], effect: Effect, verdict: str
) -> Reason:
    """Word a fault of a step, whose indicators have these names. `verdict` names its gate."""
    witness = fault.witness
    at_fault = [names[column] for column in fault.columns]
    subject = ", ".join(at_fault)
    finding = _finding(witness, step, names)
    seen = _beside_usual(finding, witness)
    if fault.is_past_limit:
        seen = msg("gate.finding", finding=finding)
    if fault.cause == GROUP_GONE:
        groups = lost_groups(step)
        subject = ", ".join(f"{group.column}={group.name}" for group in groups)
        shown = [msg("gate.group", name=group.name, column=group.column) for group in groups]
        seen = msg(
            "gate.groups_gone", names=listed(shown), when=_when(step), before=step.before.place
        )
    others = [name for name in at_fault if name != names[witness.column]]
    likewise = None
    if others and witness.measure.is_by_column:
        likewise = msg("gate.likewise", names=quoted(others))
    mean_change = step.after.mean[witness.column] - step.before.mean[witness.column]
    has_direction = fault.cause.gate in (NEW_UNIT.gate, SHIFT.gate)
    return Reason(
        gate=fault.cause.gate,
        subject=subject,
        period=step.after.label,
        size=witness.figure,
        rising=has_direction and bool(mean_change > 0),
        text=joined(seen, likewise, effect.harm, verdict),
        details=joined(effect.rows, effect.values),
    )


def _when(step: Step) -> str:
    if not step.after.label:
        return ""
    return msg("when.in_period", period=step.after.label)


def _finding(oddity: Oddity, step: Step, names: Sequence[str]) -> Message:
    """Word an odd reading as a clause."""
    reading = oddity.reading
    seen = _figure_text(oddity, oddity.figure)
    if isinstance(reading, Count):
        total = int(np.broadcast_to(reading.total, reading.cases.shape)[oddity.column])
        rows = msg("count.rows", n=total)
        is_of_sample = total <= len(step.sample.draw) and oddity.measure.about != "ranks"
        if is_of_sample and step.sample.share < 1:
            rows = msg("count.sampled_rows", n=total)
        seen = msg("gate.cases", count=int(reading.cases[oddity.column]), rows=rows, share=seen)
    return msg(
        f"measure.{oddity.measure.name}",
        name=names[oddity.column],
        amount=seen,
        when=_when(step),
        before=step.before.place,
    )


def _beside_usual(finding: Message, oddity: Oddity) -> Message:
    """Complete the clause on an odd reading with what is usual for it."""
    if np.isnan(oddity.usual):
        return msg("gate.without_history", finding=finding)
    usual = _figure_text(oddity, oddity.usual)
    if oddity.measure.is_loss:
        return msg("gate.under_usual", finding=finding, usual=usual)
    if isinstance(oddity.reading, Count) and not oddity.usual:
        return msg("gate.never_before", finding=finding)
    return msg("gate.beyond_usual", finding=finding, usual=usual)


def _figure_text(oddity: Oddity, figure: float) -> str:
    if oddity.measure.is_loss:
        return written(1 - figure, ".2f")
    if oddity.measure.is_logarithm:
        return written(np.exp(figure), ".3g")
    if isinstance(oddity.reading, Count) or oddity.measure.about == "entities":
        return written(100 * figure, ".3g") + "%"
    return written(round(figure, _DECIMALS), ".3g")


def effect_on_scores(look: Look, suspects: Mask, harm: Harm | None, witness: Oddity) -> Effect:
    """Word the harm of some suspect cells, if that is known, and name the worst of their rows."""
    step = look.step
    rows = _worst_rows(step, suspects, harm, witness)
    harm_text = ""
    if harm:
        harm_text = _harm_text(harm, step.after.rows)
    values = ""
    has_values = step.is_known | ~np.isnan(step.past_values[0])
    if witness.measure.is_by_column and has_values[witness.column, rows].any():
        cells = [_cell_text(step, witness.column, row) for row in rows]
        values = msg("gate.their_values", cells=listed(cells))
    return Effect(harm_text, rows_text([look.names[row] for row in rows]), values)


def _worst_rows(step: Step, suspects: Mask, harm: Harm | None, witness: Oddity) -> list[int]:
    """Choose the rows to name, since sound ones may share a suspect value or a suspect column."""
    if witness.measure.is_by_column:
        suspects = suspects & (np.arange(step.width) == witness.column)[:, None]
    changes = step.whole_jump_sizes
    # Where most of a column has jumped, the few sound rows are the ones that stand out.
    has_mostly_jumped = (column_medians(changes) > JUMP)[:, None] & suspects.any(1, keepdims=True)
    suspects = np.where(has_mostly_jumped, changes > JUMP, suspects)
    # A value that stayed as it was is a poor example, unless all the suspects did.
    has_changed = suspects & (changes != 0)
    if has_changed.any():
        suspects = has_changed
    largest = np.fmax.reduce(np.where(suspects, changes, np.nan), axis=0)
    keys = [np.where(largest > JUMP, -largest, 0)]
    if harm:
        keys = [-harm.shifts, -harm.moves, *keys]
    worst_first = np.lexsort(keys)
    is_suspect = np.logical_or.reduce(suspects)
    rows: list[int] = worst_first[is_suspect[worst_first]][:ROWS_NAMED].tolist()
    return rows


def _harm_text(harm: Harm, rows: int) -> Message:
    places = round(float(harm.moves.max()) * rows)
    if places:
        return msg("gate.ranks_move", n=places, total=rows)
    return msg("gate.scores_move", size=float(harm.shifts.max()))


def rows_text(names: Sequence[str]) -> str:
    """Word which rows to look at, if any are known."""
    if not names:
        return ""
    return msg("gate.look_at", examples=listed(names))


def _cell_text(step: Step, column: int, row: int) -> str:
    value = step.values[column, row]
    earlier = step.past_values[0, column, row]
    now = msg("gate.no_value") if np.isnan(value) else written(value, ",.6g")
    if np.isnan(earlier):
        return now
    return msg("gate.value_after", now=now, old=written(earlier, ",.6g"))
