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
    """Find the subtotals among `rows` by running sums of one column, and check them in all."""
    values = amounts.values[rows]
    running = values.cumsum(axis=0)
    heads = np.arange(len(rows))
    # If a row heads its parts, the running sum grows by its value again up to the last of them.
    ends = nearest_positions(running[:, column], running[:, column] + values[:, column])
    counts = np.maximum(ends - heads, 0)
    least_chances = amounts.least_chances(values, running[ends] - running, counts) * counts
    # A region of one district has that district's figures. It proves nothing, but links a chain.
    is_repeated = np.zeros(len(rows), bool)
    is_repeated[:-1] = (values[1:] == values[:-1]).all(axis=1) & values[:-1].any(axis=1)
    ends[is_repeated] = heads[is_repeated] + 1
    least_chances[is_repeated] = 1
    is_link = is_repeated | ((counts > 1) & (least_chances < _CHANCE_OF_LINK))
    for chain in _chains(heads[is_link], ends):
        # Of all rows, the first is by far the likeliest to be a total.
        tries = 2 * len(amounts.searched) * min(len(rows), 2 * (chain[0] + 1) ** 2)
        if tries * least_chances[chain].prod() >= SUSPICIOUS:
            continue
        families = {rows[head]: rows[head + 1 : ends[head] + 1] for head in chain}
        chances = _sound_links(amounts, families)
        for row in chances:
            yield FoundSum(row, tries * math.prod(chances.values()))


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


def _sound_links(amounts: Amounts, families: dict[int, Integers]) -> dict[int, float]:
    """The chance of each subtotal of a chain that adds up in about as many columns as the best."""
    chances = {}
    agreeing = {}
    for row, parts in families.items():
        chance = len(parts) * amounts.chance(amounts.values[row], parts)
        if len(parts) == 1 or chance < _CHANCE_OF_LINK:
            chances[row] = chance
            agreeing[row] = amounts.agreeing(amounts.values[row], parts)
    if not chances:
        return {}
    best_columns = agreeing[min(chances, key=lambda row: chances[row])]
    if not best_columns.any():
        return {}
    return {
        row: chance
        for row, chance in chances.items()
        if agreeing[row][best_columns].mean() > _SHARE_AGREEING
    }
