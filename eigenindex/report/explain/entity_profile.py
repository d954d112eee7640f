"""Where one entity stands at one moment: its parts, its pillars, and what would improve it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from eigenindex.analyses.changes.row_changes import from_lists, stored_inputs
from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.reach import (
    Row,
    needed_category,
    needed_values,
    reaches,
    score_for_grade,
    score_for_rank,
    source_signs,
)
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.composite.scoring import contributions_of, scores_of, steps_of
from eigenindex.report.explain.treated_cells import capped_cells, fill_mark, filled_cells
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import Settings

# Of an index with more indicators, only the weightiest are tried one by one.
MOST_TRIED = 200
Value = float | str | None


def is_entity(keys: Sequence[str]) -> pl.Expr:
    """Whether a row has these keys."""
    return pl.all_horizontal(pl.col(f"k{n}").cast(pl.String) == key for n, key in enumerate(keys))


def rows_of(folder: RunFolder, part: str, period: str) -> pl.LazyFrame:
    """A part's rows in one period."""
    rows = folder.within([period]).scan(part)
    return rows if period == WHOLE else rows.filter(pl.col(PERIOD).cast(pl.String) == period)


def has_rows(folder: RunFolder, part: str, period: str) -> bool:
    """Whether a run has a part for a period. A ledger may have it for only some."""
    return folder.has(part) and len(rows_of(folder, part, period).head(1).collect()) > 0


@dataclass(frozen=True)
class Goal:
    """A rank or a grade. It takes at least this score or, if a high score is bad, at most."""

    name: str
    score: float


@dataclass(frozen=True)
class Need:
    """What an indicator would have to be, if anything will do, and whether a row has that much."""

    value: Value
    seen: bool


@dataclass(frozen=True)
class Standing:
    """A ranked row. `inputs` is its run with a folder that has that part."""

    stored: StoredRun
    inputs: StoredRun
    fitted: FittedIndex
    settings: Settings
    keys: Sequence[str]
    period: str
    own: dict[str, object]  # its row of the scores
    rank: int
    score: float

    @property
    def model(self) -> Model:
        """The model that scored it."""
        return self.fitted.model_for(self.period)

    @cached_property
    def among(self) -> tuple[int, float]:
        """The number of ranked rows, and their median score."""
        scores = rows_of(self.stored.folder, "scores", self.period)
        ranked, median = scores.select(pl.len(), pl.col("score").median()).collect().row(0)
        return ranked, median

    @cached_property
    def names(self) -> IndicatorNames:
        """What readers call the indicators."""
        return IndicatorNames(self.settings)

    @property
    def high_is_bad(self) -> bool:
        """Whether it does better by a lower score."""
        return self.settings.high_is_bad

    @cached_property
    def _stored_inputs(self) -> pl.DataFrame:
        rows = rows_of(self.inputs.folder, "inputs", self.period)
        return rows.filter(is_entity(self.keys)).collect()

    @cached_property
    def marks(self) -> dict[str, list[str]]:
        """For each indicator, whether its value was filled in or capped, in words."""
        preparation = self.model.preparation
        raw = self.row.raw[:, None]
        filled = filled_cells(preparation, raw, self._stored_inputs)
        capped = capped_cells(preparation, raw)
        marks: dict[str, list[str]] = {name: [] for name in self.fitted.sources}
        for place, name in enumerate(self.fitted.sources):
            if filled[place, 0]:
                marks[name].append(fill_mark(preparation.missing))
            if capped[place, 0]:
                marks[name].append(msg("naming.capped"))
        return marks

    @cached_property
    def row(self) -> Row:
        """Its stored values."""
        cells = self._stored_inputs.row(0, named=True)
        denominators = zip(
            self.model.preparation.denominators, cells.get("denominators", ()), strict=True
        )
        return Row(
            self.model, np.array(cells["raw"], float), dict(denominators), cells.get("fill_by")
        )

    @property
    def values(self) -> dict[str, Value]:
        """Each indicator's value, after any division."""
        levels = self.model.preparation.levels
        return {
            name: None if np.isnan(value) else levels[name][int(value)] if name in levels else value
            for name, value in zip(self.fitted.sources, self.row.raw.tolist(), strict=True)
        }

    def _by_source(self, parts: Matrix) -> dict[str, float]:
        sums = np.bincount(self.model.preparation.origin, parts[:, 0])
        return dict(zip(self.fitted.sources, sums.tolist(), strict=True))

    @property
    def contributions(self) -> tuple[dict[str, float], float]:
        """Each indicator's part, with its dummies together, and the constant. TOPSIS has none."""
        if not self.model.solution.additive:
            return {}, 0.0
        parts, constant = contributions_of(self.model.solution, self.row.centred())
        return self._by_source(parts), float(constant[0])

    @property
    def against_the_average(self) -> dict[str, float]:
        """What each indicator adds to the score, or costs, beside that of the mean fitted row."""
        solution, centred = self.model.solution, self.row.centred()
        if solution.additive:
            return self._by_source(steps_of(solution, np.zeros(centred.shape), centred))
        tried, gains = self._weightiest, np.zeros(centred.shape)
        gains[tried, 0] = self.score - scores_of(
            solution, centred * (np.arange(len(centred))[:, None] != tried)
        )
        return self._by_source(gains)

    @property
    def _weightiest(self) -> Integers:
        sizes = np.bincount(self.model.preparation.origin, self.model.solution.weight_shares)
        return np.sort(np.argsort(-sizes, kind="stable")[:MOST_TRIED])

    @property
    def pillars(self) -> list[tuple[str, int, float, int]]:
        """Each pillar's name, depth under the index, score and rank."""
        folder, tree = self.stored.folder, self.model.solution.tree
        if not (tree and folder.has("pillar_lists")):
            return []
        rows, depth = rows_of(folder, "pillar_lists", self.period), {"": -1}
        own = rows.filter(is_entity(self.keys)).collect()["scores"][0].to_list()
        above = ((pl.col("scores").list.get(n) > x).sum().alias(str(n)) for n, x in enumerate(own))
        for node in tree.walk():
            depth |= {child.name: depth[node.name] + 1 for child in node.children}
        each = zip(tree.pillars, own, rows.select(above).collect().row(0), strict=True)
        return [(node.name, depth[node.name], score, count + 1) for node, score, count in each]

    @cached_property
    def _survey(self) -> Matrix:
        """By indicator: the rows that rank before it, those with any value, and the extremes."""
        sources, signs = self.fitted.sources, source_signs(self.model)[:, None]
        shape = Preparation(sources, "exclude", targets=self.model.preparation.targets).shape
        own = shape(self.row.raw[:, None].copy()) * signs
        found: Matrix = np.zeros((4, len(sources))) + np.array([0, 0, np.nan, np.nan])[:, None]
        for lists in stored_inputs((self.inputs, self.fitted), [self.period])[1]:
            x = from_lists(lists, len(sources))
            found[2], found[3] = (
                f(found[n], f.reduce(x, 1)) for n, f in ((2, np.fmin), (3, np.fmax))
            )
            found[:2] += (shape(x) * signs > own).sum(axis=1), (~np.isnan(x)).sum(axis=1)
        return found

    @property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """Its rank on each measured indicator that it has, and among how many."""
        each = zip(self.values.items(), self._survey[:2].T.astype(int).tolist(), strict=True)
        return {n: (above + 1, of) for (n, x), (above, of) in each if isinstance(x, float)}

    def goal(self, text: str) -> Goal:
        """What a rank or a grade takes, with the other rows as they are.

        A goal is also met by going past it: towards rank 1 or, if a high score is bad, away.
        """
        if text.isdecimal() and int(text) >= 1:
            return Goal(msg("explain.rank", rank=int(text)), self._score_for_rank(int(text)))
        grades = self.settings.grades.names if self.settings.grades else ()
        named = [grade for grade in grades if grade.casefold() == text.casefold()]
        if self.model.cuts is None or not named:
            known = msg("explain.or_grade", grades=quoted(grades)) if grades else ""
            raise refusal("explain.bad_goal", goal=text, grades=known)
        grade = text if text in grades else named[0]
        score = score_for_grade(grades.index(grade), self.model.cuts, self.high_is_bad)
        return Goal(msg("explain.grade", grade=grade), score)

    def _score_for_rank(self, rank: int) -> float:
        ranked, _ = self.among
        if self.high_is_bad and rank > ranked:
            raise refusal("explain.no_such_rank", rank=rank, ranked=ranked)
        others = rows_of(self.stored.folder, "scores", self.period).filter(~is_entity(self.keys))
        highest = others.select(pl.col("score").top_k(rank)).collect().to_series().to_numpy()
        return score_for_rank(rank, highest, self.high_is_bad)

    def has_reached(self, goal: Goal) -> bool:
        """Whether its score meets a goal."""
        return bool(reaches(self.score, goal.score, self.high_is_bad))

    def needs(self, wanted: float) -> dict[str, Need]:
        """What each indicator alone would have to be in the source for this score."""
        sources, levels, row = self.fitted.sources, self.model.preparation.levels, self.row
        tried, seen = self._weightiest, self._survey[2:]
        declared = [self.settings.indicators[name] for name in sources]
        limits = np.array([(one.min, one.max) for one in declared], float).T
        limits = np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)
        measured = tried[[sources[j] not in levels for j in tried]]
        values = np.empty(0)
        if len(measured):
            values = needed_values(row, wanted, measured, seen, limits, self.high_is_bad)
        found = {}
        for j, value in zip(measured, values, strict=True):
            # With its rounding, the value of the best row may come out just beyond that row's.
            slack = 1e-4 * abs(shown := value / row.divisors[j])
            within = seen[0, j] - slack <= shown <= seen[1, j] + slack
            found[sources[j]] = Need(None if np.isnan(value) else float(value), bool(within))
        for name in (sources[j] for j in tried if sources[j] in levels):
            category = needed_category(row, wanted, name, self.high_is_bad)
            found[name] = Need(category, seen=category is not None)
        return {name: found[name] for name in sources if name in found}
