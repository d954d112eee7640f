"""What a report or a workbook is made from: the public views of the current run.

Entity columns go by k0, k1, … and the period by k_period, as everywhere inside the program.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property, partial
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
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.periods import in_time_order, ordered_together, positions
from eigenindex.report.timeline import Gap, UnrankedPeriod, gaps_between
from eigenindex.report.verdicts import OF_COMPARISONS, compared_nothing
from eigenindex.results.model_json import to_json
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.placement import beside, unpack
from eigenindex.results.store.registry import Run, list_runs, read_format
from eigenindex.results.store.results import Results
from eigenindex.results.views import stored_names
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
# These views describe the observed values. The others describe the values that were analysed.
_OF_OBSERVED = ("indicators", "clusters", "drift")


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
class LeftOut:
    """How many rows were not ranked, by cause."""

    gaps: int = 0
    new_categories: int = 0  # that the model has not seen
    invalid: int = 0


@dataclass(frozen=True)
class Published:
    """A run, and those of its views that have no row per entity. Indicators go by `names`."""

    name: str
    stored: Run
    definition: dict[str, Any]  # as it was when the run was made
    left_out: LeftOut  # in all periods
    periods: list[str]  # with ranked rows; earliest first if `ordered`
    ordered: bool
    period: str | None  # the one that is shown
    tables: dict[str, pl.DataFrame]
    wordings: dict[str, str]  # for a stored English text, its message as JSON
    settings: Settings
    names: IndicatorNames
    unranked_periods: list[UnrankedPeriod]
    mixes_models: bool  # a ledger keeps scores that an earlier model gave
    segment: str | None = None

    @property
    def title(self) -> str:
        """What readers call the index."""
        title = str(self.setting("title") or self.name)
        return title if self.segment is None else f"{title} · {self.segment}"

    def labelled(self, frame: pl.DataFrame, view: str = "") -> pl.DataFrame:
        """Some rows of a view, with the indicators under the names that readers know."""
        name_of = self.names.analysed
        if view in _OF_OBSERVED:
            name_of = self.names.observed
        if self.names.are_the_columns:
            return frame
        columns = [name for name in _NAMING if frame.schema.get(name) == pl.String]
        names = {name for column in columns for name in frame[column].drop_nulls().unique()}
        return frame.with_columns(pl.col(columns).replace({name: name_of(name) for name in names}))

    @property
    def entity(self) -> list[Key]:
        """The columns that name an entity."""
        return [key for key in self.stored.keys if key.field != PERIOD]

    @property
    def per_period(self) -> bool:
        """Whether each period has its own model."""
        return bool(self.setting("fit") == "per_period")

    @property
    def high_is_bad(self) -> bool:
        """Whether rank 1 is the worst off, as in an index of deprivation."""
        return self.settings.high_is_bad

    @property
    def one_model(self) -> bool:
        """Whether one model scored every period, so that their scores are on one scale."""
        return bool(self.periods) and not (self.per_period or self.mixes_models)

    @property
    def frozen(self) -> bool:
        """Whether the model was fitted before this run, by an earlier one or elsewhere."""
        # Under `by`, the run names only the newest of its segments' models.
        noticed = self.has_notice("frozen") or self.has_notice("pinned")
        return noticed or self.stored.model_run_id != self.stored.run_id

    @property
    def gaps(self) -> list[Gap]:
        """Where the run has no period at all, ranked or not."""
        if not (self.periods and self.ordered):
            return []
        labels = [*self.periods, *(period.label for period in self.unranked_periods)]
        return gaps_between(ordered_together(labels, self.stored.keys[-1].type) or self.periods)

    def places_in_time(self, steps: list[str]) -> list[float]:
        """Where a chart puts some of the periods. Runs, and periods without an order, have none."""
        if not (self.periods and self.ordered):
            return []
        place = dict(zip(self.periods, positions(self.periods), strict=True))
        return [place[step] - place[steps[0]] for step in steps]

    def has_notice(self, kind: str) -> bool:
        """Whether the run has a notice of this kind."""
        return kind in self.tables["notices"]["kind"]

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
        """A stored text as a message, with labels. An early run has only the English."""
        known = self.wordings.get(text)
        return self.names.in_message((known and from_json(known)) or text)

    def setting(self, key: str) -> Any:
        """A key of the run's definition, or its default."""
        known = Definition.model_fields.get(key)
        return self.definition.get(key, known.default if known else None)

    def table(self, name: str) -> pl.DataFrame:
        """A view's rows about the shown period or the whole run. Empty if there is no such view."""
        frame = self.labelled(self.tables.get(name, pl.DataFrame()), name)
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


def _without_comparisons(tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    of_ranks = ("methods", "method_correlations", "leave_one_out")
    kept = {view: rows for view, rows in tables.items() if view not in of_ranks}
    kept["notices"] = tables["notices"].filter(~pl.col("kind").is_in(OF_COMPARISONS))
    figure = pl.col("statistic").str.contains("^(rank_interval|uncertainty)_")
    kept["diagnostics"] = tables["diagnostics"].filter(~figure)
    return kept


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

    def _inner_names(self, view: str) -> dict[str, str]:
        """For each column of a view, the name that it has inside the program."""
        columns = self.connection.sql(f"FROM {self.relation(view)}").columns
        return stored_names(view, columns, self.run.keys, self._per_period)

    @cached_property
    def _per_period(self) -> bool:
        return bool(json.loads(self.run.definition).get("fit") == "per_period")

    def rows(self, view: str, period: str | None) -> str:
        """SQL for a view's rows of one period, or of all, under inner names. The period is text."""
        select, where = [], ""
        for column, name in self._inner_names(view).items():
            value = f"v.{sql.name(column)}"
            if name == PERIOD:
                value = f"CAST({value} AS VARCHAR)"
                if period is not None:
                    where = f" WHERE {value} IS NULL OR {value} = {sql.text(period)}"
            select.append(f"{value} AS {sql.name(name)}")
        return f"(SELECT {', '.join(select)} FROM {self.relation(view)} AS v{where})"

    def frame(self, query: str) -> pl.DataFrame:
        """The rows of a query."""
        return pl.DataFrame(self.connection.sql(query).pl())

    def count(self, rows: str) -> int:
        """The number of some rows."""
        return int(self.frame(f"SELECT count(*) FROM {rows}").item())

    def left_out(self, period: str | None) -> LeftOut:
        """The unranked rows of a period, or of all."""
        if not self.run.rows_excluded:
            return LeftOut()
        indicators = json.loads(self.run.definition)["indicators"]
        categorical = (name for name, keys in indicators.items() if keys.get("categorical"))
        new = texts(msg("excluded.new_category", name=name) for name in categorical)
        # Reasons are stored in English, and each of an invalid row begins with that word.
        total, new_categories, invalid = self.frame(
            f"SELECT count(*), count(*) FILTER (reason IN ({new or 'NULL'})), "
            f"count(*) FILTER (starts_with(reason, 'invalid')) FROM {self.rows('excluded', period)}"
        ).row(0)
        return LeftOut(total - new_categories - invalid, new_categories, invalid)

    def _unranked_periods(self, ranked: list[str]) -> list[UnrankedPeriod]:
        if not (ranked and self.run.rows_excluded):
            return []
        counts = (
            f"SELECT {PERIOD}, reason, count(*) AS n FROM {self.rows('excluded', None)} "
            f"WHERE trim({PERIOD}) <> '' AND {PERIOD} NOT IN ({texts(ranked)}) GROUP BY ALL"
        )
        commonest = f"SELECT {PERIOD}, first(reason ORDER BY n DESC, reason) FROM ({counts})"
        reasons = dict(self.frame(f"{commonest} GROUP BY ALL ORDER BY ALL").rows())
        in_order = ordered_together(reasons, self.run.keys[-1].type) or reasons
        return [UnrankedPeriod(label, reasons[label]) for label in in_order]

    @cached_property
    def _mixes_models(self) -> bool:
        """Whether a ledger has scores from before its model was fitted anew.

        Only the run that refitted has a notice of that. Later it shows in scores that are older
        than the model, and whose inputs were dropped because they belong to another.
        """
        if "ledger" not in self.present or self._per_period:
            return False
        if self.count(f"{self.rows('notices', None)} WHERE kind = 'ledger_refitted'"):
            return True
        older = f"valid_to IS NULL AND run_id < {self.run.model_run_id}"
        if not self.count(f"{self.rows('ledger', None)} WHERE {older}"):
            return False
        folder = self.folder()
        if not folder.has("inputs"):
            return self.run.model_run_id != self.run.run_id
        return folder.rows("inputs") < folder.rows("scores")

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
            tables[view] = self.frame(f"FROM {self.rows(view, only)}")
        tables["notices"] = self.frame(f"FROM {self.rows('notices', None)}")
        if compared_nothing(tables.get("methods", pl.DataFrame())):
            tables = _without_comparisons(tables)
        # A model of an early version was fitted with other defaults than its keys have today.
        settings = settings_of(run).as_fitted(set(tables["diagnostics"]["statistic"]))
        return Published(
            name=self.name,
            stored=run,
            definition=json.loads(run.definition),
            left_out=self.left_out(None),
            periods=periods,
            ordered=ordered,
            period=period,
            tables=tables,
            wordings=self.wordings,
            settings=settings,
            names=IndicatorNames(settings),
            unranked_periods=self._unranked_periods(periods),
            mixes_models=self._mixes_models,
            segment=self.segment[1] if self.segment else None,
        )

    def copy(self, view: str, typed: bool = False) -> Path:
        """A view as a Parquet file in reading order, so that slow writing holds no lock.

        Keys of unusual types become text, unless `typed` and Parquet can hold them exactly.
        """
        if view not in self.present:
            names = sorted(self.present)
            facts = {"view": view, "hint": suggest(view, names), "known": listed(names, 40)}
            raise refusal("export.no_table", run_id=self.run.run_id, name=self.name, **facts)
        relation = self.connection.sql(f"FROM {self.relation(view)}")
        columns, select = relation.columns, []
        for column, kind in zip(columns, map(str, relation.types), strict=True):
            target = kind if typed and kind.startswith(_PARQUET_KEEPS) else travel_type(kind)
            select.append(f"CAST(v.{sql.name(column)} AS {target}) AS {sql.name(column)}")
        order = self._reading_order(view)
        target_file = self.scratch / f"{view}.parquet"
        self.connection.execute(
            f"COPY (SELECT {', '.join(select)} FROM {self.relation(view)} AS v "
            f"{'ORDER BY ' if order else ''}{', '.join(order)}) TO {sql.text(target_file)} "
            "(FORMAT parquet, KV_METADATA {generator: 'eigenindex'})"
        )
        return target_file

    def _reading_order(self, view: str) -> list[str]:
        """SQL that sorts a view `v` with ranks, or with all the keys. Others stay as they are."""
        column = {name: f"v.{sql.name(shown)}" for shown, name in self._inner_names(view).items()}
        fields = [key.field for key in self.run.keys]
        if "rank" not in column and not column.keys() >= set(fields):
            return []
        order = [
            SEGMENT,
            PERIOD,
            "pillar",
            "method",
            "rank",
            *fields,
            "indicator",
            *list(column)[:1],
        ]
        if view == "history":
            order.insert(0, "run_id")
        if PERIOD in column:
            column[PERIOD] = self._latest_first(column[PERIOD])
        return [column[name] for name in dict.fromkeys(order) if name in column]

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
