"""Rows that do not belong to the list that the other rows make.

Authors add their groups after the list is finished, so those break its pattern. They are out of the
alphabet or the ranking, have no code, are named unlike the others, or have the decimals of a
computed figure. That alone also fits a late addition, so the rows must lie near the mean as well.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.suspects.wholes import names_a_country
from eigenindex.importing.shaping.roles import is_code
from eigenindex.importing.vocabulary import is_total
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask

# How often a table without groups may be asked about a break in one of its patterns.
_FALSE_ALARMS = 0.01
# How often an ordinary list breaks each pattern. These are judgements: rows are often
# added late, but seldom without the code or the precision of all the others.
_CHANCE_OUT_OF_ORDER = 0.1
_CHANCE_OF_OTHER_FORM = 0.02
_CHANCE_OF_ODD_NAME = 0.2
# A row nearly equals the whole if its squared distance is under this share of any other row's.
_NEARLY_EQUAL = 0.02
# If more rows than this share an ending, it is an ordinary one.
_MOST_NAMED_ALIKE = 3
# A list shorter than this shows no pattern, and a block longer than this is a list of its own.
_SHORTEST_LIST = 10
_LONGEST_BLOCK = 12
# Groups are no more than this share of the rows.
_LARGEST_SHARE = 0.25
# A list with this many initials in order is in the order of the alphabet.
_FEWEST_INITIALS = 8
# A list is of one kind if this share of its names are. That leaves room for the countries that a
# publisher spells in its own way. Only a list of so many names is looked at, to save time.
_SHARE_OF_A_KIND = 0.7
_MOST_NAMES = 300
# A list with this many of China's provinces is of provinces alone.
_FEWEST_PROVINCES = 15


@dataclass(frozen=True)
class _Break:
    """The `rows` that break a pattern, the `chance` that ordinary rows would, and the `reason`."""

    rows: Integers
    chance: float
    reason: Message


def grand_total(entities: Entities, noted: Mask) -> int | None:
    """The position of the one noted row that is named as the whole table, if there is just one."""
    totals = np.flatnonzero(noted).tolist()
    if len(totals) > _LONGEST_BLOCK:
        return None
    names = {row: entities.names[row] for row in totals}
    wholes = [row for row, name in names.items() if is_total(name) or names_a_country(name)]
    if len(wholes) != 1:
        return None
    return int(wholes[0])


def beside_the_whole(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the few rows that keep the whole company at an end of the table.

    They are the rows that the whole cuts off from the list, as in `Total`, `Urban`, `Rural`, and
    neighbours that are named after it, as `Westdeutschland` is, or that nearly equal it.
    """
    whole = grand_total(entities, noted)
    if whole is None:
        return
    rows = np.flatnonzero(~noted)
    sides = [rows[rows < whole][::-1], rows[rows > whole]]
    whole_name = entities.names[whole].casefold()
    for side in sides:
        is_namesake = (whole_name in entities.names[row].casefold() for row in side.tolist())
        namesakes = side[: _leading(list(is_namesake))]
        # One alone is more often a part, such as Western Australia.
        if 1 < len(namesakes) <= _LARGEST_SHARE * len(rows):
            yield Suspicion(entities.mask(namesakes), msg("totals.beside_whole"))
        if len(side) and _nearly_equals(entities, side[0], whole, rows):
            yield Suspicion(entities.mask(side[:1]), msg("totals.nearly_whole"))
    cut_off = min(sides, key=len)
    if not 0 < len(cut_off) <= min(_LONGEST_BLOCK, _LARGEST_SHARE * len(rows)):
        return
    in_table = np.union1d(rows, [whole])
    if not any(len(block) == 0 for block in _outside_orders(entities, in_table)):
        plausible = _plausible_groups(entities, cut_off, np.setdiff1d(rows, cut_off))
        yield Suspicion(entities.mask(plausible), msg("totals.beside_whole"))


def _nearly_equals(entities: Entities, row: int, whole: int, rows: Integers) -> bool:
    """Whether one of `rows` is far nearer to the whole than any other, as a mainland is."""
    z_scores = figures.standardized(entities.values[[whole, *rows]])
    distances = np.square(z_scores[1:] - z_scores[0]).sum(axis=1)
    is_nearest = distances[rows == row] < _NEARLY_EQUAL * distances[rows != row].min()
    return bool(z_scores.shape[1] > 1 and is_nearest.all())


def outside_the_list(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect rows that break a pattern and lie near the mean, if chance would rarely do both."""
    rows = np.flatnonzero(~noted)
    if entities.are_periods or len(rows) < _SHORTEST_LIST or entities.values.shape[1] < 2:
        return
    for pattern_break in _breaks(entities, rows):
        if not 0 < len(pattern_break.rows) <= min(_LONGEST_BLOCK, _LARGEST_SHARE * len(rows)):
            continue
        others = np.setdiff1d(rows, pattern_break.rows)
        plausible = _plausible_groups(entities, pattern_break.rows, others)
        if 2 * len(plausible) <= len(pattern_break.rows):
            continue
        centrality = figures.chance_of_centrality(entities.values, pattern_break.rows, others)
        if pattern_break.chance * centrality <= _FALSE_ALARMS:
            yield Suspicion(entities.mask(pattern_break.rows), pattern_break.reason)


def named_like_groups(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect a few rows whose names end as a noted group's does: 金馬地區 beside 臺灣地區."""
    rows = np.flatnonzero(~noted)
    endings = entities.names.str.extract(r"(?:\p{Han}{2}| )(\p{Han}{2}|[A-Za-z]{4,})$")
    is_alike = endings.is_in(endings.filter(noted).drop_nulls().implode()).fill_null(value=False)
    alike = rows[is_alike.to_numpy()[rows]]
    # A country's name is no kind of area: `Western Australia` is a state beside `Rural Australia`.
    alike = np.array([row for row in alike.tolist() if not groups.is_place(endings[row])], np.int64)
    # A row that has a code, where its namesakes have none, is one of the list.
    namesakes = noted & is_alike.to_numpy()
    for codes in filter(is_code, entities.texts):
        has_code = codes.is_not_null().to_numpy()
        if not has_code[namesakes].any():
            alike = alike[~has_code[alike]]
    if 0 < len(alike) <= _MOST_NAMED_ALIKE and len(rows) <= _MOST_NAMES:
        plausible = _plausible_groups(entities, alike, np.setdiff1d(rows, alike))
        yield Suspicion(entities.mask(plausible), msg("totals.named_like_group"))


def _plausible_groups(entities: Entities, rows: Integers, others: Integers) -> Integers:
    """Those of `rows` that could be averages. Known places have been judged by `wholes`."""
    inside = [row for row in rows.tolist() if figures.lies_among(entities.values, row, others)]
    return np.array([row for row in inside if not groups.is_place(entities.names[row])], np.int64)


def _breaks(entities: Entities, rows: Integers) -> Iterator[_Break]:
    """The rows that break each pattern that the list has."""
    for block in _outside_orders(entities, rows):
        yield _Break(block, _CHANCE_OUT_OF_ORDER, msg("totals.out_of_list"))
    for column in (*entities.numberings, *filter(is_code, entities.texts)):
        uncoded = _at_ends(rows, column.is_null().to_numpy()[rows])
        if len(uncoded) == column.gather(rows).null_count():
            yield _Break(uncoded, _CHANCE_OF_OTHER_FORM, msg("totals.blank", name=column.name))
    yield _Break(_with_more_decimals(entities, rows), _CHANCE_OF_OTHER_FORM, msg("totals.decimals"))
    if len(rows) <= _MOST_NAMES:
        yield from _odd_names(entities, rows)


def outside_the_alphabet(entities: Entities, rows: Integers) -> Integers | None:
    """The `rows` before and after a long list in alphabetical order, or None if there is none."""
    initials = [groups.initials(name) for name in entities.names.gather(rows)]
    run = _longest_rise(initials)
    if len({initial for initial in initials[run] if initial.isalpha()}) < _FEWEST_INITIALS:
        return None
    return np.setdiff1d(rows, rows[run])


def _outside_orders(entities: Entities, rows: Integers) -> Iterator[Integers]:
    """For each order that most of `rows` are in, by name or by a figure, the rows outside it."""
    unsorted = outside_the_alphabet(entities, rows)
    if unsorted is not None:
        yield unsorted
    for column in figures.finely_graded(entities.values[rows]).T:
        for signed in (column, -column):
            run = _longest_rise(signed.tolist())
            if len(rows[run]) >= max(_SHORTEST_LIST, (1 - _LARGEST_SHARE) * len(rows)):
                yield np.setdiff1d(rows, rows[run])


def _longest_rise(values: Sequence[Any]) -> slice:
    """The longest stretch in which no value is less than the one before."""
    return max(rising_stretches(values), key=lambda stretch: stretch.stop - stretch.start)


def rising_stretches(values: Sequence[Any]) -> list[slice]:
    """Cut a sequence wherever a value is less than the one before.

    >>> rising_stretches("abcab")
    [slice(0, 3, None), slice(3, 5, None)]
    """
    falls = [place for place in range(1, len(values)) if values[place] < values[place - 1]]
    return [slice(start, stop) for start, stop in pairwise([0, *falls, len(values)])]


def _with_more_decimals(entities: Entities, rows: Integers) -> Integers:
    """The end rows that have fractions in two columns where all the others have whole numbers.

    In the midst of a table, such rows are more often estimates.
    """
    has_fraction = np.nan_to_num(entities.values[rows]) % 1 != 0
    counts = np.zeros(len(entities), np.int64)
    for marks in has_fraction.T[has_fraction.mean(axis=0) <= _LARGEST_SHARE]:
        if len(_at_ends(rows, marks)) == marks.sum():
            counts[rows[marks]] += 1
    return np.flatnonzero(counts > 1)


def _odd_names(entities: Entities, rows: Integers) -> Iterator[_Break]:
    """The rows whose names are not of the kind that most are, such as `Benelux` among countries.

    The kinds are known places, names with one last word such as `School`, and names in lower case.
    """
    names = entities.names.gather(rows)
    is_place = np.array([groups.is_place(name) for name in names], bool)
    yield from _not_of_the_kind(entities, rows, is_place, msg("totals.no_place"))
    if is_place.mean() >= _SHARE_OF_A_KIND:
        ends_in_region = np.array(list(map(_ends_in_region, names)))
        yield _Break(rows[ends_in_region & ~is_place], _FALSE_ALARMS, msg("totals.no_place"))
    endings = names.str.extract(r"(\p{Han}|\w+)$").fill_null("")
    has_ending = (endings == endings.mode().min()).to_numpy()
    yield from _not_of_the_kind(entities, rows, has_ending, msg("totals.other_name"))
    is_in_capitals = names.str.contains(r"^[A-Z.]{2}[A-Z.\d -]*$").to_numpy()
    # Where more rows have capitals than could be groups, they are only a way of writing.
    if is_in_capitals.mean() <= _LARGEST_SHARE:
        yield from _not_of_the_kind(entities, rows, ~is_in_capitals, msg("totals.other_name"))


def _ends_in_region(name: str) -> bool:
    """Whether a name is like `Developing Asia`. `S. Africa` is only a country's, abbreviated."""
    first_words, _, last_word = name.rpartition(" ")
    return len(first_words) > 2 and groups.is_region(last_word)


def _not_of_the_kind(
    entities: Entities, rows: Integers, is_usual: Mask, reason: Message
) -> Iterator[_Break]:
    """The unusual rows at the ends of the list, and then all unusual rows wherever they stand."""
    if is_usual.mean() < _SHARE_OF_A_KIND:
        return
    at_ends = _at_ends(rows, ~is_usual)
    # A country that is spelt in another way keeps its place in the order.
    for outside in _outside_orders(entities, rows):
        at_ends = np.intersect1d(at_ends, outside)
    # Half a row is added, so that a list in which all others are usual leaves some chance.
    share_unusual = ((~is_usual).sum() - len(at_ends) + 0.5) / len(rows)
    yield _Break(at_ends, share_unusual ** len(at_ends), reason)
    chance = _CHANCE_OF_ODD_NAME
    # China's provinces are all known, so another name among them is rare.
    if sum(map(groups.is_province, entities.names.gather(rows))) >= _FEWEST_PROVINCES:
        chance = _CHANCE_OF_OTHER_FORM
    yield _Break(rows[~is_usual], chance, reason)


def _at_ends(rows: Integers, marks: Mask) -> Integers:
    """The marked `rows` that stand together at the top or at the bottom."""
    top = rows[: _leading(marks.tolist())]
    bottom = rows[len(rows) - _leading(marks[::-1].tolist()) :]
    return np.union1d(top, bottom)


def _leading(marks: list[bool]) -> int:
    """How many marks come before the first that is false."""
    return next((place for place, mark in enumerate(marks) if not mark), len(marks))
