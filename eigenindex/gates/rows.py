"""Judging a step's rows as a whole: too few, all new, all copied, zeroed or mixed up."""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import Step, UsualChanges
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.statistics.agreement import fisher
from eigenindex.schemas.definition.operation import Gates

PERSISTENT = 0.5


def of_every_column(step: Step, habit: UsualChanges, gates: Gates) -> Reason | None:
    """Any fault of the step that touches every column, even if its gate is off."""
    checks = (check(step, habit, gates) for check in (_copied, _zero_rows, _mixed_up))
    return next(filter(None, checks), None)


def _copied(step: Step, habit: UsualChanges, gates: Gates) -> Reason | None:
    share, usual = np.fmin.reduce(step.unchanged), habit.stillest
    # Where few rows ever change, only a period without any change stands out.
    limit = (gates.copied or 1.0) if usual < 0.9 else 1.0
    whole = limit < 1 or step.before.same_columns(step.after).all() or np.isnan(usual)
    copied = step.before.label != step.after.label and share >= limit and usual != 1 and whole
    return repeats(step.after, step.before.place, share) if copied else None


def repeats(period: Period, earlier: str, share: float) -> Reason:
    """The reason for a period that is a copy."""
    text = msg("gate.copied_period", period=period.label, before=earlier, share=share)
    return Reason("copied", "", period.label, 1.0, text)


def _zero_rows(step: Step, habit: UsualChanges, gates: Gates) -> Reason | None:
    before, after = step.before, step.after
    usual = np.fmax(before.zero_rows / before.rows, habit.highest("zero_rows", 2)[0]) * after.rows
    # Where two columns never were 0, no row is all 0 by chance.
    chance = 0 if (before.zeros == 0).sum() >= 2 else 4
    least = max(2 * usual + 4 * np.sqrt(usual) + chance, (gates.zeros or 0.25) / 50 * after.rows)
    if np.isnan(before.zero_rows) or not after.zero_rows > least:
        return None
    zero, rows = after.zero_rows, msg("count.rows", n=after.rows)
    text = msg("gate.zero_rows", zero=zero, rows=rows, usual=before.zero_rows, **step.places)
    return Reason("zeros", "", after.label, zero / after.rows, text)


def persistence(values: Vector) -> float:
    """How well entities keep their places in the typical column."""
    known = values[~np.isnan(values)]
    return float(np.sort(known)[len(known) // 2]) if len(known) else np.nan


def _mixed_up(step: Step, habit: UsualChanges, gates: Gates) -> Reason | None:
    now, rows = persistence(step.move.persistence), step.telling.max()
    usual = persistence(habit.persistence)
    # Without a habit to say otherwise, a key is taken to name the same thing every time.
    expected = 0.9 if np.isnan(usual) else usual
    fall = fisher(np.array(expected)) - fisher(np.array(now))
    fell = expected - now > (gates.wrong_keys or 0.35) * (2 if np.isnan(usual) else 1)
    if not (expected > PERSISTENT and fell and now > -0.5 and fall * np.sqrt(rows - 3) > 3.2):
        return None
    habitual = "" if np.isnan(usual) else msg("gate.usual", usual=usual)
    text = msg("gate.wrong_keys", now=now, usual=habitual, **step.places)
    return Reason("wrong_keys", "", step.after.label, expected - now, text)


def too_few(before: Period, after: Period, limit: float) -> Reason:
    """The reason for a new period that is short of rows."""
    text = msg(
        "gate.new_period_rows",
        period=after.label,
        rows=msg("count.ranked_rows", n=after.rows),
        usual=before.rows,
        before=before.label,
        limit=limit,
    )
    return Reason("new_period_rows", "", after.label, 1 - after.rows / before.rows, text)


def of_a_new_period(step: Step, habit: UsualChanges, gates: Gates) -> Iterator[Reason]:
    """A period that has too few rows, or too few of the entities that used to stay."""
    before, after, move = step.before, step.after, step.move
    if (limit := gates.new_period_rows) is not None:
        # A fall that has happened twice, as at weekends, is a habit.
        usual = 0.9 * habit.lowest("row_ratio", 2)[0]
        if move.row_ratio < (usual if usual < 0.9 * limit else limit) - 1e-9:
            yield too_few(before, after, limit)
    usual = habit.typical("overlap")[0]
    if gates.new_keys and usual >= PERSISTENT and move.overlap < gates.new_keys * usual:
        text = msg(
            "gate.new_keys",
            share=move.overlap,
            period=after.label,
            before=before.place,
            usual=usual,
        )
        yield Reason("new_keys", "", after.label, 1 - move.overlap, text)


def groups_gone(step: Step, habit: UsualChanges, gates: Gates) -> Iterator[Reason]:
    """Groups that have gone whole, unless they come and go, as a survey's villages do."""
    if not gates.group_gone or habit.typical("groups_lost")[0] > 0:
        return
    for column, name, size in step.lost_groups:
        rows = msg("count.rows", n=size)
        text = msg("gate.group_gone", name=name, column=column, rows=rows, **step.places)
        yield Reason("group_gone", f"{column}={name}", step.after.label, 1.0, text)
