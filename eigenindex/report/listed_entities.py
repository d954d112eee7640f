"""The entities that a paper or a workbook lists, with all that its tables show of them.

Everything is read from the views at once, so that the slow writing of a document holds no lock on
the results. The SQL uses the program's inner names: k0, k1, … for the entity's columns.
"""

from itertools import chain

import numpy as np
import polars as pl

from eigenindex.model.batch import PERIOD
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.report.published import Published, Views, sql_text_list

# As many components as a printed table has room for, and as many obstacles for each entity.
MOST_COMPONENTS = 12
MOST_OBSTACLES = 5
# Ward's tree is built again for its chart, at a cost that grows with the square of its rows.
MOST_IN_TREE = 5_000

# Equal rows can get component scores that differ in the last bit, in a few variants at most.
_MOST_VARIANTS = 16


class ListedEntities:
    """The listed entities of one period, and their figures. A frame that the run lacks is empty.

    Attributes:
        count: How many entities are ranked in the shown period.
        each_end: How many are listed from each end of the ranking, or 0 if it is listed whole.
        listed: The shown period's ranking, or its two ends. After a whole ranking come the
            entities that are ranked only in other periods, with no rank. The frames `history`,
            `pillars` and `obstacles` refer to it by its column `row`.
        first: The leader's row of the scores, with every column.
        components: The columns of component scores that can be shown: pc1, pc2, ….
        periods: The latest periods, up to the shown one.
        history: The score and rank of each listed entity in each of those periods.
        pillars: Its score and rank in each pillar.
        obstacles: Its largest obstacles, numbered by `place`.
        mean_obstacles: Each indicator's mean obstacle over all entities, by period as `step`.
        constant: What completes the contributions to a score, or None if those are not stored.
        points: The (n, components) scores from which Ward's tree was built, if this run built one.
        clustered: The row of the scores that belongs to each of those points.
    """

    def __init__(
        self, views: Views, run: Published, most: int, each_end: int, most_periods: int
    ) -> None:
        """Read a ranking whole if it has at most `most` entities, and else `each_end` of each end.

        `most_periods` limits how far `history` goes back.
        """
        self._views = views
        self._run = run
        self._keys = ", ".join(key.field for key in run.entity)
        self.count = 0
        self.each_end = 0
        self.listed = pl.DataFrame()
        self.first = pl.DataFrame()
        self.components = [f"pc{n + 1}" for n in range(min(run.kept, MOST_COMPONENTS))]
        self.periods: list[str] = []
        self.history = pl.DataFrame()
        self.pillars = pl.DataFrame()
        self.obstacles = pl.DataFrame()
        self.mean_obstacles = pl.DataFrame()
        self.constant: float | None = None
        self.points: Matrix = np.empty((0, 0))
        self.clustered = pl.DataFrame()
        if not run.stored.rows_ranked:
            return

        scores = self._in_shown_period("scores")
        self.periods = _periods_so_far(run)[-most_periods:]
        self.count = views.count(scores)
        if self.count > most:
            self.each_end = each_end
        self.first = views.frame(f"FROM {scores} ORDER BY rank, {self._keys} LIMIT 1")
        # A run that keeps no inputs withholds the components that would give them away.
        self.components = [name for name in self.components if name in self.first.columns]
        self._read_listed(most)
        self._read_figures()
        self._read_tree()

    @property
    def ranked(self) -> pl.DataFrame:
        """The listed entities that have a rank in the shown period."""
        return self.listed.drop_nulls("rank")

    def _in_shown_period(self, view: str) -> str:
        """SQL for a view's rows of the shown period."""
        return self._views.rows(view, self._run.period)

    def _in_periods(self, view: str, periods: list[str]) -> str:
        """SQL for a view's rows of some periods."""
        return f"(FROM {self._views.rows(view, None)} WHERE {PERIOD} IN ({sql_text_list(periods)}))"

    def _with_keys_as_text(self, rows: str) -> pl.DataFrame:
        casts = [f"CAST({key.field} AS VARCHAR) AS {key.field}" for key in self._run.entity]
        return self._views.frame(f"SELECT * REPLACE ({', '.join(casts)}) FROM {rows}")

    def _of_listed(self, columns: str, rows: str, clauses: str = "") -> pl.DataFrame:
        """Some columns of those rows that are of listed entities, each with its `row`."""
        listed = f"(SELECT row, {self._keys} FROM temp.listed)"
        return self._views.frame(
            f"SELECT row, {columns} FROM {rows} JOIN {listed} USING ({self._keys}) {clauses}"
        )

    def _read_listed(self, most: int) -> None:
        """Read `listed`, and keep it as a temporary table that later queries join with."""
        keys = self._keys
        scores = self._in_shown_period("scores")
        naming = keys
        if "label" in self.first.columns:
            naming += ", label"
        query = f"SELECT {naming}, {', '.join(self._score_columns())} FROM {scores}"
        if self.each_end:
            position = f"row_number() OVER (ORDER BY rank, {keys})"
            middle = f"{self.each_end + 1} AND {self.count - self.each_end}"
            query += f" QUALIFY {position} NOT BETWEEN {middle}"
        elif self.periods:
            unranked_now = (
                f"SELECT DISTINCT ON ({keys}) {naming} "
                f"FROM {self._in_periods('scores', self.periods)} "
                f"ANTI JOIN {scores} USING ({keys}) ORDER BY {keys}, {PERIOD} LIMIT {most}"
            )
            query += f" UNION ALL BY NAME ({unranked_now})"
        self._views.connection.execute(
            "CREATE OR REPLACE TEMP TABLE listed AS SELECT "
            f"row_number() OVER (ORDER BY rank NULLS LAST, {keys}) - 1 AS row, * FROM ({query})"
        )
        self.listed = self._with_keys_as_text("temp.listed ORDER BY row")

    def _score_columns(self) -> list[str]:
        """SQL for the figures in `listed`. A component is among them if the score uses any."""
        columns = ["score", "rank"]
        columns += [name for name in ("grade", "cluster") if name in self.first.columns]
        if self._run.settings.components_in_score:
            for name in self.components:
                columns += [name, f"rank() OVER (ORDER BY {name} DESC) AS {name}_rank"]
        return columns

    def _read_figures(self) -> None:
        """Read what the other views have on the listed entities."""
        present = self._views.present
        if len(self.periods) > 1:
            scores = self._in_periods("scores", self.periods)
            self.history = self._of_listed(f"{PERIOD}, score, rank", scores)
        if "pillar_scores" in present:
            pillar_scores = self._in_shown_period("pillar_scores")
            self.pillars = self._of_listed("pillar, score, rank", pillar_scores)
        if "contributions" in present:
            self.constant = self._constant()
        if "obstacles" in present:
            self.obstacles = self._run.labelled(self._largest_obstacles())
            self.mean_obstacles = self._run.labelled(self._mean_obstacles())

    def _constant(self) -> float:
        """The constant among the contributions. It has no row where it is 0."""
        rows = f"{self._in_shown_period('contributions')} WHERE indicator = '(constant)'"
        constant = self._views.frame(f"SELECT contribution FROM {rows} LIMIT 1")
        if constant.is_empty():
            return 0.0
        return float(constant.item())

    def _largest_obstacles(self) -> pl.DataFrame:
        # Rounded, so that obstacles which are equal but for rounding error go by their names.
        order = "ORDER BY round(obstacle, 12) DESC, indicator"
        return self._of_listed(
            f"indicator, obstacle, row_number() OVER (PARTITION BY row {order}) AS place",
            self._in_shown_period("obstacles"),
            f"WHERE obstacle > 0 QUALIFY place <= {MOST_OBSTACLES}",
        )

    def _mean_obstacles(self) -> pl.DataFrame:
        if self.periods:
            rows = self._in_periods("obstacles", self.periods)
            step = PERIOD
        else:
            rows = self._in_shown_period("obstacles")
            step = "''"
        query = f"SELECT indicator, {step} AS step, avg(obstacle) FROM {rows} GROUP BY ALL"
        return self._views.frame(query)

    def _read_tree(self) -> None:
        """Read `points` and `clustered`. A frozen model's rows may no longer be in the run."""
        run = self._run
        clusters = run.settings.clusters
        if not (clusters and clusters.method == "ward") or run.frozen:
            return
        fitted_rows = self._scores_of_fitted_periods()
        if not 1 < self._views.count(fitted_rows) <= MOST_IN_TREE:
            return
        scores = self._with_keys_as_text(f"{fitted_rows} ORDER BY rank, {self._keys}")
        if f"pc{run.kept}" not in scores.columns:
            return
        clustering = self._views.stored_tables().model().model_for(run.period or WHOLE).clustering
        assert clustering  # the settings asked for it
        self.points = clustering.anchors
        components = scores.select(pl.col(r"^pc\d+$")).to_numpy()
        self.clustered = scores[matching_rows(components, self.points)]

    def _scores_of_fitted_periods(self) -> str:
        """SQL for the scores of the periods that the shown period's model was fitted on."""
        fit = self._run.setting("fit")
        if isinstance(fit, dict):
            return self._in_periods("scores", fit["base"])
        if self._run.per_period:
            return self._in_shown_period("scores")
        return self._views.rows("scores", None)


def _periods_so_far(run: Published) -> list[str]:
    """The ranked periods up to the shown one or, if they have no order, all of them."""
    if run.period is None:
        return []
    if not run.ordered:
        return run.periods
    return run.periods[: run.periods.index(run.period) + 1]


def matching_rows(components: Matrix, points: Matrix) -> list[int]:
    """For each point, the position of a row that has its component scores, but for rounding.

    A model stores the points that it clustered without their keys, so they are found by value.
    Equal points get different rows. There may be more rows than points, since a row of weight 0
    is scored and not fitted.

    >>> rows = np.array([[0.0, 1.0], [2.0, 2.0], [5.0, 5.0], [2.0, 2.0]])
    >>> matching_rows(rows, np.array([[2.0, 2.0], [0.0, 1.0], [2.0, 2.0]]))
    [1, 0, 3]
    """
    from scipy.spatial import KDTree  # slow to import, and only this chart needs it

    width = min(components.shape[1], points.shape[1])
    distinct, groups = np.unique(components[:, :width], axis=0, return_inverse=True)
    rows_of_group: list[list[int]] = [[] for _ in distinct]
    for position, group in enumerate(groups):
        rows_of_group[group].append(position)
    neighbours = range(1, min(_MOST_VARIANTS, len(distinct)) + 1)
    _, nearest_groups = KDTree(distinct).query(points[:, :width], k=list(neighbours))

    untaken = [iter(rows) for rows in rows_of_group]
    positions = []
    for candidates in nearest_groups.tolist():
        free_rows = chain.from_iterable(untaken[group] for group in candidates)
        positions.append(next(free_rows, rows_of_group[candidates[0]][0]))
    return positions
