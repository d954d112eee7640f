"""The search for totals: which entities are totals on evidence, and which are only suspected.

`find_totals` tries the strongest signs first: names, headings, sums and codes. The weaker searches
in `suspects` then look only at the rows that are left. The result depends on the table alone, so
that answering its questions raises no new ones.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.codes import code_tree
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.names import named_totals
from eigenindex.importing.drafting.totals.sums.amounts import CERTAIN, SUSPICIOUS, Amounts
from eigenindex.importing.drafting.totals.sums.search import sums_among
from eigenindex.importing.drafting.totals.suspects import (
    averages,
    blends,
    constants,
    forms,
    headings,
    outsiders,
    remainders,
    runs,
    wholes,
)
from eigenindex.importing.shaping.roles import is_code
from eigenindex.importing.vocabulary import code_and_label
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask

# Each search leaves aside what the earlier ones found, so the surer ones come first.
_SEARCHES = (
    averages.closing_statistics,
    wholes.counted_again,
    wholes.named_like_the_whole,
    wholes.provinces_among_cities,
    forms.set_apart,
    outsiders.beside_the_whole,
    averages.central_ends,
    runs.averages_of_runs,
    headings.heads_of_sorted_runs,
    blends.weighted_means,
    outsiders.outside_the_list,
    outsiders.named_like_groups,
)
# Subtotals are looked for by this many columns such as the region, to save time.
_MOST_GROUPINGS = 4
# Weighted means have under this share of their parts' variance, and unrelated rows twice as much.
_SCATTER_UNDER_DIGITS = 0.25


@dataclass
class TotalsFound:
    """What the search has found so far.

    Attributes:
        count: The number of entities.
        certain: The reason for each entity, by position, that is a total on evidence.
        suspected: The reason for each that may be one.
    """

    count: int
    certain: dict[int, Message] = field(default_factory=dict)
    suspected: dict[int, Message] = field(default_factory=dict)

    @property
    def proved(self) -> Mask:
        """Marks the totals for which there is evidence."""
        return np.isin(np.arange(self.count), list(self.certain))

    @property
    def noted(self) -> Mask:
        """Marks the entities that are proved or suspected."""
        return np.isin(np.arange(self.count), [*self.certain, *self.suspected])

    def prove(self, rows: Mask, reason: Message) -> None:
        """Record evidence. An entity keeps its first reason."""
        for row in np.flatnonzero(rows).tolist():
            self.certain.setdefault(row, reason)
            self.suspected.pop(row, None)

    def suspect(self, rows: Mask, reason: Message) -> None:
        """Record a suspicion against those that are not yet noted."""
        for row in np.flatnonzero(rows & ~self.noted).tolist():
            self.suspected[row] = reason


def find_totals(entities: Entities) -> TotalsFound:
    """Weigh the names, the codes and the figures of all entities."""
    findings = TotalsFound(len(entities))
    named = named_totals(entities)
    if named.certain.all():
        return findings
    findings.prove(named.certain, msg("totals.by_name"))
    findings.suspect(named.doubtful, msg("totals.name_alone"))
    if not entities.may_have_subtotals:
        findings.prove(wholes.sum_of_the_rest(entities, findings.proved), msg("totals.by_sum"))
        return findings
    _weigh_headings(entities, findings)
    # The changes in a time series add up to each other, and 1900 is no code above 1901.
    if not entities.are_periods:
        _weigh_sums(entities, findings)
        for column in entities.name_columns:
            _weigh_codes(column, entities, findings)
    findings.prove(wholes.named_and_largest(entities, findings.proved), msg("totals.by_name"))
    # A time series that is an index has the same number throughout its base period.
    if not entities.are_periods:
        for suspicion in constants.same_in_every_column(entities):
            findings.suspect(suspicion.rows, suspicion.reason)
    _weigh_suspicions(entities, findings)
    # A remainder is one of a total's parts, so it is looked for even where the parts add up.
    for suspicion in remainders.one_in_each_group(entities, findings.noted, _groupings(entities)):
        findings.suspect(suspicion.rows, suspicion.reason)
    return findings


def _weigh_headings(entities: Entities, findings: TotalsFound) -> None:
    """A heading such as `Regions` is evidence. To be classed with known totals is suspicious."""
    for column in entities.texts:
        rows = pl.DataFrame({"level": column, "proved": findings.proved})
        levels = rows.group_by("level", maintain_order=True).agg(
            size=pl.len(), proved=pl.col("proved").sum()
        )
        minorities = levels.filter(pl.col("size").is_between(2, len(rows) / 2))
        for level, size, proved in minorities.rows():
            if groups.heads_aggregates(level or ""):
                reason = msg("totals.by_heading", level=level)
                findings.prove(column.eq_missing(level).to_numpy(), reason)
            elif proved > 1 and 2 * proved >= size:
                reason = msg("totals.classed_alike", name=column.name)
                findings.suspect(column.eq_missing(level).to_numpy(), reason)


def _weigh_sums(entities: Entities, findings: TotalsFound) -> None:
    """A sum of other rows is evidence or a suspicion, by how easily chance would give it."""
    if not entities.values.size:
        return
    amounts = Amounts.from_figures(entities.values)
    coincidences = sums_among(amounts, findings.proved, _groupings(entities))
    findings.prove(coincidences < CERTAIN, msg("totals.by_sum"))
    findings.suspect(coincidences < SUSPICIOUS, msg("totals.may_be_sum"))


def _groupings(entities: Entities) -> list[Integers]:
    """The columns that could say which subtotal an entity belongs to, as numbers."""
    coarse = {
        column.name: column
        for column in (*entities.keys, *entities.texts)
        if 1 < column.n_unique() <= len(entities) / 2
    }
    numbered = [column.rank("dense").fill_null(0) for column in coarse.values()]
    return [numbers.to_numpy().astype(np.int64) for numbers in numbered[:_MOST_GROUPINGS]]


def _weigh_codes(column: pl.Series, entities: Entities, findings: TotalsFound) -> None:
    """A code above others is evidence where the figures bear the scheme out."""
    cells = [code_and_label(cell or "")[0] or None for cell in column]
    codes = pl.Series(column.name, cells, dtype=pl.String)
    if not is_code(codes):
        return
    # Codes such as EU27 are outside the scheme of the others.
    by_name = msg("totals.by_name")
    row_of = {
        code: row for row, code in enumerate(codes) if code and findings.certain.get(row) != by_name
    }
    tree = code_tree(set(row_of))
    if not tree:
        return
    families = {}
    for code, children in tree.items():
        families[row_of[code]] = [row_of[child] for child in children]
    parents = entities.mask(list(families))
    most_scatter = math.inf
    # Rooms and accounts are numbered 100, 101, 102 too, so digits alone need closer figures.
    if all(map(str.isdecimal, tree)):
        most_scatter = _SCATTER_UNDER_DIGITS
    if figures.stand_for_their_parts(entities.values, families, most_scatter):
        findings.prove(parents, msg("totals.by_code"))
    elif entities.texts:
        findings.suspect(parents, msg("totals.code_above"))


def _weigh_suspicions(entities: Entities, findings: TotalsFound) -> None:
    """Run the searches for suspects, until the remaining rows add up to a total or are too few."""
    # Rows that are told apart by a date are events, and their order and form show nothing.
    are_events = len(entities.keys) > 1 and any(key.dtype.is_temporal() for key in entities.keys)
    if are_events or not entities.values.size:
        return
    for search in _SEARCHES:
        noted = findings.noted
        if (~noted).sum() <= figures.FEWEST_OTHERS or figures.are_all_parts(entities.values, noted):
            return
        for suspicion in search(entities, noted):
            findings.suspect(suspicion.rows, suspicion.reason)
