"""Finding columns whose new values did not arrive: they are empty, zeros, or the old values."""

from collections.abc import Iterator

import numpy as np

from eigenindex.gates.columns.evidence import ColumnFault, Leniency, StepEvidence, columns_where
from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import THIRD_TIME
from eigenindex.gates.thresholds import (
    FEWEST_FOR_SHARE,
    FEWEST_FOR_SPREAD,
    MOSTLY_UNCHANGED,
    SURE_ERRORS,
    UNLIKELY,
    limit_or_default,
)
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Mask, Vector

# A rise in the share of zeros must exceed this many standard errors, as well as the limit.
_ZEROS_ERRORS = 3.5
# In a column that never was 0, the limit `gates.zeros` is divided by this.
_FIRST_ZEROS_STRICTNESS = 25
# So many first zeros in the sample are more than a few true measurements.
_FEWEST_FIRST_ZEROS = 7
# Fewer will do if 0 is this many standard deviations from the mean, where no measurement lies.
_FAR_OUT_SDS = 4
_FEWEST_FAR_OUT_ZEROS = 2
# A value is near 0 if it is this many times smaller than the column's mean size.
_NEAR_ZERO_FACTOR = 10

# When a table without periods is loaded again, it takes this many earlier loads to know that a
# column always moves.
_LOADS_TO_KNOW_IT_MOVES = 2
# A column was updated if under this share of its values stayed the same.
_UPDATED = 0.5


def emptied(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns that have lost most of their values, both as a count and as a share of rows."""
    old = evidence.step.before
    new = evidence.step.after
    limit = limit_or_default(evidence.gates, "empty")
    coverage = new.count / new.rows
    usual_coverage = np.fmin(old.count / old.rows, evidence.usual.lowest("coverage", THIRD_TIME))
    fell = (coverage < limit * usual_coverage) & (new.count < limit * old.count)
    # The count of a sparse column varies by chance, but a fall to nothing is never excused so.
    count_error = np.sqrt(old.count * (1 - usual_coverage))
    by_chance = (old.count - new.count < SURE_ERRORS * count_error) & (new.count > 0)

    for column in columns_where(fell & (old.count >= FEWEST_FOR_SPREAD) & ~by_chance):
        name = evidence.names[column]
        has_values = bool(new.count[column])
        if has_values:
            fault = msg("gate.mostly_empty", name=name, when=evidence.in_period_text)
        else:
            fault = msg("gate.wholly_empty", name=name, when=evidence.in_period_text)
        change = evidence.change_text(old.count[column], new.count[column], ",.0f")
        yield ColumnFault(
            column,
            msg("gate.empty", fault=fault, change=change),
            size=1 - coverage[column] / usual_coverage[column],
            holds=has_values or evidence.leniency is not Leniency.LATE_COLUMNS,
        )


def zeroed(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns in which a load seems to have written 0 for missing values."""
    old = evidence.step.before
    new = evidence.step.after
    usual_share = np.fmax(old.zeros, evidence.usual.highest("zeros", THIRD_TIME))
    suspect = (
        _has_many_more_zeros(evidence, usual_share)
        | _has_first_zeros(evidence, usual_share)
        | _is_all_zeros(evidence, usual_share)
    )
    for column in columns_where(suspect & ~evidence.is_rare_event):
        change = evidence.change_text(old.zeros[column], new.zeros[column], ".1%")
        text = msg("gate.zeros", name=evidence.names[column], change=change)
        yield ColumnFault(column, text, size=new.zeros[column])


def _has_many_more_zeros(evidence: StepEvidence, usual_share: Vector) -> Mask:
    """Whether the share of zeros rose by more than the limit, and than sampling explains."""
    old = evidence.step.before
    new = evidence.step.after
    pooled = (new.zeros + usual_share) / 2
    error = np.sqrt(pooled * (1 - pooled) * (1 / old.sampled + 1 / new.sampled))
    limit = limit_or_default(evidence.gates, "zeros")
    rose: Mask = new.zeros - usual_share > np.maximum(limit, _ZEROS_ERRORS * error)
    return rose


def _has_first_zeros(evidence: StepEvidence, usual_share: Vector) -> Mask:
    """Whether a column that never was 0 has some zeros now. Even a few are not measurements."""
    old = evidence.step.before
    new = evidence.step.after
    never_zero = (usual_share == 0) & (old.sampled >= FEWEST_FOR_SHARE)
    zero_is_far_out = np.abs(old.mean) > _FAR_OUT_SDS * old.sd
    fewest = np.where(zero_is_far_out, _FEWEST_FAR_OUT_ZEROS, _FEWEST_FIRST_ZEROS)
    limit = limit_or_default(evidence.gates, "zeros") / _FIRST_ZEROS_STRICTNESS
    enough_zeros = (np.rint(new.zeros * new.sampled) >= fewest) & (new.zeros > limit)
    # A falling rate reaches 0 honestly, and then has still more values that are nearly there.
    first_zeros: Mask = never_zero & enough_zeros & (new.zeros > _share_near_zero(new))
    return first_zeros


def _share_near_zero(period: Period) -> Vector:
    """Give the share of each column's sampled values that are close to 0 without being 0."""
    sizes = np.empty((len(period.sampled), 0))
    if period.sample:
        sizes = np.abs(period.sample.values)
    mean_size = np.nansum(sizes, axis=1) / period.sampled
    near_zero = (sizes > 0) & (sizes < (mean_size / _NEAR_ZERO_FACTOR)[:, None])
    shares: Vector = near_zero.sum(axis=1) / period.sampled
    return shares


def _is_all_zeros(evidence: StepEvidence, usual_share: Vector) -> Mask:
    """Whether a column that varied is now 0 throughout, and that is unlikely to be chance."""
    old = evidence.step.before
    new = evidence.step.after
    went_to_zero = (new.sd == 0) & (new.mean == 0) & (old.sd > 0)
    all_zeros: Mask = went_to_zero & (usual_share < 1) & (usual_share**new.count < UNLIKELY)
    return all_zeros


def copied(evidence: StepEvidence) -> Iterator[ColumnFault]:
    """Find columns that always moved, and now have the same values as before."""
    step = evidence.step
    unchanged = step.move.unchanged
    limit = evidence.gates.copied or 1.0
    usual_share = evidence.usual.highest("unchanged")
    always_moved = usual_share < MOSTLY_UNCHANGED * limit
    always_moved &= usual_share**step.after.count < UNLIKELY
    if step.before.label == step.after.label:
        # A correction leaves most columns as they were. So a period is never judged against its
        # earlier self, and a table without periods only if most of its columns were updated.
        most_were_updated = (unchanged < _UPDATED).sum() > len(unchanged) / 2
        if step.after.label or not most_were_updated:
            return
        always_moved &= evidence.usual.count("unchanged") >= _LOADS_TO_KNOW_IT_MOVES

    for column in columns_where((unchanged >= limit) & always_moved):
        text = msg(
            "gate.copied_column",
            name=evidence.names[column],
            when=evidence.in_period_text,
            share=unchanged[column],
            before=step.before.place,
            usual=usual_share[column],
        )
        yield ColumnFault(column, text)
