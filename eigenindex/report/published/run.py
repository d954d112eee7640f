"""A published run as a document sees it: its settings, its periods and its small views.

Sections ask a `Published` run for a view's rows and for facts about the fit. It holds everything
in memory, so it can be used after the results have been closed.
"""

import json
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import polars as pl

from eigenindex.messages.message import message_from_json
from eigenindex.model.batch import PERIOD, Key
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.periods import ordered_together, positions
from eigenindex.report.published.left_out import LeftOut
from eigenindex.report.timeline import Gap, UnrankedPeriod, gaps_between
from eigenindex.results.store.registry import Run
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings

# In any view, a text column with one of these names holds names of indicators.
_INDICATOR_COLUMNS = ("indicator", "other", "term")
# These views describe the values as observed. All others describe them as they were analysed.
_VIEWS_OF_OBSERVED_VALUES = ("indicators", "clusters", "drift")


def label_with_key(key: str, label: object) -> str:
    """Give an entity's name for a sentence: its label with its key, or only the key.

    >>> label_with_key("FR", "France")
    'France (FR)'
    """
    if label in (None, key):
        return key
    return f"{label} ({key})"


@dataclass(frozen=True, kw_only=True)
class Published:
    """A run, or one segment of it, as seen in one period.

    Attributes:
        name: The index's name.
        stored: The run's row in the list of runs. Under `by`, its counts are the segment's.
        definition: The definition as it was when the run was made.
        settings: The statistical settings that describe the run's model.
        names: What readers call each indicator.
        periods: The periods with ranked rows. An index without a period column has none.
        ordered: Whether the periods have an order in time. They are then listed earliest first.
        period: The period that the document shows.
        lone_periods: The periods in which a single row is ranked.
        unranked_periods: The periods in which no row could be ranked.
        left_out: The rows that were not ranked, in all periods.
        mixes_models: Whether a ledger keeps scores that an earlier model gave.
        tables: Each view that has no row per entity, as stored. Most sections want `table`.
        wordings: For each stored English text, its message as JSON.
        segment: The segment's label, under `by`.
    """

    name: str
    stored: Run
    definition: dict[str, Any]
    settings: Settings
    names: IndicatorNames
    periods: list[str]
    ordered: bool
    period: str | None
    lone_periods: list[str]
    unranked_periods: list[UnrankedPeriod]
    left_out: LeftOut
    mixes_models: bool
    tables: dict[str, pl.DataFrame]
    wordings: dict[str, str]
    segment: str | None = None

    def table(self, view: str) -> pl.DataFrame:
        """Give a view's rows about the shown period or the whole run, without a period column.

        Indicators are under the names that readers know. The frame is empty if the run has no
        such view.
        """
        rows = self.over_time(view)
        if PERIOD not in rows.columns:
            return rows
        period = pl.col(PERIOD)
        return rows.filter(period.is_null() | (period == self.period)).drop(PERIOD)

    def over_time(self, view: str) -> pl.DataFrame:
        """Give a view's rows as `table` does, but for all periods, with their column `k_period`.

        Some views are loaded for the shown period only. `Views.published` says which.
        """
        return self.labelled(self.tables.get(view, pl.DataFrame()), view)

    def has_rows(self, view: str) -> bool:
        """Tell whether `table` has any row for a view."""
        return len(self.table(view)) > 0

    def labelled(self, frame: pl.DataFrame, view: str = "") -> pl.DataFrame:
        """Give some rows of a view with the indicators under the names that readers know."""
        if self.names.are_the_columns:
            return frame
        name_of = self.names.analysed
        if view in _VIEWS_OF_OBSERVED_VALUES:
            name_of = self.names.observed
        columns = [name for name in _INDICATOR_COLUMNS if frame.schema.get(name) == pl.String]
        labels: dict[str, str] = {}
        for column in columns:
            labels |= {name: name_of(name) for name in frame[column].drop_nulls().unique()}
        return frame.with_columns(pl.col(columns).replace(labels))

    def figures(self, statistic: str) -> dict[str | None, float | None]:
        """Give a statistic's values in the diagnostics, by subject. None is the whole fit."""
        rows = self.table("diagnostics").filter(statistic=statistic)
        return dict(rows.select("subject", "value").rows())

    def figure(self, statistic: str) -> float | None:
        """Give a statistic about the whole fit, or None where it is not defined."""
        return self.figures(statistic).get(None)

    def has_notice(self, kind: str) -> bool:
        """Tell whether the run has a notice of this kind, in any period."""
        return kind in self.tables["notices"]["kind"]

    def notice_facts(self, kind: str) -> list[dict[str, Any]]:
        """Give the facts of each notice of this kind about the whole run or the shown period."""
        notices = self.tables["notices"].filter(kind=kind)["period", "facts"].rows()
        return [json.loads(facts) for period, facts in notices if period in (None, self.period)]

    def setting(self, key: str) -> Any:
        """Give a key of the run's definition as plain data, or its default if it was not set."""
        if key in self.definition:
            return self.definition[key]
        if key in Definition.model_fields:
            return Definition.model_fields[key].default
        return None

    def message(self, text: str) -> str:
        """Give the message behind a stored English text, with labels in place of columns.

        A text that was stored without its message stays as it is.
        """
        if text in self.wordings:
            text = message_from_json(self.wordings[text]) or text
        return self.names.in_message(text)

    def label(self, row: dict[str, Any]) -> str:
        """Give the name of a row's entity.

        A bare number comes after the name of its column, or it would read as a rank.
        """
        name = row.get("label") or " / ".join(str(row[key.field]) for key in self.entity)
        if name.isdecimal():
            return f"{self.entity[0].name} {name}"
        return name

    @property
    def title(self) -> str:
        """What readers call the index, with the segment if there is one."""
        title = str(self.setting("title") or self.name)
        if self.segment is None:
            return title
        return f"{title} · {self.segment}"

    @property
    def finished(self) -> str:
        """When the run ended, as documents print it."""
        assert self.stored.finished_at is not None
        return f"{self.stored.finished_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    @property
    def entity(self) -> list[Key]:
        """The key columns that name an entity."""
        return [key for key in self.stored.keys if key.field != PERIOD]

    @property
    def period_column(self) -> str:
        """The user's name for the period column, in a run that has periods."""
        return self.stored.period_key.name

    @property
    def high_is_bad(self) -> bool:
        """Whether rank 1 is the worst off, as in an index of deprivation."""
        return self.settings.high_is_bad

    @property
    def per_period(self) -> bool:
        """Whether each period has its own model."""
        return bool(self.setting("fit") == "per_period")

    @property
    def pooled(self) -> bool:
        """Whether several periods share one model."""
        return len(self.periods) > 1 and not self.per_period

    @property
    def one_model(self) -> bool:
        """Whether one model scored every period, so that their scores are on one scale."""
        return bool(self.periods) and not (self.per_period or self.mixes_models)

    @property
    def frozen(self) -> bool:
        """Whether the model was fitted before this run, by an earlier one or elsewhere."""
        # Under `by`, the run's row names only the newest of its segments' models.
        if self.has_notice("frozen") or self.has_notice("pinned"):
            return True
        return self.stored.model_run_id != self.stored.run_id

    @property
    def rotated(self) -> bool:
        """Whether the reported components are rotated."""
        return "rotated_variance" in self.table("components").columns

    @property
    def kept(self) -> int:
        """The number of kept components."""
        return int(self.table("components")["kept"].sum())

    @property
    def few_rows(self) -> bool:
        """Whether the model was fitted to no more rows than it has indicators."""
        fitted_rows = self.figure("fitted_rows") or 0
        return 0 < fitted_rows <= len(self.table("weights"))

    @property
    def gaps(self) -> list[Gap]:
        """The places in time where the run has no period at all, ranked or not."""
        if not (self.periods and self.ordered):
            return []
        labels = [*self.periods, *(period.label for period in self.unranked_periods)]
        in_order = ordered_together(labels, self.stored.period_key.type)
        return gaps_between(in_order or self.periods)

    def places_in_time(self, steps: list[str]) -> list[float]:
        """Give how far some periods lie after the first of them, for the axis of a chart.

        The list is empty where the steps are runs, or periods without an order.
        """
        if not (self.periods and self.ordered):
            return []
        position_of = dict(zip(self.periods, positions(self.periods), strict=True))
        return [position_of[step] - position_of[steps[0]] for step in steps]
