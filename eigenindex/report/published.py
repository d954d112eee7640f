"""What a report or a workbook is made from: the public views of the current run.

Entity columns go by k0, k1, … and the period by k_period, as everywhere inside the program.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import category, travel_type
from eigenindex.database.connections import Connection, attach, scratch_database
from eigenindex.errors import refusal, suggest
from eigenindex.messages import listed, msg, quoted
from eigenindex.messages.message import from_json
from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.model.periods import in_time_order
from eigenindex.results.placement import beside, unpack
from eigenindex.results.registry import Run, list_runs, read_format
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store import Results
from eigenindex.results.stored import to_json
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables import VIEWS

T = TypeVar("T")

# These views have no row per entity, and so can be read whole.
_SMALL = [name for name, table in VIEWS.items() if table.sheet in ("model", "analysis")]
_OVER_TIME = ("drift", "migration", "validation")
_PARQUET_KEEPS = ("TIMESTAMP", "DECIMAL", "UUID")


# The columns of those views that name indicators.
_NAMING = ("indicator", "other", "term")


def settings_of(run: Run) -> Settings:
    """The statistical settings that a run was made with."""
    keys = json.loads(run.definition)
    return Settings.model_validate({k: v for k, v in keys.items() if k in Settings.model_fields})


def segments_named(segments: Mapping[str | None, T], wanted: str | None) -> Mapping[str | None, T]:
    """All the segments of a run, or the one that is wanted."""
    if wanted is None:
        return segments
    if None in segments:
        raise refusal("segments.none")
    if wanted not in segments:
        raise refusal("segments.unknown", name=wanted, segments=quoted(segments, 30))
    return {wanted: segments[wanted]}


def named(key: str, label: object) -> str:
    """An entity's name in a sentence."""
    return key if label in (None, key) else f"{label} ({key})"


@dataclass(frozen=True)
class Published:
    """A run, and those of its views that have no row per entity. Indicators go by their labels."""

    name: str
    stored: Run
    definition: dict[str, Any]  # as it was when the run was made
    new_categories: int  # rows left out for a category that the model has not seen
    periods: list[str]  # with ranked rows; earliest first if `ordered`
    ordered: bool
    period: str | None  # the one that is shown
    tables: dict[str, pl.DataFrame]
    wordings: dict[str, str]  # for a stored English text, its message as JSON
    settings: Settings
    segment: str | None = None

    @property
    def title(self) -> str:
        """What readers call the index."""
        title = str(self.setting("title") or self.name)
        return title if self.segment is None else f"{title} · {self.segment}"

    def labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame with labels in place of the indicators' names."""
        if not any(one.label for one in self.settings.indicators.values()):
            return frame
        columns = [name for name in _NAMING if frame.schema.get(name) == pl.String]
        names = {name for column in columns for name in frame[column].drop_nulls()}
        return frame.with_columns(pl.col(columns).replace(self.settings.shown_names(names)))

    @property
    def entity(self) -> list[Key]:
        """The columns that name an entity."""
        return [key for key in self.stored.keys if key.field != PERIOD]

    @property
    def per_period(self) -> bool:
        """Whether each period has its own model."""
        return bool(self.setting("fit") == "per_period")

    @property
    def rotated(self) -> bool:
        """Whether the reported components are rotated."""
        return "rotated_variance" in self.table("components").columns

    @property
    def kept(self) -> int:
        """The number of kept components."""
        return int(self.table("components")["kept"].sum())

    @property
    def finished(self) -> str:
        """When the run ended."""
        assert self.stored.finished_at is not None
        return f"{self.stored.finished_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    def message(self, text: str) -> str:
        """A stored text as a message. An early run has only the English."""
        known = self.wordings.get(text)
        return (known and from_json(known)) or text

    def setting(self, key: str) -> Any:
        """A key of the run's definition, or its default."""
        known = Definition.model_fields.get(key)
        return self.definition.get(key, known.default if known else None)

    def table(self, name: str) -> pl.DataFrame:
        """A view's rows about the shown period or the whole run. Empty if there is no such view."""
        frame = self.labelled(self.tables.get(name, pl.DataFrame()))
        if PERIOD not in frame.columns:
            return frame
        return frame.filter(pl.col(PERIOD).is_null() | (pl.col(PERIOD) == self.period)).drop(PERIOD)

    @property
    def pooled(self) -> bool:
        """Whether several periods share one model."""
        return len(self.periods) > 1 and not self.per_period

    def figures(self, statistic: str) -> dict[str | None, float | None]:
        """A statistic's values in the diagnostics, by subject."""
        rows = self.table("diagnostics").filter(pl.col("statistic") == statistic)
        return dict(rows.select("subject", "value").rows())

    def figure(self, statistic: str) -> float | None:
        """A statistic about the whole fit, where it is defined."""
        return self.figures(statistic).get(None)

    @property
    def few_rows(self) -> bool:
        """Whether the model was fitted to no more rows than it has indicators."""
        return 0 < (self.figure("fitted_rows") or 0) <= len(self.table("weights"))

    def label(self, row: dict[str, Any]) -> str:
        """An entity's name. A bare number is given with its column, or it would read as a rank."""
        name = row.get("label") or " / ".join(str(row[key.field]) for key in self.entity)
        return f"{self.entity[0].name} {name}" if name.isdecimal() else name


def texts(values: Iterable[str]) -> str:
    """Some texts as the items of a list in SQL."""
    return ", ".join(map(sql.text, values))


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
    folder: Callable[[], RunFolder]  # gets at the run's files
    segment: tuple[Key, str] | None = None  # they are then seen as that segment's alone

    def relation(self, view: str) -> str:
        """A view in SQL."""
        name = f"main.{sql.name(f'{self.name}_{view}')}"
        if not self.segment or view in ("runs", "attempts"):
            return name
        by, label = sql.name(self.segment[0].name), sql.text(self.segment[1])
        return f"(SELECT * EXCLUDE ({by}) FROM {name} WHERE {category(by)} = {label})"

    def each(self) -> dict[str | None, "Views"]:
        """The views of every segment or, without `by`, these."""
        by, *keys = self.run.keys
        if by.field != SEGMENT:
            return {None: self}
        counts = f"SELECT {category(sql.name(by.name))}, count(*) FROM"
        each = (
            f"{counts} {self.relation(view)} GROUP BY ALL ORDER BY ALL"
            for view in ("scores", "excluded")
        )
        ranked, left = (dict(self.frame(query).rows()) for query in each)
        runs = [
            replace(run, key_columns=to_json(run.keys[1:]))
            for run in self.runs
            if run.keys[0] == by
        ]
        own = replace(self.run, key_columns=to_json(keys))
        return {
            label: replace(
                self,
                run=replace(own, rows_ranked=n, rows_excluded=left.get(label, 0)),
                runs=runs,
                folder=partial(self._folder_of, label),
                segment=(by, label),
            )
            for label, n in ranked.items()
        }

    def _folder_of(self, segment: str) -> RunFolder:
        return self.folder().of(segment)

    def rows(self, view: str, period: str | None, entities: bool = True) -> str:
        """SQL for a view's rows of one period, or of all, with the keys under inner names.

        The period becomes text. `entities` is off for views that are not about entities.
        """
        fields = {k.name: k.field for k in self.run.keys if entities or k.field == PERIOD}
        select, where = [], ""
        for column in self.connection.sql(f"FROM {self.relation(view)}").columns:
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

    def count(self, rows: str) -> int:
        """The number of some rows."""
        return int(self.frame(f"SELECT count(*) FROM {rows}").item())

    def new_categories(self, period: str | None) -> int:
        """How many rows of a period, or of all, have a category that the model has not seen."""
        indicators = json.loads(self.run.definition)["indicators"]
        categorical = (name for name, one in indicators.items() if one.get("categorical"))
        reasons = [msg("excluded.new_category", name=name) for name in categorical]
        if not (reasons and self.run.rows_excluded):
            return 0
        return self.count(f"{self.rows('excluded', period)} WHERE reason IN ({texts(reasons)})")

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
        tables = {}
        for view in filter(self.present.__contains__, _SMALL):
            only = None if every_period or view in _OVER_TIME else period
            tables[view] = self.frame(f"FROM {self.rows(view, only, False)}")
        tables["notices"] = self.frame(f"FROM {self.relation('notices')}")
        definition, new = json.loads(run.definition), self.new_categories(None)
        return Published(
            self.name,
            run,
            definition,
            new,
            periods,
            ordered,
            period,
            tables,
            self.wordings,
            settings_of(run),
            self.segment[1] if self.segment else None,
        )

    def copy(self, view: str, typed: bool = False) -> Path:
        """A view as a Parquet file in reading order, so that slow writing holds no lock.

        Keys of unusual types become text, unless `typed` and Parquet can hold them exactly.
        """
        if view not in self.present:
            names = sorted(self.present)
            facts = {"view": view, "hint": suggest(view, names), "known": listed(names, 40)}
            raise refusal("export.no_table", run_id=self.run.run_id, name=self.name, **facts)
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
            if (by := self.run.keys[0]).field == SEGMENT:
                order.insert(view == "history", f"v.{sql.name(by.name)}")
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
        return f"list_position([{texts(self.periods()[0])}], {column}) DESC, {column}"


@contextmanager
def current_views(results: Results, translated: bool = False) -> Iterator[Views]:
    """Open the views of an index's current run, with its wordings if it is to be translated."""
    wordings = results.open(results.find(results.runs())).folder.wordings if translated else {}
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
        files = partial(unpack, connection, run, results.scratch)
        files = partial(beside, path, run) if run.folder else files
        yield Views(connection, name, run, runs, present, results.scratch, wordings, files)
