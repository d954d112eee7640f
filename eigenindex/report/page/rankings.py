"""Each period's ranking as the page's script takes it: a list for each column, best first.

The rankings are read from the run's files, which is quicker than querying the views once for each
period. An entity has one number, its `id`, in all of them, so its name is held only once.
"""

from typing import Any

import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.model.batch import PERIOD
from eigenindex.model.index import WHOLE
from eigenindex.report.blocks import Column, Columns, Style, Table, shortened, term_columns, visible
from eigenindex.report.explain.entity_profile import rows_of
from eigenindex.report.page.templates import Json
from eigenindex.report.published import Published, excerpts
from eigenindex.report.sections.prose.periods import step_name
from eigenindex.report.sections.tables.entities import key_columns
from eigenindex.results.tables import RunTables

_WIDEST_NAME = 100
_WIDEST_GROUP_NAME = 50
_WIDEST_REASON = 300
# A stored table with fewer figures, about 20 MB, is read once and not again for each period.
_MOST_FIGURES_READ_WHOLE = 2_500_000
# These stored tables have a list in each row, with up to a figure for each indicator.
_TABLES_OF_LISTS = ("inputs", "steps", "pillar_lists")
# The script ranks one period's scores among another's, which takes more decimals than it shows.
_EXTRA_SCORE_DECIMALS = 9


class Rankings:
    """The rankings of a run, which are read one period at a time, the shown period first.

    Of a long ranking, the page lists the two ends and the entities that the shown period lists.
    An index without periods has one ranking, under the period `WHOLE`.

    Attributes:
        folder: The run's files.
        run: The run as seen in the shown period.
        places: The decimals with which scores are shown.
        listed: The listed rows of each period that has been read, with their `key` and `id`.
        counts: The number of ranked entities in each of those periods.
    """

    def __init__(self, folder: RunTables, run: Published, shown: excerpts.EntityExcerpts) -> None:
        self.tables = folder
        self.run = run
        self.places = shown.places
        self.listed: dict[str, pl.DataFrame] = {}
        self.counts: dict[str, int] = {}
        self._shown = shown
        self._fields = [key.field for key in run.entity]
        self._key = pl.concat_str(pl.col(self._fields).cast(pl.String), separator="\x1f")
        self._id_of: dict[str, int] = {}
        self._names: list[list[str]] = []  # by id: any label, and then the keys
        self._rows_by_period: dict[str, dict[str, pl.DataFrame]] = {}

    def rows(self, table: str, period: str) -> pl.LazyFrame:
        """Give a stored table's rows in a period, with the entity as one text in `key`."""
        if table not in self._rows_by_period:
            self._rows_by_period[table] = self._read_whole_if_small(table)
        in_memory = self._rows_by_period[table].get(period)
        if in_memory is None:
            return rows_of(self.tables, table, period).with_columns(key=self._key)
        return in_memory.lazy().with_columns(key=self._key)

    def _read_whole_if_small(self, table: str) -> dict[str, pl.DataFrame]:
        if not self.run.periods:
            return {}
        figures_per_row = len(self.tables.columns(table))
        if table in _TABLES_OF_LISTS:
            figures_per_row += len(self.run.settings.indicators)
        most_rows = self.run.stored.rows_ranked + self.run.stored.rows_excluded
        if most_rows * figures_per_row > _MOST_FIGURES_READ_WHOLE:
            return {}
        by_period = self.tables.read(table).group_by(pl.col(PERIOD).cast(pl.String))
        return {period: rows for (period,), rows in by_period}

    def of_listed(self, table: str, period: str, *conditions: pl.Expr) -> pl.DataFrame:
        """Give a stored table's row for each listed entity of a period, in the ranking's order.

        An entity has nulls if it has no row that meets the `conditions`.
        """
        keys = self.listed[period].select("key")
        is_listed = pl.col("key").is_in(keys.to_series().implode())
        rows = self.rows(table, period).filter(is_listed, *conditions).collect()
        return keys.join(rows, on="key", how="left", maintain_order="left")

    def is_whole(self, period: str) -> bool:
        """Tell whether every ranked entity of a period is listed."""
        return len(self.listed[period]) == self.counts[period]

    def naming_columns(self) -> Columns:
        """Declare the columns that name an entity."""
        return key_columns(self.run, self._shown.listed)

    def columns(self, say: Language) -> Columns:
        """Declare what the ranking shows after the rank and the names."""
        # With these decimals, neighbours in the ranking have different percentiles.
        percentile_decimals = max(len(str(self._shown.count - 1)) - 2, 1)
        columns = term_columns(say, score=self.places, interval=0)
        columns["uncertainty"] = Column(say("page.uncertainty"), 0)
        columns |= term_columns(say, percentile=percentile_decimals, grade="text", cluster=0)
        columns |= term_columns(say, peer_group="text", peer_rank=0, predicted="any")
        present = self.listed[self.run.period or WHOLE].columns
        return {name: column for name, column in columns.items() if name in present}

    def read(self, period: str, say: Language) -> Json:
        """Read a period for the script.

        Beside a list for each column, the result has the ranking's `count`, the length of its
        `ends` if it is cut, and the entities that were left out. `names` are those of the entities
        that no period before has had, whose ids begin with `first`.
        """
        first_new_id = len(self._names)
        self._read_listed(period)
        rows = self.listed[period]
        unranked = self._read_unranked(period, say)
        data: Json = {
            "label": visible(period),
            "when": visible(say.period(period)),
            "count": self.counts[period],
            "first": first_new_id,
            "names": self._names[first_new_id:],
            "ends": excerpts.EACH_END if self._is_long(period) else 0,
            "id": rows["id"].to_list(),
            "rank": rows["rank"].to_list(),
        }
        for name, column in self.columns(say).items():
            data[name] = []
            if name in rows.columns:
                data[name] = _script_values(rows[name], column.style)
        return data | unranked

    def _is_long(self, period: str) -> bool:
        return self.counts[period] > excerpts.MOST_LISTED

    def _read_listed(self, period: str) -> None:
        """Read the rows that the page lists for a period into `listed`, and count all its rows."""
        scores = self.rows("scores", period).drop(r"^pc\d+$", "^t2$", "^residual$", "run_id")
        self.counts[period] = scores.select(pl.len()).collect().item()
        order = ["rank", *self._fields]
        if self._is_long(period):
            # The key is made anew for the ends alone, which spares making it for every row.
            without_key = scores.drop("key")
            top = without_key.sort(order).head(excerpts.EACH_END)
            bottom = without_key.sort(order, descending=True).head(excerpts.EACH_END)
            ends = pl.concat([top.collect(), bottom.collect()]).with_columns(key=self._key)
            scores = self._with_followed(ends, scores).lazy()
        self.listed[period] = self._with_ids(scores.sort(order).collect())

        rows = self.listed[period]
        if "rank_low" in rows.columns:
            rows = rows.with_columns(interval=pl.concat_list("rank_low", "rank_high"))
        if self.tables.has("uncertainty"):
            ranks = pl.concat_list("rank_low", "rank_high", "rank_median")
            rows = rows.with_columns(
                self.of_listed("uncertainty", period).select(uncertainty=ranks)
            )
        self.listed[period] = rows

    def _with_followed(self, excerpt: pl.DataFrame, all_rows: pl.LazyFrame) -> pl.DataFrame:
        """An excerpt with the rows of the entities that the shown period lists, so none is lost."""
        shown = self.listed.get(self.run.period or WHOLE)
        if shown is not None:
            followed = all_rows.filter(pl.col("key").is_in(shown["key"].implode())).collect()
            excerpt = pl.concat([excerpt, followed])
        return excerpt.unique("key", maintain_order=True)

    def _with_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows with their `id`. A new entity gets the next one, and its names are kept."""
        fields = self._fields
        if self.run.setting("label"):
            fields = ["label", *fields]
        for key, *names in rows.select("key", pl.col(fields).cast(pl.String)).iter_rows():
            if key not in self._id_of:
                self._id_of[key] = len(self._names)
                self._names.append([shortened(name or "", _WIDEST_NAME) for name in names])
        ids = [self._id_of[key] for key in rows["key"]]
        return rows.with_columns(id=pl.Series(ids, dtype=pl.Int64))

    def _read_unranked(self, period: str, say: Language) -> Json:
        """The `unranked` entities with their positions in `reasons`, and the count `leftOut`."""
        if not self.run.stored.rows_excluded:
            return {"unranked": [], "reasons": [], "leftOut": 0}
        excluded = self.rows("excluded", period)
        count = excluded.select(pl.len()).collect().item()
        most = excerpts.EACH_END
        if self.is_whole(period):
            most = excerpts.MOST_LISTED
        rows = excluded.sort(self._fields).head(most).collect()
        if count > most:
            rows = self._with_followed(rows, excluded)
        # Rows with a repeated key are all excluded, and are one entity here.
        rows = self._with_ids(rows.unique("key", maintain_order=True))
        reasons = rows["reason"].unique(maintain_order=True)
        position_of = {reason: position for position, reason in enumerate(reasons)}
        worded = [say.word(self.run.message(reason)) for reason in reasons]
        return {
            "unranked": [(id_, position_of[reason]) for id_, reason in rows["id", "reason"].rows()],
            "reasons": [shortened(reason, _WIDEST_REASON) for reason in worded],
            "leftOut": count,
        }

    def earlier_runs(self, say: Language) -> dict[str, Json]:
        """Give the listed entities' ranks in each earlier run, for an index without periods."""
        shown = self._shown
        ids = [self._id_of.get(key) for key in shown.listed.select(self._key).to_series()]
        runs = {}
        for step in shown.steps[:-1]:
            rows = shown.history.filter(step=step).sort("rank")
            name = step_name(self.run, step, say)
            runs[step] = {
                "label": name,
                "when": name,
                "past": True,
                "names": [],
                "id": [ids[row] for row in rows["row"]],
                "rank": rows["rank"].to_list(),
                "score": rows["score"].round(self.places + 3).to_list(),
            }
        return runs

    def top(self, period: str, most: int, say: Language) -> Table:
        """Give the first rows of a ranking as a table."""
        columns = term_columns(say, rank=0) | self.naming_columns() | self.columns(say)
        rows = self.listed[period].head(most).select(*columns).rows()
        return Table("", list(columns.values()), [list(map(_table_cell, row)) for row in rows])


def _script_values(column: pl.Series, style: Style) -> list[Any]:
    """A column without the letters and digits that the script has no use for."""
    if style == "text":
        return [text and shortened(text, _WIDEST_GROUP_NAME) for text in column]
    if not (column.dtype.is_float() and isinstance(style, int)):
        return column.to_list()
    if column.name == "score":
        return column.round(style + _EXTRA_SCORE_DECIMALS).to_list()
    return column.round(style).to_list()


def _table_cell(value: object) -> object:
    """A value for a table's cell. A list begins with the two ends of a range of ranks."""
    if isinstance(value, str):
        return shortened(value, _WIDEST_NAME)
    if not isinstance(value, list):
        return value
    low, high, *_ = value
    if low is None:
        return None
    return Number(f"{low:,}–{high:,}")
