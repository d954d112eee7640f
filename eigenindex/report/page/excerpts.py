"""Cutting and summing the views with a row per entity, in SQL, to the size of a page."""

import math

import numpy as np
import polars as pl

from eigenindex.database import sql
from eigenindex.model.batch import PERIOD
from eigenindex.report.published import LeftOut, Published, Views, texts

# A longer ranking is listed by its two ends.
MOST_LISTED = 10_000
EACH_END = 1_000
MOST_POINTS = 3_500
MOST_STEPS = 80_000  # earlier ranks, over all listed entities
MOST_EXCLUDED = 200
FEW = 10
MOST_INTERVALS = 35


class Entities:
    """All that a page shows about the entities of the shown period, read at once.

    `listed` is the ranking, or its two ends. Other frames refer to it by its column `row`.
    A frame that the run lacks is empty.
    """

    def __init__(self, views: Views, run: Published) -> None:
        self._views, self._run = views, run
        fields = [key.field for key in run.entity]
        self._keys = ", ".join(fields)
        self._as_text = f"* REPLACE ({', '.join(f'CAST({f} AS VARCHAR) AS {f}' for f in fields)})"
        self.count = self.excluded_count = self.filled = 0
        self.left_out = LeftOut()
        self.steps: list[str] = []  # periods or runs, up to the shown one
        self.listed = self.method_ranks = self.uncertainty = self.obstacles = pl.DataFrame()
        self.unusual = self.influence = self.points = pl.DataFrame()
        if run.stored.rows_ranked:
            self._read()

    @property
    def places(self) -> int:
        """The decimals that tell the scores apart."""
        size = math.floor(math.log10(self.edges[-1] - self.edges[0])) if self.edges else 0
        return max(3 - size, 0) + (self.count > 1000)

    def _rows(self, view: str) -> str:
        return self._views.rows(view, self._run.period)

    def _top(self, rows: str, order: str, most: int) -> pl.DataFrame:
        first = f"FROM {rows} ORDER BY {order}, {self._keys} LIMIT {most}"
        if self._run.setting("label") and "label" not in self._views.connection.sql(first).columns:
            labels = f"(SELECT {self._keys}, label FROM {self._rows('scores')})"
            first = f"FROM ({first}) LEFT JOIN {labels} USING ({self._keys})"
            first += f" ORDER BY {order}, {self._keys}"
        return self._views.frame(f"SELECT {self._as_text} FROM ({first})")

    def _read(self) -> None:
        views, scores, excluded = self._views, self._rows("scores"), self._rows("excluded")
        totals = f"SELECT count(*), min(score), max(score) FROM {scores}"
        self.count, low, high = views.frame(totals).row(0)
        self.listed = self._listed()
        self.edges, self.heights = self._histogram(low, high)
        if self._run.kept > 1 and "pc2" in self.listed.columns:
            # For the biplot. A hash of the keys gives the same sample in any order of the rows.
            points = f"(SELECT {self._keys}, pc1, pc2 FROM {scores})"
            self.points = self._top(points, f"hash({self._keys})", MOST_POINTS)
        self.excluded = self._top(excluded, "reason", MOST_EXCLUDED)
        self.excluded_count = views.count(excluded)
        self.left_out = views.left_out(self._run.period)
        counts = f"SELECT reason, count(*) AS rows FROM {excluded} GROUP BY reason"
        self.reasons = views.frame(f"{counts} ORDER BY rows DESC, reason LIMIT {FEW}")
        if "unusual" in views.present:
            self.unusual = self._top(self._rows("unusual"), "t2 DESC", FEW)
        if "influence" in views.present:
            self.influence = self._top(self._rows("influence"), "mean_shift DESC", FEW)
        self._read_parts()
        self._read_history()

    def _listed(self) -> pl.DataFrame:
        """The ranking or its ends, also kept as the table `listed` for other queries to join."""
        columns = r"COLUMNS(lambda c: NOT regexp_full_match(c, 'pc([3-9]|\d\d+)'))"
        rows = f"SELECT {columns} FROM {self._rows('scores')}"
        if self.count > MOST_LISTED:
            backwards = self._keys.replace(",", " DESC,")
            rows = (
                f"({rows} ORDER BY rank, {self._keys} LIMIT {EACH_END}) UNION ALL "
                f"({rows} ORDER BY rank DESC, {backwards} DESC LIMIT {EACH_END})"
            )
        self._views.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE listed AS "
            f"SELECT row_number() OVER (ORDER BY rank, {self._keys}) - 1 AS row, * FROM ({rows})"
        )
        return self._views.frame(f"SELECT {self._as_text} FROM temp.listed ORDER BY row")

    def _of_listed(self, rows: str) -> str:
        return f"{rows} JOIN (SELECT row, {self._keys} FROM temp.listed) USING ({self._keys})"

    def _histogram(self, low: float, high: float) -> tuple[list[float], list[int]]:
        if not high > low:
            return [], []
        bins = int(np.clip(np.sqrt(self.count), 5, 60))
        place = f"(score - {sql.number(low)}) / {sql.number(high - low)} * {bins}"
        found = self._views.frame(
            f"SELECT least(floor({place})::INTEGER, {bins - 1}) AS bin, count(*) "
            f"FROM {self._rows('scores')} GROUP BY bin"
        )
        heights = dict(found.rows())
        return np.linspace(low, high, bins + 1).tolist(), [heights.get(n, 0) for n in range(bins)]

    def _read_parts(self) -> None:
        """The filled cells, the mean obstacles, and the leaders' ranks under other methods."""
        views = self._views
        if "contributions" in views.present and self._run.setting("missing") != "exclude":
            self.filled = self._count_filled()
        if "obstacles" in views.present:
            means = f"SELECT indicator, avg(obstacle) AS obstacle FROM {self._rows('obstacles')}"
            means += " GROUP BY indicator HAVING count(obstacle) > 0"
            means += " ORDER BY round(avg(obstacle), 12) DESC, indicator"
            self.obstacles = self._run.labelled(views.frame(means))
        if "uncertainty" in views.present:
            rows = f"{self._of_listed(self._rows('uncertainty'))} WHERE row < {MOST_INTERVALS}"
            columns = "row, rank_median, rank_low, rank_high"
            self.uncertainty = views.frame(f"SELECT {columns} FROM {rows} ORDER BY row")
        if "method_ranks" in views.present:
            rows = f"{self._of_listed(self._rows('method_ranks'))} WHERE row < {FEW}"
            self.method_ranks = views.frame(f"SELECT row, method, rank FROM {rows}")

    def _count_filled(self) -> int:
        """A missing category is one value, however many dummies it fills."""
        rows = f"{self._rows('contributions')} WHERE filled"
        counts = self._views.frame(f"SELECT indicator, count(*) FROM {rows} GROUP BY ALL")
        by_source = {self._run.names.source_of(name): count for name, count in counts.rows()}
        return sum(by_source.values())

    def _read_history(self) -> None:
        """Ranks over the periods up to the shown one or, without periods, over the runs."""
        views, published, run = self._views, self._run, self._views.run
        if published.period is not None:
            last = published.periods.index(published.period)
            steps = published.periods[: last + 1] if published.ordered else []
            rows = f"SELECT {self._keys}, {PERIOD} AS step, score, rank"
            rows += f" FROM {views.rows('scores', None)}"
        else:
            # Later runs were rolled back, and other keys name other entities.
            alike = [r for r in views.runs if r.run_id <= run.run_id and r.keys == run.keys]
            steps = [str(other.run_id) for other in alike if other.rows_ranked]
            # The view holds a key as text if some run had it under another type.
            keys = ", ".join(f"TRY_CAST({k.field} AS {k.type}) AS {k.field}" for k in run.keys)
            rows = f"SELECT {keys}, CAST(run_id AS VARCHAR) AS step, score, rank"
            rows += f" FROM {views.rows('history', None)}"
        steps = steps[-min(MOST_STEPS // len(self.listed), 40) :]
        if len(steps) > 1:
            within = self._of_listed(f"(FROM ({rows}) WHERE step IN ({texts(steps)}))")
            self.history = views.frame(f"SELECT row, step, score, rank FROM {within}")
            self.steps, self.movers = steps, self._movers(rows, steps)

    def _movers(self, rows: str, steps: list[str]) -> pl.DataFrame:
        since = "previous_period" if self._run.period else "previous_run_id"
        moves = None
        if "changes" in self._views.present:
            columns = f"* EXCLUDE ({since}), CAST({since} AS VARCHAR) AS since"
            moves = f"(SELECT {columns} FROM {self._rows('changes')})"
        if not (moves and self._views.count(moves)):
            before, after = (f"(FROM ({rows}) WHERE step = {sql.text(s)})" for s in steps[-2:])
            moves = (
                f"(SELECT {self._keys}, a.step AS since, a.rank AS rank_before, "
                "b.rank AS rank_after, b.rank - a.rank AS rank_change, "
                f"b.score - a.score AS score_change FROM {before} AS a JOIN {after} AS b "
                f"USING ({self._keys}))"
            )
        risen = self._top(f"{moves} WHERE rank_change < 0", "rank_change", FEW // 2)
        fallen = self._top(f"{moves} WHERE rank_change > 0", "rank_change DESC", FEW // 2)
        return pl.concat([risen, fallen.reverse()])
