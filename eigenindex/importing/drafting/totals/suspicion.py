"""Rows that resemble totals or averages, where the figures cannot prove it.

A table of rates has no sums, so its regions show only by their form and their place. Each search
needs two signs together, since either alone is common in ordinary tables. A search is given the
entities that are `noted` already, looks among the others, and yields suspects with the reason.
"""

import math

import numpy as np

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals.entities import Entities, Suspects
from eigenindex.importing.drafting.totals.figures import (
    FEWEST_OTHERS,
    could_be_whole,
    is_middling,
    outweighs,
    standardized,
)
from eigenindex.importing.drafting.totals.forms import set_apart
from eigenindex.importing.drafting.totals.means import likeliest_division
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# How often a search may take an ordinary table's rows for averages.
_FALSE_ALARMS = 5e-4
# The same, for the rows beside a known total, which is where averages of groups are put.
_FALSE_ALARMS_BESIDE_TOTAL = 5e-3
# The logarithms of the odds from which runs are taken to have their averages. Among 220 published
# tables without groups, one reached 2.4 and no other 1.
_ODDS = 5.0
_ODDS_BESIDE_TOTAL = 1.5
# This is a ratio of squared distances from the mean.
_MUCH_NEARER = 4
_LONGEST_BLOCK = 12
_LONG_LIST = 100
_MOST_STATISTICS = 7
_STATISTICS_COLUMNS = 8


def sum_of_the_rest(entities: Entities, noted: Mask) -> Mask:
    """In a very long table, the entity that has half of everything in two columns or more."""
    values = np.nan_to_num(entities.values[~noted])
    largest = values.max(axis=0, initial=0)
    halves = (np.abs(values.sum(axis=0) - 2 * largest) < 1e-3 * largest) & (values >= 0).all(axis=0)
    halves &= np.count_nonzero(values, axis=0) > 100
    rows, counts = np.unique(values[:, halves].argmax(axis=0), return_counts=True)
    return entities.marked(np.flatnonzero(~noted)[rows[counts > 1]])


def named_and_largest(entities: Entities, noted: Mask) -> Mask:
    """A name like `All causes` is evidence if the row also outweighs all others together."""
    rows = np.flatnonzero(~noted)
    named = [row for row in rows.tolist() if groups.hints_at_total(entities.names[row])]
    others = np.setdiff1d(rows, named)
    if len(others) < FEWEST_OTHERS:
        return entities.marked([])
    return entities.marked([row for row in named if outweighs(entities.values, row, others)])


def _wholes(entities: Entities, noted: Mask) -> Suspects:
    """Single rows that are named like the whole, or that dwarf the others."""
    rows = np.flatnonzero(~noted)
    names = dict(zip(rows.tolist(), entities.names.gather(rows), strict=True))
    ends = np.union1d(rows[: _LONG_LIST // 2], rows[-_LONG_LIST // 2 :])
    for test, candidates, reason in (
        (groups.hints_at_total, rows, msg("totals.named_like")),
        (groups.is_whole_country, ends, msg("totals.country")),
        (groups.is_province, ends, msg("totals.province")),
    ):
        named = [row for row in candidates.tolist() if test(names[row])]
        if len(named) <= max(2, len(candidates) / 10):
            others = np.setdiff1d(rows, named)
            wholes = [row for row in named if _may_be_whole(entities, row, others, noted)]
            yield entities.marked(wholes), reason
    for row in (rows[0], rows[-1]):
        others = rows[rows != row]
        if len(others) > FEWEST_OTHERS and outweighs(entities.values, row, others):
            yield entities.marked([row]), msg("totals.largest")


def _may_be_whole(entities: Entities, row: int, others: Integers, noted: Mask) -> bool:
    """Whether the place and the figures of a row bear out a name that suggests the whole."""
    values = entities.values
    rest = np.abs(np.nan_to_num(values[others]))
    # Where a known total shows that a column is of amounts, no whole is typical in it.
    amounts = (values[noted] > 0.5 * rest.sum(axis=0)).any(axis=0)
    if (values[row] < rest.max(axis=0))[amounts].any():
        return False
    if row < others[0] or row > others[-1]:
        return could_be_whole(values, row, others, reach=1.0, share=0.65)
    # Far down a long list, Lebanon is a county and Jordan a pupil.
    if len(others) > _LONG_LIST and not groups.begins_or_ends_as_total(entities.names[row]):
        return False
    typical = could_be_whole(values, row, others, reach=0.5, share=0.95)
    return typical and is_middling(values, row, others)


def _averages(entities: Entities, noted: Mask) -> Suspects:
    """The first or last rows, if they lie nearer to the mean than chance would put them."""
    rows = np.flatnonzero(~noted)
    scores = standardized(entities.values[rows])
    if scores.shape[1] < 2:
        return
    distances = np.square(scores).sum(axis=1)
    for order in (np.arange(len(rows)), np.arange(len(rows))[::-1]):
        if _is_the_mean(scores, order[0]):
            yield entities.marked(rows[order[:1]]), msg("totals.average")
        allowed = _FALSE_ALARMS
        if noted[0 if order[0] == 0 else -1]:
            allowed = _FALSE_ALARMS_BESIDE_TOTAL
        for size in range(2, min(_LONGEST_BLOCK, len(rows) // 3) + 1):
            nearest = distances[order[:size]].max() < distances[order[size:]].min()
            # Rows that are all alike, as the last of a sorted table are, are no averages.
            varied = len(np.unique(distances[order[:size]])) == size
            if nearest and varied and 1 / math.comb(len(rows), size) < allowed:
                yield entities.marked(rows[order[:size]]), msg("totals.average")


def _statistics(entities: Entities, noted: Mask) -> Suspects:
    """The last rows, if each is a statistic of those above: the mean, the highest, the lowest."""
    values = entities.values[:, :_STATISTICS_COLUMNS]
    for length in range(min(_MOST_STATISTICS, len(entities) - FEWEST_OTHERS), 1, -1):
        body = values[:-length]
        usable = np.array([len(np.unique(column[~np.isnan(column)])) > 4 for column in body.T])
        if usable.sum() < 2:
            continue
        body = body[:, usable]
        spread = np.nanstd(body, axis=0, ddof=1)
        middle = np.nanmedian(body, axis=0)
        # The first three are those that no last row of a sorted table is near.
        known = [np.nanmax(body, axis=0), np.nansum(body, axis=0), spread, middle]
        known += [np.nanmean(body, axis=0), np.nanmin(body, axis=0), (~np.isnan(body)).sum(axis=0)]
        last = values[-length:, usable]
        # A statistic may be rounded more coarsely than the figures are.
        slack = 0.05 * np.nanmedian(np.abs(body - middle), axis=0)
        alike = (np.abs(last[:, None] - np.array(known)) <= slack).mean(axis=2) >= 0.8
        different = len(set(alike.argmax(axis=1))) == length
        if alike.any(axis=1).all() and different and alike[:, :3].any():
            yield entities.marked(np.arange(len(entities))[-length:]), msg("totals.statistic")
            return


def _averages_of_runs(entities: Entities, noted: Mask) -> Suspects:
    rows = np.flatnonzero(~noted)
    division = likeliest_division(entities.values[rows])
    # Groups are likely where the table has an average of everything, and none has been found.
    totals = np.flatnonzero(noted).tolist()
    averaged = any(not outweighs(entities.values, total, rows) for total in totals)
    if division.odds > (_ODDS_BESIDE_TOTAL if averaged and len(totals) < 3 else _ODDS):
        yield entities.marked(rows[division.rows]), msg("totals.average_of_run")


# These are in the order in which they run.
SEARCHES = (_statistics, _wholes, set_apart, _averages, _averages_of_runs)


def _is_the_mean(scores: Matrix, row: int) -> bool:
    """Whether a row is far nearer to the mean than any other, and than one of a normal sample."""
    basis, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    # Directions in which the rows hardly vary hold only rounding.
    dimensions = min(int((sizes > 0.02 * sizes[0]).sum()), len(scores) // 2)
    distances: Vector = len(scores) * np.square(basis[:, :dimensions]).sum(axis=1)
    # This bounds the chi-squared distribution function from above.
    half = dimensions / 2
    log_chance = half * math.log(max(distances[row], 1e-12) / 2) - math.lgamma(half + 1)
    alone = _MUCH_NEARER * distances[row] < np.delete(distances, row).min()
    return bool(dimensions > 1 and alone and log_chance < math.log(_FALSE_ALARMS))
