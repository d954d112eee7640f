"""The gates that judge the rows of a step as a whole, not column by column.

Some faults spoil every column at once: a period that is a copy, rows filled with zeros, values
joined to the wrong keys. `inspection` asks for those first, and gives one reason in place of one
for each column. The other gates here ask whether a new period has its rows, entities and groups.

The usual figures are NaN where the index has no history, and a comparison with NaN is false.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.reasons import Reason
from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import (
    SECOND_TIME,
    Step,
    UsualChanges,
    fall_in_errors,
    median_of_columns,
)
from eigenindex.gates.thresholds import (
    MOSTLY_UNCHANGED,
    PERSISTENT,
    ROUNDING,
    USUALLY_STAYING,
    limit_or_default,
)
from eigenindex.messages import msg
from eigenindex.schemas.definition.operation import Gates

# Rows of zeros may come to this many times their usual count, plus this many standard errors.
_ZERO_ROWS_GROWTH = 2
_ZERO_ROWS_ERRORS = 4
# So many more may be all 0 by chance, unless at least so many columns had no zeros at all.
_ZERO_ROWS_BY_CHANCE = 4
_COLUMNS_THAT_RULE_OUT_CHANCE = 2
# A whole row of zeros is much odder than one zero, so the limit `gates.zeros` is divided by this.
_ZERO_ROWS_STRICTNESS = 50

# Without a history, a key is taken to name the same thing every time, with this persistence.
_ASSUMED_PERSISTENCE = 0.9
# That is only a guess, so the fall must then be this many times the limit `gates.wrong_keys`.
_ASSUMED_PERSISTENCE_MARGIN = 2
# Below this, the entities are not mixed up but in reverse order, which is for the gate `negated`.
_REVERSED_PERSISTENCE = -0.5
# The standard errors that the fall must exceed. It is one test, so it needs fewer than a column's.
_MIXED_UP_ERRORS = 3.2

# A fall in rows that is usual may go a little deeper: to this share of what it left before.
_USUAL_FALL_MARGIN = 0.9


def fault_of_every_column(step: Step, usual: UsualChanges, gates: Gates) -> Reason | None:
    """Find a fault that spoils every column of a step, even if its gate is off."""
    for check in (_copied, _filled_with_zeros, _mixed_up):
        reason = check(step, usual, gates)
        if reason:
            return reason
    return None


def _copied(step: Step, usual: UsualChanges, gates: Gates) -> Reason | None:
    """Find a period whose values are those of the period before."""
    usual_share = usual.most_unchanged
    # A period is expected to resemble its earlier self, and some indices do repeat whole periods.
    if step.before.label == step.after.label or usual_share == 1:
        return None
    # Where few rows ever change, or nothing is known, only a period without any change stands out.
    limit = 1.0
    if gates.copied and usual_share < MOSTLY_UNCHANGED:
        limit = gates.copied
    # The sample may have missed the few rows that changed, so the totals must bear it out.
    if limit == 1 and not np.isnan(usual_share) and not step.before.same_columns(step.after).all():
        return None
    share = np.fmin.reduce(step.unchanged)
    if share >= limit:
        return copied_period(step.after, step.before.place, share)
    return None


def copied_period(period: Period, original: str, share: float) -> Reason:
    """Word the reason for a period that has this share of its values from the one named."""
    text = msg("gate.copied_period", period=period.label, before=original, share=share)
    return Reason(gate="copied", period=period.label, text=text)


def _filled_with_zeros(step: Step, usual: UsualChanges, gates: Gates) -> Reason | None:
    """Find more rows than usual in which every indicator is 0."""
    before = step.before
    after = step.after
    if np.isnan(before.zero_rows):
        return None
    usual_share = np.fmax(
        before.zero_rows / before.rows, usual.highest("zero_rows", SECOND_TIME)[0]
    )
    expected = usual_share * after.rows
    plausible = _ZERO_ROWS_GROWTH * expected + _ZERO_ROWS_ERRORS * np.sqrt(expected)
    if (before.zeros == 0).sum() < _COLUMNS_THAT_RULE_OUT_CHANCE:
        plausible += _ZERO_ROWS_BY_CHANCE
    tolerated = limit_or_default(gates, "zeros") / _ZERO_ROWS_STRICTNESS * after.rows
    if not after.zero_rows > max(plausible, tolerated):
        return None
    text = msg(
        "gate.zero_rows",
        zero=after.zero_rows,
        rows=msg("count.rows", n=after.rows),
        usual=before.zero_rows,
        **step.places,
    )
    return Reason(gate="zeros", period=after.label, size=after.zero_rows / after.rows, text=text)


def _mixed_up(step: Step, usual: UsualChanges, gates: Gates) -> Reason | None:
    """Find that the entities have lost their order in most columns, as after a wrong join."""
    persistence = median_of_columns(step.move.persistence)
    expected = median_of_columns(usual.persistence)
    limit = limit_or_default(gates, "wrong_keys")
    has_history = not np.isnan(expected)
    if not has_history:
        expected = _ASSUMED_PERSISTENCE
        limit *= _ASSUMED_PERSISTENCE_MARGIN
    fall = expected - persistence
    is_mixed_up = (
        expected > PERSISTENT
        and fall > limit
        and persistence > _REVERSED_PERSISTENCE
        and fall_in_errors(expected, persistence, step.informative_pairs.max()) > _MIXED_UP_ERRORS
    )
    if not is_mixed_up:
        return None
    usual_clause = ""
    if has_history:
        usual_clause = msg("gate.usual", usual=expected)
    text = msg("gate.wrong_keys", now=persistence, usual=usual_clause, **step.places)
    return Reason(gate="wrong_keys", period=step.after.label, size=fall, text=text)


def too_few_rows(step: Step, usual: UsualChanges, gates: Gates) -> Iterator[Reason]:
    """Find that a new period has far fewer rows than the one before, unless that is usual."""
    limit = gates.new_period_rows
    if limit is None:
        return
    lowest_ratio = limit
    usual_ratio = _USUAL_FALL_MARGIN * usual.lowest("row_ratio", SECOND_TIME)[0]
    if usual_ratio < _USUAL_FALL_MARGIN * limit:  # falls past the limit are usual, as at weekends
        lowest_ratio = usual_ratio
    if step.move.row_ratio < lowest_ratio - ROUNDING:
        yield short_period(step.before, step.after, limit)


def short_period(before: Period, after: Period, limit: float) -> Reason:
    """Word the reason for a new period that has under `limit` times the rows of the one before."""
    text = msg(
        "gate.new_period_rows",
        period=after.label,
        rows=msg("count.ranked_rows", n=after.rows),
        usual=before.rows,
        before=before.label,
        limit=limit,
    )
    size = 1 - after.rows / before.rows
    return Reason(gate="new_period_rows", period=after.label, size=size, text=text)


def new_keys(step: Step, usual: UsualChanges, gates: Gates) -> Iterator[Reason]:
    """Find that few of a new period's entities were there before, where most usually were."""
    overlap = step.move.overlap
    usual_overlap = usual.typical("overlap")[0]
    entities_stay = usual_overlap >= USUALLY_STAYING
    if gates.new_keys and entities_stay and overlap < gates.new_keys * usual_overlap:
        text = msg(
            "gate.new_keys",
            share=overlap,
            period=step.after.label,
            before=step.before.place,
            usual=usual_overlap,
        )
        yield Reason(gate="new_keys", period=step.after.label, size=1 - overlap, text=text)


def groups_gone(step: Step, usual: UsualChanges, gates: Gates) -> Iterator[Reason]:
    """Find groups that have gone whole, unless groups come and go, as a survey's villages do."""
    if not gates.group_gone or usual.typical("groups_lost")[0] > 0:
        return
    for group in step.lost_groups:
        text = msg(
            "gate.group_gone",
            name=group.name,
            column=group.column,
            rows=msg("count.rows", n=group.rows),
            **step.places,
        )
        subject = f"{group.column}={group.name}"
        yield Reason(gate="group_gone", subject=subject, period=step.after.label, text=text)
