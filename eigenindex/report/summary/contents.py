"""What a summary holds, and the charts that can be drawn from its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart, migration_chart, scree_chart, weights_chart

# How a run ended. "checked" and "preview" published nothing.
Status = Literal["published", "unchanged", "rolled_back", "checked", "preview"]

# A summary is read on one screen. It shows this many leaders of a long list, such as the ranking.
TOP_ROWS = 10
# And no more rows than this of a table that is best seen whole, such as the weights.
MOST_ROWS = 30


@dataclass(frozen=True)
class SummaryTable:
    """A small table of plain values: text, int, float or None. Of a panel it shows one `period`."""

    title: str
    headers: list[str]
    rows: list[tuple[Any, ...]]
    period: str | None = None


def headings(*names: str) -> list[str]:
    """The headings of some columns of a `SummaryTable`, by their names in the catalogue."""
    return [msg(f"heading.{name}", name=name) for name in names]


@dataclass(frozen=True)
class Summary:
    """The outcome of a run.

    Attributes:
        name: The index's name.
        status: How the run ended.
        run_id: The run that is now current, or None after a check or a preview.
        results: The results database.
        headline: One sentence on what happened.
        tables: Those that apply, under the names of their artifacts, such as "ranking".
        notices: The level and the text of each warning and note.
        query: SQL that shows the whole ranking.
        rows_ranked: How many rows were ranked, in all periods and segments.
        rows_excluded: How many were left out.
        files: The report and the workbook, where this run wrote them.
        plans: After a check, what a run would do with each segment, in words.
    """

    name: str
    status: Status
    run_id: int | None
    results: Path
    headline: str
    tables: dict[str, SummaryTable]
    notices: list[tuple[str, str]]
    query: str
    rows_ranked: int = 0
    rows_excluded: int = 0
    files: tuple[Path, ...] = ()
    plans: tuple[str, ...] = ()

    @cached_property
    def charts(self) -> dict[str, str]:
        """Its charts in English as self-contained SVG, by title. They are drawn on first use."""
        return self.charts_in(Language("en"))

    def charts_in(self, say: Language) -> dict[str, str]:
        """Like `charts`, in any language."""
        from eigenindex.report.drawing.charts import draw  # Matplotlib is slow to import

        return {chart.title: draw(chart) for chart in _charts(self.tables, say)}


def _charts(tables: dict[str, SummaryTable], say: Language) -> Iterator[Chart]:
    """A chart for each table that has one. `tables.py` says which columns those have."""
    # A summary of segments has no table of variance, and its weights are of several models.
    if "variance" in tables:
        yield _scree(tables["variance"], say)
        weights = tables["weights"]
        rows = ((name, percent / 100, weight) for name, _, weight, percent in weights.rows)
        yield weights_chart(say.word(weights.title), rows, say)
    if "drift" in tables:
        yield _bars(tables["drift"], say, column=-2)
    if "validation" in tables:
        yield _bars(tables["validation"], say, column=-1)
    if "migration" in tables:
        yield _migration(tables["migration"], say, has_segments="segments" in tables)


def _scree(variance: SummaryTable, say: Language) -> Chart:
    _, eigenvalues, _, cumulative_percents, kept, _ = zip(*variance.rows, strict=True)
    cumulative_shares = [percent / 100 for percent in cumulative_percents]
    return scree_chart(eigenvalues, cumulative_shares, kept.count(msg("trust.yes")), say)


def _bars(table: SummaryTable, say: Language, *, column: int) -> Chart:
    """Bars for one of the two figures that end each row. The cells before those name the bar."""
    labels = [" · ".join(map(say.word, row[:-2])) for row in table.rows]
    measure = say.word(table.headers[column])
    values = [row[column] for row in table.rows]
    return Chart("bar", say.word(table.title), labels, [(measure, values)], (measure, ""))


def _migration(table: SummaryTable, say: Language, *, has_segments: bool) -> Chart:
    """The migration between grades, with all segments added up."""
    grades = table.headers[1:]
    if has_segments:
        grades = table.headers[2:]
    counts = np.array([row[-len(grades) :] for row in table.rows])
    totals = counts.reshape(-1, len(grades), len(grades)).sum(axis=0)
    return migration_chart(say.word(table.title), grades, totals.tolist())
