"""Rows that resemble totals or averages, where the figures cannot prove it.

A table of rates has no sums, so its regions show only by their form and their place. Each search
needs two signs together, since either alone is common in ordinary tables. A search is given the
entities that are `noted` already, looks among the others, and yields suspects with the reason.
"""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.shaping.roles import is_code, role_of
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

Suspects = Iterator[tuple[Mask, Message]]

# How often a search may take an ordinary table's rows for averages.
_FALSE_ALARMS = 5e-4
# The same, for the rows beside a known total, which is where averages of groups are put.
_FALSE_ALARMS_BESIDE_TOTAL = 5e-3
# Averages of groups have well under this share of the variance of their members.
_VARIANCE_OF_GROUPS = 0.6
_FEWEST_OTHERS = 5
_LONGEST_BLOCK = 12


def stand_for_their_parts(values: Matrix, families: dict[int, list[int]], closely: bool) -> bool:
    """Whether rows could be the sums or the averages of the rows listed under them.

    Neither lies below all its parts. With `closely`, most figures must also reach the parts' sum
    or lie within half a standard deviation of their mean, which unrelated figures do not.
    """
    possible = []
    close = []
    for row, parts in families.items():
        known = ~np.isnan(values[row]) & ~np.isnan(values[parts]).all(axis=0)
        whole = values[row, known]
        below = values[parts][:, known]
        possible += (whole >= np.nanmin(below, axis=0) - 0.01 * np.abs(whole)).tolist()
        summed = (np.nanmin(below, axis=0) >= 0) & (whole >= 0.9 * np.nansum(below, axis=0))
        averaged = np.abs(whole - np.nanmean(below, axis=0)) <= 0.5 * np.nanstd(below, axis=0)
        close += (summed | averaged).tolist()
    if sum(possible) < 0.9 * len(possible):
        return False
    return not closely or sum(close) >= 0.6 * len(close)


def sum_of_the_rest(entities: Entities, noted: Mask) -> Mask:
    """In a very long table, the entity that has half of everything in two columns or more."""
    values = np.nan_to_num(entities.values[~noted])
    largest = values.max(axis=0, initial=0)
    halves = (np.abs(values.sum(axis=0) - 2 * largest) < 1e-3 * largest) & (values >= 0).all(axis=0)
    halves &= np.count_nonzero(values, axis=0) > 100
    rows, counts = np.unique(values[:, halves].argmax(axis=0), return_counts=True)
    return _marked(entities, np.flatnonzero(~noted)[rows[counts > 1]])


def named_and_largest(entities: Entities, noted: Mask) -> Mask:
    """A name like `All causes` is evidence if the row also outweighs all others together."""
    rows = np.flatnonzero(~noted)
    named = [row for row in rows.tolist() if groups.hints_at_total(entities.names[row])]
    others = np.setdiff1d(rows, named)
    if len(others) < _FEWEST_OTHERS:
        return _marked(entities, [])
    return _marked(entities, [row for row in named if _outweighs(entities.values, row, others)])


def _wholes(entities: Entities, noted: Mask) -> Suspects:
    """Single rows that are named like the whole, or that dwarf the others."""
    rows = np.flatnonzero(~noted)
    if len(rows) <= _FEWEST_OTHERS or not entities.values.size or _are_all_parts(entities, noted):
        return
    names = entities.names.gather(rows).to_list()
    ends = (rows[0], rows[-1])
    # Where a known total shows that a column is of amounts, no whole is typical in it.
    amounts = np.zeros(entities.values.shape[1], bool)
    for total in np.flatnonzero(noted):
        amounts |= entities.values[total] > 0.5 * np.nansum(np.abs(entities.values[rows]), axis=0)
    for test, reason in (
        (groups.hints_at_total, msg("totals.named_like")),
        (groups.is_whole_country, msg("totals.country")),
        (groups.is_province, msg("totals.province")),
    ):
        named = [row for row, name in zip(rows.tolist(), names, strict=True) if test(name)]
        if len(named) > max(2, len(rows) / 10):
            continue
        others = np.setdiff1d(rows, named)
        # Far down a long list, Lebanon is a county and Jordan a pupil.
        for row in named:
            inside = len(rows) <= 100 or groups.begins_or_ends_as_total(entities.names[row])
            at_an_end = row < others[0] or row > others[-1]
            reach = 1.0 if at_an_end else 0.5
            if (entities.values[row] < np.nan_to_num(entities.values[others]).max(axis=0))[
                amounts
            ].any():
                continue
            if (at_an_end or inside) and _could_be_whole(entities.values, row, others, reach):
                yield _marked(entities, [row]), reason
    for row in ends:
        others = rows[rows != row]
        if len(others) > _FEWEST_OTHERS and _outweighs(entities.values, row, others):
            yield _marked(entities, [row]), msg("totals.largest")


def _averages(entities: Entities, noted: Mask) -> Suspects:
    """The first or last rows, if they lie nearer to the mean than chance would put them."""
    rows = np.flatnonzero(~noted)
    scores = _standardized(entities.values[rows])
    if len(rows) <= _FEWEST_OTHERS or scores.shape[1] < 2 or _are_all_parts(entities, noted):
        return
    distances = np.square(scores).sum(axis=1)
    for order in (np.arange(len(rows)), np.arange(len(rows))[::-1]):
        if _is_the_mean(scores, order[0]):
            yield _marked(entities, rows[order[:1]]), msg("totals.average")
        allowed = _FALSE_ALARMS
        if noted[0 if order[0] == 0 else -1]:
            allowed = _FALSE_ALARMS_BESIDE_TOTAL
        for size in range(2, min(_LONGEST_BLOCK, len(rows) // 3) + 1):
            nearest = distances[order[:size]].max() < distances[order[size:]].min()
            # Rows that are all alike, as the last of a sorted table are, are no averages.
            varied = len(np.unique(distances[order[:size]])) == size
            if nearest and varied and 1 / math.comb(len(rows), size) < allowed:
                yield _marked(entities, rows[order[:size]]), msg("totals.average")


def _groups(entities: Entities, noted: Mask) -> Suspects:
    """A few rows that differ in form from the others, and stand where groups would."""
    rows = np.flatnonzero(~noted)
    if len(rows) <= _FEWEST_OTHERS or not entities.values.size or _are_all_parts(entities, noted):
        return
    for marks, reason in _forms(entities, noted):
        marked = np.flatnonzero(marks[rows])
        if not 1 < len(marked) <= len(rows) / 3:
            continue
        if any(
            stand_for_their_parts(entities.values, families, closely)
            for families, closely in _arrangements(rows, marked)
        ):
            yield _marked(entities, rows[marked]), reason


SEARCHES = (_wholes, _groups, _averages)


def _forms(entities: Entities, noted: Mask) -> Suspects:
    """The ways in which a table sets its groups apart."""
    names = entities.names.to_list()
    capitals = [name.isupper() and bool(re.search(r"[^\W\d]{4}", name)) for name in names]
    yield np.array(capitals), msg("totals.capitals")
    yield np.array(list(map(groups.begins_or_ends_as_total, names))), msg("totals.named_like")
    yield np.array(list(map(groups.is_quarter, names))), msg("totals.compass")
    yield np.array(list(map(groups.is_province, names))), msg("totals.province")
    for column in entities.texts:
        if is_code(column) or role_of(column.name) == "entity":
            yield column.is_null().to_numpy(), msg("totals.blank", name=column.name)
    for column in entities.naming:
        # Official codes say their level in their first letters: E12 for a region of England.
        if column.str.contains(r"^[A-Z]+\d{4,}$").all():
            for level in column.str.head(3).unique(maintain_order=True).drop_nulls().head(12):
                marks = (column.str.head(3) == level).fill_null(False).to_numpy()
                if not np.all(np.diff(np.flatnonzero(marks)) == 1):
                    yield marks, msg("totals.other_code", name=column.name)
    # Members that joined later are added out of order too, but vary as much as the others.
    apart = _outside_the_alphabet(names, noted)
    scores = _standardized(entities.values[~noted])[apart[~noted]]
    # Without a total in the table, groups are less likely, so they have to show more clearly.
    most = _VARIANCE_OF_GROUPS if noted.any() else _VARIANCE_OF_GROUPS / 2
    if scores.size and (noted.any() or len(scores) > 2) and np.square(scores).mean() < most:
        yield apart, msg("totals.out_of_order")


def _outside_the_alphabet(names: list[str], noted: Mask) -> Mask:
    """The rows before and after a long list in alphabetical order."""
    rows = np.flatnonzero(~noted)
    initials = [groups.initials(names[row]) for row in rows]
    breaks = [place + 1 for place, pair in enumerate(pairwise(initials)) if pair[0] > pair[1]]
    start, end = max(pairwise([0, *breaks, len(rows)]), key=lambda run: run[1] - run[0])
    marks = np.zeros(len(names), bool)
    if len(set(initials[start:end])) >= 8:
        # A single row, such as a territory after the states, is no block of groups.
        marks[rows[:start]] = start > 1
        marks[rows[end:]] = len(rows) - end > 1
    return marks


def _arrangements(rows: Integers, marked: Integers) -> Iterator[tuple[dict[int, list[int]], bool]]:
    """The parts of each marked row, if those rows form a block, head the rest or close it.

    With each comes whether the figures must fit closely. `marked` are positions in `rows`.
    """
    others = np.delete(rows, marked).tolist()
    at_the_top = marked[0] == 0
    at_the_bottom = marked[-1] == len(rows) - 1
    if marked[-1] - marked[0] + 1 == len(marked):
        if at_the_top or at_the_bottom:
            yield dict.fromkeys(rows[marked].tolist(), others), False
        return
    if at_the_top:
        spans = pairwise([*marked, len(rows)])
        headed = {rows[head]: rows[head + 1 : end].tolist() for head, end in spans}
        yield {row: parts for row, parts in headed.items() if parts}, True
    if at_the_bottom:
        spans = pairwise([-1, *marked])
        closed = {rows[foot]: rows[before + 1 : foot].tolist() for before, foot in spans}
        yield {row: parts for row, parts in closed.items() if parts}, True


def _are_all_parts(entities: Entities, noted: Mask) -> bool:
    """Whether the remaining rows add up to a known total, so that none of them is counted twice."""
    values = np.nan_to_num(entities.values)
    sums = values[~noted].sum(axis=0)
    amounts = (values >= 0).all(axis=0) & (sums > 0)
    return bool((np.abs(values[noted] - sums) < 0.005 * sums)[:, amounts].any())


def _outweighs(values: Matrix, row: int, others: Integers) -> bool:
    """Whether a row is as large as the others together in most columns, and typical in the rest."""
    known = ~np.isnan(values[row])
    large = _is_large(values, row, others)[known]
    return 2 * large.sum() > len(large) and _could_be_whole(values, row, others, reach=1.0)


def _is_large(values: Matrix, row: int, others: Integers) -> Mask:
    rest = np.nan_to_num(values[others])
    amounts = (rest >= 0).all(axis=0) & (np.count_nonzero(rest, axis=0) >= _FEWEST_OTHERS)
    return np.asarray(amounts & (values[row] >= 0.95 * rest.sum(axis=0)))


def _could_be_whole(values: Matrix, row: int, others: Integers, reach: float) -> bool:
    """A whole's rates lie within `reach` standard deviations of the mean. Its counts are large."""
    known = ~np.isnan(values[row]) & ~np.isnan(values[others]).all(axis=0)
    rest = values[others][:, known]
    typical = np.abs(values[row, known] - np.nanmean(rest, axis=0)) <= reach * np.nanstd(
        rest, axis=0
    )
    # The table may list only some of the parts, or the total only some of the amount.
    ahead = values[row, known] > 2 * np.nanmax(np.abs(rest), axis=0)
    fitting = typical | ahead | _is_large(values, row, others)[known]
    return bool(known.any() and fitting.mean() >= 0.65 + 0.3 * (reach < 1))


def _standardized(values: Matrix) -> Matrix:
    """The full columns that vary, as z-scores."""
    full = values[:, ~np.isnan(values).any(axis=0)]
    if not full.size:
        return full
    full = full[:, np.ptp(full, axis=0) > 0]
    return np.asarray((full - full.mean(axis=0)) / full.std(axis=0))


def _is_the_mean(scores: Matrix, row: int) -> bool:
    """Whether a row is far nearer to the mean than any other, and than one of a normal sample."""
    basis, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    # Directions in which the rows hardly vary hold only rounding.
    dimensions = min(int((sizes > 0.02 * sizes[0]).sum()), len(scores) // 2)
    distances: Vector = len(scores) * np.square(basis[:, :dimensions]).sum(axis=1)
    # This bounds the chi-squared distribution function from above.
    half = dimensions / 2
    log_chance = half * math.log(max(distances[row], 1e-12) / 2) - math.lgamma(half + 1)
    alone = 4 * distances[row] < np.delete(distances, row).min()
    return bool(dimensions > 1 and alone and log_chance < math.log(_FALSE_ALARMS))


def _marked(entities: Entities, rows: Integers | list[int]) -> Mask:
    return np.isin(np.arange(len(entities)), rows)
