"""Groups that a table sets apart by their form: capitals, another kind of code, a blank."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals.entities import Entities, Suspects
from eigenindex.importing.drafting.totals.figures import (
    are_central,
    stand_for_their_parts,
    standardized,
)
from eigenindex.importing.shaping.roles import is_code, role_of
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask

# Averages of groups have well under this share of the variance of their members.
_VARIANCE_OF_GROUPS = 0.6
# A heading is the weighted mean of its run, so it has under this share of the run's variance.
_SCATTER_OF_HEADINGS = 0.4
# A column with more levels than this does not say what kind of area a row is.
_MOST_KINDS = 8
# A list with this many initials in order is in the order of the alphabet.
_FEWEST_INITIALS = 8


@dataclass(frozen=True)
class _Arrangement:
    """The `parts` of each group, all the `rows` that are then no parts, and whether they are a
    block at one end, whose figures can be held only loosely against the rest.
    """

    parts: dict[int, list[int]]
    rows: Integers
    block: bool


def set_apart(entities: Entities, noted: Mask) -> Suspects:
    """A few rows that differ in form from the others, and stand where groups would."""
    rows = np.flatnonzero(~noted)
    forms = [(marks, reason, True) for marks, reason in _forms(entities, noted)]
    # Any table has classes, and a sorted one has them in blocks, so their figures must say more.
    forms += [(marks, reason, False) for marks, reason in _classes(entities)]
    for marks, reason, telling in forms:
        if not 1 < marks[rows].sum() <= len(rows) / 3:
            continue
        for order in (rows, rows[::-1]):
            found = _arrangement(order, np.flatnonzero(marks[order]))
            if not found:
                continue
            if not telling and (found.block or not are_central(entities.values, found.parts)):
                continue
            scatter = math.inf if found.block else _SCATTER_OF_HEADINGS
            if stand_for_their_parts(entities.values, found.parts, scatter):
                yield entities.marked(found.rows), reason


def _forms(entities: Entities, noted: Mask) -> Suspects:
    names = entities.names.to_list()
    capitals = [name.isupper() and bool(re.search(r"[^\W\d]{4}", name)) for name in names]
    yield np.array(capitals), msg("totals.capitals")
    yield np.array([name[0] not in ".-–·" for name in names]), msg("totals.not_indented")
    yield np.array(list(map(groups.begins_or_ends_as_total, names))), msg("totals.named_like")
    yield np.array(list(map(groups.is_quarter, names))), msg("totals.compass")
    yield np.array(list(map(groups.is_province, names))), msg("totals.province")
    # In a yearbook, each prefecture heads its counties.
    prefectures = entities.names.str.contains("(?:市|州|盟|地区)$").to_numpy()
    counties = entities.names.str.contains("[县区旗]$").to_numpy() & ~prefectures
    if counties.mean() > 0.5 and prefectures.sum() > 2 and prefectures[noted.argmin()]:
        yield prefectures, msg("totals.other_name")
    for column in entities.texts:
        if is_code(column) or role_of(column.name) == "entity":
            yield column.is_null().to_numpy(), msg("totals.blank", name=column.name)
        levels = _levels(column)
        # A column that calls some rows `Region` says what they are.
        if 2 * sum(role_of(level) == "entity" for level in levels) >= len(levels) > 1:
            coarser = column.is_not_null() & (column != column.drop_nulls().mode().min())
            yield coarser.to_numpy(), msg("totals.other_kind", name=column.name)
    # Members that joined later are added out of order too, but vary as much as the others.
    apart = _outside_the_alphabet(names, noted)
    scores = standardized(entities.values[~noted])[apart[~noted]]
    if scores.size and (noted.any() or len(scores) > 2):
        most = _VARIANCE_OF_GROUPS if noted.any() else _VARIANCE_OF_GROUPS / 2
        if np.square(scores).mean() < most:
            yield apart, msg("totals.out_of_order")


def _classes(entities: Entities) -> Suspects:
    """The rows of each level of a column, of each kind of code, and of each kind of name.

    England's regions have codes that start with E12, and Ghana's have names that end in `Region`.
    """
    kinds = []
    for column in entities.texts:
        reason = msg("totals.other_kind", name=column.name)
        if column.str.contains(r"^[A-Z]+\d{4,}$").all():
            kinds.append((column.str.head(3), reason))
        elif _levels(column) and column.name not in (key.name for key in entities.keys):
            kinds.append((column, reason))
    for word in (r"(\p{Han}|\w+)$", r"^(\w+) "):
        spaced = entities.names.str.replace(r"(\p{Han})$", " $1")
        kinds.append((spaced.str.extract(word), msg("totals.other_name")))
    for kind, reason in kinds:
        for level, count in kind.drop_nulls().alias("kind").value_counts(sort=True).head(20).rows():
            marks = kind.eq_missing(level).to_numpy()
            # By chance, a class is scattered without order, and so has neighbours in it.
            if count > 2 and not (marks[1:] & marks[:-1]).any():
                yield marks, reason


def _levels(column: pl.Series) -> list[str]:
    levels = column.drop_nulls().unique(maintain_order=True)
    return levels.to_list() if len(levels) <= _MOST_KINDS else []


def _outside_the_alphabet(names: list[str], noted: Mask) -> Mask:
    """The rows before and after a long list in alphabetical order."""
    rows = np.flatnonzero(~noted)
    initials = [groups.initials(names[row]) for row in rows]
    breaks = [place + 1 for place, pair in enumerate(pairwise(initials)) if pair[0] > pair[1]]
    start, end = max(pairwise([0, *breaks, len(rows)]), key=lambda run: run[1] - run[0])
    marks = np.zeros(len(names), bool)
    if len(set(initials[start:end])) >= _FEWEST_INITIALS:
        # A single row, such as a territory after the states, is no block of groups.
        marks[rows[:start]] = start > 1
        marks[rows[end:]] = len(rows) - end > 1
    return marks


def _arrangement(rows: Integers, marked: Integers) -> _Arrangement | None:
    """How the `marked` positions of `rows` would be groups: as a block at the top, or as headings.

    One row above them all would be the whole.
    """
    if marked[0] > 1:
        return None
    end = marked[-1] + 1
    # A block may hold a group of another form, as the Mezzogiorno is beside Nord and Centro.
    if end <= len(marked) + 2 and 3 * end <= len(rows):
        parts = dict.fromkeys(rows[marked].tolist(), rows[end:].tolist())
        return _Arrangement(parts, rows[:end], block=True)
    spans = pairwise([*marked, len(rows)])
    runs = {int(rows[head]): rows[head + 1 : stop].tolist() for head, stop in spans}
    parts = {row: run for row, run in runs.items() if run}
    if len(parts) < 2:
        return None
    return _Arrangement(parts, rows[np.union1d(marked, [0])], block=False)
