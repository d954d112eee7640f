"""What an entity's profile on the page shows: its pillars, and its figures for each indicator.

The figures are those of `explain`, but for all the listed entities at once. Every list is in the
order of its period's ranking. A *source* is an indicator of the definition, and a *column* one of
the model's: a category is one source with a column for each of its values.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.analyses.changes.inputs import stored_inputs
from eigenindex.messages.language import Language
from eigenindex.model.batch import from_lists
from eigenindex.model.index import WHOLE, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.reach import source_signs
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.pca_ops.statistics.ranks import count_above
from eigenindex.report.blocks import shortened, visible
from eigenindex.report.explain.entity_profile import has_rows
from eigenindex.report.explain.treated_cells import capped_cells, filled_cells, reshaped_note
from eigenindex.report.page.arrays import (
    as_matrix,
    plain_arrow_column,
    rounded,
    six_digits,
    sum_by_line,
)
from eigenindex.report.page.levers import Levers
from eigenindex.report.page.rankings import Rankings
from eigenindex.report.page.templates import Json
from eigenindex.results.store.results import StoredRun

# Pillars times entities in a period. Beyond this, the lowest pillars are left out for room.
_MOST_PILLAR_SCORES = 80_000
_LOGARITHM_PLACES = 3
# The script adds parts up and subtracts them, so it gets more decimals than it shows.
_EXTRA_PART_PLACES = 3
# The more indicators share a score, the smaller their parts: each of these adds a decimal.
_MANY_SOURCES = (50, 500)
# A value this close to the best has reached it, but for rounding.
_AT_THE_BEST = 1e-12
_WIDEST_NAME = 80
_WIDEST_UNIT = 60
_WIDEST_CATEGORY = 40


@dataclass(frozen=True)
class Inputs:
    """The stored inputs of a period's listed entities."""

    raw: Matrix  # (sources, entities)
    fill_groups: pa.Array | None  # each entity's value of `fill_by`


@dataclass(frozen=True, kw_only=True)
class Lines:
    """The lines of a profile's table of indicators.

    The weightiest sources have a line each. The others of each pillar share one, so that the lines
    still sum to the score and to each pillar's part of it.

    Attributes:
        named: The sources with a line of their own. These lines come first.
        shared: The pillar of each further line. The name is empty in an index without pillars.
        of_source: The line of each source.
    """

    named: list[int]
    shared: list[str]
    of_source: Integers


def _choose_lines(model: Model, most_named: int) -> Lines:
    source_of_column = model.preparation.origin
    shares = np.bincount(source_of_column, model.solution.weight_shares)
    pillar_of = dict.fromkeys(range(len(shares)), "")
    if model.solution.tree:
        for pillar in model.solution.tree.pillars:
            if not pillar.children:
                sources = source_of_column[list(pillar.columns)].tolist()
                pillar_of |= dict.fromkeys(sources, pillar.name)
    lighter = np.argsort(-shares, kind="stable")[most_named:].tolist()
    lighter_in = Counter(pillar_of[source] for source in lighter)
    # A source that would be alone in the rest of its pillar may as well be named.
    sharing = sorted(source for source in lighter if lighter_in[pillar_of[source]] > 1)
    named = sorted(pillar_of.keys() - sharing)
    shared = list(dict.fromkeys(pillar_of[source] for source in sharing))
    of_source = np.empty(len(shares), np.int64)
    of_source[named] = np.arange(len(named))
    for source in sharing:
        of_source[source] = len(named) + shared.index(pillar_of[source])
    return Lines(named=named, shared=shared, of_source=of_source)


class Profiles:
    """The profiles of a run's listed entities, which are read one period at a time.

    Attributes:
        rankings: The rankings that list the entities. A period must have been read there first.
        fitted: The run's models.
        lines: The lines that every period's profiles have.
        inputs: The inputs of each period that has been read, if the run kept them.
        linear: Whether the score is a weighted sum of the indicators.
        additive: Whether the score, or its logarithm, can be shared out among them.
        of_logarithm: Whether it is the logarithm that is shared out.
        places: The decimals that suit one indicator's part of a score.
    """

    def __init__(self, rankings: Rankings, most_named: int) -> None:
        self.rankings = rankings
        self._run = rankings.run
        self._tables = rankings.tables
        self.fitted = self._tables.model()
        shown = self._run.period or WHOLE
        model = self.fitted.model_for(shown)
        tree = model.solution.tree
        self.lines = _choose_lines(model, most_named)
        self.inputs: dict[str, Inputs] = {}
        self.linear = not model.solution.nonlinear
        self.additive = model.solution.additive
        self.of_logarithm = bool(tree and tree.aggregate == "geometric")
        sources = len(self.fitted.sources)
        self.places = rankings.places + sum(sources > many for many in _MANY_SOURCES)
        self._part_places = self.places
        if self.of_logarithm:
            self._part_places = _LOGARITHM_PLACES
        self._depth_of: dict[str, int] = {}  # of each pillar, in the order of their stored scores
        if tree and self._tables.has("pillar_lists"):
            self._depth_of = dict(_pillar_depths(tree))
        upper_first = sorted(self._depth_of, key=lambda pillar: self._depth_of[pillar])
        self._shown_pillars = set(upper_first[: _MOST_PILLAR_SCORES // len(rankings.listed[shown])])
        self._gave_covariance = False

    def legend(self, say: Language) -> Json:
        """Give what all periods share: the names of the lines and pillars, and the decimals."""
        names = self._run.names
        named = [self.fitted.sources[source] for source in self.lines.named]
        lines = [_line_legend(names.observed(name), say.word(names.unit(name))) for name in named]
        sources_in_line = np.bincount(self.lines.of_source).tolist()
        for pillar, count in zip(self.lines.shared, sources_in_line[len(named) :], strict=True):
            if pillar:
                lines.append(_line_legend(say("page.rest_of", count=count, pillar=pillar)))
            else:
                lines.append(_line_legend(say("explain.other_indicators", count=count)))
        return {
            "lines": lines,
            "pillars": [
                {"name": shortened(pillar, _WIDEST_NAME), "depth": depth}
                for pillar, depth in self._depth_of.items()
                if pillar in self._shown_pillars
            ],
            "reshaped": visible(say.word(reshaped_note(names, named))),
            "linear": self.linear,
            "changePlaces": self.places,
            "partPlaces": self._part_places,
        }

    def read(self, period: str) -> Json:
        """Read a period's `pillars` and, if the run kept its inputs, its `lines` and sliders."""
        data: Json = {"pillars": list(self._pillar_scores(period))}
        if has_rows(self._tables, "inputs", period):
            data |= self._indicators(period)
        return data

    def _pillar_scores(self, period: str) -> Iterator[Json]:
        """The listed entities' score on each pillar, with their ranks among all entities."""
        if not (self._shown_pillars and has_rows(self._tables, "pillar_lists", period)):
            return
        lists = self.rankings.of_listed("pillar_lists", period)["scores"]
        listed_scores = as_matrix(lists, len(self._depth_of))
        for position, pillar in enumerate(self._depth_of):
            if pillar not in self._shown_pillars:
                continue
            scores = listed_scores[position]
            all_scores = scores
            if not self.rankings.is_whole(period):
                of_pillar = pl.col("scores").list.get(position)
                all_rows = self.rankings.rows("pillar_lists", period)
                all_scores = all_rows.select(of_pillar).collect().to_series().to_numpy()
            ranks = 1 + count_above(scores, all_scores)
            yield {"score": rounded(scores, 3), "rank": ranks.tolist()}

    def _indicators(self, period: str) -> Json:
        """Give the profiles' lines in one period, with any contributions and obstacle degrees."""
        model = self.fitted.model_for(period)
        rows = self.rankings.of_listed("inputs", period)
        raw = as_matrix(rows["raw"], len(self.fitted.sources))
        fill_groups = None
        if "fill_by" in rows.columns:
            fill_groups = plain_arrow_column(rows["fill_by"])
        self.inputs[period] = Inputs(raw, fill_groups)
        centred = model.centred(raw.copy(), fill_groups)

        lines = self._named_lines(period, model, raw, rows)
        lines += [{} for _ in self.lines.shared]
        data: Json = {"lines": lines}
        line_of_column = self.lines.of_source[model.preparation.origin]
        if model.solution.additive:
            parts, constants = contributions_of(model.solution, centred)
            for line, part in zip(lines, sum_by_line(parts, line_of_column), strict=True):
                line["part"] = rounded(part, self._part_places + _EXTRA_PART_PLACES)
            if self.linear:
                constants = constants[:1]  # every entity has the same
            data["constant"] = rounded(constants, 12)
        obstacles = _obstacle_degrees(model, centred, high_is_bad=self._run.high_is_bad)
        if obstacles is not None:
            for line, degree in zip(lines, sum_by_line(obstacles, line_of_column), strict=True):
                line["obstacle"] = rounded(1000 * degree, 0)  # in thousandths, to be short
        if self.linear and self.rankings.is_whole(period):
            data |= self._sliders(period, model, line_of_column)
        return data

    def _named_lines(
        self, period: str, model: Model, raw: Matrix, rows: pl.DataFrame
    ) -> list[Json]:
        """Each named source's values and ranks, and where it was filled or capped."""
        filled = filled_cells(model.preparation, raw, rows)
        capped = capped_cells(model.preparation, raw)
        ranks, observed_counts = self._value_ranks(period, model, raw)
        lines = []
        for source in self.lines.named:
            line: Json = {
                "value": six_digits(raw[source]),
                "filled": np.flatnonzero(filled[source]).tolist(),
                "capped": np.flatnonzero(capped[source]).tolist(),
            }
            categories = model.preparation.levels.get(self.fitted.sources[source])
            if categories:
                line["levels"] = [shortened(name, _WIDEST_CATEGORY) for name in categories]
            else:
                line["rank"] = ranks[source].tolist()
                line["among"] = int(observed_counts[source])
            lines.append(line)
        return lines

    def _value_ranks(self, period: str, model: Model, raw: Matrix) -> tuple[Integers, Integers]:
        """Each value's rank among all the period's values of its source, and the number of those.

        Rank 1 is the value that raises the score most.
        """
        signs = source_signs(model)[:, None]
        only_targets = Preparation(
            self.fitted.sources, "exclude", targets=model.preparation.targets
        )
        listed_values = only_targets.shape(raw.copy()) * signs
        ranks = np.ones(raw.shape, np.int64)
        observed_counts = np.zeros(len(raw), np.int64)
        for batch in self._all_inputs(period, raw):
            values = only_targets.shape(batch) * signs
            for source in self.lines.named:
                observed = values[source][~np.isnan(values[source])]
                ranks[source] += count_above(listed_values[source], observed)
                observed_counts[source] += len(observed)
        return ranks, observed_counts

    def _all_inputs(self, period: str, listed_raw: Matrix) -> Iterable[Matrix]:
        """The raw values of all of a period's entities, in batches that may be overwritten."""
        if self.rankings.is_whole(period):
            return [listed_raw.copy()]
        stored = StoredRun(self._run.stored, self._tables)
        _, batches = stored_inputs(FittedRun(stored, self.fitted), [period])
        return (from_lists(batch, len(self.fitted.sources)) for batch in batches)

    def _sliders(self, period: str, model: Model, line_of_column: Integers) -> Json:
        run = self._run
        levers = Levers(model, run.settings, line_of_column)
        lists_fitted_rows = (
            not (run.frozen or run.pooled) and model.rows == self.rankings.counts[period]
        )
        data: Json = {
            "levers": levers.tree(),
            "scaling": levers.scaling(lists_fitted_rows=lists_fitted_rows),
        }
        # The covariances are large, so periods that share a model have them only once.
        if self.fitted.per_period or not self._gave_covariance:
            data["covariance"] = levers.covariance()
            self._gave_covariance = True
        return data


def _line_legend(name: str, unit: str = "") -> Json:
    return {"name": shortened(name, _WIDEST_NAME), "unit": shortened(unit, _WIDEST_UNIT)}


def _pillar_depths(node: Node, depth: int = 0) -> Iterator[tuple[str, int]]:
    """The pillars under a node, each before its own, with 0 for the uppermost."""
    for child in node.children:
        yield child.name, depth
        yield from _pillar_depths(child, depth + 1)


def _obstacle_degrees(model: Model, centred: Matrix, *, high_is_bad: bool) -> Matrix | None:
    """As in the view: each weight share times the way left to the best, over the entity's sum.

    The shape is (columns, entities). It is None if the model does not know the best values.
    """
    ends = model.best_and_worst_values(high_is_bad)
    if ends is None:
        return None
    best, worst = (ends - model.solution.center)[:, :, None]
    # An entity that is best in everything has no obstacles, and gets NaN.
    with np.errstate(all="ignore"):
        way_left = np.where(best == worst, 0, np.clip((best - centred) / (best - worst), 0, 1))
        way_left = np.where(way_left > _AT_THE_BEST, way_left, 0)
        degrees: Matrix = model.solution.weight_shares[:, None] * way_left
        degrees /= degrees.sum(axis=0)
    return degrees
