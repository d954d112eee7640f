"""Rows that hold what could not be assigned to any member of a group.

    North   Avon                  410
    North   North, not assigned    12
    South   Cove                  380
    South   South, not assigned     9

Such a row is no place, and its small figures would put it at one end of the ranking. It shows by a
word that comes once in nearly every group, together with those small figures.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.vocabulary import words
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Vector

# A group may have nothing left over, so only this share of the groups need have such a row.
_SHARE_OF_GROUPS = 0.75
# A group has this many rows on average. With fewer, the rows are more likely its kinds.
_ROWS_PER_GROUP = 4
# On average, remainders are larger than at most this share of the rows.
_SMALL = 0.25
# They also lie this many standard errors below the middle, which takes four rows or more.
_STANDARD_ERRORS = 3


def one_in_each_group(
    entities: Entities, noted: Mask, groupings: list[Integers]
) -> Iterator[Suspicion]:
    """Suspect small rows that share a word, if each group of one of the `groupings` has one."""
    if not groupings or not entities.values.size:
        return
    # Where most names recur, they cross the groups, and each of them comes once in every group.
    if 2 * entities.names.n_unique() <= len(entities):
        return
    rows_by_word = defaultdict(list)
    for row in np.flatnonzero(~noted).tolist():
        for word in dict.fromkeys(words(entities.names[row])):
            rows_by_word[word].append(row)
    sizes = _relative_sizes(entities)
    for grouping in groupings:
        group_count = len(np.unique(grouping[~noted]))
        if _ROWS_PER_GROUP * group_count > len(entities):
            continue
        for rows in rows_by_word.values():
            is_in_most = len(rows) >= _SHARE_OF_GROUPS * group_count
            if is_in_most and len(set(grouping[rows])) == len(rows) and _are_small(sizes[rows]):
                yield Suspicion(entities.mask(rows), msg("totals.remainder"))


def _relative_sizes(entities: Entities) -> Vector:
    """For each entity, the share of the others that it exceeds in its typical column."""
    figures = pl.DataFrame(entities.values, orient="row").fill_nan(None)
    shares = figures.select((pl.all().rank() - 0.5) / pl.all().count())
    typical = shares.select(pl.concat_list(pl.all()).list.median().fill_null(0.5))
    return typical.to_series().to_numpy()


def _are_small(sizes: Vector) -> bool:
    # Shares that are spread evenly have a mean of 1/2 and a variance of 1/12.
    beyond_chance = 0.5 - _STANDARD_ERRORS / np.sqrt(12 * len(sizes))
    return bool(sizes.mean() < min(_SMALL, beyond_chance))
