"""Whether a row's figures could be those of a whole. Tables have NaN for a gap."""

import math

import numpy as np

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix

# With fewer rows to compare it with, any row looks typical or dominant.
FEWEST_OTHERS = 5


def stand_for_their_parts(values: Matrix, families: dict[int, list[int]], scatter: float) -> bool:
    """Whether rows could be the sums or the averages of the rows listed under them.

    Neither lies below all its parts. And `scatter` bounds the mean squared z-score among its parts
    of a figure that is not their sum. For an unrelated row that is about 1, or 0.5 in skewed data.
    """
    possible = []
    squares = []
    for row, parts in families.items():
        known = ~np.isnan(values[row]) & ~np.isnan(values[parts]).all(axis=0)
        whole = values[row, known]
        below = values[parts][:, known]
        lowest = np.nanmin(below, axis=0)
        possible += (whole >= lowest - 0.01 * np.abs(whole)).tolist()
        summed = (lowest >= 0) & (whole >= 0.9 * np.nansum(below, axis=0))
        spread = np.maximum(np.nanstd(below, axis=0), 1e-12)
        scores = ((whole - np.nanmean(below, axis=0)) / spread).clip(-2, 2)
        squares += np.where(summed, 0, np.square(scores)).tolist()
    return sum(possible) >= 0.9 * len(possible) and sum(squares) <= scatter * max(len(squares), 1)


def are_central(values: Matrix, families: dict[int, list[int]]) -> bool:
    """Whether rows lie nearer to the mean of their parts than the parts do, beyond chance.

    This goes by ranks, so it holds in skewed columns too, where most rows have a small z-score.
    """
    log_chance = 0.0
    for row, parts in families.items():
        scores = standardized(values[[row, *parts]])
        distances = np.square(scores).sum(axis=1)
        log_chance += math.log((distances <= distances[0]).mean())
    # An unrelated row's place averages 0.4 of its family, so this is rarely met by chance.
    return log_chance < math.log(0.2) + len(families) * math.log(0.33)


def is_middling(values: Matrix, row: int, others: Integers) -> bool:
    """Whether a row ranks where a mean does: in the middle, or above it in a skewed column."""
    known = ~np.isnan(values[row])
    places = (values[others] < values[row]).mean(axis=0)[known]
    return bool((places > 0.3).all())


def are_all_parts(table: Matrix, noted: Mask) -> bool:
    """Whether the remaining rows add up to a known total, so that none of them is counted twice."""
    values = np.nan_to_num(table)
    sums = values[~noted].sum(axis=0)
    amounts = (values >= 0).all(axis=0) & (sums > 0)
    return bool((np.abs(values[noted] - sums) < 0.005 * sums)[:, amounts].any())


def outweighs(values: Matrix, row: int, others: Integers) -> bool:
    """Whether a row is as large as the others together in most columns, and typical in the rest."""
    known = ~np.isnan(values[row])
    large = _is_large(values, row, others)[known]
    return 2 * large.sum() > len(large) and could_be_whole(
        values, row, others, reach=1.0, share=0.65
    )


def _is_large(values: Matrix, row: int, others: Integers) -> Mask:
    rest = np.nan_to_num(values[others])
    amounts = (rest >= 0).all(axis=0) & (np.count_nonzero(rest, axis=0) >= FEWEST_OTHERS)
    return np.asarray(amounts & (values[row] >= 0.95 * rest.sum(axis=0)))


def could_be_whole(values: Matrix, row: int, others: Integers, reach: float, share: float) -> bool:
    """A whole's rates lie within `reach` standard deviations of the mean, and its counts are large.

    This has to hold in a `share` of the columns.
    """
    known = ~np.isnan(values[row]) & ~np.isnan(values[others]).all(axis=0)
    rest = values[others][:, known]
    typical = np.abs(values[row, known] - np.nanmean(rest, axis=0)) <= reach * np.nanstd(
        rest, axis=0
    )
    # The table may list only some of the parts, or the total only some of the amount.
    ahead = values[row, known] > 2 * np.nanmax(np.abs(rest), axis=0)
    fitting = typical | ahead | _is_large(values, row, others)[known]
    return bool(known.any() and fitting.mean() >= share)


def standardized(values: Matrix) -> Matrix:
    """The full columns that vary, as z-scores."""
    full = values[:, ~np.isnan(values).any(axis=0)]
    if not full.size:
        return full
    full = full[:, np.ptp(full, axis=0) > 0]
    return np.asarray((full - full.mean(axis=0)) / full.std(axis=0))
