"""Choosing and ordering the sheets of a workbook, which holds every period and segment.

Each view declares its place: the ranking comes first, then the model, the analyses, and the other
views with a row per entity. Within a place, the sheets that sections lay out come first, and then
any other view as it is. The last sheet has the methods and the notices.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl
import pyarrow.parquet as pq

from eigenindex.errors import refusal
from eigenindex.messages import listed, quoted
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.repeats import said_once
from eigenindex.report.blocks import Table
from eigenindex.report.listed_entities import ListedEntities
from eigenindex.report.published import Published, Views
from eigenindex.report.sections import SECTIONS
from eigenindex.report.sections.methods import methods_text
from eigenindex.report.sections.prose.notices import worded
from eigenindex.report.sections.section import Section, Sheet, Stage
from eigenindex.report.workbook.plain_views import long_view, small_view
from eigenindex.report.workbook.sheets import WorkbookWriter
from eigenindex.report.workbook.stacking import Labelled, stack_tables
from eigenindex.schemas.tables import VIEWS

# The views with a row per entity that a workbook holds in full, where the run has them.
LONG_VIEWS = [
    name for name, spec in VIEWS.items() if spec.sheet and spec.grain in ("row", "entity")
]
# Beyond this, a workbook is too large for a spreadsheet to open, and CSV or Parquet is the way.
MOST_CELLS = 50_000_000
# The summary sheets list as many entities as a page does, and the periods that fit beside them.
_MOST_LISTED = 10_000
_EACH_END = 1_000
_MOST_PERIODS = 100
_MOST_SHEETS_NAMED = 100


@dataclass(frozen=True)
class Part:
    """All that a workbook needs of one segment, or of a run without segments."""

    run: Published
    entity_list: ListedEntities
    sections: list[Section]  # those that apply

    @classmethod
    def of(cls, views: Views) -> Self:
        """Read it from the views, which may be closed afterwards."""
        run = views.published(every_period=True)
        entity_list = ListedEntities(
            views, run, most=_MOST_LISTED, each_end=_EACH_END, most_periods=_MOST_PERIODS
        )
        return cls(run, entity_list, [section for section in SECTIONS if section.applies_to(views)])


def cells(files: Mapping[str, Path]) -> int:
    """Count the cells in the Parquet copies of the long views.

    Raises:
        EigenindexError: If they are too many for a workbook.
    """
    shapes = map(pq.read_metadata, files.values())
    size = sum(shape.num_rows * shape.num_columns for shape in shapes)
    if size > MOST_CELLS:
        raise refusal("export.too_many_cells", size=size, most=MOST_CELLS)
    return int(size)


def write(
    path: Path,
    scratch: Path,
    parts: Sequence[Part],
    files: Mapping[str, Path],
    say: Language,
    stamp: str,
) -> list[str]:
    """Write a run as a workbook.

    Args:
        path: The file to write.
        scratch: A folder for the sheets while they are being written.
        parts: Each segment, or the whole run.
        files: A Parquet copy of each of the `LONG_VIEWS` that the run has, with all segments.
        say: The language.
        stamp: What marks the file as ours, and as this run's.

    Returns:
        The names of the sheets that continue a table which was too long for one.
    """
    book = WorkbookWriter(scratch, stamp)
    for place in ("ranking", "model", "analysis", "rows"):
        for sheet in _sheets_at(place, parts[0]):
            if sheet.view in files:
                _add_long_view(book, sheet.view, files[sheet.view], parts[0].run, say)
            elif sheet.view in parts[0].run.tables:
                tables = [_of_every_period(part.run, sheet, say) for part in parts]
                _add_tables(book, zip(parts, tables, strict=True), say)
        _add_tables(book, _summaries_at(place, parts, say), say)
    book.add_prose(say("sheet.about"), _about(parts, book.continued, say))
    if book.continued:
        book.open_on_last_sheet()  # which says so
    book.save(path)
    return book.continued


def _sheets_at(place: str, part: Part) -> list[Sheet]:
    sheets: list[Sheet] = []
    for section in part.sections:
        sheets += section.sheets
    laid_out = {sheet.view for sheet in sheets}
    for view, spec in VIEWS.items():
        if spec.sheet and view not in laid_out:
            sheets.append(Sheet(view, partial(small_view, view)))
    return [sheet for sheet in sheets if (VIEWS[sheet.view].sheet or "analysis") == place]


def _summaries_at(place: str, parts: Sequence[Part], say: Language) -> Iterator[tuple[Part, Table]]:
    """The summary sheets that end a place: the model's end the model, and others the analyses."""
    for part in parts:
        for section in part.sections:
            section_place = "model" if section.stage == Stage.MODEL else "analysis"
            if section_place == place:
                for table in section.summary_sheets(part.run, part.entity_list, say):
                    yield part, table


def _add_long_view(
    book: WorkbookWriter, view: str, file: Path, run: Published, say: Language
) -> None:
    if pq.read_metadata(file).num_rows:
        sample, rows = long_view(view, file, run, say)
        book.add_long_table(sample, rows)


def _add_tables(
    book: WorkbookWriter, tables: Iterable[tuple[Part, Table | None]], say: Language
) -> None:
    """Add a sheet for each title. The segments' tables of that title go under one another."""
    by_title: dict[str, list[Labelled]] = defaultdict(list)
    by = None
    for part, table in tables:
        by = part.run.setting("by")
        if table:
            by_title[table.title].append(Labelled(str(part.run.segment), table))
    for of_segments in by_title.values():
        if by:
            book.add_table(stack_tables(by, of_segments, say))
        else:
            book.add_table(of_segments[0].table)


def _of_every_period(run: Published, sheet: Sheet, say: Language) -> Table | None:
    """A sheet's table or, if its view has periods, every period's, with the latest on top."""
    if PERIOD not in run.tables[sheet.view].columns:
        return _of_shown_period(run, sheet, say)
    tables = []
    for period in reversed(run.periods):
        table = _of_shown_period(replace(run, period=period), sheet, say)
        if table:
            tables.append(Labelled(period, table))
    if not tables:
        return None
    return stack_tables(run.period_column, tables, say)


def _of_shown_period(run: Published, sheet: Sheet, say: Language) -> Table | None:
    if not run.has_rows(sheet.view):
        return None
    return sheet.table(run, say)


def _about(parts: Sequence[Part], continued: list[str], say: Language) -> Iterator[tuple[str, str]]:
    """The paragraphs of the last sheet, each after its label."""
    if continued:
        names = quoted(continued, _MOST_SHEETS_NAMED)
        yield say("sheet.too_long"), say("sheet.continued", names=names)
    for part in parts:
        run = part.run
        yield say("sheet.index"), run.title
        yield say("page.run"), f"{run.stored.run_id} · {run.finished} · {run.stored.fingerprint}"
        yield say("page.methods"), methods_text(run, say)
        yield from _notices(run, say)


def _notices(run: Published, say: Language) -> Iterator[tuple[str, str]]:
    is_warning = pl.col("level") == "warning"
    for _, warning in said_once(run.tables["notices"].filter(is_warning), run.period):
        yield say("page.cautions"), say.word(warning)
    # A note that several periods have in the same words is given once, with all of them.
    periods_of: dict[tuple[str, str], list[str]] = {}
    for notice in run.tables["notices"].filter(~is_warning).iter_rows(named=True):
        periods = periods_of.setdefault((notice["level"], worded(notice, say)), [])
        if notice["period"]:
            periods.append(notice["period"])
    for (level, text), periods in periods_of.items():
        if periods:
            text = say("caution.in_period", period=listed(periods, _MOST_PERIODS), text=text)
        if level == "skipped":
            yield say("sheet.skipped"), text
        else:
            yield say("sheet.note"), text
