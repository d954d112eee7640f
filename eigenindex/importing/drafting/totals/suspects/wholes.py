"""Single rows that may be the whole of the table, by their name or by their size."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.sums.amounts import Amounts, common_steps
from eigenindex.importing.drafting.totals.sums.subsets import subsets_adding_up
from eigenindex.importing.shaping.roles import role_of
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask

_GROUP_ENDING = re.compile(
    r"\w (?:countries|economies|members|states|provinces|regions|areas|counties|districts|avg\.?)$",
    re.I,
)
# A longer list is of firms, people or small places, among which any name turns up by chance.
_LONG_LIST = 100
# How often an ordinary row that is named like a whole may be asked about, for lying near the mean.
# Such names are rare in a short list, so there the name carries most of the weight.
_CHANCE_IN_SHORT_LIST = 0.3
_CHANCE_IN_LONG_LIST = 0.02
# In a very long table, a sum of all other rows may miss them by this share.
_HALF_WITHIN = 1e-3
# A table lists its whole at no more levels than this: nation, regions, provinces, districts.
_MOST_LEVELS = 4
# Chance makes a column's sum a multiple of its largest value once in as many tables as that value
# has steps. With this many, and every further column agreeing, it is worth a question.
_FEWEST_STEPS = 50
# The groups of the coarsest level are among this many of the largest rows.
_MOST_GROUPS = 12


def sum_of_the_rest(entities: Entities, noted: Mask) -> Mask:
    """Mark the entity that has half of everything in two columns or more.

    This is the only search for sums in a table too long for the others, and it counts as evidence.
    """
    values = np.nan_to_num(entities.values[~noted])
    largest = values.max(axis=0, initial=0)
    has_half = np.abs(values.sum(axis=0) - 2 * largest) < _HALF_WITHIN * largest
    are_amounts = (values >= 0).all(axis=0) & (np.count_nonzero(values, axis=0) > _LONG_LIST)
    leaders = values[:, has_half & are_amounts].argmax(axis=0)
    rows, columns_led = np.unique(leaders, return_counts=True)
    return entities.mask(np.flatnonzero(~noted)[rows[columns_led > 1]])


def named_and_largest(entities: Entities, noted: Mask) -> Mask:
    """Mark a row like `All causes` that outweighs all others together. This counts as evidence."""
    rows = np.flatnonzero(~noted)
    named = [row for row in rows.tolist() if groups.hints_at_total(entities.names[row])]
    others = np.setdiff1d(rows, named)
    if len(others) < figures.FEWEST_OTHERS:
        return entities.mask([])
    return entities.mask([row for row in named if figures.outweighs(entities.values, row, others)])


def counted_again(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the largest row if the table adds up to exactly two, three or four times that row.

    A table that lists a nation, its regions and their districts counts everything three times. With
    round figures, or columns that are multiples of each other, no one sum is beyond chance, but
    this pattern is still rare. The groups of each level between are suspected with the whole.
    """
    rows = np.flatnonzero(~noted)
    values = entities.values[rows]
    amounts = Amounts.from_figures(values[:, (values > 0).all(axis=0)])
    if entities.are_periods or len(amounts.units) < 2:
        return
    sizes = amounts.values[:, 0]
    whole = int(sizes.argmax())
    levels = round(sizes.sum() / sizes[whole])
    misses = np.abs(amounts.values.sum(axis=0) - levels * amounts.values[whole])
    is_exact = misses < amounts.units / 2
    steps = common_steps(amounts.values, amounts.units)
    is_fine = sizes[whole] >= _FEWEST_STEPS * steps[0]
    if not (1 < levels <= _MOST_LEVELS and is_exact.all() and is_fine):
        return
    totals = [whole]
    for _ in range(levels - 2):
        pool = np.array([row for row in np.argsort(-sizes) if row not in totals])[:_MOST_GROUPS]
        subsets = subsets_adding_up(sizes[pool], sizes[whole], amounts.units[0] / 2)
        if not len(subsets):
            return
        totals += pool[subsets[subsets.sum(axis=1).argmin()] == 1].tolist()
    yield Suspicion(entities.mask(rows[totals]), msg("totals.may_be_sum"))


def named_like_the_whole(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect rows like `County average`, or `Italia` among regions, and a huge end row."""
    rows = np.flatnonzero(~noted)
    # Far down a long list, Lebanon is a county and Jordan a pupil.
    ends = np.union1d(rows[: _LONG_LIST // 2], rows[-_LONG_LIST // 2 :])
    worded = _borne_out(entities, noted, rows, _suggests_a_group)
    yield Suspicion(worded, msg("totals.named_like"))
    countries = _borne_out(entities, noted, ends, names_a_country)
    yield Suspicion(countries, msg("totals.country"))
    provinces = _borne_out(entities, noted, ends, groups.is_province)
    yield Suspicion(provinces, msg("totals.province"))
    for row in (rows[0], rows[-1]):
        others = rows[rows != row]
        if len(others) > figures.FEWEST_OTHERS and figures.outweighs(entities.values, row, others):
            yield Suspicion(entities.mask([row]), msg("totals.largest"))


def _suggests_a_group(name: str) -> bool:
    """Whether a name has a word for a total, is a kind of area, or ends in the plural of one.

    Such are `County average`, `District` under a list of schools, and `Nordic countries`.
    """
    if groups.hints_at_total(name) or (name.isalpha() and role_of(name) == "entity"):
        return True
    return _is_plural_of_areas(name)


def _is_plural_of_areas(name: str) -> bool:
    return bool(_GROUP_ENDING.search(name)) and not groups.is_place(name)


def names_a_country(name: str) -> bool:
    """Whether a name is a country's, and not that of a part like `Western Australia`."""
    if not groups.is_whole_country(name):
        return False
    return groups.is_place(name) or not any(map(groups.is_quarter, name.split()))


def _borne_out(
    entities: Entities, noted: Mask, candidates: Integers, suggests_whole: Callable[[str], bool]
) -> Mask:
    """Mark the few `candidates` whose name suggests the whole, and whose figures bear that out."""
    names = entities.names.gather(candidates)
    named = candidates[np.array(list(map(suggests_whole, names)), bool)]
    # Where many rows have such a name, it is what the entities are called.
    if len(named) > max(2, len(candidates) / 10):
        return entities.mask([])
    return entities.mask([row for row in named.tolist() if _fits(entities, row, named, noted)])


def _fits(entities: Entities, row: int, named: Integers, noted: Mask) -> bool:
    """Whether the place and the figures of one of the rows `named` like a whole fit that name."""
    values = entities.values
    others = np.setdiff1d(np.flatnonzero(~noted), named)
    rest = np.abs(np.nan_to_num(values[others]))
    # Where a known total shows that a column is of amounts, no whole is typical in it.
    are_amounts = (values[noted] > 0.5 * rest.sum(axis=0)).any(axis=0)
    if (values[row] < rest.max(axis=0))[are_amounts].any():
        return False
    # The mean of a few rows need not be near the mean of all, and such a name says enough.
    if _is_plural_of_areas(entities.names[row]) and figures.lies_among(values, row, others):
        return True
    if not figures.could_be_whole(values, row, others):
        return False
    if row < others[0] or row > others[-1]:
        return True
    # In the midst of the list, as `United States` is in the alphabet, the place is no sign.
    if figures.as_large_as_all(values, row, others).any():
        return True
    allowed = _chance_allowed_in_list(entities.names[row], len(others), noted)
    return len(named) * figures.chance_of_centrality(values, np.array([row]), others) <= allowed


def _chance_allowed_in_list(name: str, length: int, noted: Mask) -> float:
    """How near the mean a row with this name must lie, in the midst of a list, to be suspected."""
    if length > _LONG_LIST:
        if groups.begins_or_ends_as_total(name):
            return _CHANCE_IN_LONG_LIST
        return 0.0
    if _suggests_a_group(name):
        return _CHANCE_IN_SHORT_LIST
    # `New Mexico` only contains a country's name. And beside a known whole, `México` is a state.
    if noted.any() or not groups.is_place(name):
        return 0.0
    return _CHANCE_IN_SHORT_LIST


def provinces_among_cities(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the few rows that end in 省 where the others end in 市 or 縣, wherever they stand.

    A Chinese place's name says its level, and a province contains cities and counties.
    """
    rows = np.flatnonzero(~noted)
    names = entities.names.gather(rows)
    is_province = names.str.ends_with("省").to_numpy()
    is_lower = np.array([bool(re.search("[市州盟县縣区區旗]$", name)) for name in names])
    most_are_lower = is_lower.sum() > len(rows) / 2
    # A list of provinces has nine municipalities and autonomous regions beside 22 provinces.
    provinces_are_few = 3 * is_province.sum() < is_lower.sum()
    if most_are_lower and provinces_are_few:
        yield Suspicion(entities.mask(rows[is_province]), msg("totals.province"))
