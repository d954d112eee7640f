"""Groups that a table sets apart by their form: capitals, another kind of code, a blank.

    UPLANDS     41.0
    Avon        38.2
    Bray        44.9
    COAST       52.3
    Cove        50.1
    Dale        55.0

A form alone means little. So the rows that have it must also stand where groups would, as headings
over runs or as a block at an end, and their figures must fit the rows that would be their parts.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.suspects.outsiders import outside_the_alphabet
from eigenindex.importing.shaping.roles import is_code, role_of
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask

# Averages of groups have well under this share of the variance of their members. Without a known
# total beside them, half of it is asked for.
_VARIANCE_OF_GROUPS = 0.6
# A heading is the weighted mean of its run, so it has under this share of the run's variance.
_SCATTER_OF_HEADINGS = 0.4
# A column with more levels than this does not say what kind of area a row is.
_MOST_KINDS = 8
# Only this many of a column's commonest classes are tried, to save time.
_MOST_CLASSES = 20
# A block may hold this many groups of another form, as the Mezzogiorno is beside Nord and Centro.
_MOST_STRAYS_IN_BLOCK = 2
# A table has at least this many rows for each one that is a group.
_ROWS_PER_GROUP = 3
# Capitals in more than this share of the rows may only show that two lists were joined.
_SHARE_OF_SECOND_LIST = 0.25
# Rows of the same kind as the others have a mean squared z-score of about 1 among them. Sums have
# more than this.
_VARIANCE_OF_SUMS = 2.0


@dataclass(frozen=True, kw_only=True)
class _Arrangement:
    """How some rows would be groups.

    Attributes:
        families: The parts of each group.
        totals: All the rows that are then no parts, with any whole above the groups.
        is_block: Whether they stand together at one end. Which rows are whose parts is then
            unknown, so their figures can be held only loosely against the rest.
    """

    families: figures.Families
    totals: Integers
    is_block: bool


def set_apart(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect a few rows that differ in form from the others, and stand where groups would."""
    rows = np.flatnonzero(~noted)
    telling_forms = [
        *_forms_of_names(entities, noted),
        *_forms_of_columns(entities),
        *_central_and_unsorted(entities, noted),
    ]
    for form in telling_forms:
        for arrangement in _arrangements(rows, form.rows):
            if form.reason == msg("totals.capitals") and _is_second_list(entities, arrangement):
                continue
            if _figures_fit(entities, arrangement):
                yield Suspicion(entities.mask(arrangement.totals), form.reason)
    # Any table has classes, and a sorted one has them in blocks, so their figures must say more.
    for form in _scattered_classes(entities):
        for arrangement in _arrangements(rows, form.rows):
            if arrangement.is_block or not _figures_fit(entities, arrangement):
                continue
            if figures.are_central(entities.values, arrangement.families):
                yield Suspicion(entities.mask(arrangement.totals), form.reason)


def _is_second_list(entities: Entities, arrangement: _Arrangement) -> bool:
    """Whether a block is large, and has figures like the other rows', unlike averages or sums."""
    if not arrangement.is_block or len(arrangement.totals) <= _SHARE_OF_SECOND_LIST * len(entities):
        return False
    # In a block, every group has all the other rows as its parts.
    parts = next(iter(arrangement.families.values()))
    z_scores = figures.standardized(entities.values[[*arrangement.totals, *parts]])
    if not z_scores.size:
        return False
    block, others = np.split(z_scores, [len(arrangement.totals)])
    scatter = np.square(block - others.mean(axis=0)).mean()
    variance = others.var(axis=0, ddof=1).mean()
    return bool(_VARIANCE_OF_GROUPS * variance < scatter < _VARIANCE_OF_SUMS * variance)


def _figures_fit(entities: Entities, arrangement: _Arrangement) -> bool:
    most_scatter = _SCATTER_OF_HEADINGS
    if arrangement.is_block:
        most_scatter = math.inf
    return figures.stand_for_their_parts(entities.values, arrangement.families, most_scatter)


def _forms_of_names(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """The rows whose names have each of the forms in which publishers write groups."""
    names = entities.names.to_list()
    for has_form, reason in (
        (_is_in_capitals, msg("totals.capitals")),
        (_is_unindented, msg("totals.not_indented")),
        (groups.begins_or_ends_as_total, msg("totals.named_like")),
        (groups.is_province, msg("totals.province")),
    ):
        yield Suspicion(np.array(list(map(has_form, names))), reason)
    is_quarter = np.array(list(map(groups.is_quarter, names)))
    # The parts of an area lie in several directions. 一中 and 二中 have only 中, and are schools.
    directions = set(re.findall("[东南西北中]", "".join(entities.names.filter(is_quarter))))
    if len(directions) != 1:
        yield Suspicion(is_quarter, msg("totals.compass"))
    # In a Chinese yearbook, each prefecture heads its counties.
    is_prefecture = entities.names.str.contains("(?:市|州|盟|地区)$").to_numpy()
    is_county = entities.names.str.contains("[县区旗]$").to_numpy() & ~is_prefecture
    first_row = noted.argmin()
    if is_county.mean() > 0.5 and is_prefecture.sum() > 2 and is_prefecture[first_row]:
        yield Suspicion(is_prefecture, msg("totals.other_name"))


def _is_in_capitals(name: str) -> bool:
    """Whether a name is in capitals, and longer than an abbreviation such as USA."""
    return name.isupper() and bool(re.search(r"[^\W\d]{4}", name))


def _is_unindented(name: str) -> bool:
    """Whether a name lacks the dots or dashes that some tables put before the parts."""
    return name[0] not in ".-–·"


def _forms_of_columns(entities: Entities) -> Iterator[Suspicion]:
    """The rows that lack a code, and those that a column calls another kind of area."""
    for column in entities.numberings:
        yield Suspicion(column.is_null().to_numpy(), msg("totals.blank", name=column.name))
    for column in entities.texts:
        if is_code(column) or role_of(column.name) == "entity":
            yield Suspicion(column.is_null().to_numpy(), msg("totals.blank", name=column.name))
        # A column with levels such as `Region` and `District` says what each row is.
        levels = _few_levels(column)
        if 2 * sum(role_of(level) == "entity" for level in levels) >= len(levels) > 1:
            commonest = column.drop_nulls().mode().min()
            is_coarser = column.is_not_null() & (column != commonest)
            yield Suspicion(is_coarser.to_numpy(), msg("totals.other_kind", name=column.name))


def _central_and_unsorted(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """The rows before and after a list in alphabetical order, if they vary as little as averages.

    Members that joined later are added out of order too, but vary as much as the others.
    """
    rows = np.flatnonzero(~noted)
    outside = outside_the_alphabet(entities, rows)
    if outside is None:
        return
    in_order = np.setdiff1d(rows, outside)
    # A single row, such as a territory after the states, is no block of groups.
    blocks = [outside[outside < in_order[0]], outside[outside > in_order[-1]]]
    is_apart = np.zeros(len(entities), bool)
    for block in blocks:
        is_apart[block] = len(block) > 1
    z_scores = figures.standardized(entities.values[rows])[is_apart[rows]]
    if not z_scores.size:
        return
    variance = np.square(z_scores).mean()
    beside_total = noted.any() and variance < _VARIANCE_OF_GROUPS
    if beside_total or (len(z_scores) > 2 and variance < _VARIANCE_OF_GROUPS / 2):
        yield Suspicion(is_apart, msg("totals.out_of_order"))


def _scattered_classes(entities: Entities) -> Iterator[Suspicion]:
    """The rows of each level of a column, of each kind of code, and of each kind of name.

    England's regions have codes that start with E12, and Ghana's have names that end in `Region`.
    """
    for column in entities.texts:
        reason = msg("totals.other_kind", name=column.name)
        if column.str.contains(r"^[A-Z]+\d{4,}$").all():
            yield from (Suspicion(rows, reason) for rows in _spaced_out(column.str.head(3)))
        elif _few_levels(column) and not entities.is_key(column):
            yield from (Suspicion(rows, reason) for rows in _spaced_out(column))
    # The last character of a Chinese name is a word of its own. In `Bay, FL`, the last word is
    # where the row lies, and not what it is.
    names = entities.names.str.replace(r"(\p{Han})$", " $1").str.replace(r", \w+$", ",")
    for word in (r"(\p{Han}|\w+)$", r"^(\w+) "):
        for rows in _spaced_out(names.str.extract(word)):
            yield Suspicion(rows, msg("totals.other_name"))


def _spaced_out(classes: pl.Series) -> Iterator[Mask]:
    """Mark each class of three rows or more of which no two are neighbours, as headings are."""
    counts = classes.drop_nulls().alias("class").value_counts(sort=True).head(_MOST_CLASSES)
    for level, count in counts.rows():
        marks = classes.eq_missing(level).to_numpy()
        if count > 2 and not (marks[1:] & marks[:-1]).any():
            yield marks


def _few_levels(column: pl.Series) -> list[str]:
    """The levels of a column, or none if they are too many to be kinds of area."""
    levels = column.drop_nulls().unique(maintain_order=True)
    if len(levels) > _MOST_KINDS:
        return []
    return levels.to_list()


def _arrangements(rows: Integers, has_form: Mask) -> Iterator[_Arrangement]:
    """How the few `rows` that have a form would be groups, read downwards and read upwards."""
    if not 1 < has_form[rows].sum() <= len(rows) / _ROWS_PER_GROUP:
        return
    for order in (rows, rows[::-1]):
        arrangement = _arrangement_from_top(order, np.flatnonzero(has_form[order]))
        if arrangement:
            yield arrangement


def _arrangement_from_top(rows: Integers, marked: Integers) -> _Arrangement | None:
    """How the `marked` positions of `rows` would be groups: as a block at the top, or as headings.

    One row above them all would be the whole.
    """
    if marked[0] > 1:
        return None
    end = marked[-1] + 1
    if end <= len(marked) + _MOST_STRAYS_IN_BLOCK and _ROWS_PER_GROUP * end <= len(rows):
        families = dict.fromkeys(rows[marked].tolist(), rows[end:].tolist())
        return _Arrangement(families=families, totals=rows[:end], is_block=True)
    families = {
        int(rows[head]): rows[head + 1 : next_head].tolist()
        for head, next_head in pairwise([*marked, len(rows)])
        if next_head > head + 1
    }
    if len(families) < 2:
        return None
    return _Arrangement(families=families, totals=rows[np.union1d(marked, [0])], is_block=False)
