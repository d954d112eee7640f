"""Cutting and summing the views with a row per entity, in SQL, to the size of a page."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.database import sql
from eigenindex.database.connections import one
from eigenindex.model.batch import PERIOD
from eigenindex.report.content import Entities, Published
from eigenindex.report.published import Views

# A longer ranking is listed by its two ends.
MOST_LISTED = 10_000
EACH_END = 1_000
MOST_POINTS = 3_500
MOST_PARTS = 160_000  # contributions, over all listed entities
MOST_STEPS = 80_000  # earlier ranks, likewise
MOST_EXCLUDED = 200
FEW = 10


def read_entities(views: Views, published: Published) -> Entities:
    """All that a page shows about the entities of the shown period."""
    return _Excerpt(views, published).read()


@dataclass(frozen=True)
class _Excerpt:
    views: Views
    published: Published

    @property
    def keys(self) -> str:
        return ", ".join(key.field for key in self.published.entity)

    @property
    def texts(self) -> str:
        """Every column, with the entity's as text."""
        fields = [key.field for key in self.published.entity]
        return f"* REPLACE ({', '.join(f'CAST({f} AS VARCHAR) AS {f}' for f in fields)})"

    def rows(self, view: str) -> str:
        return self.views.rows(view, self.published.period)

    def top(self, rows: str, order: str, most: int) -> pl.DataFrame:
        first = f"FROM {rows} ORDER BY {order}, {self.keys} LIMIT {most}"
        return self.views.frame(f"SELECT {self.texts} FROM ({first})")

    def read(self) -> Entities:
        if not self.published.stored.rows_ranked:
            return Entities()
        views, scores, excluded = self.views, self.rows("scores"), self.rows("excluded")
        totals = f"SELECT count(*), min(score), max(score) FROM {scores}"
        count, low, high = views.frame(totals).row(0)
        listed = self._listed(count)
        steps, more = self._history(len(listed))
        more |= self._parts(len(listed))
        for view, order in [("unusual", "t2 DESC"), ("influence", "mean_shift DESC")]:
            if view in views.present:
                more[view] = self.top(self.rows(view), order, FEW)
        filled = None
        if "contributions" in views.present and self.published.setting("missing") != "exclude":
            filled = one(
                views.connection, f"SELECT count(*) FROM {self.rows('contributions')} WHERE filled"
            )
        components = ", ".join(f"pc{n}" for n in range(1, min(self.published.kept, 2) + 1))
        # By a hash of the keys: the same sample every time, whatever the order of the rows.
        points = f"(SELECT {self.keys}, {components} FROM {scores})"
        return Entities(
            count,
            listed,
            *self._histogram(count, low, high),
            points=self.top(points, f"hash({self.keys})", MOST_POINTS),
            excluded=self.top(excluded, "reason", MOST_EXCLUDED),
            reasons=views.frame(
                f"SELECT reason, count(*) AS n FROM {excluded} GROUP BY reason "
                f"ORDER BY n DESC, reason LIMIT {FEW}"
            ),
            excluded_count=one(views.connection, f"SELECT count(*) FROM {excluded}"),
            new_categories=views.new_categories(self.published.period),
            filled=filled,
            steps=steps,
            more=more,
        )

    def _listed(self, count: int) -> pl.DataFrame:
        """The ranking or its ends, also kept as the table `listed` for other queries to join."""
        columns = r"COLUMNS(lambda c: NOT regexp_full_match(c, 'pc([3-9]|\d\d+)'))"
        rows = f"SELECT {columns} FROM {self.rows('scores')}"
        if count > MOST_LISTED:
            backwards = self.keys.replace(",", " DESC,")
            rows = (
                f"({rows} ORDER BY rank, {self.keys} LIMIT {EACH_END}) UNION ALL "
                f"({rows} ORDER BY rank DESC, {backwards} DESC LIMIT {EACH_END})"
            )
        self.views.connection.execute(
            f"CREATE TEMP TABLE listed AS SELECT row_number() OVER (ORDER BY rank, {self.keys}) "
            f"- 1 AS row, * FROM ({rows})"
        )
        return self.views.frame(f"SELECT {self.texts} FROM temp.listed ORDER BY row")

    def _of_listed(self, rows: str) -> str:
        return f"{rows} JOIN (SELECT row, {self.keys} FROM temp.listed) USING ({self.keys})"

    def _histogram(self, count: int, low: float, high: float) -> tuple[list[float], list[int]]:
        if not high > low:
            return [], []
        bins = int(np.clip(np.sqrt(count), 5, 60))
        place = f"(score - {sql.number(low)}) / {sql.number(high - low)} * {bins}"
        found = self.views.frame(
            f"SELECT least(floor({place})::INTEGER, {bins - 1}) AS bin, count(*) "
            f"FROM {self.rows('scores')} GROUP BY bin"
        )
        heights = dict(found.rows())
        return np.linspace(low, high, bins + 1).tolist(), [heights.get(n, 0) for n in range(bins)]

    def _parts(self, listed: int) -> dict[str, pl.DataFrame]:
        """What each listed entity's score is made of. With many indicators, the largest parts."""
        views, found = self.views, {}
        if "contributions" in views.present:
            found["contributions"] = views.frame(
                "SELECT row, indicator, value, filled, contribution "
                f"FROM {self._of_listed(self.rows('contributions'))} "
                "QUALIFY row_number() OVER (PARTITION BY row ORDER BY indicator != '(constant)', "
                f"abs(contribution) DESC, indicator) <= {min(MOST_PARTS // listed, 60)} "
                "ORDER BY row, contribution DESC, indicator"
            )
        if "pillar_scores" in views.present:
            found["pillar_scores"] = views.frame(
                "SELECT row, pillar, score, rank "
                f"FROM {self._of_listed(self.rows('pillar_scores'))} ORDER BY row, pillar"
            )
        if "method_ranks" in views.present:
            found["method_ranks"] = views.frame(
                f"SELECT row, method, rank FROM {self._of_listed(self.rows('method_ranks'))} "
                f"WHERE row < {FEW}"
            )
        return found

    def _history(self, listed: int) -> tuple[list[str], dict[str, pl.DataFrame]]:
        """Ranks over the periods up to the shown one or, without periods, over the runs."""
        views, published, run = self.views, self.published, self.views.run
        if published.period is not None:
            last = published.periods.index(published.period)
            steps = published.periods[: last + 1] if published.ordered else []
            rows = f"SELECT {self.keys}, {PERIOD} AS step, score, rank"
            rows += f" FROM {views.rows('scores', None)}"
        else:
            # Later runs were rolled back, and other keys name other entities.
            alike = [r for r in views.runs if r.run_id <= run.run_id and r.keys == run.keys]
            steps = [str(other.run_id) for other in alike if other.rows_ranked]
            # The view holds a key as text if some run had it under another type.
            keys = ", ".join(f"TRY_CAST({k.field} AS {k.type}) AS {k.field}" for k in run.keys)
            rows = f"SELECT {keys}, CAST(run_id AS VARCHAR) AS step, score, rank"
            rows += f" FROM {views.rows('history', None)}"
        steps = steps[-min(MOST_STEPS // listed, 40) :]
        if len(steps) < 2:
            return [], {}
        within = f"(FROM ({rows}) WHERE step IN ({', '.join(map(sql.text, steps))}))"
        history = views.frame(f"SELECT row, step, score, rank FROM {self._of_listed(within)}")
        return steps, {"history": history, "movers": self._movers(rows, steps)}

    def _movers(self, rows: str, steps: list[str]) -> pl.DataFrame:
        since = "previous_period" if self.published.period else "previous_run_id"
        moves = None
        if "changes" in self.views.present:
            moves = (
                f"(SELECT * EXCLUDE ({since}), CAST({since} AS VARCHAR) AS since "
                f"FROM {self.rows('changes')})"
            )
        if not moves or not one(self.views.connection, f"SELECT count(*) FROM {moves}"):
            before, after = (f"(FROM ({rows}) WHERE step = {sql.text(s)})" for s in steps[-2:])
            moves = (
                f"(SELECT {self.keys}, a.step AS since, a.rank AS rank_before, "
                "b.rank AS rank_after, b.rank - a.rank AS rank_change, "
                f"b.score - a.score AS score_change FROM {before} AS a JOIN {after} AS b "
                f"USING ({self.keys}))"
            )
        risen = self.top(f"{moves} WHERE rank_change < 0", "rank_change", FEW // 2)
        fallen = self.top(f"{moves} WHERE rank_change > 0", "rank_change DESC", FEW // 2)
        return pl.concat([risen, fallen.reverse()])
