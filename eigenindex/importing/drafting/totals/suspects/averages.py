"""Rows at an end of the table that are averages or other statistics of the rest.

These searches go by the figures alone, so they find such rows in any language.
"""

import math
from collections.abc import Iterator

import numpy as np

from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.figures import (
    FEWEST_OTHERS,
    chance_of_centrality,
    standardized,
)
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# How often a search may take an ordinary table's rows for averages.
_FALSE_ALARMS = 5e-4
# The same, for the rows beside a known total, which is where averages of groups are put.
_FALSE_ALARMS_BESIDE_TOTAL = 5e-3
# The mean's squared distance from the centre is under a quarter of any other row's.
_MUCH_NEARER = 4
# Directions with under this share of the largest spread hold only rounding.
_SMALLEST_SPREAD = 0.02
# A block of averages has no more rows than this.
_LONGEST_BLOCK = 12
# Its innermost row is among this share of the rows that are nearest to the mean.
_LAST_OF_BLOCK = 0.25
# `_summaries` knows this many statistics. The first few are far from any last row of a sorted
# table, so one of them must be present.
_MOST_STATISTICS = 7
_TELLING_STATISTICS = 3
# Statistics are compared in this many columns, each with at least so many different values.
_STATISTICS_COLUMNS = 8
_FEWEST_DISTINCT = 5
# A statistic may be rounded more coarsely than the figures: by this share of their deviation.
_STATISTIC_SLACK = 0.05
_SHARE_OF_COLUMNS = 0.8


def closing_statistics(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the last rows if each is a statistic of those above: `Mean`, `Max`, `Std. dev.`.

    Noted rows count among them, since one such row is often known by its name.
    """
    values = entities.values[:, :_STATISTICS_COLUMNS]
    for length in range(min(_MOST_STATISTICS, len(entities) - FEWEST_OTHERS), 1, -1):
        if _are_statistics(values[-length:], values[:-length]):
            closing = np.arange(len(entities))[-length:]
            yield Suspicion(entities.mask(closing) & ~noted, msg("totals.statistic"))
            return


def _are_statistics(closing: Matrix, body: Matrix) -> bool:
    """Whether each of the `closing` rows is another statistic of the `body`."""
    distinct = np.array([len(np.unique(column[~np.isnan(column)])) for column in body.T])
    usable = distinct >= _FEWEST_DISTINCT
    if usable.sum() < 2:
        return False
    body = body[:, usable]
    slack = _STATISTIC_SLACK * np.nanmedian(np.abs(body - np.nanmedian(body, axis=0)), axis=0)
    is_near = np.abs(closing[:, None, usable] - _summaries(body)) <= slack
    # This has a row for each closing row, and a column for each statistic.
    matches = is_near.mean(axis=2) >= _SHARE_OF_COLUMNS
    all_differ = len(set(matches.argmax(axis=1))) == len(closing)
    return bool(matches.any(axis=1).all() and all_differ and matches[:, :_TELLING_STATISTICS].any())


def _summaries(body: Matrix) -> Matrix:
    """A row for each statistic that people put under a table."""
    return np.array(
        [
            np.nanmax(body, axis=0),
            np.nansum(body, axis=0),
            np.nanstd(body, axis=0, ddof=1),
            np.nanmedian(body, axis=0),
            np.nanmean(body, axis=0),
            np.nanmin(body, axis=0),
            (~np.isnan(body)).sum(axis=0),
        ]
    )


def central_ends(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the first or last rows if they lie nearer to the mean than chance would put them."""
    rows = np.flatnonzero(~noted)
    z_scores = standardized(entities.values[rows])
    if z_scores.shape[1] < 2:
        return
    distances = np.square(z_scores).sum(axis=1)
    forward = np.arange(len(rows))
    for order, is_beside_total in ((forward, noted[0]), (forward[::-1], noted[-1])):
        if _is_the_mean(z_scores, order[0]):
            yield Suspicion(entities.mask(rows[order[:1]]), msg("totals.average"))
        blocks = list(_nearest_blocks(distances, order, _FALSE_ALARMS))
        if is_beside_total:
            blocks = list(_nearest_blocks(distances, order, _FALSE_ALARMS_BESIDE_TOTAL))
            blocks = blocks or _most_central_block(entities.values[rows], order)
        for block in blocks:
            yield Suspicion(entities.mask(rows[block]), msg("totals.average"))


def _most_central_block(values: Matrix, order: Integers) -> list[Integers]:
    """The block at the start of `order` that is most central as a whole, if that is beyond chance.

    Unlike in `_nearest_blocks`, some ordinary rows may be nearer to the mean than the block's.
    """
    chances = {}
    quarter_of_rows = len(order) // 4
    for size in range(2, min(_LONGEST_BLOCK, quarter_of_rows) + 1):
        others = order[size:]
        # One very central row must not carry an ordinary neighbour into the block with it.
        if chance_of_centrality(values, order[size - 1 : size], others) <= _LAST_OF_BLOCK:
            chances[size] = chance_of_centrality(values, order[:size], others)
    if min(chances.values(), default=1) >= _FALSE_ALARMS_BESIDE_TOTAL:
        return []
    return [order[: min(chances, key=lambda size: chances[size])]]


def _nearest_blocks(distances: Vector, order: Integers, allowed: float) -> Iterator[Integers]:
    """The blocks at the start of `order` that are nearer to the mean than every other row.

    Chance puts the k nearest of n rows first once in (n choose k) tables.
    """
    third_of_rows = len(order) // 3
    for size in range(2, min(_LONGEST_BLOCK, third_of_rows) + 1):
        block = order[:size]
        are_nearest = distances[block].max() < distances[order[size:]].min()
        # Rows that are all alike, as the last of a sorted table are, are no averages.
        all_differ = len(np.unique(distances[block])) == size
        if are_nearest and all_differ and 1 / math.comb(len(order), size) < allowed:
            yield block


def _is_the_mean(z_scores: Matrix, row: int) -> bool:
    """Whether a row is far nearer to the mean than any other, and than one of a normal sample."""
    basis, spreads, _ = np.linalg.svd(z_scores, full_matrices=False)
    dimensions = min(int((spreads > _SMALLEST_SPREAD * spreads[0]).sum()), len(z_scores) // 2)
    # These are squared Mahalanobis distances.
    distances: Vector = len(z_scores) * np.square(basis[:, :dimensions]).sum(axis=1)
    # This bounds the chi-squared distribution function from above.
    half = dimensions / 2
    log_chance = half * math.log(max(distances[row], 1e-12) / 2) - math.lgamma(half + 1)
    is_alone = _MUCH_NEARER * distances[row] < np.delete(distances, row).min()
    return bool(dimensions > 1 and is_alone and log_chance < math.log(_FALSE_ALARMS))
