"""Each period's ranking as the page's script takes it: a list for each column, best first."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.model.batch import PERIOD
from eigenindex.model.index import WHOLE
from eigenindex.report.blocks import Columns, Table, headed, shortened, visible
from eigenindex.report.explain.entity_profile import rows_of
from eigenindex.report.page import excerpts
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import key_columns, step_name
from eigenindex.results.run_folder import RunFolder

Data = dict[str, Any]  # becomes JSON

_WIDEST_NAME = 100
_READ_WHOLE = 20_000_000  # bytes of a part


class Rankings:
    """The rankings of a run. An entity has one number in all of them, in order of appearance.

    `listed` has the rows that the page holds of each period read so far, with that number as
    `id`. Of a long ranking these are its two ends, and the entities of the period read first.
    """

    def __init__(self, folder: RunFolder, run: Published, shown: excerpts.Entities) -> None:
        self.folder, self.run, self.places = folder, run, shown.places
        self.listed: dict[str, pl.DataFrame] = {}
        self.counts: dict[str, int] = {}
        self._shown, self._fields = shown, [key.field for key in run.entity]
        self._key = pl.concat_str(pl.col(self._fields).cast(pl.String), separator="\x1f")
        self._ids: dict[str, int] = {}
        self._small: dict[str, dict[str, pl.DataFrame] | None] = {}

    def rows(self, part: str, period: str) -> pl.LazyFrame:
        """A part's rows in a period, with the entity as one text in `key`."""
        if part not in self._small:
            self._small[part] = None
            if period != WHOLE and self.folder.size(part) < _READ_WHOLE:
                every = self.folder.read(part).group_by(pl.col(PERIOD).cast(pl.String))
                self._small[part] = {label: rows for (label,), rows in every}
        known = (self._small[part] or {}).get(period)
        rows = rows_of(self.folder, part, period) if known is None else known.lazy()
        return rows.with_columns(key=self._key)

    def beside(self, period: str, rows: pl.LazyFrame) -> pl.DataFrame:
        """Some rows in the order of a period's listed ones, with NULLs for those they lack."""
        keys = self.listed[period].select("key")
        own = rows.filter(pl.col("key").is_in(keys.to_series().implode())).collect()
        return keys.join(own, "key", "left", maintain_order="left")

    def is_whole(self, period: str) -> bool:
        """Whether every ranked entity of a period is listed."""
        return len(self.listed[period]) == self.counts[period]

    def columns(self, say: Language) -> Columns:
        """What the ranking shows after the rank and the names."""
        decimals = max(len(str(self._shown.count - 1)) - 2, 1)
        every = headed(say, score=self.places, interval=0)
        every["uncertainty"] = (say("page.uncertainty"), 0)
        every |= headed(say, percentile=decimals, grade="text", cluster=0, peer_group="text")
        every |= headed(say, peer_rank=0, predicted="any")
        present = next(iter(self.listed.values())).columns
        return {name: column for name, column in every.items() if name in present}

    def read(self, period: str, say: Language) -> Data:
        """A period's ranking, its unranked entities, and the names that are new in it."""
        scores = self.rows("scores", period).drop(r"^pc\d+$", "^t2$", "^residual$", "run_id")
        self.counts[period] = scores.select(pl.len()).collect().item()
        order = ["rank", *self._fields]
        if self.counts[period] > excerpts.MOST_LISTED:
            bare = scores.drop("key")
            ends = (
                bare.sort(order, descending=way).head(excerpts.EACH_END) for way in (False, True)
            )
            pieces = [end.collect().with_columns(key=self._key) for end in ends]
            scores = pl.concat([*pieces, *self._followed(scores)]).unique("key").lazy()
        self.listed[period] = rows = scores.sort(order).collect()
        if "rank_low" in rows.columns:
            rows = rows.with_columns(interval=pl.concat_list("rank_low", "rank_high"))
        if self.folder.has("uncertainty"):
            spans = self.beside(period, self.rows("uncertainty", period))
            ranks = pl.concat_list("rank_low", "rank_high", "rank_median")
            rows = rows.with_columns(spans.select(uncertainty=ranks))
        data: Data = {"label": visible(period), "when": visible(say.period(period))}
        data |= {"count": self.counts[period], "first": len(self._ids), "names": []}
        data["ends"] = excerpts.EACH_END if self.counts[period] > excerpts.MOST_LISTED else 0
        self.listed[period] = rows = self._numbered(rows, data["names"])
        data |= {"id": rows["id"].to_list(), "rank": rows["rank"].to_list()}
        for name, (_, style) in self.columns(say).items():
            data[name] = self._cells(rows[name], style) if name in rows.columns else []
        return data | self._unranked(period, data["names"], say)

    def _followed(self, rows: pl.LazyFrame) -> list[pl.DataFrame]:
        """Those of some rows whose entities are listed in the period that was read first."""
        first = [one["key"].implode() for one in self.listed.values()][:1]
        return [rows.filter(pl.col("key").is_in(keys)).collect() for keys in first]

    def _numbered(self, rows: pl.DataFrame, names: list[list[str]]) -> pl.DataFrame:
        """Rows with their `id`. Entities that had none are added to `names`."""
        fields = [*(["label"] if self.run.setting("label") else []), *self._fields]
        for key, *own in rows.select("key", pl.col(fields).cast(pl.String)).iter_rows():
            if key not in self._ids:
                self._ids[key] = len(self._ids)
                names.append([shortened(text or "", _WIDEST_NAME) for text in own])
        return rows.with_columns(
            id=pl.Series([self._ids[key] for key in rows["key"]], dtype=pl.Int64)
        )

    def _cells(self, column: pl.Series, style: object) -> list[Any]:
        if style == "text":
            return [text and shortened(text, _WIDEST_NAME // 2) for text in column]
        if column.dtype.is_float() and isinstance(style, int):
            # The script ranks one period's scores among another's, which takes more decimals.
            column = column.round(style + 9 * (column.name == "score"))
        return column.to_list()

    def _unranked(self, period: str, names: list[list[str]], say: Language) -> Data:
        if not self.run.stored.rows_excluded:
            return {"unranked": [], "reasons": [], "leftOut": 0}
        every = self.rows("excluded", period)
        count = every.select(pl.len()).collect().item()
        most = excerpts.MOST_LISTED if self.is_whole(period) else excerpts.EACH_END
        pieces = [every.sort(self._fields).head(most).collect()]
        pieces += self._followed(every) if count > most else []
        rows = self._numbered(pl.concat(pieces).unique("key", maintain_order=True), names)
        reasons = {text: n for n, text in enumerate(rows["reason"].unique(maintain_order=True))}
        return {
            "unranked": [(number, reasons[text]) for number, text in rows["id", "reason"].rows()],
            "reasons": [shortened(say.word(self.run.message(text)), 300) for text in reasons],
            "leftOut": count,
        }

    def earlier_runs(self, say: Language) -> dict[str, Data]:
        """Of an index without periods, the listed entities' ranks in the runs before this one."""
        shown, found = self._shown, {}
        ids = [self._ids.get(key) for key in shown.listed.select(self._key).to_series()]
        for step in shown.steps[:-1]:
            rows = shown.history.filter(step=step).sort("rank")
            name = step_name(self.run, step, say)
            found[step] = {"label": name, "when": name, "past": True, "names": []} | {
                "id": [ids[row] for row in rows["row"]],
                "rank": rows["rank"].to_list(),
                "score": rows["score"].round(self.places + 3).to_list(),
            }
        return found

    def top(self, period: str, most: int, say: Language) -> Table:
        """The first rows of a ranking."""
        rows = self.listed[period].head(most)
        columns = headed(say, rank=0) | key_columns(self.run, rows) | self.columns(say)
        cells = ([_cell(value) for value in row] for row in rows.select(*columns).rows())
        return Table("", list(columns.values()), list(cells))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return shortened(value, _WIDEST_NAME)
    if isinstance(value, Sequence):
        return value[0] and Number(f"{value[0]:,}–{value[1]:,}")
    return value
