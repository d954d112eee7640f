"""The measures of what a column's values are like, whichever entities have them.

They need no entity to be followed, so they also serve a survey that draws new households. Gaps,
zeros, negative values and the extremes are of all rows, so that a few bad ones show among millions.
"""

import numpy as np

from eigenindex.gates.measuring.readings import Count, Estimate, count_of_cells, measure
from eigenindex.gates.measuring.steps import Step
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_medians, column_quantiles, count_known
from eigenindex.pca_ops.statistics.spread import extremes

# The bulk of a column is what remains without this share of its values at each end.
_TAIL = 0.15
# The bulk counts as at least this wide on the scale of changes: about a quarter of a value.
_LEAST_WIDTH = 0.25
# A value beyond the bulk is as suspect as the furthest one if it goes this share of the way.
_NEARLY_AS_FAR = 0.75
# So many entities are enough to tell how many decimals this share of a column's values have.
_ROWS_FOR_DECIMALS = 50
_MOST_VALUES = 0.7
# What makes whole numbers of values with up to five decimals.
_DECIMAL_FACTORS = 10.0 ** np.arange(6)
# Many values have passed through 32-bit numbers, and are off by up to this share.
_SINGLE_PRECISION = 1.2e-7
# A mean that has just moved may go on to move this many times as far, as prices do in a crisis.
_FURTHER_MOVE = 4
# A weaker rank correlation between two columns is not worth watching: it may come and go.
_STRONG_CORRELATION = 0.3


@measure("cells", assumed=0.05, needs_history=True, is_exact=True)
def gaps(step: Step) -> Count:
    """Count the rows without a value."""
    after = step.after
    cases = after.rows - after.count
    if step.may_be_late:
        # A column that is wholly absent for the first time is only late. It is left unread, or else
        # its absence would have become usual by the next period.
        cases = np.where((after.count == 0) & (step.before.count > 0), np.nan, cases)
    return Count(cases, after.rows, ~step.is_known)


@measure("cells", assumed=0.03, needs_history=True, is_exact=True)
def zeros(step: Step) -> Count:
    """Count the values that are 0."""
    return Count(step.after.zeros, step.after.count, step.values == 0)


@measure("cells", assumed=0.2, needs_history=True, is_erratic=True, is_exact=True)
def negatives(step: Step) -> Count:
    """Count the values that are below 0."""
    return Count(step.after.negatives, step.after.count, step.values < 0)


@measure("cells", assumed=0.25, needs_history=True)
def commonest_value(step: Step) -> Count:
    """Count the other rows that share the commonest value, as after a default or a cap."""
    ascending = step.ascending
    if not ascending.shape[1]:
        return count_of_cells(step.is_known, step.is_known)
    places = np.arange(ascending.shape[1])
    starts_run = np.diff(ascending, axis=1, prepend=np.nan) != 0
    equal_before = places - np.maximum.accumulate(starts_run * places, axis=1)
    commonest = np.take_along_axis(ascending, equal_before.argmax(axis=1)[:, None], axis=1)
    cases = equal_before.max(axis=1).astype(float)
    return Count(cases, _may_be_tied(step), step.values == commonest)


@measure("cells", assumed=0.15, needs_history=True)
def tied_values(step: Step) -> Count:
    """Count the values that repeat another row's, as after rounding or filling down."""
    return Count(_ties(step), _may_be_tied(step), step.is_known)


def _may_be_tied(step: Step) -> Vector:
    """Count the values in which a tie would be odd."""
    # An index number, such as that of prices, is 100 for every entity in its base period.
    is_base_period = (step.after.low == 100) & (step.after.high == 100)
    return np.where(is_base_period, 0, count_known(step.values))


def _ties(step: Step) -> Vector:
    ties: Vector = (np.diff(step.ascending, axis=1) == 0).sum(axis=1, dtype=float)
    return ties


@measure("cells", assumed=0.2, needs_history=True)
def extra_decimals(step: Step) -> Count:
    """Count the values with far more decimals than most, as when some were converted."""
    some = step.values[:, :_ROWS_FOR_DECIMALS]
    fits = _is_whole(some * _DECIMAL_FACTORS[:, None, None]).sum(axis=2)
    fits_most = fits > _MOST_VALUES * count_known(some)
    factors = np.where(fits_most.any(axis=0), _DECIMAL_FACTORS[fits_most.argmax(axis=0)], np.nan)
    # One more decimal is allowed, since most values may happen to end in 0.
    has_extra = ~_is_whole(step.values * 10 * factors[:, None])
    return count_of_cells(has_extra, step.is_known & ~np.isnan(factors)[:, None])


def _is_whole(values: Matrix) -> Mask:
    is_whole: Mask = np.abs(values - np.rint(values)) <= _SINGLE_PRECISION * np.abs(values)
    return is_whole


@measure("cells", assumed=3.0, needs_history=True)
def far_above(step: Step) -> Estimate:
    """Give how far the highest value lies above the median, in widths of the bulk."""
    return _reach(step, step.after.high, direction=1)


@measure("cells", assumed=3.0, needs_history=True)
def far_below(step: Step) -> Estimate:
    """Give how far the lowest value lies below the median, in widths of the bulk."""
    return _reach(step, step.after.low, direction=-1)


def _reach(step: Step, extremes: Vector, direction: int) -> Estimate:
    """Give the distance of the extremes, and suspect the cells that go nearly as far."""
    bottom, middle, top = column_quantiles(step.scaled, _TAIL, 1 / 2, 1 - _TAIL)
    furthest = direction * (step.to_scale(extremes[:, None])[:, 0] - middle)
    reach = np.abs(furthest) / np.fmax(top - bottom, np.fmax(step.spread, _LEAST_WIDTH))
    # The width is uncertain in a small sample, and means little in a column of a few values.
    error = reach / np.sqrt(count_known(step.values) - _ties(step))
    is_far = direction * (step.scaled - middle[:, None]) > _NEARLY_AS_FAR * furthest[:, None]
    # An entity that can be followed is better judged by its jump.
    return Estimate(reach, error, is_far & ~step.is_followed)


@measure("cells", assumed=0.1)
def out_of_range(step: Step) -> Count:
    """Count the values outside the range that the column had before, beyond its common change."""
    lowest, highest = extremes(step.scaled_earlier)
    margin = np.nan_to_num(np.abs(step.common_change)) + step.spread
    is_outside = step.scaled < (lowest - margin)[:, None]
    is_outside |= step.scaled > (highest + margin)[:, None]
    return count_of_cells(is_outside, step.is_known & ~np.isnan(margin)[:, None])


@measure("column", assumed=2.5, is_erratic=True)
def mean_shift(step: Step) -> Estimate:
    """Give how far the mean moved, in standard deviations or beside its last move."""
    old = step.before
    new = step.after
    sd = np.where(old.sd > 0, np.fmax(old.sd, new.sd), np.nan)
    for further_back in step.earlier[1:2]:
        last_move = np.nan_to_num(np.abs(old.mean - further_back.mean))
        sd = np.maximum(sd, _FURTHER_MOVE * last_move)
    # The mean of a fresh sample differs by chance, but not that of the same entities.
    error = np.sqrt(_share_not_followed(step) * (1 / old.count + 1 / new.count))
    return Estimate(np.abs(new.mean - old.mean) / sd, error)


@measure("column", assumed=1.5, is_erratic=True, is_logarithm=True)
def spread_change(step: Step) -> Estimate:
    """Give the logarithm of the factor by which the standard deviation grew or shrank."""
    old = step.before
    new = step.after
    ratio = np.where((old.sd > 0) & (new.sd > 0), new.sd / old.sd, np.nan)
    # A standard deviation is the less certain the more of it comes from the furthest value.
    furthest = np.fmax(new.high - new.mean, new.mean - new.low) / new.sd
    error = np.sqrt(_share_not_followed(step) * np.fmax(furthest**2, 1) / new.count)
    return Estimate(np.abs(np.log(ratio)), error)


def _share_not_followed(step: Step) -> Vector:
    followed = step.is_followed.sum(axis=1) / np.maximum(step.is_known.sum(axis=1), 1)
    shares: Vector = 1 - followed
    return shares


@measure("column", assumed=0.4, is_indirect=True, is_loss=True)
def lost_correlation(step: Step) -> Estimate:
    """Give the share of its strong rank correlations with other columns that a column has lost."""
    old = step.before.correlations
    new = step.after.correlations
    if old is None or new is None:
        return Estimate(np.full(step.width, np.nan))
    # Correlations are kept only with the first few columns, the anchors.
    anchors = min(old.shape[1], new.shape[1])
    old = old[:, :anchors]
    new = new[:, :anchors]
    with_another = np.eye(step.width, anchors) == 0
    # A correlation is exactly 0 if one of its columns is empty or constant.
    watched = (np.abs(old) >= _STRONG_CORRELATION) & with_another & (new != 0)
    for further_back in step.earlier[1:2]:
        # A correlation that came only in the last period may have been a fault.
        if further_back.correlations is not None and further_back.correlations.shape == old.shape:
            watched &= further_back.correlations / old > 1 / 2
    # The median leaves a column unblamed if just one of its partners is at fault.
    remaining = -column_medians(np.where(watched, -new / old, np.nan))
    typical = np.sqrt((old**2 * watched).sum(axis=1) / watched.sum(axis=1))
    error = np.sqrt(2 / count_known(step.values)) / typical
    return Estimate(np.maximum(1 - remaining, 0), error)
