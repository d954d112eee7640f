"""Reading the public views of the current run through one read-only connection."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import travel_type
from eigenindex.database.connections import Connection, attach, scratch_database
from eigenindex.errors import refusal, suggest
from eigenindex.messages import listed, msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.periods import in_time_order
from eigenindex.report.content import Published
from eigenindex.results.registry import Run, list_runs, read_format
from eigenindex.results.store import Results
from eigenindex.schemas.tables import VIEWS

# These views have no row per entity, and so can be read whole.
_SMALL = [name for name, table in VIEWS.items() if table.sheet in ("model", "analysis")]
_PARQUET_KEEPS = ("TIMESTAMP", "DECIMAL", "UUID")


@dataclass(frozen=True)
class Views:
    """The views of one run. Nobody can change them while the connection is open."""

    connection: Connection
    name: str
    run: Run
    runs: list[Run]
    present: frozenset[str]
    scratch: Path
    wordings: dict[str, str]

    def relation(self, view: str) -> str:
        """A view's name in SQL."""
        return f"main.{sql.name(f'{self.name}_{view}')}"

    def columns(self, view: str) -> list[str]:
        """A view's columns."""
        return self.connection.sql(f"FROM {self.relation(view)}").columns

    def rows(self, view: str, period: str | None, entities: bool = True) -> str:
        """SQL for a view's rows of one period, or of all, with the keys under inner names.

        The period becomes text. `entities` is off for views that are not about entities.
        """
        fields = {k.name: k.field for k in self.run.keys if entities or k.field == PERIOD}
        select, where = [], ""
        for column in self.columns(view):
            value = f"v.{sql.name(column)}"
            if fields.get(column) == PERIOD:
                value = f"CAST({value} AS VARCHAR)"
                if period is not None:
                    where = f" WHERE {value} IS NULL OR {value} = {sql.text(period)}"
            select.append(f"{value} AS {sql.name(fields.get(column, column))}")
        return f"(SELECT {', '.join(select)} FROM {self.relation(view)} AS v{where})"

    def frame(self, query: str) -> pl.DataFrame:
        """The rows of a query."""
        return pl.DataFrame(self.connection.sql(query).pl())

    def new_categories(self, period: str | None) -> int:
        """How many rows of a period, or of all, have a category that the model has not seen."""
        indicators = json.loads(self.run.definition)["indicators"]
        reasons = [
            msg("excluded.new_category", name=name)
            for name, one in indicators.items()
            if one.get("categorical")
        ]
        if not (reasons and self.run.rows_excluded):
            return 0
        rows = (
            f"{self.rows('excluded', period)} WHERE reason IN ({', '.join(map(sql.text, reasons))})"
        )
        return int(self.frame(f"SELECT count(*) FROM {rows}").item())

    def periods(self) -> tuple[list[str], bool]:
        """The periods with ranked rows, and whether they are in order of time."""
        key = self.run.keys[-1]
        if key.field != PERIOD:
            return [], True
        found = self.frame(
            f"SELECT CAST(p AS VARCHAR) FROM (SELECT DISTINCT {sql.name(key.name)} AS p "
            f"FROM {self.relation('scores')}) ORDER BY p"
        )
        labels = found.to_series().to_list()
        in_order = in_time_order(labels, key.type)
        return in_order or labels, in_order is not None

    def published(self, period: str | None = None, every_period: bool = False) -> Published:
        """The run as seen in a period, by default the latest. The tables may hold every period."""
        run = self.run
        periods, ordered = self.periods()
        if period is not None and not periods:
            raise refusal("export.no_periods", name=self.name)
        if period is not None and period not in periods:
            raise refusal("export.no_such_period", period=period, periods=listed(periods, 30))
        period = period or (periods[-1] if periods else None)
        tables = {
            view: self.frame(f"FROM {self.rows(view, None if every_period else period, False)}")
            for view in _SMALL
            if view in self.present
        }
        tables["notices"] = self.frame(f"FROM {self.relation('notices')}")
        definition, new = json.loads(run.definition), self.new_categories(None)
        return Published(
            self.name,
            run,
            definition,
            run.keys,
            new,
            periods,
            ordered,
            period,
            tables,
            self.wordings,
        )

    def copy(self, view: str, typed: bool = False) -> Path:
        """A view as a Parquet file in reading order, so that slow writing holds no lock.

        Keys of unusual types become text, unless `typed` and Parquet can hold them exactly.
        """
        if view not in self.present:
            known = sorted(self.present)
            raise refusal(
                "export.no_table",
                run_id=self.run.run_id,
                name=self.name,
                view=view,
                hint=suggest(view, known),
                known=listed(known, 40),
            )
        keys = {key.name: key for key in self.run.keys}
        relation = self.connection.sql(f"FROM {self.relation(view)}")
        columns, select = relation.columns, []
        for column, kind in zip(columns, map(str, relation.types), strict=True):
            target = kind if typed and kind.startswith(_PARQUET_KEEPS) else travel_type(kind)
            select.append(f"CAST(v.{sql.name(column)} AS {target}) AS {sql.name(column)}")
        order = []
        if "rank" in columns or keys.keys() <= set(columns):
            first = ["run_id"] if view == "history" else ["pillar", "method"]
            order = [f"v.{name}" for name in first if name in columns and name not in keys]
            if (last := self.run.keys[-1]).field == PERIOD and last.name in columns:
                order.insert(view == "history", self._latest_first(f"v.{sql.name(last.name)}"))
            rest = ["rank", *keys, "indicator", columns[0]]
            order += [f"v.{sql.name(name)}" for name in rest if name in columns]
        target_file = self.scratch / f"{view}.parquet"
        self.connection.execute(
            f"COPY (SELECT {', '.join(select)} FROM {self.relation(view)} AS v "
            f"{'ORDER BY ' if order else ''}{', '.join(order)}) TO {sql.text(target_file)} "
            "(FORMAT parquet, KV_METADATA {generator: 'eigenindex'})"
        )
        return target_file

    def _latest_first(self, column: str) -> str:
        if self.run.keys[-1].type != "VARCHAR":
            return f"{column} DESC"
        labels = ", ".join(map(sql.text, self.periods()[0]))
        return f"list_position([{labels}], {column}) DESC, {column}"


@contextmanager
def current_views(results: Results, translated: bool = False) -> Iterator[Views]:
    """Open the views of an index's current run, with its wordings if it is to be translated."""
    wordings: dict[str, str] = {}
    if translated and (folder := results.open(results.find(results.runs())).folder).has("wordings"):
        wordings = dict(folder.read("wordings").select("text", "message").rows())
    path, name = results.path, results.definition.name
    if not path.exists():
        results.find([])
    with closing(scratch_database(results.scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        attach(connection, path, results.definition.lock_timeout, results.notify)
        # Large views read files beside the database, which may have moved since they were made.
        connection.execute(f"SET VARIABLE eigenindex_folder = {sql.text(path.parent)}")
        runs = [] if read_format(connection, path) is None else list_runs(connection, results.index)
        run = results.find(runs)
        own = connection.sql(
            "SELECT view_name FROM duckdb_views() WHERE database_name = current_database() "
            "AND schema_name = 'main' AND ends_with(comment, ?)",
            params=[f" (eigenindex: {results.index})"],
        )
        present = frozenset(view[len(name) + 1 :] for (view,) in own.fetchall())
        yield Views(connection, name, run, runs, present, results.scratch, wordings)
