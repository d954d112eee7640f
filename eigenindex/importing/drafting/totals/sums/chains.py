"""Subtotals that stand right above their parts, one after another.

    East      30
      Avon    10
      Bray    20
    West      12
      Cove     5
      Dale     7

Either sum alone could be chance. But `West` starts just where the parts of `East` end, so the two
form a *chain*, and their chances multiply. For subtotals below their parts, pass the rows reversed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenindex.importing.drafting.totals.sums.amounts import (
    SUSPICIOUS,
    Amounts,
    nearest_positions,
)
from eigenindex.pca_ops.arrays import Integers

# A subtotal that continues a chain needs to be only this unlikely by itself.
_CHANCE_OF_LINK = 0.02
# A link must add up in this share of the columns in which the chain's best link does.
_SHARE_AGREEING = 0.6


@dataclass(frozen=True)
class FoundSum:
    """A `row` that is the sum of others, and how many such `coincidences` were to be expected."""

    row: int
    coincidences: float


def chained_subtotals(amounts: Amounts, rows: Integers, column: int) -> Iterator[FoundSum]:
    """Find the subtotals among `rows` by running sums of one column, and check them in all.

    Every row is tried as a *head*, which is a subtotal of the rows below it up to some *end*. Both
    are positions in `rows`. A head whose parts add up well enough is a *link* of a chain.
    """
    values = amounts.values[rows]
    running = values.cumsum(axis=0)
    heads = np.arange(len(rows))
    # If a row heads its parts, the running sum grows by its value again up to the last of them.
    ends = nearest_positions(running[:, column], running[:, column] + values[:, column])
    part_counts = np.maximum(ends - heads, 0)
    sums_of_parts = running[ends] - running
    # These are lower bounds, which rule out most rows. `_confirmed_links` gives the real chances.
    rough_chances = amounts.chance_lower_bounds(values, sums_of_parts, part_counts) * part_counts

    # A region of one district has that district's figures. It proves nothing, but links a chain.
    is_repeated = np.zeros(len(rows), bool)
    is_repeated[:-1] = (values[1:] == values[:-1]).all(axis=1) & values[:-1].any(axis=1)
    ends[is_repeated] = heads[is_repeated] + 1
    rough_chances[is_repeated] = 1

    is_link = is_repeated | ((part_counts > 1) & (rough_chances < _CHANCE_OF_LINK))
    for chain in _chains(heads[is_link], ends):
        tests = _number_of_tests(amounts, len(rows), start=chain[0])
        if tests * rough_chances[chain].prod() >= SUSPICIOUS:
            continue
        parts_by_subtotal = {rows[head]: rows[head + 1 : ends[head] + 1] for head in chain}
        chances = _confirmed_links(amounts, parts_by_subtotal)
        for row in chances:
            yield FoundSum(row, coincidences=tests * math.prod(chances.values()))


def _number_of_tests(amounts: Amounts, row_count: int, start: int) -> int:
    """Count the tests in which chance could have given a chain like the one that begins at `start`.

    Each searched column is read downwards and upwards, and a chain could begin in any row. But the
    first rows are by far the likeliest to be totals, so a chain there counts as one of only a few.
    """
    directions = 2
    starts = min(row_count, 2 * (start + 1) ** 2)
    return directions * len(amounts.searched) * starts


def _chains(links: Integers, ends: Integers) -> Iterator[list[int]]:
    """Join the positions `links` into chains, in which each starts after the last one's end."""
    unused = set(links.tolist())
    for head in sorted(unused):
        chain = []
        while head in unused:
            unused.remove(head)
            chain.append(head)
            head = ends[head] + 1
        if chain:
            yield chain


def _confirmed_links(amounts: Amounts, parts_by_subtotal: dict[int, Integers]) -> dict[int, float]:
    """Give the chance of each subtotal of a chain, and leave out those that fail a closer look.

    The best link is the one that is least likely by chance. Every other link must add up in most
    of the columns in which that one does.
    """
    chances = {}
    columns_adding_up = {}
    for row, parts in parts_by_subtotal.items():
        chance = len(parts) * amounts.chance(amounts.values[row], parts)
        if len(parts) == 1 or chance < _CHANCE_OF_LINK:
            chances[row] = chance
            columns_adding_up[row] = amounts.agreeing_columns(amounts.values[row], parts)
    if not chances:
        return {}
    best_link = min(chances, key=lambda row: chances[row])
    best_columns = columns_adding_up[best_link]
    if not best_columns.any():
        return {}
    return {
        row: chance
        for row, chance in chances.items()
        if columns_adding_up[row][best_columns].mean() > _SHARE_AGREEING
    }
