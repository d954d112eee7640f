"""Which entities are totals on evidence, and which are only suspected."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures, suspicion
from eigenindex.importing.drafting.totals.amounts import Amounts
from eigenindex.importing.drafting.totals.codes import code_tree
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.sums import CERTAIN, SUSPICIOUS, sums_among
from eigenindex.importing.shaping.roles import is_code, is_period
from eigenindex.importing.vocabulary import TOTALS, code_and_label, is_total
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask

_OF_WHICH = re.compile(r"其中|[#＃] ?[一-鿿]|of which\b", re.I)
_MOST_GROUPINGS = 4
# Weighted means have under this share of their parts' variance, and unrelated rows twice as much.
_SCATTER_UNDER_DIGITS = 0.25


@dataclass
class Findings:
    """The reason for each entity that is a total for `certain`, and for each `suspected` one."""

    count: int
    certain: dict[int, Message] = field(default_factory=dict)
    suspected: dict[int, Message] = field(default_factory=dict)

    @property
    def left_out(self) -> Mask:
        """Marks the certain totals."""
        return np.isin(np.arange(self.count), list(self.certain))

    @property
    def noted(self) -> Mask:
        """Marks the entities of either kind."""
        return np.isin(np.arange(self.count), [*self.certain, *self.suspected])

    def prove(self, rows: Mask, reason: Message) -> None:
        """Record evidence. An entity keeps its first reason."""
        for row in np.flatnonzero(rows).tolist():
            self.certain.setdefault(row, reason)
            self.suspected.pop(row, None)

    def suspect(self, rows: Mask, reason: Message) -> None:
        """Record a suspicion against those that are not yet known."""
        for row in np.flatnonzero(rows & ~self.noted).tolist():
            self.suspected[row] = reason


def find_totals(entities: Entities) -> Findings:
    """Weigh the names, the codes and the figures of all entities."""
    findings = Findings(len(entities))
    for column in entities.naming:
        findings.prove(_named_totals(column, entities), msg("totals.by_name"))
    if findings.left_out.all():
        return Findings(len(entities))
    if not entities.are_places:
        findings.prove(suspicion.sum_of_the_rest(entities, findings.left_out), msg("totals.by_sum"))
        return findings
    _weigh_levels(entities, findings)
    # The changes in a time series add up to each other, but its periods are no totals.
    if entities.values.size and not is_period(entities.keys[0]):
        amounts = Amounts.of(entities.values)
        coincidences = sums_among(amounts, findings.left_out, _groupings(entities))
        findings.prove(coincidences < CERTAIN, msg("totals.by_sum"))
        findings.suspect(coincidences < SUSPICIOUS, msg("totals.may_be_sum"))
    for column in entities.naming:
        _weigh_codes(column, entities, findings)
    findings.prove(suspicion.named_and_largest(entities, findings.left_out), msg("totals.by_name"))
    for search in suspicion.SEARCHES:
        noted = findings.noted
        too_few = (~noted).sum() <= figures.FEWEST_OTHERS or not entities.values.size
        if too_few or figures.are_all_parts(entities.values, noted):
            break
        for rows, reason in search(entities, noted):
            findings.suspect(rows, reason)
    return findings


def _named_totals(column: pl.Series, entities: Entities) -> Mask:
    """The entities whose name or code in this column can only be a total's."""
    names = column.drop_nulls().unique(maintain_order=True)
    if len(names) > groups.MOST_PLACES:
        plain = names.str.to_lowercase().str.replace_all(r"[\s:：*]", "")
        totals = names.filter(plain.is_in(["".join(word.split()) for word in TOTALS])).to_list()
    else:
        totals = _totals_among(names.to_list())
    if is_code(column):
        # As a code, ALL is also a currency and a company.
        totals = [
            name for name in totals if not (is_total(name) and re.fullmatch("[A-Z]{3}", name))
        ]
        if column.name not in (key.name for key in entities.keys):
            totals = []
        totals += groups.group_codes(names.head(groups.MOST_PLACES).to_list())
    if len(totals) == len(names):
        totals = []
    return column.is_in(totals).fill_null(False).to_numpy()


def _totals_among(names: list[str]) -> list[str]:
    blocs = set(filter(groups.is_bloc, names))
    regions = [name for name in names if name not in blocs and groups.is_region(name)]
    others = len(names) - len(blocs) - len(regions)
    totals = [name for name in blocs if len(blocs) < others or is_total(name)]
    # In a table of regions or of income groups, those are the entities.
    if 3 * len(regions) < others or (len(names) > 15 and len(regions) < others):
        totals += regions
    totals += [name.removesuffix(", mainland") for name in names if name.endswith(", mainland")]
    return [*totals, *filter(_OF_WHICH.match, names)]


def _weigh_levels(entities: Entities, findings: Findings) -> None:
    """A heading such as `Regions` is evidence. To be classed with known totals is suspicious."""
    for column in entities.texts:
        rows = pl.DataFrame({"level": column, "known": findings.left_out})
        levels = rows.group_by("level", maintain_order=True).agg(
            size=pl.len(), known=pl.col("known").sum()
        )
        for level, size, known in levels.filter(pl.col("size").is_between(2, len(rows) / 2)).rows():
            if groups.heads_aggregates(level or ""):
                reason = msg("totals.by_heading", level=level)
                findings.prove(column.eq_missing(level).to_numpy(), reason)
            elif 2 * known >= max(size, 3):
                reason = msg("totals.classed_alike", name=column.name)
                findings.suspect(column.eq_missing(level).to_numpy(), reason)


def _groupings(entities: Entities) -> list[Integers]:
    """The columns that could say which subtotal an entity belongs to, as numbers."""
    columns = [*entities.keys, *entities.texts]
    coarse = {text.name: text for text in columns if 1 < text.n_unique() <= len(entities) / 2}
    numbered = (text.rank("dense").fill_null(0) for text in coarse.values())
    return [numbers.to_numpy().astype(np.int64) for numbers in numbered][:_MOST_GROUPINGS]


def _weigh_codes(column: pl.Series, entities: Entities, findings: Findings) -> None:
    """A code above others is evidence where the figures bear the scheme out."""
    codes = pl.Series([code_and_label(cell or "")[0] or None for cell in column], dtype=pl.String)
    if not is_code(codes.alias(column.name)):
        return
    named = msg("totals.by_name")
    row_of = {
        code: row for row, code in enumerate(codes) if code and findings.certain.get(row) != named
    }
    tree = code_tree(set(row_of))
    if not tree:
        return
    families = {row_of[code]: [row_of[part] for part in parts] for code, parts in tree.items()}
    parents = np.isin(np.arange(len(codes)), list(families))
    # Rooms and accounts are numbered 100, 101, 102 too, so digits alone need closer figures.
    scatter = _SCATTER_UNDER_DIGITS if all(map(str.isdecimal, tree)) else math.inf
    if figures.stand_for_their_parts(entities.values, families, scatter):
        findings.prove(parents, msg("totals.by_code"))
    elif entities.texts:
        findings.suspect(parents, msg("totals.code_above"))
