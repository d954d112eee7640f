"""Rows that are the sums of other rows, at any depth and wherever they stand.

Among thousands of candidates some add up by coincidence. So each sum comes with the number of such
coincidences that its search would be expected to turn up in a table without totals.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenindex.importing.drafting.totals.amounts import Amounts
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# Expected coincidences under which a sum is evidence, and under which it is worth a question.
# tests/importing/test_sums.py holds both against tables that have no totals.
CERTAIN = 1e-5
SUSPICIOUS = 1e-3

# A subtotal that continues a chain of them needs to be only this unlikely by itself.
_LINK = 0.02
# A total may hold a little that is allotted to none of its parts.
_UNALLOTTED = 0.02
# Every subset of this many rows is tried, in two halves of 2,048 sums each.
_SUBSET_ROWS = 22
# Parts that do not adjoin their total are looked for under this many of the largest rows.
_LARGEST = 24
# A search that finds more candidates than this is in a column too coarse to prove anything.
_MOST_CANDIDATES = 20_000
_BEST_CANDIDATES = 4
# Where the rows add up to twice a known total, some of them must be groups. A set of rows that
# gives that total is then believed this many times as readily.
_COUNTED_TWICE = 100
_DEEPEST = 8


@dataclass(frozen=True)
class Match:
    """Rows that add up to a whole, and how many such `coincidences` were to be expected."""

    parts: Integers
    coincidences: float


def sums_among(amounts: Amounts, known: Mask, groupings: list[Integers]) -> Vector:
    """For each row, the expected coincidences of the best sum that gives it, or infinity.

    `known` marks the rows that are totals by their names. Each of `groupings` numbers the rows by
    a column such as the region.
    """
    found = np.full(len(known), np.inf)
    if not amounts.searched:
        return found
    # Sums that rest on a mere suspect are no more than suspected themselves.
    floor = 0.0
    for _ in range(_DEEPEST):
        left_out = known | (found < SUSPICIOUS)
        rows = np.flatnonzero(~left_out)
        if len(rows) < 4:
            break
        new = np.full(len(known), np.inf)
        for row, coincidences in _totals(amounts, rows, groupings):
            new[row] = min(new[row], coincidences)
        if new.min() >= CERTAIN:
            groups = _coarser_breakdown(amounts, known, left_out)
            if groups:
                new[groups.parts] = np.minimum(new[groups.parts], groups.coincidences)
        if new.min() >= SUSPICIOUS:
            break
        # Certain totals go first, since a suspect may turn out to be certain without them.
        certain = new.min() < CERTAIN
        taken = (new < (CERTAIN if certain else SUSPICIOUS)) & ~left_out
        found[taken] = np.maximum(new[taken], floor)
        if not certain:
            floor = CERTAIN
    return found


def _totals(
    amounts: Amounts, rows: Integers, groupings: list[Integers]
) -> Iterator[tuple[int, float]]:
    """The rows that are sums of others among `rows`, each with its expected coincidences."""
    for column in amounts.searched:
        yield from _chained(amounts, rows, column)
        yield from _chained(amounts, rows[::-1], column)
    for levels in (np.zeros(len(amounts.values), np.int64), *groupings):
        yield from _of_levels(amounts, rows, levels[rows])
    largest = rows[np.argsort(-amounts.values[rows, amounts.searched[0]])[:_LARGEST]]
    for row in largest:
        matches = _matches(amounts, amounts.values[row], rows[rows != row], SUSPICIOUS)
        if matches:
            yield row, len(largest) * min(match.coincidences for match in matches)


def _chained(amounts: Amounts, rows: Integers, column: int) -> Iterator[tuple[int, float]]:
    """Subtotals that stand right above their parts. One that follows another supports it."""
    values = amounts.values[rows]
    running = values.cumsum(axis=0)
    heads = np.arange(len(rows))
    ends = _nearest(running[:, column], running[:, column] + values[:, column])
    counts = np.maximum(ends - heads, 0)
    least = amounts.least_chances(values, running[ends] - running, counts) * counts
    # A region of one district has that district's figures.
    repeated = np.append((values[1:] == values[:-1]).all(axis=1), False) & values.any(axis=1)
    ends[repeated] = heads[repeated] + 1
    least[repeated] = 1
    links = set(heads[repeated | ((counts > 1) & (least < _LINK))].tolist())
    for head in sorted(links):
        # Of all rows, the first is by far the likeliest to be a total.
        tries = 2 * len(amounts.searched) * min(len(rows), 2 * (head + 1) ** 2)
        chain = []
        while head in links:
            links.remove(head)
            chain.append(head)
            head = ends[head] + 1
        if chain and tries * least[chain].prod() < SUSPICIOUS:
            families = {rows[link]: rows[link + 1 : ends[link] + 1] for link in chain}
            chances = _sound_links(amounts, families)
            for row in chances:
                yield row, tries * math.prod(chances.values())


def _sound_links(amounts: Amounts, families: dict[int, Integers]) -> dict[int, float]:
    """The chance of each subtotal of a chain that adds up in about as many columns as the best."""
    chances = {}
    agreeing = {}
    for row, parts in families.items():
        chance = len(parts) * amounts.chance(amounts.values[row], parts)
        if len(parts) == 1 or chance < _LINK:
            chances[row] = chance
            agreeing[row] = amounts.agreeing(amounts.values[row], parts)
    if not chances:
        return {}
    best = agreeing[min(chances, key=chances.__getitem__)]
    return {row: chances[row] for row in chances if agreeing[row][best].mean() > 0.6}


def _nearest(ascending: Vector, wanted: Vector) -> Integers:
    """The position of the value that is nearest to each wanted one."""
    above = np.searchsorted(ascending, wanted).clip(1, len(ascending) - 1)
    lower_is_nearer = wanted - ascending[above - 1] <= ascending[above] - wanted
    return np.asarray(above - lower_is_nearer)


def _of_levels(amounts: Amounts, rows: Integers, levels: Integers) -> Iterator[tuple[int, float]]:
    """Totals of the rows that share a level, whether or not the total has that level itself."""
    values = amounts.values[rows]
    _, levels, counts = np.unique(levels, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(levels, column) for column in values.T])
    for column in amounts.searched:
        order = np.argsort(values[:, column])
        # A total that has the level itself is half of that level's sum.
        for share in (0.5, 1.0):
            wanted: Matrix = np.asarray(share * sums, float)
            nearest = order[_nearest(values[order, column], wanted[:, column])]
            promising = amounts.least_chances(values[nearest], wanted, counts) < SUSPICIOUS
            for level in np.flatnonzero((counts > 2) & (promising | (len(counts) == 1))):
                row = rows[nearest[level]]
                parts = rows[(levels == level) & (rows != row)]
                if len(counts) == 1:
                    yield row, amounts.chance(amounts.values[row], parts, _UNALLOTTED) / 2
                else:
                    yield row, len(counts) * len(rows) * amounts.chance(amounts.values[row], parts)


def _matches(amounts: Amounts, whole: Vector, rows: Integers, limit: float) -> list[Match]:
    """The likeliest sets of `rows` to add up to `whole`, with coincidences under `limit`."""
    matches = []
    for column in amounts.searched:
        matches += _runs(amounts, whole, rows, column)
    for column in amounts.searched[:2]:
        matches += _subsets(amounts, whole, rows, column)
    return [match for match in matches if match.coincidences < limit]


def _runs(amounts: Amounts, whole: Vector, rows: Integers, column: int) -> list[Match]:
    """Rows that follow each other and add up to `whole`."""
    running = np.vstack([np.zeros_like(whole), amounts.values[rows].cumsum(axis=0)])
    ends = _nearest(running[:, column], running[:, column] + whole[column])
    counts = np.maximum(ends - np.arange(len(ends)), 0)
    misses = np.abs(running[ends, column] - running[:, column] - whole[column])
    starts = np.flatnonzero((counts > 1) & (misses <= amounts.slack(counts)[:, column]))
    sums = running[ends[starts]] - running[starts]
    matches = []
    for start in starts[_best(amounts, whole, sums, counts[starts])]:
        parts = rows[start : ends[start]]
        matches.append(Match(parts, len(rows) * len(parts) * amounts.chance(whole, parts)))
    return matches


def _subsets(amounts: Amounts, whole: Vector, rows: Integers, column: int) -> list[Match]:
    """Any of the largest rows under `whole` that add up to it, found by meeting in the middle."""
    sizes = amounts.values[rows, column]
    smaller = np.flatnonzero((sizes > 0) & (sizes < whole[column]))
    pool = rows[smaller[np.argsort(-sizes[smaller])[:_SUBSET_ROWS]]]
    if len(pool) < 2:
        return []
    left, right = np.array_split(pool, 2)
    left_sums = _subset_sums(amounts.values[left, column])
    right_sums = _subset_sums(amounts.values[right, column])
    order = np.argsort(right_sums)
    slack = amounts.slack(np.array([len(left)]))[0, column]
    first = np.searchsorted(right_sums[order], whole[column] - left_sums - slack)
    last = np.searchsorted(right_sums[order], whole[column] - left_sums + slack)
    partners = last - first
    if partners.sum() > _MOST_CANDIDATES:
        return []
    # A subset is a number, with a bit for each row of the pool.
    of_left = np.repeat(np.arange(len(left_sums)), partners)
    of_right = order[np.arange(partners.sum()) + np.repeat(last - partners.cumsum(), partners)]
    subsets = of_left | (of_right << len(left))
    members = (subsets[:, None] >> np.arange(len(pool))) & 1
    sums = members.astype(float) @ amounts.values[pool]
    matches = []
    for candidate in _best(amounts, whole, sums, members.sum(axis=1)):
        parts = pool[members[candidate] == 1]
        # Groups are large, so a subset counts as one try among those that reach no further down.
        depth = int(np.flatnonzero(members[candidate])[-1]) + 1
        tries = depth * len(parts) * math.comb(depth, len(parts))
        matches.append(Match(parts, tries * amounts.chance(whole, parts)))
    return matches


def _subset_sums(values: Vector) -> Vector:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums


def _best(amounts: Amounts, whole: Vector, sums: Matrix, counts: Integers) -> Integers:
    least = amounts.least_chances(whole[None], sums, counts)
    best = np.lexsort((counts, least))[:_BEST_CANDIDATES]
    return best[least[best] < SUSPICIOUS]


def _coarser_breakdown(amounts: Amounts, known: Mask, left_out: Mask) -> Match | None:
    """A few rows that add up to the same whole as the many others do, as regions beside states.

    This finds groups whose members are too many, and too scattered, to be searched for.
    """
    sizes = amounts.values[:, amounts.searched[0]]
    every = np.arange(len(sizes))
    remaining = every[~left_out]

    def coarser(whole: Vector, rows: Integers, limit: float) -> Match | None:
        matches = _matches(amounts, whole, rows, limit)
        for few in sorted(matches, key=lambda match: (len(match.parts), match.coincidences)):
            many = np.setdiff1d(remaining, few.parts)
            new = few.parts[~left_out[few.parts]]
            if not len(new) or len(many) < 1.5 * len(few.parts):
                continue
            if sizes[new].mean() > 1.5 * sizes[many].mean() and _add_up(amounts, whole, many):
                return few
        return None

    for row in every[left_out][np.argsort(-sizes[left_out])[:2]]:
        few = coarser(amounts.values[row], every[every != row], SUSPICIOUS * _COUNTED_TWICE)
        if few:
            return Match(few.parts, few.coincidences / _COUNTED_TWICE)
    # With no row for the whole, it is half of everything.
    for rows in (remaining, every[~known]):
        few = coarser(amounts.values[rows].sum(axis=0) / 2, rows, SUSPICIOUS)
        if few:
            return few
    return None


def _add_up(amounts: Amounts, whole: Vector, rows: Integers) -> bool:
    """Whether `rows` add up to `whole`, but for a few at their ends or one among them."""
    for column in amounts.searched:
        excess = amounts.values[rows, column].sum() - whole[column]
        outsider = np.abs(amounts.values[rows, column] - excess).argmin()
        candidates = [rows, np.delete(rows, outsider)]
        candidates += [run.parts for run in _runs(amounts, whole, rows, column)]
        for parts in candidates:
            if 2 * len(parts) > len(rows) and amounts.chance(whole, parts) < SUSPICIOUS:
                return True
    return False
