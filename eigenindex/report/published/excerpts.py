"""Excerpts of the views that have a row per entity, cut and summed in SQL to a document's size.

A run may rank millions of entities, and a page or a paper shows the ends of the ranking, a few
exceptions and some totals. `EntityExcerpts` reads those for the shown period while the results are
open.
"""

import math
from functools import cached_property

import numpy as np
import polars as pl

from eigenindex.database import sql
from eigenindex.model.batch import PERIOD
from eigenindex.report.published.left_out import LeftOut
from eigenindex.report.published.run import Published
from eigenindex.report.published.views import Views, sql_text_list

# These limits were chosen to keep a page small, and quick in a browser.
MOST_LISTED = 10_000  # a longer ranking is listed by its two ends
EACH_END = 1_000
MOST_POINTS = 3_500  # in a biplot
MOST_INTERVALS = 35  # entities in a chart of rank intervals
_MOST_EXCLUDED = 200
_MOST_EARLIER_RANKS = 80_000  # over all listed entities
_MOST_STEPS = 40  # periods or runs in a chart
_FEW = 10  # rows in a short table
_FEWEST_BINS = 5
_MOST_BINS = 60


class EntityExcerpts:
    """What documents show about the entities of the shown period.

    A frame is empty if the run lacks its view. The entity's keys are text in all of them. Frames
    with a column `row` refer by it to a position in `listed`.

    Attributes:
        count: The number of ranked entities.
        listed: The ranking or, if it is too long, its two ends.
        edges: The edges of the histogram of scores. There are none if all scores are equal.
        heights: The number of entities in each of its bins.
        points: A sample of the entities with their first two component scores.
        excluded_count: The number of rows that were not ranked.
        left_out: That number by cause.
        excluded: The first of those rows, by reason.
        reasons: The commonest reasons, each with its number of `rows`.
        unusual: The rows that the components describe worst.
        influence: The entities whose removal moves the others most.
        filled: The number of values that were filled in.
        obstacles: Each indicator's mean obstacle degree, largest first.
        uncertainty: The leaders' median, low and high ranks over other ways to build the index.
        method_ranks: The leaders' ranks under each method.
        steps: The periods up to the shown one or, without periods, the runs. Empty if under two.
        history: The listed entities' score and rank at each `step`.
        movers: Those that rose most and fell most `since` the step before.
    """

    def __init__(self, views: Views, run: Published) -> None:
        self._views = views
        self._run = run
        self._keys = ", ".join(key.field for key in run.entity)
        self.count = 0
        self.listed = pl.DataFrame()
        self.edges: list[float] = []
        self.heights: list[int] = []
        self.points = pl.DataFrame()
        self.excluded_count = 0
        self.left_out = LeftOut()
        self.excluded = pl.DataFrame()
        self.reasons = pl.DataFrame()
        self.unusual = pl.DataFrame()
        self.influence = pl.DataFrame()
        self.filled = 0
        self.obstacles = pl.DataFrame()
        self.uncertainty = pl.DataFrame()
        self.method_ranks = pl.DataFrame()
        self.steps: list[str] = []
        self.history = pl.DataFrame()
        self.movers = pl.DataFrame()
        if run.stored.rows_ranked:  # an index of a correlation matrix ranks nobody
            self._read_ranking()
            self._read_exceptions()
            self._read_indicators()
            self._read_trust()
            self._read_history()

    @property
    def places(self) -> int:
        """The number of decimals that tells the scores apart.

        It shows their range to four digits, and to five if there are more than a thousand scores.
        """
        magnitude = 0
        if self.edges:
            magnitude = math.floor(math.log10(self.edges[-1] - self.edges[0]))
        places = max(3 - magnitude, 0)
        if self.count > 1000:
            places += 1
        return places

    def first_rows(self, view: str, order: str, most: int) -> pl.DataFrame:
        """Read the first rows of a view in the shown period, with the entities' labels.

        Args:
            view: A view with a row per entity. The frame is empty if the run lacks it.
            order: SQL to sort by, such as "t2 DESC". Ties go by the entity's keys.
            most: How many rows to read.
        """
        if view not in self._views.present:
            return pl.DataFrame()
        return self._first_of(self._rows(view), order, most)

    def _rows(self, view: str) -> str:
        return self._views.rows(view, self._run.period)

    @cached_property
    def _keys_as_text(self) -> str:
        """SQL that selects every column, with the entity's keys as text."""
        casts = (f"CAST({key.field} AS VARCHAR) AS {key.field}" for key in self._run.entity)
        return f"* REPLACE ({', '.join(casts)})"

    def _first_of(self, rows: str, order: str, most: int) -> pl.DataFrame:
        order_by = f"ORDER BY {order}, {self._keys}"
        first = f"FROM {rows} {order_by} LIMIT {most}"
        if self._run.setting("label") and "label" not in self._views.connection.sql(first).columns:
            labels = f"(SELECT {self._keys}, label FROM {self._rows('scores')})"
            first = f"FROM ({first}) LEFT JOIN {labels} USING ({self._keys}) {order_by}"
        return self._views.frame(f"SELECT {self._keys_as_text} FROM ({first})")

    def _of_listed(self, rows: str) -> str:
        """SQL for those of some rows whose entities are listed, with their `row`."""
        return f"{rows} JOIN (SELECT row, {self._keys} FROM temp.listed) USING ({self._keys})"

    def _read_ranking(self) -> None:
        scores = self._rows("scores")
        totals = self._views.frame(f"SELECT count(*), min(score), max(score) FROM {scores}")
        self.count, lowest, highest = totals.row(0)
        self._read_listed()
        if highest > lowest:
            self._read_histogram(lowest, highest)
        if self._run.kept > 1 and "pc2" in self.listed.columns:
            # A hash of the keys gives the same sample in any order of the rows.
            points = f"(SELECT {self._keys}, pc1, pc2 FROM {scores})"
            self.points = self._first_of(points, f"hash({self._keys})", MOST_POINTS)

    def _read_listed(self) -> None:
        """Read the ranking or its ends, and keep it as `temp.listed` for other queries to join."""
        without_later_components = r"COLUMNS(lambda c: NOT regexp_full_match(c, 'pc([3-9]|\d\d+)'))"
        rows = f"SELECT {without_later_components} FROM {self._rows('scores')}"
        if self.count > MOST_LISTED:
            backwards = ", ".join(f"{key.field} DESC" for key in self._run.entity)
            rows = (
                f"({rows} ORDER BY rank, {self._keys} LIMIT {EACH_END}) UNION ALL "
                f"({rows} ORDER BY rank DESC, {backwards} LIMIT {EACH_END})"
            )
        self._views.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE listed AS "
            f"SELECT row_number() OVER (ORDER BY rank, {self._keys}) - 1 AS row, * FROM ({rows})"
        )
        query = f"SELECT {self._keys_as_text} FROM temp.listed ORDER BY row"
        self.listed = self._views.frame(query)

    def _read_histogram(self, lowest: float, highest: float) -> None:
        bins = int(np.clip(np.sqrt(self.count), _FEWEST_BINS, _MOST_BINS))
        position = f"(score - {sql.number(lowest)}) / {sql.number(highest - lowest)} * {bins}"
        counts = self._views.frame(
            f"SELECT least(floor({position})::INTEGER, {bins - 1}) AS bin, count(*) "
            f"FROM {self._rows('scores')} GROUP BY bin"
        )
        height_of = dict(counts.rows())
        self.edges = np.linspace(lowest, highest, bins + 1).tolist()
        self.heights = [height_of.get(number, 0) for number in range(bins)]

    def _read_exceptions(self) -> None:
        excluded = self._rows("excluded")
        self.excluded = self._first_of(excluded, "reason", _MOST_EXCLUDED)
        self.excluded_count = self._views.count(excluded)
        self.left_out = self._views.left_out(self._run.period)
        counts = f"SELECT reason, count(*) AS rows FROM {excluded} GROUP BY reason"
        self.reasons = self._views.frame(f"{counts} ORDER BY rows DESC, reason LIMIT {_FEW}")
        self.unusual = self.first_rows("unusual", "t2 DESC", _FEW)

    def _read_indicators(self) -> None:
        views = self._views
        if "contributions" in views.present and self._run.setting("missing") != "exclude":
            self.filled = self._count_filled()
        if "obstacles" in views.present:
            # Rounding keeps the order of equal means from depending on the order of summing.
            means = (
                f"SELECT indicator, avg(obstacle) AS obstacle FROM {self._rows('obstacles')} "
                "GROUP BY indicator HAVING count(obstacle) > 0 "
                "ORDER BY round(avg(obstacle), 12) DESC, indicator"
            )
            self.obstacles = self._run.labelled(views.frame(means))

    def _count_filled(self) -> int:
        """A missing category is one value, however many dummy columns it fills."""
        filled = f"{self._rows('contributions')} WHERE filled"
        counts = self._views.frame(f"SELECT indicator, count(*) FROM {filled} GROUP BY ALL")
        by_source = {self._run.names.source_of(name): count for name, count in counts.rows()}
        return sum(by_source.values())

    def _read_trust(self) -> None:
        views = self._views
        self.influence = self.first_rows("influence", "mean_shift DESC", _FEW)
        if "uncertainty" in views.present:
            leaders = f"{self._of_listed(self._rows('uncertainty'))} WHERE row < {MOST_INTERVALS}"
            columns = "row, rank_median, rank_low, rank_high"
            self.uncertainty = views.frame(f"SELECT {columns} FROM {leaders} ORDER BY row")
        if "method_ranks" in views.present:
            leaders = f"{self._of_listed(self._rows('method_ranks'))} WHERE row < {_FEW}"
            self.method_ranks = views.frame(f"SELECT row, method, rank FROM {leaders}")

    def _read_history(self) -> None:
        if self._run.period is None:
            steps, ranks = self._ranks_by_run()
        else:
            steps, ranks = self._ranks_by_period(self._run.period)
        most_steps = min(_MOST_EARLIER_RANKS // len(self.listed), _MOST_STEPS)
        steps = steps[-most_steps:]
        if len(steps) < 2:
            return
        listed_ranks = self._of_listed(f"(FROM ({ranks}) WHERE step IN ({sql_text_list(steps)}))")
        self.steps = steps
        self.history = self._views.frame(f"SELECT row, step, score, rank FROM {listed_ranks}")
        moves = self._stored_moves() or self._moves_between(ranks, steps[-2], steps[-1])
        risen = self._first_of(f"{moves} WHERE rank_change < 0", "rank_change", _FEW // 2)
        fallen = self._first_of(f"{moves} WHERE rank_change > 0", "rank_change DESC", _FEW // 2)
        self.movers = pl.concat([risen, fallen.reverse()])

    def _ranks_by_period(self, shown: str) -> tuple[list[str], str]:
        """The periods up to the shown one, and SQL for every score and rank with its `step`."""
        periods = self._run.periods
        steps = []
        if self._run.ordered:
            steps = periods[: periods.index(shown) + 1]
        scores = self._views.rows("scores", None)
        return steps, f"SELECT {self._keys}, {PERIOD} AS step, score, rank FROM {scores}"

    def _ranks_by_run(self) -> tuple[list[str], str]:
        """The runs up to the current one, and SQL for every score and rank with its `step`."""
        current = self._views.run
        # Later runs were rolled back, and other keys name other entities.
        steps = [
            str(run.run_id)
            for run in self._views.runs
            if run.run_id <= current.run_id and run.keys == current.keys and run.rows_ranked
        ]
        # The view holds a key as text if some run had it under another type.
        casts = [f"TRY_CAST({key.field} AS {key.type}) AS {key.field}" for key in current.keys]
        columns = f"{', '.join(casts)}, CAST(run_id AS VARCHAR) AS step, score, rank"
        return steps, f"SELECT {columns} FROM {self._views.rows('history', None)}"

    def _stored_moves(self) -> str | None:
        """SQL for the moves with their causes, if the run has stored any for the shown period."""
        if "changes" not in self._views.present:
            return None
        previous = "previous_run_id"
        if self._run.period:
            previous = "previous_period"
        columns = f"* EXCLUDE ({previous}), CAST({previous} AS VARCHAR) AS since"
        moves = f"(SELECT {columns} FROM {self._rows('changes')})"
        if not self._views.count(moves):
            return None
        return moves

    def _moves_between(self, ranks: str, since: str, until: str) -> str:
        """SQL for the moves between two steps, without causes, which need the stored inputs."""
        before = f"(FROM ({ranks}) WHERE step = {sql.text(since)})"
        after = f"(FROM ({ranks}) WHERE step = {sql.text(until)})"
        return (
            f"(SELECT {self._keys}, a.step AS since, a.rank AS rank_before, "
            "b.rank AS rank_after, b.rank - a.rank AS rank_change, "
            f"b.score - a.score AS score_change FROM {before} AS a JOIN {after} AS b "
            f"USING ({self._keys}))"
        )
