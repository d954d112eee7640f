"""What an entity's profile shows: its pillars, its indicators, and why it moved.

The figures are those of `explain`, for all the listed entities at once. Every list is in the
order of its period's ranking.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.row_changes import from_lists, stored_inputs
from eigenindex.messages.language import Language
from eigenindex.model.change_split import split_ranks, under_old_model
from eigenindex.model.index import WHOLE, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.reach import source_signs
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.pca_ops.statistics.ranks import count_above
from eigenindex.report.blocks import shortened, visible
from eigenindex.report.explain.entity_profile import has_rows
from eigenindex.report.explain.treated_cells import capped_cells, filled_cells, reshaped_note
from eigenindex.report.page.levers import Levers
from eigenindex.report.page.rankings import Data, Rankings
from eigenindex.results.store.results import StoredRun

_MOST_STANDINGS = 80_000  # pillars times entities, in a period
_LOG_PLACES = 3


@dataclass(frozen=True)
class _Inputs:
    raw: Matrix  # (sources, listed)
    groups: pa.Array | None


class Profiles:
    """The profiles of a run's listed entities.

    They have a line for each of the `most` weightiest indicators, and one for the rest of each
    pillar, so that the lines still sum to the score and to each pillar's part of it.
    """

    def __init__(self, rankings: Rankings, most: int) -> None:
        self._rankings, self._folder, self._run = rankings, rankings.folder, rankings.run
        self._fitted, self._inputs = self._folder.model(), dict[str, _Inputs]()
        shown = self._run.period or WHOLE
        model, sources = self._fitted.model_for(shown), self._fitted.sources
        origin, tree = model.preparation.origin, model.solution.tree
        self.linear, self.additive = not model.solution.nonlinear, model.solution.additive
        self.of_logarithm = bool(tree and tree.aggregate == "geometric")
        # The more indicators share a score, the smaller their parts.
        self._places = rankings.places + (len(sources) > 50) + (len(sources) > 500)
        self.part_places = _LOG_PLACES if self.of_logarithm else self._places
        sizes = np.bincount(origin, model.solution.weight_shares)
        leaves = [node for node in tree.pillars if not node.children] if tree else []
        pillar_of = {j: leaf.name for leaf in leaves for j in origin[list(leaf.columns)]}
        lighter = np.argsort(-sizes, kind="stable")[most:].tolist()
        counts = Counter(pillar_of.get(j, "") for j in lighter)
        rest = {j: name for j in lighter if counts[name := pillar_of.get(j, "")] > 1}
        self._named = [j for j in range(len(sources)) if j not in rest]
        lines: dict[int | str, int] = {j: n for n, j in enumerate(self._named)}
        keys = (rest.get(j, j) for j in range(len(sources)))
        self._line_of = np.array([lines.setdefault(key, len(lines)) for key in keys])
        self._lines = list(lines)
        self._gave_covariance = False
        self._depths = dict(_depths(tree)) if tree and self._folder.has("pillar_lists") else {}
        upper_first = sorted(self._depths, key=self._depths.__getitem__)
        self._pillars = set(upper_first[: _MOST_STANDINGS // len(rankings.listed[shown])])

    def legend(self, say: Language) -> Data:
        """The names of the lines and of the pillars."""
        names = self._run.names
        sources = self._fitted.sources
        lines = []
        for n, key in enumerate(self._lines):
            unit = ""
            count = int((self._line_of == n).sum())
            if isinstance(key, int):
                name = names.observed(sources[key])
                unit = say.word(names.unit(sources[key]))
            elif key:
                name = say("page.rest_of", count=count, pillar=key)
            else:
                name = say("explain.other_indicators", count=count)
            lines.append({"name": shortened(name, 80), "unit": shortened(unit, 60)})
        reshaped = reshaped_note(names, [sources[j] for j in self._named])
        pillars = ((name, depth) for name, depth in self._depths.items() if name in self._pillars)
        return {
            "lines": lines,
            "pillars": [{"name": shortened(name, 80), "depth": depth} for name, depth in pillars],
            "reshaped": visible(say.word(reshaped)),
            "linear": self.linear,
            "changePlaces": self._places,
            "partPlaces": self.part_places,
        }

    def read(self, period: str) -> Data:
        """The pillars and, if the run kept its inputs, the indicators of a period."""
        data = {"pillars": list(self._pillar_standings(period))}
        return data | (self._indicators(period) if has_rows(self._folder, "inputs", period) else {})

    def _pillar_standings(self, period: str) -> Iterator[Data]:
        if not (self._pillars and has_rows(self._folder, "pillar_lists", period)):
            return
        rows = self._rankings.rows("pillar_lists", period)
        own = _matrix(self._rankings.beside(period, rows)["scores"], len(self._depths))
        for n, name in enumerate(self._depths):
            if name in self._pillars:
                every = own[n]
                if not self._rankings.is_whole(period):
                    every = rows.select(pl.col("scores").list.get(n)).collect()["scores"].to_numpy()
                ranks = 1 + count_above(own[n], every)
                yield {"score": _rounded(own[n], 3), "rank": ranks.tolist()}

    def _indicators(self, period: str) -> Data:
        rows = self._rankings.beside(period, self._rankings.rows("inputs", period))
        model, sources = self._fitted.model_for(period), self._fitted.sources
        raw, solution = _matrix(rows["raw"], len(sources)), model.solution
        groups = _arrow(rows["fill_by"]) if "fill_by" in rows.columns else None
        self._inputs[period] = _Inputs(raw, groups)
        centred, lines = model.centred(raw.copy(), groups), [Data() for _ in self._lines]
        filled = filled_cells(model.preparation, raw, rows)
        capped = capped_cells(model.preparation, raw)
        ranks, among = self._ranks(period, model, raw)
        for line, j in zip(lines, self._named, strict=False):
            line["value"] = _values(raw[j])
            line["filled"] = np.flatnonzero(filled[j]).tolist()
            line["capped"] = np.flatnonzero(capped[j]).tolist()
            if levels := model.preparation.levels.get(sources[j]):
                line["levels"] = [shortened(level, 40) for level in levels]
            else:
                line["rank"], line["among"] = ranks[j].tolist(), int(among[j])
        data, line_of = Data(lines=lines), self._line_of[model.preparation.origin]
        if solution.additive:
            parts, constant = contributions_of(solution, centred)
            for line, own in zip(lines, self._summed(parts, line_of), strict=True):
                line["part"] = _rounded(own, self.part_places + 3)
            data["constant"] = _rounded(constant[:1] if self.linear else constant, 12)
        if (shares := _obstacles(model, centred, self._run.high_is_bad)) is not None:
            for line, own in zip(lines, self._summed(shares, line_of), strict=True):
                line["obstacle"] = _rounded(1000 * own, 0)
        if self.linear and self._rankings.is_whole(period):
            data |= self._levers(period, model, line_of)
        return data

    def _ranks(self, period: str, model: Model, raw: Matrix) -> tuple[Integers, Integers]:
        """Each value's rank among the period's values of its indicator, and their number."""
        sources, signs = self._fitted.sources, source_signs(model)[:, None]
        shape = Preparation(sources, "exclude", targets=model.preparation.targets).shape
        own, batches = shape(raw.copy()) * signs, iter([raw.copy()])
        if not self._rankings.is_whole(period):
            stored = StoredRun(self._run.stored, self._folder)
            _, lists = stored_inputs((stored, self._fitted), [period])
            batches = (from_lists(batch, len(sources)) for batch in lists)
        ranks, among = np.ones(own.shape, np.int64), np.zeros(len(own), np.int64)
        for batch in batches:
            x = shape(batch) * signs
            for j in self._named:
                known = x[j][~np.isnan(x[j])]
                ranks[j] += count_above(own[j], known)
                among[j] += len(known)
        return ranks, among

    def _summed(self, values: Matrix, line_of: Integers) -> Matrix:
        sums = np.zeros((len(self._lines), *values.shape[1:]))
        np.add.at(sums, line_of, values)
        return sums

    def _levers(self, period: str, model: Model, line_of: Integers) -> Data:
        run = self._run
        levers = Levers(model, run.settings, line_of)
        lists_fitted_rows = not run.frozen and model.rows == self._rankings.counts[period]
        lists_fitted_rows &= run.per_period or len(run.periods) < 2
        data = Data(levers=levers.tree(), scaling=levers.scaling(lists_fitted_rows))
        if self._fitted.per_period or not self._gave_covariance:
            data["covariance"] = levers.covariance()
            self._gave_covariance = True
        return data

    def move(self, since: str, period: str, held: bool) -> Data | None:
        """Why the entities moved between two periods, or to this run from the one named `since`.

        None where that is not known, or where the script can tell: under one model the scores
        give the places, and if the page has both profiles (`held`), they give the parts.
        """
        rankings = self._rankings
        if not self._inputs:
            return None
        if period != WHOLE and rankings.is_whole(since) and rankings.is_whole(period):
            if self._run.one_model and ((self.linear and held) or not self.additive):
                return None
            if {since, period} <= self._inputs.keys():
                return self._computed(since, period)
            if self._run.one_model and self.linear:
                return None
        return self._stored(since, period) if self._folder.has("changes") else None

    def _stored(self, since: str, period: str) -> Data | None:
        column = pl.col("previous_run_id" if period == WHOLE else "previous_period")
        changes = self._rankings.rows("changes", period).filter(column.cast(pl.String) == since)
        rows = self._rankings.beside(period, changes)
        if not rows["rank_from_own"].count():
            return None
        parts = None
        if self._folder.has("steps") and self._folder.rows("steps"):
            steps = self._rankings.beside(period, self._rankings.rows("steps", period))
            parts = _matrix(steps["parts"], len(self._line_of))
        own, others, model = rows["rank_from_own", "rank_from_others", "score_from_model"]
        return self._move(own.to_numpy(), others.to_numpy(), model.to_numpy(), parts)

    def _computed(self, since: str, period: str) -> Data:
        was, now = (self._rankings.listed[one] for one in (since, period))
        old, new = self._inputs[since], self._inputs[period]
        places = now["id"].replace_strict(was["id"], range(len(was)), default=-1).to_numpy()
        both, after = places >= 0, now["score"].to_numpy()
        as_before, parts = under_old_model(
            self._fitted.model_for(since),
            self._fitted.model_for(period),
            np.where(both, old.raw[:, places], np.nan),
            new.raw.copy(),
            (old.groups and old.groups.take(np.maximum(places, 0)), new.groups),
        )
        scores = was["score"].to_numpy()
        gone = np.delete(scores, places[both])
        before, absent = np.where(both, scores[places], np.nan), gone * np.nan
        sides = ((before, gone), (as_before, absent), (after, absent))
        steps = np.full((3, len(now)), np.nan)
        steps[:, both] = np.diff(split_ranks(*map(np.concatenate, sides)), axis=0)
        return self._move(steps[0], steps[1], after - as_before, parts if self.additive else None)

    def _move(self, own: Vector, others: Vector, model: Vector, parts: Matrix | None) -> Data:
        places = self._places + 2
        data = Data(own=_rounded(own, 0), others=_rounded(others, 0), model=_rounded(model, places))
        if parts is not None:
            data["parts"] = [_rounded(line, places) for line in self._summed(parts, self._line_of)]
        return data


def _depths(node: Node, depth: int = 0) -> Iterator[tuple[str, int]]:
    for child in node.children:
        yield child.name, depth
        yield from _depths(child, depth + 1)


def _obstacles(model: Model, centred: Matrix, high_is_bad: bool) -> Matrix | None:
    """As in the view: each weight share times the way left to the best, over the row's sum."""
    ends = model.best_and_worst_values(high_is_bad)
    if ends is None:
        return None
    best, worst = (ends - model.solution.center)[:, :, None]
    with np.errstate(all="ignore"):
        left = np.where(best == worst, 0, np.clip((best - centred) / (best - worst), 0, 1))
        sizes: Matrix = model.solution.weight_shares[:, None] * np.where(left > 1e-12, left, 0)
        sizes /= sizes.sum(axis=0)
    return sizes


def _arrow(column: pl.Series) -> pa.Array:
    return column.to_arrow(compat_level=pl.CompatLevel.oldest())


def _matrix(lists: pl.Series, width: int) -> Matrix:
    return from_lists(_arrow(lists), width)


def _rounded(values: Vector, places: int) -> list[Any]:
    """Numbers for JSON, which has neither NaN nor infinity."""
    column = pl.Series(np.where(np.isfinite(values), np.round(values, places), np.nan))
    return column.fill_nan(None).cast(pl.Float64 if places else pl.Int64).to_list()


def _values(values: Vector) -> list[float | None]:
    """Six significant digits, but every digit before the point."""
    rounded = (round(x, 0) if abs(x) >= 1e6 else float(f"{x:.6g}") for x in values.tolist())
    return [None if x != x else int(x) if x.is_integer() and abs(x) < 1e15 else x for x in rounded]
