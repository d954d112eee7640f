"""Querying the views of one run while its results are open.

`Views` gives SQL for a view's rows under the inner names of the keys, narrows all views to one
segment, reads the small views into a `Published` run, and copies a view to a file for export.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import category, travel_type
from eigenindex.database.connections import Connection
from eigenindex.errors import refusal, suggest
from eigenindex.messages import listed
from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.periods import in_time_order, ordered_together
from eigenindex.report.published.left_out import LeftOut, count_by_cause, message_codes
from eigenindex.report.published.run import Published
from eigenindex.report.timeline import UnrankedPeriod
from eigenindex.results.model_json import to_json
from eigenindex.results.store.registry import Run
from eigenindex.results.stored_settings import settings_of
from eigenindex.results.tables import RunTables
from eigenindex.results.upgrade.report_tables import upgrade_report_tables
from eigenindex.results.views.columns import stored_names
from eigenindex.schemas.tables import VIEWS

# These views describe whole runs, and so have no column for the segment.
_VIEWS_WITHOUT_SEGMENTS = ("runs", "attempts")
# Keys of these types would travel as text, but Parquet can hold them exactly.
_TYPES_THAT_PARQUET_KEEPS = ("TIMESTAMP", "DECIMAL", "UUID")


def sql_text_list(values: Iterable[str]) -> str:
    """Write some texts as the items of a list in SQL.

    >>> print(sql_text_list(["a", "it's"]))
    'a', 'it''s'
    """
    return ", ".join(map(sql.text, values))


@dataclass(frozen=True)
class Segment:
    """One value of the `by` column."""

    key: Key
    label: str


@dataclass(frozen=True, kw_only=True)
class Views:
    """The views of one run. Nobody can change them while the connection is open.

    Attributes:
        connection: A scratch database with the results attached for reading.
        name: The index's name, with which the name of each view begins.
        run: The current run. For a segment, it has that segment's counts and no `by` key.
        runs: Every stored run, oldest first.
        present: The views that the run has, without the index's name.
        scratch: A folder for copies of views.
        wordings: For each stored English text, its message as JSON, if those were read.
        stored_tables: Gives the run's files, which hold more than the views show.
        segment: The only segment that these views show, if they are narrowed to one.
    """

    connection: Connection
    name: str
    run: Run
    runs: list[Run]
    present: frozenset[str]
    scratch: Path
    wordings: dict[str, str]
    stored_tables: Callable[[], RunTables]
    segment: Segment | None = None

    def relation(self, view: str) -> str:
        """Give SQL for a view as users see it. A segment's rows come without the `by` column."""
        name = f"main.{sql.name(f'{self.name}_{view}')}"
        if self.segment is None or view in _VIEWS_WITHOUT_SEGMENTS:
            return name
        by = sql.name(self.segment.key.name)
        label = sql.text(self.segment.label)
        return f"(SELECT * EXCLUDE ({by}) FROM {name} WHERE {category(by)} = {label})"

    def rows(self, view: str, period: str | None) -> str:
        """Give SQL for a view's rows in one period, or in all, under the inner column names.

        The period column becomes text. Rows without a period belong to every period.
        """
        selected = []
        where = ""
        for column, inner_name in self._inner_names(view).items():
            value = f"v.{sql.name(column)}"
            if inner_name == PERIOD:
                value = f"CAST({value} AS VARCHAR)"
                if period is not None:
                    where = f" WHERE {value} IS NULL OR {value} = {sql.text(period)}"
            selected.append(f"{value} AS {sql.name(inner_name)}")
        return f"(SELECT {', '.join(selected)} FROM {self.relation(view)} AS v{where})"

    def frame(self, query: str) -> pl.DataFrame:
        """Run a query, and give its rows."""
        return pl.DataFrame(self.connection.sql(query).pl())

    def count(self, rows: str) -> int:
        """Count the rows of a relation in SQL, which may end with a WHERE clause."""
        return int(self.frame(f"SELECT count(*) FROM {rows}").item())

    def _inner_names(self, view: str) -> dict[str, str]:
        """For each column of a view, the name that it has inside the program."""
        columns = self.connection.sql(f"FROM {self.relation(view)}").columns
        return stored_names(view, columns, self.run.keys, self._per_period)

    @cached_property
    def _per_period(self) -> bool:
        return bool(json.loads(self.run.definition).get("fit") == "per_period")

    def each(self) -> dict[str | None, "Views"]:
        """Give the views of each segment by its label, or these views under None without `by`.

        A segment's views look like those of an index of its own, so no section knows of segments.
        """
        by, *other_keys = self.run.keys
        if by.field != SEGMENT:
            return {None: self}
        rows_excluded = self._rows_by_segment("excluded", by)
        runs = [
            replace(run, key_columns=to_json(run.keys[1:]))
            for run in self.runs
            if run.keys[0] == by
        ]
        segments: dict[str | None, Views] = {}
        for label, rows_ranked in self._rows_by_segment("scores", by).items():
            run = replace(
                self.run,
                key_columns=to_json(other_keys),
                rows_ranked=rows_ranked,
                rows_excluded=rows_excluded.get(label, 0),
            )
            folder = partial(self._tables_of, label)
            segment = Segment(by, label)
            segments[label] = replace(
                self, run=run, runs=runs, stored_tables=folder, segment=segment
            )
        return segments

    def _rows_by_segment(self, view: str, by: Key) -> dict[str, int]:
        counts = f"SELECT {category(sql.name(by.name))}, count(*) FROM {self.relation(view)}"
        return dict(self.frame(f"{counts} GROUP BY ALL ORDER BY ALL").rows())

    def _tables_of(self, segment: str) -> RunTables:
        return self.stored_tables().of(segment)

    def periods(self) -> tuple[list[str], bool]:
        """Give the periods with ranked rows, and whether they could be put in order of time."""
        labels = list(self._rows_ranked_by_period)
        if not labels:
            return [], True
        in_order = in_time_order(labels, self.run.period_key.type)
        if in_order is None:
            return labels, False
        return in_order, True

    @cached_property
    def _rows_ranked_by_period(self) -> dict[str, int]:
        if not self.run.has_periods:
            return {}
        key = self.run.period_key
        counts = f"SELECT {sql.name(key.name)} AS p, count(*) AS n FROM {self.relation('scores')}"
        query = f"SELECT CAST(p AS VARCHAR), n FROM ({counts} GROUP BY ALL) ORDER BY p"
        return dict(self.frame(query).rows())

    def published(self, period: str | None = None, every_period: bool = False) -> Published:
        """Read the run as seen in a period, by default the latest.

        Every view without a row per entity is read. One that is declared per period is read for
        all periods, so that a section can show its course. One that can be large, as each period's
        correlations or a roll-up can, is read only for the shown period unless `every_period`.

        Raises:
            EigenindexError: If the run has no ranked row in `period`.
        """
        periods, ordered = self.periods()
        if period is not None and not periods:
            raise refusal("export.no_periods", name=self.name)
        if period is not None and period not in periods:
            raise refusal("export.no_such_period", period=period, periods=listed(periods, 30))
        latest = next(reversed(periods), None)
        period = period or latest
        tables = self._small_views(None if every_period else period)
        tables = upgrade_report_tables(tables, latest)
        settings = settings_of(self.run).as_fitted(set(tables["diagnostics"]["statistic"]))
        return Published(
            name=self.name,
            stored=self.run,
            definition=json.loads(self.run.definition),
            settings=settings,
            names=IndicatorNames(settings),
            periods=periods,
            ordered=ordered,
            period=period,
            lone_periods=[label for label in periods if self._rows_ranked_by_period[label] == 1],
            unranked_periods=self._unranked_periods(periods),
            left_out=self.left_out(None),
            mixes_models=self._mixes_models,
            tables=tables,
            wordings=self.wordings,
            segment=self.segment.label if self.segment else None,
        )

    def _small_views(self, period: str | None) -> dict[str, pl.DataFrame]:
        tables = {}
        for view, spec in VIEWS.items():
            if view not in self.present or spec.grain in ("row", "entity"):
                continue
            if spec.grain == "period" and not spec.labelled:
                rows = self.rows(view, None)
            else:
                rows = self.rows(view, period)
            tables[view] = self.frame(f"FROM {rows}")
        return tables

    def left_out(self, period: str | None) -> LeftOut:
        """Count the rows that were not ranked in a period, or in all, by their cause."""
        if not self.run.rows_excluded:
            return LeftOut()
        excluded = self.rows("excluded", period)
        reasons = self.frame(f"SELECT reason, count(*) AS rows FROM {excluded} GROUP BY reason")
        return count_by_cause(reasons, self._message_codes)

    @cached_property
    def _message_codes(self) -> pl.DataFrame:
        return message_codes(self.stored_tables())

    def _unranked_periods(self, ranked: list[str]) -> list[UnrankedPeriod]:
        """The periods that have only excluded rows, each with its commonest reason."""
        if not (ranked and self.run.rows_excluded):
            return []
        counts = (
            f"SELECT {PERIOD}, reason, count(*) AS n FROM {self.rows('excluded', None)} "
            f"WHERE trim({PERIOD}) <> '' AND {PERIOD} NOT IN ({sql_text_list(ranked)}) GROUP BY ALL"
        )
        commonest = f"SELECT {PERIOD}, first(reason ORDER BY n DESC, reason) FROM ({counts})"
        reasons = dict(self.frame(f"{commonest} GROUP BY ALL ORDER BY ALL").rows())
        in_order = ordered_together(reasons, self.run.period_key.type) or reasons
        return [UnrankedPeriod(label, reasons[label]) for label in in_order]

    @cached_property
    def _mixes_models(self) -> bool:
        """Whether a ledger has scores from before its model was fitted anew.

        Only the run that refitted has a notice of that. Later it shows in scores that are older
        than the model, and whose inputs were dropped because they belong to another model.
        """
        if "ledger" not in self.present or self._per_period:
            return False
        if self.count(f"{self.rows('notices', None)} WHERE kind = 'ledger_refitted'"):
            return True
        older_than_model = f"valid_to IS NULL AND run_id < {self.run.model_run_id}"
        if not self.count(f"{self.rows('ledger', None)} WHERE {older_than_model}"):
            return False
        folder = self.stored_tables()
        if not folder.has("inputs"):
            return self.run.model_run_id != self.run.run_id
        return self.count(folder.relation("inputs")) < self.count(folder.relation("scores"))

    def copy(self, view: str, typed: bool = False) -> Path:
        """Copy a view to a Parquet file in reading order, so that slow writing holds no lock.

        Keys of unusual types become text, unless `typed` and Parquet can hold them exactly.

        Raises:
            EigenindexError: If the run has no such view.
        """
        if view not in self.present:
            names = sorted(self.present)
            raise refusal(
                "export.no_table",
                run_id=self.run.run_id,
                name=self.name,
                view=view,
                hint=suggest(view, names),
                known=listed(names, 40),
            )
        relation = self.connection.sql(f"FROM {self.relation(view)}")
        selected = []
        for column, sql_type in zip(relation.columns, map(str, relation.types), strict=True):
            target_type = travel_type(sql_type)
            if typed and sql_type.startswith(_TYPES_THAT_PARQUET_KEEPS):
                target_type = sql_type
            selected.append(f"CAST(v.{sql.name(column)} AS {target_type}) AS {sql.name(column)}")
        query = f"SELECT {', '.join(selected)} FROM {self.relation(view)} AS v"
        order = self._reading_order(view)
        if order:
            query += f" ORDER BY {', '.join(order)}"
        file = self.scratch / f"{view}.parquet"
        options = "FORMAT parquet, KV_METADATA {generator: 'eigenindex'}"
        self.connection.execute(f"COPY ({query}) TO {sql.text(file)} ({options})")
        return file

    def _reading_order(self, view: str) -> list[str]:
        """SQL that sorts a view `v` that has ranks or all the keys. Others keep their order."""
        sort_keys = {
            inner_name: f"v.{sql.name(column)}"
            for column, inner_name in self._inner_names(view).items()
        }
        key_fields = [key.field for key in self.run.keys]
        if "rank" not in sort_keys and not sort_keys.keys() >= set(key_fields):
            return []
        first_column = next(iter(sort_keys))
        order = [SEGMENT, PERIOD, "pillar", "method", "rank", *key_fields, "indicator"]
        order.append(first_column)
        if view == "history":
            order.insert(0, "run_id")
        if PERIOD in sort_keys:
            sort_keys[PERIOD] = self._latest_first(sort_keys[PERIOD])
        return [sort_keys[name] for name in dict.fromkeys(order) if name in sort_keys]

    def _latest_first(self, column: str) -> str:
        """SQL that sorts by a period column. Text such as 2020-9 does not sort by itself."""
        if self.run.period_key.type != "VARCHAR":
            return f"{column} DESC"
        periods, _ = self.periods()
        return f"list_position([{sql_text_list(periods)}], {column}) DESC, {column}"
