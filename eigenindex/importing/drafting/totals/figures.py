"""Tests of whether a row's figures could be those of a whole, which the searches share.

A whole has two kinds of figure. Its amounts, such as population, are sums of its parts, and so are
larger than any of them. Its rates, such as income per head, are weighted means of its parts, and
so lie among them.

Every `values` here is an (entities, figures) matrix with NaN for a gap.
"""

import math

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# The rows that would be totals, each with the rows that would be its parts.
Families = dict[int, list[int]]

# With fewer rows to compare it with, any row looks typical or dominant.
FEWEST_OTHERS = 5

# A sum may fall short of its parts by rounding, or because a few of them are counted twice.
_SHARE_OF_ALL_OTHERS = 0.95
_SHARE_OF_ITS_PARTS = 0.9
# Rounding can put a mean this share of its size under its lowest part.
_ROUNDING = 0.01
# The parts of a known total add up to it within this share.
_ADDS_UP_WITHIN = 0.005
# A few figures may be misprinted or defined otherwise for a group, so this share must fit.
_SHARE_OF_FIGURES = 0.9
# A z-score counts for no more than this, so that one odd column does not decide.
_LARGEST_Z_SCORE = 2
# A whole's rates must be within one standard deviation of the plain mean in two columns of three.
# That allows for a few large parts to pull it further in the others.
_SHARE_OF_COLUMNS = 0.65
# A figure within one standard deviation of the mean is above this quantile, but for skew.
_LOWEST_TYPICAL = 0.1
# An unrelated row's place by nearness to the mean averages 0.4 of its family (geometrically).
# `are_central` asks for a third in each family, and a further factor of five over all of them.
_PLACE_IN_FAMILY = 0.33
_FURTHER_FACTOR = 0.2


def stand_for_their_parts(values: Matrix, families: Families, most_scatter: float) -> bool:
    """Whether rows could be the sums or the averages of the rows listed under them.

    Neither a sum nor an average lies below all of its parts. Beyond that, `most_scatter` bounds
    the mean squared z-score, among its parts, of a figure that is not their sum. For an unrelated
    row that is about 1, or 0.5 in skewed data.
    """
    possible = []
    squares = []
    for row, part_rows in families.items():
        present = ~np.isnan(values[row]) & ~np.isnan(values[part_rows]).all(axis=0)
        whole = values[row, present]
        parts = values[part_rows][:, present]
        lowest = np.nanmin(parts, axis=0)
        possible += (whole >= lowest - _ROUNDING * np.abs(whole)).tolist()
        is_sum = (lowest >= 0) & (whole >= _SHARE_OF_ITS_PARTS * np.nansum(parts, axis=0))
        spread = np.maximum(np.nanstd(parts, axis=0), 1e-12)
        z_scores = (whole - np.nanmean(parts, axis=0)) / spread
        z_scores = z_scores.clip(-_LARGEST_Z_SCORE, _LARGEST_Z_SCORE)
        squares += np.where(is_sum, 0, np.square(z_scores)).tolist()
    mostly_possible = sum(possible) >= _SHARE_OF_FIGURES * len(possible)
    return mostly_possible and sum(squares) <= most_scatter * max(len(squares), 1)


def are_central(values: Matrix, families: Families) -> bool:
    """Whether rows lie nearer to the mean of their parts than the parts do, beyond chance.

    This goes by ranks, so it holds in skewed columns too, where most rows have a small z-score.
    """
    log_chance = 0.0
    for row, part_rows in families.items():
        distances = np.square(standardized(values[[row, *part_rows]])).sum(axis=1)
        log_chance += math.log((distances <= distances[0]).mean())
    return log_chance < math.log(_FURTHER_FACTOR) + len(families) * math.log(_PLACE_IN_FAMILY)


def chance_of_centrality(values: Matrix, rows: Integers, others: Integers) -> float:
    """The probability that ordinary rows would lie as near to the mean of `others` as `rows` do.

    Each row has the share of `others` that are at least as near. Those shares are uniform for
    ordinary rows, whatever the shape of the data.
    """
    present = ~np.isnan(values[others]).all(axis=0)
    figures = values[:, present]
    spread = np.nanstd(figures[others], axis=0)
    deviations = (figures - np.nanmean(figures[others], axis=0))[:, spread > 0]
    distances = _mean_of_present(np.square(deviations / spread[spread > 0]))
    nearer = (distances[others] <= distances[rows, None]).sum(axis=1)
    # A rank cannot tell how much nearer than all others a row is. Near the centre, squared
    # distances are uniform in two dimensions, and rarer still in more.
    nearest = float(np.clip(distances[others].min(), 1e-12, 1e12))
    nearness = np.clip(distances[rows] / nearest, 1e-6, 1)
    return combined_chance(nearness * (nearer + 1) / (len(others) + 1))


def combined_chance(chances: Vector) -> float:
    """The probability of a product as small as that of independent `chances`: Fisher's method.

    >>> round(combined_chance(np.array([0.1, 0.1])), 3)
    0.056
    """
    surprise = float(-np.log(chances).sum())
    # The tail of a gamma distribution with a whole-number shape is a sum of Poisson terms.
    terms = np.cumprod([math.exp(-surprise), *(surprise / k for k in range(1, len(chances)))])
    return float(terms.sum())


def _mean_of_present(values: Matrix) -> Vector:
    """Each row's mean over the columns in which it has a value, or infinity if it has none."""
    counts = (~np.isnan(values)).sum(axis=1)
    return np.where(counts > 0, np.nansum(values, axis=1) / np.maximum(counts, 1), np.inf)


def lies_among(values: Matrix, row: int, others: Integers) -> bool:
    """Whether nearly all of a row's figures are strictly inside the range of the others'."""
    present = _comparable_columns(values, row, others)
    rest = values[others][:, present]
    figures = values[row, present]
    inside = (np.nanmin(rest, axis=0) < figures) & (figures < np.nanmax(rest, axis=0))
    return bool(present.any() and inside.mean() >= _SHARE_OF_FIGURES)


def are_all_parts(values: Matrix, noted: Mask) -> bool:
    """Whether the rows not `noted` add up to a noted total, so that none is counted twice."""
    filled = np.nan_to_num(values)
    sums = filled[~noted].sum(axis=0)
    are_amounts = (filled >= 0).all(axis=0) & (sums > 0)
    adds_up = np.abs(filled[noted] - sums) < _ADDS_UP_WITHIN * sums
    return bool(adds_up[:, are_amounts].any())


def outweighs(values: Matrix, row: int, others: Integers) -> bool:
    """Whether a row is as large as the others together in most columns, and typical in the rest."""
    is_large = as_large_as_all(values, row, others)[~np.isnan(values[row])]
    return 2 * is_large.sum() > len(is_large) and could_be_whole(values, row, others)


def as_large_as_all(values: Matrix, row: int, others: Integers) -> Mask:
    """Mark the columns of amounts in which a row has about as much as the others together."""
    rest = np.nan_to_num(values[others])
    are_amounts = (rest >= 0).all(axis=0) & (np.count_nonzero(rest, axis=0) >= FEWEST_OTHERS)
    return np.asarray(are_amounts & (values[row] >= _SHARE_OF_ALL_OTHERS * rest.sum(axis=0)))


def could_be_whole(values: Matrix, row: int, others: Integers) -> bool:
    """Whether most of a row's figures are either typical, as rates are, or large, as sums are."""
    present = _comparable_columns(values, row, others)
    rest = values[others][:, present]
    figures = values[row, present]
    is_typical = np.abs(figures - np.nanmean(rest, axis=0)) <= np.nanstd(rest, axis=0)
    # Among skewed amounts even the smallest lies that near the mean.
    is_typical &= figures >= np.nanquantile(rest, _LOWEST_TYPICAL, axis=0)
    # The table may list only some of the parts, or the total only some of the amount.
    is_far_ahead = figures > 2 * np.nanmax(np.abs(rest), axis=0)
    fitting = is_typical | is_far_ahead | as_large_as_all(values, row, others)[present]
    return bool(present.any() and fitting.mean() >= _SHARE_OF_COLUMNS)


def _comparable_columns(values: Matrix, row: int, others: Integers) -> Mask:
    """Mark the columns in which both the row and one of the others have a value."""
    return np.asarray(~np.isnan(values[row]) & ~np.isnan(values[others]).all(axis=0))


def standardized(values: Matrix) -> Matrix:
    """The columns that have no gap and that vary, as z-scores."""
    full = values[:, ~np.isnan(values).any(axis=0)]
    if not full.size:
        return full
    full = full[:, (np.ptp(full, axis=0) > 0) & (full.std(axis=0) > 0)]
    return np.asarray((full - full.mean(axis=0)) / full.std(axis=0))


def finely_graded(values: Matrix) -> Matrix:
    """The columns that have no gap and few ties, unlike marks out of ten or yes-or-no answers."""
    is_fine = [
        not np.isnan(column).any() and 2 * len(np.unique(column)) > len(column)
        for column in values.T
    ]
    return values[:, np.array(is_fine, bool)]
