"""Rows whose names say that they are totals, such as 全国, `World` and `EU27`.

The names themselves are known to `importing.groups`. This module judges them in their table:
`South Asia` is a total among countries but an entity among regions, and `Total` may be an oil firm.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.shaping.roles import is_code
from eigenindex.importing.vocabulary import TOTALS, is_total
from eigenindex.pca_ops.arrays import Mask

# Such a row is a part of the row above it, and would be counted twice.
_OF_WHICH = re.compile(r"其中|[#＃] ?[一-鿿]|of which\b", re.I)
# One plain word can also be the name of a firm, a team or a product. `World` is left aside, since
# it covers more than a table's rows, and so their figures cannot contradict it.
_PLAIN_WORD = re.compile(r"(?!world$)[a-z]+", re.I)
# A table of regions has no more rows than this, so in a longer one a minority of them are totals.
_MOST_REGIONS = 15
# A row is taken for an average if no more than this share of ordinary rows are as near the mean.
_CENTRAL_AS_AVERAGE = 0.05


@dataclass(frozen=True, kw_only=True)
class NamedTotals:
    """The `certain` totals by name, and those whose figures make the name `doubtful`."""

    certain: Mask
    doubtful: Mask


def named_totals(entities: Entities) -> NamedTotals:
    """Find the entities that are named as totals, and hold each plain word against the figures.

    A row called `Total` that is neither a sum nor an average of the others is not left out on its
    name. If it also stands among them and is described as they are, like a firm with its country
    and its industry, it is an ordinary row. Otherwise it is doubtful.
    """
    named = np.zeros(len(entities), bool)
    for column in entities.name_columns:
        named |= _named_in(column, entities)
    certain = named.copy()
    doubtful = np.zeros(len(entities), bool)
    for row in np.flatnonzero(named).tolist():
        if _is_contradicted(entities, row, named):
            certain[row] = False
            doubtful[row] = row == 0 or not _is_described_like_others(entities, row, named)
    return NamedTotals(certain=certain, doubtful=doubtful)


def _is_contradicted(entities: Entities, row: int, named: Mask) -> bool:
    """Whether a row's name could be an ordinary one, and its figures are not a total's."""
    name = entities.names[row]
    is_plain_word = is_total(name) and _PLAIN_WORD.fullmatch(name)
    if not (is_plain_word or _is_bloc_without_members(entities, row, named)):
        return False
    # The last row is where a total stands, and a name that repeats is that of subtotals.
    if named[row:].all() or (entities.names == name).sum() > 1:
        return False
    others = np.flatnonzero(~named)
    if len(others) < figures.FEWEST_OTHERS or np.isnan(entities.values[row]).all():
        return False
    if figures.as_large_as_all(entities.values, row, others).any():
        return False
    if not figures.could_be_whole(entities.values, row, others):
        return True
    # Among the other rows, as the firm Total is in the alphabet, to be typical is not enough.
    is_first = named[:row].all()
    centrality = figures.chance_of_centrality(entities.values, np.array([row]), others)
    return not is_first and centrality > _CENTRAL_AS_AVERAGE


def _is_bloc_without_members(entities: Entities, row: int, named: Mask) -> bool:
    """Whether the only named row is called like a group of countries, in a list that has none.

    Among journals or funds, `Developing Economies` is a title.
    """
    if named.sum() > 1:
        return False
    for column in entities.name_columns:
        if groups.may_be_title(column[row] or ""):
            return not any(map(groups.is_place, column.head(groups.MOST_PLACES).drop_nulls()))
    return False


def _is_described_like_others(entities: Entities, row: int, named: Mask) -> bool:
    """Whether a row shares a class, such as its industry, with some ordinary rows but not all."""
    for column in entities.texts:
        if column[row] is not None and not entities.is_key(column):
            alike = column.eq_missing(column[row]).to_numpy()[~named]
            if alike.any() and not alike.all():
                return True
    return False


def _named_in(column: pl.Series, entities: Entities) -> Mask:
    """Mark the entities whose name or code in this column is a total's."""
    names = column.drop_nulls().unique(maintain_order=True)
    if len(names) > groups.MOST_PLACES:
        # So long a list has no regions, and is searched only for the words for a total.
        plain = names.str.to_lowercase().str.replace_all(r"[\s:：*]", "")
        totals = names.filter(plain.is_in(["".join(word.split()) for word in TOTALS])).to_list()
    else:
        totals = _totals_among(names.to_list())
    if is_code(column):
        # As a code, ALL is also a currency and a company.
        totals = [name for name in totals if entities.is_key(column) and not _is_ticker(name)]
        totals += groups.group_codes(names.head(groups.MOST_PLACES).to_list())
    if len(totals) == len(names):
        totals = []
    return column.is_in(totals).fill_null(value=False).to_numpy()


def _is_ticker(name: str) -> bool:
    return is_total(name) and bool(re.fullmatch("[A-Z]{3}", name))


def _totals_among(names: list[str]) -> list[str]:
    """The names of totals. In a table of regions or of income groups, those are the entities."""
    blocs = set(filter(groups.is_bloc, names))
    regions = [name for name in names if name not in blocs and groups.is_region(name)]
    ordinary = len(names) - len(blocs) - len(regions)
    totals = [name for name in blocs if len(blocs) < ordinary or is_total(name)]
    regions_are_few = 3 * len(regions) < ordinary
    are_minority_of_long_list = len(names) > _MOST_REGIONS and len(regions) < ordinary
    if regions_are_few or are_minority_of_long_list:
        totals += regions
    # Where `China, mainland` is listed, `China` is its sum with other territories.
    totals += [name.removesuffix(", mainland") for name in names if name.endswith(", mainland")]
    return [*totals, *filter(_OF_WHICH.match, names)]
