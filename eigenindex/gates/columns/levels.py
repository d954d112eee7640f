"""Finding columns whose spread or mean jumped, as after a change of unit or base.

A column's stretch is the logarithm of its new standard deviation over the old. Its shift is the
change of its mean, in old standard deviations.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.columns.evidence import ColumnFault, Leniency, StepEvidence, columns_where
from eigenindex.gates.steps import SECOND_TIME
from eigenindex.gates.thresholds import (
    PERSISTENT,
    ROUNDING,
    STRONGLY_PERSISTENT,
    SURE_ERRORS,
    limit_or_default,
)
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Mask, Vector
from eigenindex.schemas.definition.operation import Gates

# It takes this many earlier steps before they tighten a limit.
_STEPS_TO_TIGHTEN = 2
# A change is then unusual if it is this many times the largest of theirs.
_UNUSUAL_FACTOR = 3
# However calm those steps were, they tighten a limit to no less than this share of the given one.
_TIGHTEST_LIMIT = 0.5

# A change of spread this large is a matter for `sd_ratio` alone, however high that is set.
_PLAIN_RESCALE = Gates.model_fields["sd_ratio"].default
# A stretch under this number over the root of the count may come from sampling a long tail.
_STRETCH_BY_CHANCE = 7
# A new unit multiplies the mean and the spread alike: here, to within this share of the stretch.
_PROPORTION_TOLERANCE = 0.2
# A column that became constant has an infinite stretch. Its reason's size is cut to this.
_LARGEST_STRETCH = 1e3

# A shift may undo this share of the largest earlier shift the other way.
_REBOUND_SHARE = 0.5
# A shift that has come twice, such as a season's, may be this many times as large again.
_SEASON_MARGIN = 1.5
# In the past, a series that swings as a whole may go this many times as far as it otherwise did.
_SWING_MARGIN = 2


def rescaled(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns whose standard deviation changed by the factor `gates.sd_ratio`.

    A smaller factor counts too, if it is unusual and the mean has changed in proportion.
    """
    old = evidence.step.before
    new = evidence.step.after
    stretch = evidence.step.move.stretch
    limit = limit_or_default(evidence.gates, "sd_ratio")
    size = np.abs(stretch) + ROUNDING
    holds = (size >= np.log(limit)) | _looks_like_a_new_unit(evidence, size, limit)
    explained = holds | (size >= np.log(_PLAIN_RESCALE))
    excused = evidence.is_rare_event | _only_the_tail_changed(evidence, size, limit)

    for column in columns_where(explained & ~excused):
        # The message says "or more", so the factor is rounded down, to one decimal.
        factor = np.floor(10 * np.exp(size[column])) / 10
        text = msg(
            "gate.sd_ratio",
            fold=min(limit, factor),
            name=evidence.names[column],
            change=evidence.change_text(old.sd[column], new.sd[column]),
            old=old.mean[column],
            new=new.mean[column],
        )
        yield ColumnFault(
            column,
            text,
            size=min(size[column], _LARGEST_STRETCH),
            rising=bool(stretch[column] > 0),
            holds=bool(holds[column]),
        )


def _looks_like_a_new_unit(evidence: StepEvidence, size: Vector, limit: float) -> Mask:
    """Whether a stretch of this size is far beyond the usual, and the mean has changed alike."""
    step = evidence.step
    is_unusual = (
        (evidence.usual.count("stretch") >= _STEPS_TO_TIGHTEN)
        & (size > _UNUSUAL_FACTOR * evidence.usual.largest_either_way("stretch"))
        & (size > _STRETCH_BY_CHANCE / np.sqrt(step.after.count))
        & (size > np.log(limit * _TIGHTEST_LIMIT))
    )
    mean_stretch = np.log(step.after.mean / step.before.mean)
    in_proportion = np.abs(mean_stretch - step.move.stretch) < _PROPORTION_TOLERANCE * size
    new_unit: Mask = is_unusual & in_proportion
    return new_unit


def _only_the_tail_changed(evidence: StepEvidence, size: Vector, limit: float) -> Mask:
    """Whether a few extreme rows account for a stretch of this size, where that is forgiven.

    It is forgiven in the past. Among rows that are drawn afresh, it is up to the limit's square.
    """
    step = evidence.step
    # The bulk stayed if it went less than half way to the limit, allowing for sampling error.
    bulk_limit = np.log(limit) / 2 + 1 / np.sqrt(step.after.sampled)
    bulk_stayed: Mask = np.sign(step.move.stretch) * evidence.bulk_stretch < bulk_limit
    if evidence.leniency is Leniency.PAST_SWINGS:
        return bulk_stayed
    drawn_afresh = ~(step.move.persistence > PERSISTENT) & (step.before.label != step.after.label)
    forgiven: Mask = bulk_stayed & drawn_afresh & (size < 2 * np.log(limit))
    return forgiven


def shifted(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns whose mean moved further than `gates.shift` and their own history allow."""
    given_limit = evidence.gates.shift
    if given_limit is None:
        return
    move = evidence.step.move
    direction = np.where(move.shift < 0, -1.0, 1.0)
    limit = _shift_limit(evidence, given_limit, direction)
    # The mean of the same entities has no sampling error, but that of a fresh sample has.
    same_entities = move.persistence > STRONGLY_PERSISTENT
    by_chance = np.where(same_entities, 0, SURE_ERRORS * evidence.shift_error)
    too_far = np.abs(move.shift) > np.maximum(limit, by_chance)

    largest_earlier = evidence.usual.largest_either_way("shift")
    for column in columns_where(too_far & ~evidence.is_rare_event):
        earlier_clause = ""
        if not np.isnan(largest_earlier[column]):
            earlier_clause = msg("gate.earlier_steps", size=largest_earlier[column])
        size = abs(move.shift[column])
        text = msg(
            "gate.shift",
            name=evidence.names[column],
            size=size,
            change=evidence.mean_change_text(column),
            earlier=earlier_clause,
        )
        yield ColumnFault(column, text, size=size, rising=bool(move.shift[column] > 0))


def _shift_limit(evidence: StepEvidence, given_limit: float, direction: Vector) -> Vector:
    """Adapt the limit to each column's earlier shifts. `direction` is the sign of its new one."""
    usual = evidence.usual
    same_way = usual.highest("shift", sign=direction)
    other_way = usual.highest("shift", sign=-direction)
    from_history = np.maximum(_UNUSUAL_FACTOR * same_way, _REBOUND_SHARE * other_way)
    tightened = np.clip(from_history, _TIGHTEST_LIMIT * given_limit, given_limit)
    limit = np.where(usual.count("shift") >= _STEPS_TO_TIGHTEN, tightened, given_limit)

    seasonal = usual.highest("shift", SECOND_TIME, sign=direction)
    limit = np.fmax(limit, _SEASON_MARGIN * seasonal)
    if evidence.leniency is Leniency.PAST_SWINGS:
        # A series in which the entities keep no order, such as a growth rate, swings as a whole.
        swings = usual.persistence < STRONGLY_PERSISTENT
        widest_swing = _SWING_MARGIN * np.fmax(same_way, other_way)
        limit = np.fmax(limit, np.where(swings, widest_swing, 0))
    return limit
