"""Finding two columns that have each other's values.

Column j resembles column k if j's new values are more like k's old ones than like its own. That is
tested in three ways: by mean and spread, entity by entity, and by the order of the entities. Two
columns are swapped if each resembles the other. The matrices here have j's new values in their rows
and k's old ones in their columns, so the diagonal compares each column with its own past.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.columns.evidence import ColumnFault, StepEvidence
from eigenindex.gates.steps import SECOND_TIME, Move
from eigenindex.gates.thresholds import STRONGLY_PERSISTENT
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask
from eigenindex.pca_ops.statistics.agreement import fisher, unit_ranks

# All pairs are compared, so in a wide table only this many columns are: those that moved most.
_MOST_CANDIDATES = 64

# By mean and spread, the other column's past must be within this share of the distance to its own.
_CLOSER_DISTRIBUTION = 0.35
# Two similar columns can pass that by chance, so the column must also have moved. Either its mean
# shifted by more than these standard errors, times the usual shift, and standard deviations,
_SHIFT_ERRORS = 4
_SHIFT_OVER_USUAL = 2
_SMALLEST_SHIFT = 0.3
# or its bulk stretched by more than this over the root of the sample's size, and about twofold.
_STRETCH_BY_CHANCE = 10
_SMALLEST_STRETCH = 0.7

# Entity by entity, the other column's past must be nearer by this many errors of a sign test.
_SIGN_TEST_ERRORS = 3.2
# Two series that merely cross pass that too. So it must be nearer this many times as often as it is
# further, and the distances to it must sum to under this share of those to the column's own past.
_NEARER_ODDS = 3
_CLOSER_VALUES = 0.7

# By order, the rank correlation with the other column's past must be above this on Fisher's scale
# (about 0.72), and above that with its own past by this many standard errors.
_CLOSE_ORDER = 0.9
_CLOSER_ORDER_ERRORS = 2.5


def swapped(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find pairs of swapped columns. The first of each pair holds the run for both."""
    candidates = _most_moved(evidence.step.move)
    resembles = (
        _resembles_in_distribution(evidence, candidates)
        | _resembles_in_values(evidence, candidates)
        | _resembles_in_order(evidence, candidates)
    )
    for pair in np.argwhere(np.triu(resembles & resembles.T, 1)):
        first, second = sorted(candidates[pair].tolist())
        text = msg(
            "gate.swapped",
            one=evidence.names[first],
            other=evidence.names[second],
            first=evidence.mean_change_text(first),
            second=evidence.mean_change_text(second),
        )
        yield ColumnFault(first, text)
        yield ColumnFault(second, text, holds=False)


def _most_moved(move: Move) -> Integers:
    """Give the positions of the columns whose mean, spread and order changed most."""
    moved = np.abs(move.shift) + np.abs(move.stretch) + np.nan_to_num(1 - move.persistence)
    usable = np.flatnonzero((moved > 0) & np.isfinite(moved))
    return usable[np.argsort(-moved[usable], kind="stable")][:_MOST_CANDIDATES]


def _resembles_in_distribution(evidence: StepEvidence, candidates: Integers) -> Mask:
    """At [j, k], whether j has left its own mean and spread for those that k had."""
    old = evidence.step.before
    new = evidence.step.after
    distance = np.abs(new.mean[candidates, None] - old.mean[candidates])
    distance += np.abs(new.sd[candidates, None] - old.sd[candidates])
    is_closer = distance < _CLOSER_DISTRIBUTION * distance.diagonal()[:, None]
    resembles: Mask = is_closer & _has_moved(evidence)[candidates, None]
    return resembles


def _has_moved(evidence: StepEvidence) -> Mask:
    """Whether each column's mean or spread changed by more than chance and its history explain."""
    usual_shift = evidence.usual.largest_either_way("shift", SECOND_TIME)
    shift_limit = np.fmax(_SHIFT_OVER_USUAL * usual_shift, _SMALLEST_SHIFT)
    shift_limit = np.fmax(shift_limit, _SHIFT_ERRORS * evidence.shift_error)
    stretch = np.nan_to_num(np.abs(evidence.bulk_stretch), posinf=0)
    stretch_by_chance = _STRETCH_BY_CHANCE / np.sqrt(evidence.step.after.sampled)
    stretch_limit = np.fmax(stretch_by_chance, _SMALLEST_STRETCH)
    moved: Mask = (np.abs(evidence.step.move.shift) > shift_limit) | (stretch > stretch_limit)
    return moved


def _resembles_in_values(evidence: StepEvidence, candidates: Integers) -> Mask:
    """At [j, k], whether entities' values of j lie nearer to their old k than to their old j."""
    earlier = evidence.step.matched.earlier[candidates]
    later = evidence.step.matched.later[candidates]
    to_own = np.abs(later - earlier)
    # This is (candidates, candidates, entities), the largest array of the gates, so it is reused.
    to_other = later[:, None] - earlier
    np.abs(to_other, out=to_other)
    nearer = (to_other < to_own[:, None]).sum(axis=2, dtype=np.int32)
    further = (to_other > to_own[:, None]).sum(axis=2, dtype=np.int32)
    resembles: Mask = nearer - further > _SIGN_TEST_ERRORS * np.sqrt(nearer + further)
    resembles &= nearer > _NEARER_ODDS * further
    for j, k in np.argwhere(resembles):
        has_both = ~np.isnan(to_other[j, k]) & ~np.isnan(to_own[j])
        own_distance = to_own[j, has_both].sum()
        resembles[j, k] = to_other[j, k, has_both].sum() < _CLOSER_VALUES * own_distance
    return resembles


def _resembles_in_order(evidence: StepEvidence, candidates: Integers) -> Mask:
    """At [j, k], whether j ranks the entities as k did, where j usually keeps its own order."""
    step = evidence.step
    earlier_ranks = unit_ranks(step.matched.earlier[candidates])
    later_ranks = unit_ranks(step.matched.later[candidates])
    agreement = fisher(later_ranks @ earlier_ranks.T)
    gain = agreement - agreement.diagonal()[:, None]
    gain_in_errors = gain * np.sqrt(step.informative_pairs[candidates, None] - 3)
    keeps_order = evidence.usual_persistence[candidates, None] > STRONGLY_PERSISTENT
    is_closer = (agreement > _CLOSE_ORDER) & (gain_in_errors > _CLOSER_ORDER_ERRORS)
    resembles: Mask = is_closer & keeps_order
    return resembles
