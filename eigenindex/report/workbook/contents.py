"""The workbook: the whole ranking, and the tables that a reader of SPSS output expects."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

import polars as pl
import pyarrow.parquet as pq

from eigenindex.errors import refusal
from eigenindex.messages import listed, quoted
from eigenindex.messages.language import Language
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.repeats import said_once
from eigenindex.report.blocks import Style, Table
from eigenindex.report.listed_entities import Standings
from eigenindex.report.published import Published, Views
from eigenindex.report.sections import (
    audit,
    equations,
    groups,
    model,
    monitoring,
    notices,
    results,
    spss,
    system,
    trust,
)
from eigenindex.report.sections.methods import methods
from eigenindex.report.workbook.sheets import SAMPLE_ROWS, Sheets
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import declared_name

# The views with a row per entity that a workbook holds in full, where the run has them.
LONG_VIEWS = [name for name, table in VIEWS.items() if table.sheet in ("ranking", "rows")]
MOST_CELLS = 50_000_000
_MOST_NOTES = 12  # over one sheet, which has one cell for them

Make = Callable[[Published, Language], Table | None]

# The sheets that are laid out for a reader, each after its view. Other views are shown as they are.
_LAYOUTS: list[tuple[str, Make]] = [
    ("weights", system.indicator_system),
    ("indicators", audit.indicators),
    ("weights", model.weights_table),
    ("diagnostics", spss.adequacy),
    ("loadings", spss.communalities),
    ("components", spss.total_variance),
    ("loadings", spss.component_matrix),
    ("loadings", spss.rotated_matrix),
    ("loadings", spss.eigenvectors),
    ("loadings", spss.score_coefficients),
    ("correlations", spss.correlation_matrix),
    ("audit", audit.coherence),
    ("audit", audit.entropies),
    ("supplementary", model.supplementary),
    ("regression", model.regression),
    ("grades", groups.grades),
    ("clusters", groups.clusters),
    ("pillar_weights", groups.pillar_weights),
    ("pillars", groups.pillars),
    ("rollup", groups.rollup),
    ("drift", monitoring.drift),
    ("migration", monitoring.migration),
    ("validation", monitoring.validation),
    ("methods", trust.methods),
    ("method_correlations", trust.method_correlations),
    ("leave_one_out", trust.leave_one_out),
]
_STYLES: dict[str, Style] = {"percentile": 1, "predicted": "any"}


def cells(files: Mapping[str, Path]) -> int:
    """How many cells these Parquet files fill, unless they are too many for a workbook."""
    size = sum(m.num_rows * m.num_columns for m in map(pq.read_metadata, files.values()))
    if size > MOST_CELLS:
        raise refusal("export.too_many_cells", size=size, most=MOST_CELLS)
    return int(size)


@dataclass(frozen=True)
class Part:
    """A run or one segment of it, with the entities that the paper's tables list."""

    run: Published
    listed: Standings

    @classmethod
    def of(cls, views: Views) -> Self:
        """Read all that is needed of some views."""
        run = views.published(every_period=True)
        return cls(run, Standings(views, run, most=10_000, each_end=1_000, most_periods=100))


def write(
    path: Path,
    scratch: Path,
    parts: Sequence[Part],
    files: Mapping[str, Path],
    say: Language,
    stamp: str,
) -> list[str]:
    """Write a run, whose long views are in `files`. Gives the sheets that continue a table."""
    sheets, first = Sheets(scratch, stamp), parts[0].run

    def add(tables: Iterable[tuple[Published, Table | None]]) -> None:
        titled = defaultdict(list)
        for run, table in tables:
            if table:
                titled[table.title].append((str(run.segment), table))
        for own in titled.values():
            sheets.table(_stacked(by, own, say) if (by := first.setting("by")) else own[0][1])

    layouts = _LAYOUTS + [(v, partial(_as_it_is, v)) for v in VIEWS if v not in dict(_LAYOUTS)]
    for place in ("ranking", "model", "analysis", "rows"):
        for view, make in (layout for layout in layouts if VIEWS[layout[0]].sheet == place):
            if view in files and pq.read_metadata(files[view]).num_rows:
                sheets.table(*_long(view, files[view], first, say))
            elif view in first.tables:
                add((part.run, _each_period(part.run, view, make, say)) for part in parts)
        add((part.run, table) for part in parts for table in _of_the_paper(place, part, say))
    sheets.prose(say("sheet.about"), _about([part.run for part in parts], sheets.continued, say))
    if sheets.continued:  # so that the workbook opens on the sheet that says so
        sheets.book.worksheets()[-1].activate()
    sheets.save(path)
    return sheets.continued


def _of_the_paper(place: str, part: Part, say: Language) -> Iterator[Table]:
    """The paper's tables about the latest period, and those with a column for each period."""
    if place == "model":
        yield from filter(None, [equations.equations(part.run, part.listed, say)])
    if place == "analysis":
        yield from results.tables(part.run, part.listed, say)


def _column(view: str, name: str, say: Language) -> tuple[str, Style]:
    """The heading and the style of a view's column. One that is not declared is the user's."""
    if (declared := VIEWS[view].column(name)) is None:
        return name, "text"
    if number := re.fullmatch(r"pc(\d+)", name):
        return say("sheet.component_scores", n=number[1]), 4
    return say.term(name), "text" if declared.dtype == pl.String else _STYLES.get(name, 4)


def _long(view: str, file: Path, run: Published, say: Language) -> tuple[Table, pl.LazyFrame]:
    """A view's headings with its first rows, and all its rows under plain names."""
    keys, names = [key.name for key in run.stored.keys], pq.read_schema(file).names
    order = sorted((n for n in names if n in keys or n != "run_id"), key=lambda n: n != "rank")
    columns: list[tuple[str, Style]] = [
        (name, "text") if name in keys else _column(view, declared_name(view, name), say)
        for name in order
    ]
    plain = {name: f"c{n}" for n, name in enumerate(names)}
    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False).rename(plain)
    for name in names:
        if name not in keys and declared_name(view, name) == "reason":
            reasons = rows.select(pl.col(plain[name]).unique()).collect().to_series()
            worded = {text: say.word(run.message(text)) for text in reasons}
            rows = rows.with_columns(pl.col(plain[name]).replace(worded))
    rows = rows.select(map(plain.get, order))
    return Table(say.term(view), columns, rows.head(SAMPLE_ROWS).collect().rows()), rows


def _as_it_is(view: str, run: Published, say: Language) -> Table:
    rows = run.table(view)
    return Table(say.term(view), [_column(view, name, say) for name in rows.columns], rows.rows())


def _each_period(run: Published, view: str, make: Make, say: Language) -> Table | None:
    """A view's table or, if it has periods, every period's under one another, the latest first."""
    if PERIOD not in run.tables[view].columns:
        return make(run, say) if len(run.table(view)) else None
    seen = ((period, replace(run, period=period)) for period in reversed(run.periods))
    made = ((period, make(then, say)) for period, then in seen if len(then.table(view)))
    tables = [(period, table) for period, table in made if table]
    return _stacked(run.stored.keys[-1].name, tables, say) if tables else None


def _stacked(heading: str, tables: list[tuple[str, Table]], say: Language) -> Table:
    """Periods may keep different components or categories, so columns are matched by heading."""

    def identities(table: Table) -> list[tuple[str, Style, int]]:
        counts: dict[str, Iterator[int]] = defaultdict(count)
        return [(head, style, next(counts[head])) for head, style in table.columns]

    widest = max((table for _, table in tables), key=lambda table: len(table.columns))
    columns = dict.fromkeys(identities(widest) + [c for _, t in tables for c in identities(t)])
    rows = []
    for period, table in tables:
        own = identities(table)
        cells = (dict(zip(own, row, strict=True)) for row in table.rows)
        rows += [(period, *map(row.get, columns)) for row in cells]
    return replace(
        widest,
        columns=[(heading, "text"), *((head, style) for head, style, _ in columns)],
        rows=rows,
        note=_stacked_note(tables, say),
        groups=[("", 1), *widest.groups] if widest.groups else (),
    )


def _stacked_note(tables: list[tuple[str, Table]], say: Language) -> str:
    """The note that all the tables share, or else each note under the labels that it holds for."""
    labels_of = defaultdict(list)
    for label, table in tables:
        labels_of[table.note].append(label)
    if len(labels_of) == 1:
        return next(iter(labels_of))
    notes = [
        say("caution.in_period", period=listed(labels, _MOST_NOTES), text=note)
        for note, labels in labels_of.items()
        if note
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [say("sheet.more_notes")]
    return say.joined(*notes)


def _about(runs: list[Published], continued: list[str], say: Language) -> Iterator[tuple[str, str]]:
    if continued:
        yield say("sheet.too_long"), say("sheet.continued", names=quoted(continued, 100))
    for run in runs:
        yield say("sheet.index"), run.title
        yield say("page.run"), f"{run.stored.run_id} · {run.finished} · {run.stored.fingerprint}"
        yield say("page.methods"), methods(run, say)
        is_warning = pl.col("level") == "warning"
        for _, warning in said_once(run.tables["notices"].filter(is_warning), run.period):
            yield say("page.cautions"), say.word(warning)
        for notice in run.tables["notices"].filter(~is_warning).iter_rows(named=True):
            label = say("sheet.skipped" if notice["level"] == "skipped" else "sheet.note")
            yield label, notices.worded(notice, say, dated=True)
