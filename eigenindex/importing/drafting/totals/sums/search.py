"""The search for sums, which peels a table's totals off one level at a time.

A nation's row is not the sum of the rows below it while its regions are among them. So each round
finds what it can, sets those rows aside, and the next round looks again at the rest.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.importing.drafting.totals.sums.amounts import (
    CERTAIN,
    SUSPICIOUS,
    Amounts,
    nearest_positions,
)
from eigenindex.importing.drafting.totals.sums.chains import FoundSum, chained_subtotals
from eigenindex.importing.drafting.totals.sums.subsets import Match, matches_for, matching_runs
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# Each round takes off a level. This allows for deep classifications, and bounds the time.
_MOST_ROUNDS = 8
# A total and its parts are three rows. A fourth is needed for anything to be left to rank.
_FEWEST_ROWS = 4
# A total may hold this share that is allotted to none of its parts.
_UNALLOTTED = 0.02
# Parts that do not adjoin their total are looked for under this many of the largest rows.
_MOST_LARGE_ROWS = 24
# A table lists no more wholes than this above its own, as a county may its region and its nation.
_MOST_LARGER_WHOLES = 3
# Where the rows add up to twice a known total, some of them must be groups. A set of rows that
# gives that total is then believed this many times as readily.
_COUNTED_TWICE = 100
# Groups are fewer and larger than their members, each by at least this factor.
_COARSER_BY = 1.5


def sums_among(amounts: Amounts, named: Mask, groupings: list[Integers]) -> Vector:
    """For each row, the expected coincidences of the best sum that gives it, or infinity.

    Args:
        amounts: The table.
        named: Marks the rows that are known to be totals already.
        groupings: Each numbers the rows by a column such as the region.
    """
    coincidences = np.full(len(named), np.inf)
    if not amounts.searched:
        return coincidences
    # Sums that rest on a mere suspect are no more than suspected themselves.
    floor = 0.0
    for _ in range(_MOST_ROUNDS):
        set_aside = named | (coincidences < SUSPICIOUS)
        if (~set_aside).sum() < _FEWEST_ROWS:
            break
        latest = _search_once(amounts, named, set_aside, groupings)
        if latest.min() >= SUSPICIOUS:
            break
        # Certain totals go first, since a suspect may turn out to be certain without them.
        if latest.min() < CERTAIN:
            taken = (latest < CERTAIN) & ~set_aside
            coincidences[taken] = np.maximum(latest[taken], floor)
        else:
            taken = (latest < SUSPICIOUS) & ~set_aside
            coincidences[taken] = latest[taken]
            floor = CERTAIN
    return coincidences


def _search_once(
    amounts: Amounts, named: Mask, set_aside: Mask, groupings: list[Integers]
) -> Vector:
    """For each row, the expected coincidences of its best sum of rows that are not set aside."""
    coincidences = np.full(len(named), np.inf)
    for total in _sums(amounts, np.flatnonzero(~set_aside), groupings):
        coincidences[total.row] = min(coincidences[total.row], total.coincidences)
    if coincidences.min() >= CERTAIN:
        groups = _coarser_breakdown(amounts, named, set_aside)
        if groups:
            coincidences[groups.parts] = np.minimum(coincidences[groups.parts], groups.coincidences)
    return coincidences


def _sums(amounts: Amounts, rows: Integers, groupings: list[Integers]) -> Iterator[FoundSum]:
    """The rows that are sums of others among `rows`. A row may come several times."""
    for column in amounts.searched:
        yield from chained_subtotals(amounts, rows, column)
        yield from chained_subtotals(amounts, rows[::-1], column)
    one_group = np.zeros(len(amounts.values), np.int64)
    for grouping in (one_group, *groupings):
        yield from _totals_of_groups(amounts, rows, grouping[rows])
    largest = rows[np.argsort(-amounts.values[rows, amounts.searched[0]])[:_MOST_LARGE_ROWS]]
    # A region's table may give its nation for comparison, which hides that the next row is a sum.
    for skipped in range(1, min(_MOST_LARGER_WHOLES, len(rows) - _FEWEST_ROWS) + 1):
        row = largest[skipped]
        parts = np.setdiff1d(rows, largest[: skipped + 1])
        yield FoundSum(row, _MOST_LARGER_WHOLES * amounts.chance(amounts.values[row], parts))
    for row in largest:
        matches = matches_for(amounts, amounts.values[row], rows[rows != row], SUSPICIOUS)
        if matches:
            yield FoundSum(row, len(largest) * min(match.coincidences for match in matches))


def _totals_of_groups(amounts: Amounts, rows: Integers, grouping: Integers) -> Iterator[FoundSum]:
    """Totals of the rows that share a group, whether or not the total is in that group itself."""
    values = amounts.values[rows]
    _, group_of_row, sizes = np.unique(grouping, return_inverse=True, return_counts=True)
    group_sums = np.column_stack([np.bincount(group_of_row, column) for column in values.T])
    is_whole_table = len(sizes) == 1
    for column in amounts.searched:
        order = np.argsort(values[:, column])
        # A total that is in the group itself is half of that group's sum.
        for share in (0.5, 1.0):
            targets: Matrix = np.asarray(share * group_sums, float)
            nearest = order[nearest_positions(values[order, column], targets[:, column])]
            is_promising = amounts.chance_lower_bounds(values[nearest], targets, sizes) < SUSPICIOUS
            for group in np.flatnonzero((sizes > 2) & (is_promising | is_whole_table)):
                row = rows[nearest[group]]
                whole = amounts.values[row]
                parts = rows[(group_of_row == group) & (rows != row)]
                if is_whole_table:
                    # Only the largest row can be the sum of all others, so this is a single try.
                    yield FoundSum(row, amounts.chance(whole, parts, _UNALLOTTED) / 2)
                else:
                    yield FoundSum(row, len(sizes) * len(rows) * amounts.chance(whole, parts))


def _coarser_breakdown(amounts: Amounts, named: Mask, set_aside: Mask) -> Match | None:
    """A few rows that add up to the same whole as the many others do, as regions beside states.

    This finds groups whose members are too many, and too scattered, to be searched for.
    """
    sizes = amounts.values[:, amounts.searched[0]]
    all_rows = np.arange(len(sizes))
    largest_totals = all_rows[set_aside][np.argsort(-sizes[set_aside])[:2]]
    for row in largest_totals:
        whole = amounts.values[row]
        others = all_rows[all_rows != row]
        matches = matches_for(amounts, whole, others, SUSPICIOUS * _COUNTED_TWICE)
        groups = _groups_among(amounts, whole, matches, set_aside)
        if groups:
            return Match(groups.parts, groups.coincidences / _COUNTED_TWICE)
    # With no row for the whole, it is half of everything.
    for rows in (all_rows[~set_aside], all_rows[~named]):
        whole = amounts.values[rows].sum(axis=0) / 2
        matches = matches_for(amounts, whole, rows, SUSPICIOUS)
        groups = _groups_among(amounts, whole, matches, set_aside)
        if groups:
            return groups
    return None


def _groups_among(
    amounts: Amounts, whole: Vector, matches: list[Match], set_aside: Mask
) -> Match | None:
    """The smallest match whose rows are few and large, and without which the rest give `whole`."""
    sizes = amounts.values[:, amounts.searched[0]]
    for match in sorted(matches, key=lambda match: (len(match.parts), match.coincidences)):
        members = np.setdiff1d(np.flatnonzero(~set_aside), match.parts)
        new_groups = match.parts[~set_aside[match.parts]]
        if not len(new_groups) or len(members) < _COARSER_BY * len(match.parts):
            continue
        are_larger = sizes[new_groups].mean() > _COARSER_BY * sizes[members].mean()
        if are_larger and _nearly_all_add_up(amounts, whole, members):
            return match
    return None


def _nearly_all_add_up(amounts: Amounts, whole: Vector, rows: Integers) -> bool:
    """Whether `rows` add up to `whole`, but for a few at their ends or one among them."""
    for column in amounts.searched:
        excess = amounts.values[rows, column].sum() - whole[column]
        outsider = np.abs(amounts.values[rows, column] - excess).argmin()
        candidates = [rows, np.delete(rows, outsider)]
        candidates += [run.parts for run in matching_runs(amounts, whole, rows, column)]
        for parts in candidates:
            if 2 * len(parts) > len(rows) and amounts.chance(whole, parts) < SUSPICIOUS:
                return True
    return False
