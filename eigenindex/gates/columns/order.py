"""Finding columns that no longer rank the entities as they did: reversed, or in the wrong rows.

There are two kinds of evidence. Where the same entities are in both periods, a column's persistence
shows whether they kept their order. Where they are not, as in a survey, the column's correlations
with the other columns show it: a reversed column reverses them, and a scrambled one loses them.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.columns.evidence import ColumnFault, StepEvidence, columns_where
from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import SECOND_TIME, fall_in_errors
from eigenindex.gates.thresholds import FEWEST_FOR_SPREAD, PERSISTENT, ROUNDING
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Mask

# A column's persistence has surely fallen if it is this many standard errors under the usual.
_FALL_ERRORS = 4.0
# A persistence, or the correlations, are reversed if they are this much of the usual with the other
# sign. That is half way from being lost to being mirrored.
_REVERSED_SHARE = 0.5
# A column has lost its correlations if under this share of them remains, with either sign.
_LOST_SHARE = 0.3
# A negated column's new mean mirrors the old: their sum is under this share of the old one's size.
_MIRROR_TOLERANCE = 0.75


def negated(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns whose sign, or whose scale from best to worst, is reversed."""
    persistence = evidence.step.move.persistence
    usual = evidence.usual_persistence
    order_reversed = _has_surely_lost_order(evidence) & (persistence < -usual * _REVERSED_SHARE)
    # Entities that are known to keep their order rule out the other two signs.
    may_be_reversed = ~(persistence > 0)
    sign_changed = _has_changed_sign(evidence) & may_be_reversed
    correlations_reversed = (evidence.correlations.remaining < -_REVERSED_SHARE) & may_be_reversed

    for column in columns_where(order_reversed | sign_changed | correlations_reversed):
        more = ""  # a change of sign shows in the means
        if order_reversed[column]:
            more = msg("gate.and_evidence", more=_persistence_text(evidence, column))
        elif not sign_changed[column]:
            more = msg("gate.and_evidence", more=_correlation_text(evidence, column))
        change = evidence.mean_change_text(column)
        text = msg("gate.negated", name=evidence.names[column], change=change, more=more)
        yield ColumnFault(column, text)


def misjoined(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns whose values seem to be joined to the wrong keys."""
    persistence = evidence.step.move.persistence
    usual = evidence.usual_persistence
    limit = evidence.gates.wrong_keys or 1
    scrambled = _has_surely_lost_order(evidence) & (usual - persistence > limit)
    # Where the entities can be followed, their order is the better witness and has the last word.
    can_be_followed = (usual > PERSISTENT) & ~np.isnan(persistence)
    uncorrelated = (np.abs(evidence.correlations.remaining) < _LOST_SHARE) & ~can_be_followed

    for column in columns_where(scrambled | uncorrelated):
        if scrambled[column]:
            finding = _persistence_text(evidence, column)
        else:
            finding = _correlation_text(evidence, column)
        text = msg("gate.wrong_keys_column", name=evidence.names[column], evidence=finding)
        yield ColumnFault(column, text)


def _has_surely_lost_order(evidence: StepEvidence) -> Mask:
    """Whether the entities usually keep their order, and now keep less than chance explains."""
    step = evidence.step
    usual = evidence.usual_persistence
    fall = fall_in_errors(usual, step.move.persistence, step.informative_pairs)
    return (usual > PERSISTENT) & (fall > _FALL_ERRORS)


def _has_changed_sign(evidence: StepEvidence) -> Mask:
    """Whether all of a column's values changed their sign, and kept about their size."""
    old = evidence.step.before
    new = evidence.step.after
    crossed_zero = _is_positive(old) & _is_negative(new)
    crossed_zero |= _is_negative(old) & _is_positive(new)
    mirrored = np.abs(old.mean + new.mean) < np.abs(old.mean) * _MIRROR_TOLERANCE
    enough_values = np.fmin(old.sampled, new.sampled) >= FEWEST_FOR_SPREAD
    # A series that swings, such as a return, may change its sign for every entity at once.
    usual_swing = np.abs(evidence.step.move.shift) < evidence.usual.highest("shift", SECOND_TIME)
    changed: Mask = crossed_zero & mirrored & enough_values & ~evidence.is_rare_event & ~usual_swing
    return changed


def _has_positives(period: Period) -> Mask:
    return 1 - period.negatives - period.zeros > ROUNDING


def _is_positive(period: Period) -> Mask:
    """Whether some of a column's sampled values are above 0, and none is below."""
    positive: Mask = _has_positives(period) & (period.negatives == 0)
    return positive


def _is_negative(period: Period) -> Mask:
    """Whether some of a column's sampled values are below 0, and none is above."""
    return (period.negatives > 0) & ~_has_positives(period)


def _persistence_text(evidence: StepEvidence, column: int) -> str:
    return msg(
        "gate.entities_correlate",
        when=evidence.in_period_text,
        before=evidence.step.before.place,
        now=evidence.step.move.persistence[column],
        usual=evidence.usual_persistence[column],
    )


def _correlation_text(evidence: StepEvidence, column: int) -> str:
    """Word the change of the correlation that a column has most surely lost."""
    other = evidence.correlations.most_surely_lost[column]
    old = evidence.step.before.correlations
    new = evidence.step.after.correlations
    assert old is not None
    assert new is not None
    change = evidence.change_text(old[column, other], new[column, other], ".2f")
    return msg("gate.correlation_went", name=evidence.names[other], change=change)
