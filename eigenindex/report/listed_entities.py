"""The entities that a paper lists, with their component scores, pillars, periods and obstacles."""

import numpy as np
import polars as pl

from eigenindex.model.batch import PERIOD
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.report.published import Published, Views, texts

MOST_COMPONENTS = 12
MOST_OBSTACLES = 5
MOST_IN_TREE = 5_000


class Standings:
    """Read at once, so that slow writing holds no lock. A frame that the run lacks is empty.

    `listed` has the shown period's ranking or, if that is longer than `most`, its two ends. After
    a whole ranking come the entities that are ranked only in other periods, with no rank. Other
    frames refer to it by its column `row`.
    """

    def __init__(
        self, views: Views, run: Published, most: int, each_end: int, most_periods: int
    ) -> None:
        self._views, self._run = views, run
        self._keys = ", ".join(key.field for key in run.entity)
        self.components = [f"pc{n + 1}" for n in range(min(run.kept, MOST_COMPONENTS))]
        self.count = 0  # of the entities that are ranked in the shown period
        self.periods: list[str] = []  # the latest, up to the shown one
        self.constant: float | None = None  # that completes the contributions, if it is stored
        self.listed = self.pillars = self.history = pl.DataFrame()
        self.obstacles = self.mean_obstacles = self.clustered = self.first = pl.DataFrame()
        self.points: Matrix = np.empty((0, 0))
        if not run.stored.rows_ranked:
            return
        if run.period is not None:
            end = run.periods.index(run.period) + 1 if run.ordered else None
            self.periods = run.periods[:end][-most_periods:]
        self.count = views.count(self._rows("scores"))
        self.each_end = each_end if self.count > most else 0
        self._read_listed(most)
        self._read_parts()
        self._read_clustered()

    @property
    def ranked(self) -> pl.DataFrame:
        """The listed entities that have a rank in the shown period."""
        return self.listed.drop_nulls("rank")

    def _rows(self, view: str) -> str:
        return self._views.rows(view, self._run.period)

    def _over_time(self, view: str) -> str:
        return f"(FROM {self._views.rows(view, None)} WHERE {PERIOD} IN ({texts(self.periods)}))"

    def _of_listed(self, columns: str, rows: str, rest: str = "") -> pl.DataFrame:
        listed = f"(SELECT row, {self._keys} FROM temp.standings)"
        return self._views.frame(
            f"SELECT row, {columns} FROM {rows} JOIN {listed} USING ({self._keys}) {rest}"
        )

    def _as_text(self, rows: str) -> pl.DataFrame:
        keys = ", ".join(f"CAST({k.field} AS VARCHAR) AS {k.field}" for k in self._run.entity)
        return self._views.frame(f"SELECT * REPLACE ({keys}) FROM {rows}")

    def _read_listed(self, most: int) -> None:
        views, keys, scores = self._views, self._keys, self._rows("scores")
        self.first = views.frame(f"FROM {scores} ORDER BY rank, {keys} LIMIT 1")
        # A run that keeps no inputs withholds the components that would give them away.
        self.components = [name for name in self.components if name in self.first.columns]
        named = f"{keys}, label" if "label" in self.first.columns else keys
        own: list[str] = [name for name in ("grade", "cluster") if name in self.first.columns]
        used = self.components if self._run.settings.components_in_score else []
        own += [f"{pc}, rank() OVER (ORDER BY {pc} DESC) AS {pc}_rank" for pc in used]
        rows = f"SELECT {', '.join([named, 'score', 'rank', *own])} FROM {scores}"
        if ends := self.each_end:
            place = f"row_number() OVER (ORDER BY rank, {keys})"
            rows += f" QUALIFY {place} NOT BETWEEN {ends + 1} AND {self.count - ends}"
        elif self.periods:
            others = f"{self._over_time('scores')} ANTI JOIN {scores} USING ({keys})"
            others = f"SELECT DISTINCT ON ({keys}) {named} FROM {others} ORDER BY {keys}, {PERIOD}"
            rows += f" UNION ALL BY NAME ({others} LIMIT {most})"
        views.connection.execute(
            "CREATE OR REPLACE TEMP TABLE standings AS SELECT "
            f"row_number() OVER (ORDER BY rank NULLS LAST, {keys}) - 1 AS row, * FROM ({rows})"
        )
        self.listed = self._as_text("temp.standings ORDER BY row")

    def _read_parts(self) -> None:
        views, run = self._views, self._run
        if len(self.periods) > 1:
            self.history = self._of_listed(f"{PERIOD}, score, rank", self._over_time("scores"))
        if "pillar_scores" in views.present:
            self.pillars = self._of_listed("pillar, score, rank", self._rows("pillar_scores"))
        if "contributions" in views.present:
            rows = f"{self._rows('contributions')} WHERE indicator = '(constant)'"
            found = views.frame(f"SELECT contribution FROM {rows} LIMIT 1")
            self.constant = found.item() if len(found) else 0.0
        if "obstacles" in views.present:
            order = "ORDER BY round(obstacle, 12) DESC, indicator"
            place = f"row_number() OVER (PARTITION BY row {order}) AS place"
            rest = f"WHERE obstacle > 0 QUALIFY place <= {MOST_OBSTACLES}"
            largest = self._of_listed(
                f"indicator, obstacle, {place}", self._rows("obstacles"), rest
            )
            self.obstacles = run.labelled(largest)
            rows = self._over_time("obstacles") if self.periods else self._rows("obstacles")
            step = PERIOD if self.periods else "''"
            means = f"SELECT indicator, {step} AS step, avg(obstacle) FROM {rows} GROUP BY ALL"
            self.mean_obstacles = run.labelled(views.frame(means))

    def _read_clustered(self) -> None:
        """The `points` of Ward's tree and a row for each, unless an earlier run built it."""
        run, fit = self._run, self._run.setting("fit")
        wanted = run.settings.clusters
        if not (wanted and wanted.method == "ward") or run.frozen:
            return
        rows = self._views.rows("scores", run.period if run.per_period else None)
        if isinstance(fit, dict):
            rows = f"(FROM {rows} WHERE {PERIOD} IN ({texts(fit['base'])}))"
        if 1 < self._views.count(rows) <= MOST_IN_TREE:
            found = self._views.folder().model().model_for(run.period or WHOLE).clustering
            assert found  # the settings asked for it
            published = self._as_text(f"{rows} ORDER BY rank, {self._keys}")
            if f"pc{run.kept}" not in published.columns:
                return
            self.points = found.anchors
            self.clustered = published[_places(published.select(pl.col(r"^pc\d+$")), self.points)]


def _places(components: pl.DataFrame, points: Matrix) -> Integers:
    """For each point, a row of its own that has its component scores, but for rounding."""
    width = min(components.width, points.shape[1])
    # Along this direction, two rows lie together only if they are the same.
    direction = np.random.default_rng(0).normal(size=width)
    rows, own = (x[:, :width] @ direction for x in (components.to_numpy(), points))
    order, places = np.argsort(rows, kind="stable"), np.empty(len(own), np.int64)
    ordered, free = rows[order], 0
    for point in np.argsort(own):  # some rows were only scored
        free = max(free, int(np.searchsorted(ordered, own[point] - 1e-12 * np.ptp(own))))
        places[point], free = order[min(free, len(order) - 1)], free + 1
    return places
