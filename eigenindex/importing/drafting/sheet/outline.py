"""The index that an indicator sheet describes, matched with the columns of the data.

This is where a sheet's entries become a definition's `indicators`, `pillars` and `pillar_weights`,
and where a sheet that a definition could not express is refused.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import TypeAlias

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.drafting.sheet.reading import SheetEntry
from eigenindex.messages import msg, quoted
from eigenindex.schemas.definition.settings import fold

# Each pillar has either its indicators or further pillars.
PillarTree: TypeAlias = "dict[str, list[str] | PillarTree]"

# COINr's types of row that are no indicators.
_OTHER_KINDS = ("aggregate", "group", "denominator", "other")
# Weights that were rounded for print add up to 1 or to 100 within this share.
_ROUNDED_WITHIN = 0.02


@dataclass(frozen=True, kw_only=True)
class IndexOutline:
    """An index as its authors laid it out.

    Attributes:
        indicators: Its indicators, whose `code` and `per` are columns of the data.
        weighted: Whether the sheet gives any weight.
        title: The name of the one pillar at the top, if there is one.
        pillars: The tree under that. It is empty if the indicators are not grouped.
        pillar_weights: The weights of the pillars that weigh otherwise than their siblings.
        groups: Columns such as the region, within which gaps could be filled.
    """

    indicators: list[SheetEntry]
    weighted: bool
    title: str
    pillars: PillarTree
    pillar_weights: dict[str, float]
    groups: list[str]


def outline_of(entries: list[SheetEntry], columns: list[str]) -> IndexOutline:
    """Match a sheet's entries with the data's `columns`, and arrange them in pillars.

    Raises:
        InputError: If the sheet lists a code twice, names a column that the data lack, weighs only
            some members of a pillar, or has pillars that do not form one even tree.
    """
    counts = Counter(entry.code for entry in entries)
    repeated = sorted(code for code, count in counts.items() if count > 1)
    if repeated:
        raise refusal("outline.twice", names=quoted(repeated))
    # A pillar that is only named as a parent has no entry yet.
    pillars = {entry.parent: SheetEntry(code=entry.parent) for entry in entries if entry.parent}
    pillars |= {entry.code: entry for entry in entries if entry.code in pillars}
    leaves = [
        entry for entry in entries if entry.code not in pillars and entry.kind not in _OTHER_KINDS
    ]
    if not leaves:
        raise refusal("outline.empty")
    indicators = _under_column_names(leaves, columns)
    _check_directions_and_weights(indicators, list(pillars.values()))
    hierarchy = _Hierarchy(indicators, list(pillars.values()))
    top = hierarchy.top()
    hierarchy.require_all_under(top.code)
    return IndexOutline(
        indicators=indicators,
        weighted=any(entry.weight is not None for entry in entries),
        title=top.label or top.code,
        pillars=hierarchy.tree_under(top.code),
        pillar_weights=hierarchy.weights_under(top.code),
        groups=[entry.code for entry in entries if entry.kind == "group" and entry.code in columns],
    )


def _under_column_names(leaves: list[SheetEntry], columns: list[str]) -> list[SheetEntry]:
    """The indicators, with their codes and denominators spelt as the data's columns are."""
    likeliest = {leaf.code: _likeliest_column([leaf.code, leaf.label], columns) for leaf in leaves}
    likeliest |= {leaf.per: _likeliest_column([leaf.per], columns) for leaf in leaves if leaf.per}
    matches, problems = match_names(
        likeliest.values(), columns, msg("noun.column"), msg("noun.the_table")
    )
    if problems:
        raise InputError(*problems)
    column_of = {code: matches[name] for code, name in likeliest.items()}
    return [
        replace(leaf, code=column_of[leaf.code], per=column_of.get(leaf.per, "")) for leaf in leaves
    ]


def _likeliest_column(names: list[str], columns: list[str]) -> str:
    """The column for the first of `names` that has one, or else the first name itself.

    >>> _likeliest_column(["X1", "产值"], ["地区", "产值(亿元)"])
    '产值(亿元)'
    """
    for simplified in (fold, _without_unit):
        for name in filter(None, names):
            fitting = [column for column in columns if simplified(column) == simplified(name)]
            if len(fitting) == 1:
                return fitting[0]
    return names[0]


def _without_unit(name: str) -> str:
    return fold(re.sub(r" ?[(（][^(（]*[)）]$", "", name))


def _check_directions_and_weights(indicators: list[SheetEntry], pillars: list[SheetEntry]) -> None:
    """Refuse a reversed pillar, and a member without a weight beside members that have one."""
    reversed_pillars = [pillar.code for pillar in pillars if pillar.direction == "lower"]
    if reversed_pillars:
        raise refusal("outline.pillar_direction", names=quoted(reversed_pillars))
    members = [*indicators, *pillars]
    with_weights = {member.parent for member in members if member.weight}
    lacking = [
        member.code for member in members if member.parent in with_weights and not member.weight
    ]
    if lacking:
        raise refusal("outline.no_weight", names=quoted(lacking))


class _Hierarchy:
    """The members of each pillar, by its code. An empty code stands for the top of the sheet.

    Raises:
        InputError: If a pillar has both indicators and pillars for members.
    """

    def __init__(self, indicators: list[SheetEntry], pillars: list[SheetEntry]) -> None:
        self._indicators = indicators
        self._indicators_in = _by_parent(indicators)
        self._pillars_in = _by_parent(pillars)
        beside_pillars = [entry.code for entry in indicators if entry.parent in self._pillars_in]
        if beside_pillars:
            raise refusal("outline.uneven", names=quoted(beside_pillars))
        total = sum(entry.weight or 0 for entry in indicators)
        # Weights that add up to 1 or 100 over all indicators are shares of the index.
        self._weights_are_shares = any(
            math.isclose(total, whole, rel_tol=_ROUNDED_WITHIN) for whole in (1, 100)
        )

    def top(self) -> SheetEntry:
        """The lowest pillar that has everything under it. That is the index itself."""
        top = SheetEntry(code="")
        while len(self._pillars_in.get(top.code, [])) == 1:
            (top,) = self._pillars_in[top.code]
        return top

    def require_all_under(self, code: str) -> None:
        """Refuse indicators that are not under this pillar, since their parents form a circle."""
        reached = self._indicators_under(code)
        lost = [entry.code for entry in self._indicators if entry not in reached]
        if lost:
            raise refusal("outline.circle", names=quoted(lost))

    def tree_under(self, code: str) -> PillarTree:
        """The pillars under one, as a definition nests them."""
        tree: PillarTree = {}
        for pillar in self._pillars_in.get(code, []):
            indicators = [entry.code for entry in self._indicators_in.get(pillar.code, [])]
            tree[pillar.code] = self.tree_under(pillar.code) or indicators
        return tree

    def weights_under(self, code: str) -> dict[str, float]:
        """The weights of the pillars under one, at any depth, unless siblings weigh the same."""
        pillars = self._pillars_in.get(code, [])
        weights = {pillar.code: self._weight_of(pillar) for pillar in pillars}
        if len(set(weights.values())) == 1:
            weights = {}
        for pillar in pillars:
            weights |= self.weights_under(pillar.code)
        return weights

    def _weight_of(self, pillar: SheetEntry) -> float:
        if pillar.weight:
            return pillar.weight
        if not self._weights_are_shares:
            return 1
        # Rounding takes away the error of adding floats, as in 0.1 + 0.2.
        return round(sum(entry.weight or 0 for entry in self._indicators_under(pillar.code)), 10)

    def _indicators_under(self, code: str) -> list[SheetEntry]:
        indicators = list(self._indicators_in.get(code, []))
        for pillar in self._pillars_in.get(code, []):
            indicators += self._indicators_under(pillar.code)
        return indicators


def _by_parent(entries: list[SheetEntry]) -> dict[str, list[SheetEntry]]:
    members = defaultdict(list)
    for entry in entries:
        members[entry.parent].append(entry)
    return dict(members)
