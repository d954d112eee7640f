"""Where one entity stands in one period of one run, and what its score is made of.

Nothing here is stored ready-made. It is worked out from the run's model and stored inputs when
`explain` asks for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.analyses.changes.inputs import stored_inputs
from eigenindex.messages import msg
from eigenindex.model.batch import from_lists
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.reach import ScoredRow, source_signs
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.composite.scoring import contributions_of, scores_of, steps_of
from eigenindex.report.explain.treated_cells import capped_cells, fill_mark, filled_cells
from eigenindex.results.periods import rows_in
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition.settings import Settings

# Varying the indicators one at a time costs the square of their number. In a wider index, only
# this many of the weightiest are varied.
_MOST_VARIED = 200

# An indicator's value: a number, a category, or None for a gap.
Value = float | str | None


def is_entity(keys: Sequence[str]) -> pl.Expr:
    """Whether a stored row has these values, as text, in its entity columns k0, k1, …."""
    matches = [pl.col(f"k{n}").cast(pl.String) == key for n, key in enumerate(keys)]
    return pl.all_horizontal(matches)


def rows_of(tables: RunTables, table: str, period: str) -> pl.LazyFrame:
    """A stored table's rows in one period. That is `WHOLE` for an index without periods."""
    if period == WHOLE:
        return tables.scan(table)
    return rows_in(tables, table, [period])


def has_rows(tables: RunTables, table: str, period: str) -> bool:
    """Whether a run has a table for a period. A ledger may have it for only some."""
    return tables.has(table) and len(rows_of(tables, table, period).head(1).collect()) > 0


class PeriodScores(NamedTuple):
    """How many rows are ranked in a period, and their median score."""

    ranked: int
    median: float


class ScoreParts(NamedTuple):
    """A score as a sum: a part for each indicator, with its dummies together, and a constant."""

    parts: dict[str, float]
    constant: float


class PillarScore(NamedTuple):
    """An entity's score and rank in a pillar. Depth 0 is directly under the index."""

    name: str
    depth: int
    score: float
    rank: int


class IndicatorRank(NamedTuple):
    """An entity's rank on one indicator, among the rows that have a value of it."""

    rank: int
    among: int


@dataclass(frozen=True, kw_only=True)
class EntityProfile:
    """One ranked row, with the figures that explain its score.

    Attributes:
        stored: The run that ranked it or, with segments, that segment's part of the run.
        inputs: The same run with the table `inputs` for this period. It differs from `stored` if
            the run kept no inputs, and they were read again from the source.
        fitted: The run's models.
        settings: The settings that the run was made with.
        keys: The values of its entity columns, as text.
        period: Its period, or `WHOLE`.
        score_row: Its row of the table `scores`.
    """

    stored: StoredRun
    inputs: StoredRun
    fitted: FittedIndex
    settings: Settings
    keys: Sequence[str]
    period: str
    score_row: dict[str, Any]

    @property
    def rank(self) -> int:
        """Its rank within its period."""
        return int(self.score_row["rank"])

    @property
    def score(self) -> float:
        """Its published score."""
        return float(self.score_row["score"])

    @property
    def model(self) -> Model:
        """The model that scored it."""
        return self.fitted.model_for(self.period)

    @property
    def high_is_bad(self) -> bool:
        """Whether it does better by a lower score."""
        return self.settings.high_is_bad

    @cached_property
    def names(self) -> IndicatorNames:
        """What readers call the indicators."""
        return IndicatorNames(self.settings)

    @cached_property
    def among(self) -> PeriodScores:
        """The rows that it is ranked among."""
        scores = rows_of(self.stored.tables, "scores", self.period)
        ranked, median = scores.select(pl.len(), pl.col("score").median()).collect().row(0)
        return PeriodScores(ranked, median)

    @cached_property
    def _input_row(self) -> pl.DataFrame:
        rows = rows_of(self.inputs.tables, "inputs", self.period)
        return rows.filter(is_entity(self.keys)).collect()

    @cached_property
    def row(self) -> ScoredRow:
        """Its stored values, in the form that its model can score."""
        cells = self._input_row.row(0, named=True)
        columns = self.model.preparation.denominators
        return ScoredRow(
            model=self.model,
            raw=np.array(cells["raw"], float),
            denominators=dict(zip(columns, cells.get("denominators", ()), strict=True)),
            group=cells.get("fill_by"),
        )

    @property
    def values(self) -> dict[str, Value]:
        """Each indicator's value, after any division."""
        categories = self.model.preparation.levels
        values: dict[str, Value] = {}
        for name, value in zip(self.fitted.sources, self.row.raw.tolist(), strict=True):
            if np.isnan(value):
                values[name] = None
            elif name in categories:
                values[name] = categories[name][int(value)]
            else:
                values[name] = value
        return values

    @cached_property
    def marks(self) -> dict[str, list[str]]:
        """For each indicator, words for whether its value was filled in or capped."""
        preparation = self.model.preparation
        raw = self.row.raw[:, None]
        is_filled = filled_cells(preparation, raw, self._input_row)[:, 0]
        is_capped = capped_cells(preparation, raw)[:, 0]
        marks: dict[str, list[str]] = {name: [] for name in self.fitted.sources}
        for position, name in enumerate(self.fitted.sources):
            if is_filled[position]:
                marks[name].append(fill_mark(preparation.missing))
            if is_capped[position]:
                marks[name].append(msg("naming.capped"))
        return marks

    @property
    def contributions(self) -> ScoreParts:
        """Its score as a sum, or that of a geometric mean's logarithm. TOPSIS has no parts."""
        if not self.model.solution.additive:
            return ScoreParts({}, 0.0)
        parts, constant = contributions_of(self.model.solution, self.row.centred())
        return ScoreParts(self._by_indicator(parts), float(constant[0]))

    @property
    def against_the_average(self) -> dict[str, float]:
        """What each indicator adds to its score, or costs, beside that of the mean fitted row."""
        solution = self.model.solution
        centred = self.row.centred()
        if solution.additive:
            return self._by_indicator(steps_of(solution, np.zeros(centred.shape), centred))
        # A score that is no sum has no parts, so each indicator in turn is set to its mean.
        varied = self.weightiest
        is_kept = np.arange(len(centred))[:, None] != varied
        gains = np.zeros(centred.shape)
        gains[varied, 0] = self.score - scores_of(solution, centred * is_kept)
        return self._by_indicator(gains)

    def _by_indicator(self, parts: Matrix) -> dict[str, float]:
        """Add up the (p, 1) parts of the prepared columns, so that a category's dummies are one."""
        sums = np.bincount(self.model.preparation.origin, parts[:, 0])
        return dict(zip(self.fitted.sources, sums.tolist(), strict=True))

    @property
    def weightiest(self) -> Integers:
        """The positions of the indicators that are varied one at a time: all, unless very many."""
        shares = np.bincount(self.model.preparation.origin, self.model.solution.weight_shares)
        return np.sort(np.argsort(-shares, kind="stable")[:_MOST_VARIED])

    @property
    def pillars(self) -> list[PillarScore]:
        """Its score and rank in each pillar, with every pillar before those within it."""
        tree = self.model.solution.tree
        if not (tree and self.stored.tables.has("pillar_lists")):
            return []
        depths = {"": -1}
        for node in tree.walk():
            for child in node.children:
                depths[child.name] = depths[node.name] + 1

        rows = rows_of(self.stored.tables, "pillar_lists", self.period)
        scores = rows.filter(is_entity(self.keys)).collect()["scores"][0].to_list()
        counting = [
            (pl.col("scores").list.get(position) > score).sum().alias(str(position))
            for position, score in enumerate(scores)
        ]
        rows_above = rows.select(counting).collect().row(0)
        return [
            PillarScore(pillar.name, depths[pillar.name], score, above + 1)
            for pillar, score, above in zip(tree.pillars, scores, rows_above, strict=True)
        ]

    def period_values(self) -> Iterator[Matrix]:
        """The values of all ranked rows of its period, after any division, in (p, n) batches."""
        _, batches = stored_inputs(FittedRun(self.inputs, self.fitted), [self.period])
        for batch in batches:
            yield from_lists(batch, len(self.fitted.sources))

    @property
    def ranks(self) -> dict[str, IndicatorRank]:
        """Its rank on each numeric indicator that it has. Rank 1 raises the score most."""
        sources = self.fitted.sources
        signs = source_signs(self.model)[:, None]
        # Transforms keep the order, and caps would make ties, so only the targets are applied.
        targets_only = Preparation(sources, "exclude", targets=self.model.preparation.targets)
        entity_merit = targets_only.shape(self.row.raw[:, None].copy()) * signs
        above = np.zeros(len(sources), int)
        observed = np.zeros(len(sources), int)
        for values in self.period_values():
            observed += (~np.isnan(values)).sum(axis=1)
            above += (targets_only.shape(values) * signs > entity_merit).sum(axis=1)
        return {
            name: IndicatorRank(int(above[position]) + 1, int(observed[position]))
            for position, (name, value) in enumerate(self.values.items())
            if isinstance(value, float)
        }
