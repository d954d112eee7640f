"""The workbook: the whole ranking, and the tables that a reader of SPSS output expects."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from eigenindex.errors import InputError
from eigenindex.model.batch import PERIOD
from eigenindex.report.blocks import Style, Table
from eigenindex.report.content import Published
from eigenindex.report.language import Language
from eigenindex.report.sections import groups, model, notices, spss, trust
from eigenindex.report.sections.methods import methods
from eigenindex.report.workbook.sheets import Sheets

# The views with a row per entity that a workbook holds in full, where the run has them.
LONG_VIEWS = ("scores", "pillar_scores", "excluded")
MOST_CELLS = 50_000_000

Make = Callable[[Published, Language], Table]

_OPTIONAL: dict[str, Make] = {
    "grades": groups.grades,
    "clusters": groups.clusters,
    "pillars": groups.pillars,
    "rollup": groups.rollup,
    "methods": trust.methods,
    "method_correlations": trust.method_correlations,
    "leave_one_out": trust.leave_one_out,
}


def cells(files: Mapping[str, Path]) -> int:
    """How many cells these Parquet files fill."""
    return sum(m.num_rows * m.num_columns for m in map(pq.read_metadata, files.values()))


def write_workbook(
    path: Path, scratch: Path, run: Published, files: Mapping[str, Path], say: Language, stamp: str
) -> list[str]:
    """Write a run, whose long views are in `files`. Gives the sheets that continue a table."""
    if (size := cells(files)) > MOST_CELLS:
        raise InputError(
            f"The ranking fills {size:,} cells, and a workbook is written for up to "
            f"{MOST_CELLS:,}. Export it to .csv or .parquet instead."
        )
    sheets = Sheets(path, scratch, stamp, say)
    titles = {
        "scores": say("Ranking", "综合排名"),
        "pillar_scores": say("Pillar scores", "维度得分"),
        "excluded": say("Left out", "未参与排名"),
    }
    long = {
        view: _long(titles[view], file, run, say)
        for view, file in files.items()
        if pq.read_metadata(file).num_rows
    }
    if "scores" in long:
        sheets.table(long.pop("scores"), plain=True)
    for table in _each_period(run, _model_tables, say, run.per_period):
        sheets.table(table)
    for view, make in _OPTIONAL.items():
        if view in run.tables:
            each = PERIOD in run.tables[view].columns
            for table in _each_period(run, partial(_alone, make), say, each):
                sheets.table(table)
    for table in long.values():
        sheets.table(table, plain=True)
    sheets.prose(say("About", "说明"), _about(run, sheets.continued, say))
    if sheets.continued:  # so that the workbook opens on the sheet that says so
        sheets.book.worksheets()[-1].activate()
    sheets.close()
    return sheets.continued


def _long(title: str, file: Path, run: Published, say: Language) -> Table:
    keys = [key.name for key in run.keys]
    source = pq.ParquetFile(file)
    present = [name for name in source.schema_arrow.names if name in keys or name != "run_id"]
    order = sorted(present, key=lambda name: name != "rank")
    styles: dict[str, Style] = {"percentile": 1, "predicted": "any"}
    styles |= dict.fromkeys(["grade", "peer_group", "pillar", "reason"], "text")
    columns: list[tuple[str, Style]] = []
    for name in order:
        if name in keys:
            columns.append((name, "text"))
        elif number := re.fullmatch(r"pc(\d+)", name):
            columns.append((say(f"Component {number[1]}", f"成分 {number[1]} 得分"), 4))
        else:
            columns.append((say.term(name), styles.get(name, 4)))

    def rows() -> Iterator[tuple[Any, ...]]:
        indicators = run.setting("indicators")
        for batch in source.iter_batches(columns=order):
            values = {name: batch[name].to_pylist() for name in order}
            if "reason" in values and "reason" not in keys:
                worded = {r: notices.reason(r, indicators, say) for r in set(values["reason"])}
                values["reason"] = [worded[text] for text in values["reason"]]
            yield from zip(*values.values(), strict=True)

    return Table(title, columns, rows())


def _alone(make: Make, run: Published, say: Language) -> list[Table]:
    return [make(run, say)]


def _model_tables(run: Published, say: Language) -> list[Table]:
    makers: list[Make] = [
        model.weights_table,
        spss.adequacy,
        spss.communalities,
        spss.total_variance,
        spss.component_matrix,
        *[spss.rotated_matrix] * run.rotated,
        spss.score_coefficients,
        *[spss.correlation_matrix] * (not run.table("correlations").is_empty()),
    ]
    return [*(make(run, say) for make in makers), *model.side_tables(run, say)]


def _each_period(
    run: Published, make: Callable[[Published, Language], list[Table]], say: Language, each: bool
) -> list[Table]:
    """Some tables or, if `each`, every period's under one another, the latest first."""
    if not each:
        return make(run, say)
    pieces: dict[str, list[tuple[str, Table]]] = {}
    for period in reversed(run.periods):
        for table in make(replace(run, period=period), say):
            pieces.setdefault(table.title, []).append((period, table))
    return [_stacked(run.keys[-1].name, tables) for tables in pieces.values()]


def _stacked(heading: str, tables: list[tuple[str, Table]]) -> Table:
    """Periods may keep different components or categories, so columns are matched by heading."""

    def identities(table: Table) -> list[tuple[str, Style, int]]:
        seen: dict[str, int] = {}
        found = []
        for head, style in table.columns:
            seen[head] = seen.get(head, 0) + 1
            found.append((head, style, seen[head]))
        return found

    widest = max((table for _, table in tables), key=lambda table: len(table.columns))
    columns = list(
        dict.fromkeys(c for t in [widest, *(t for _, t in tables)] for c in identities(t))
    )
    rows = []
    for period, table in tables:
        own = identities(table)
        rows += [
            (period, *map(dict(zip(own, row, strict=True)).get, columns)) for row in table.rows
        ]
    return replace(
        widest,
        columns=[(heading, "text"), *((head, style) for head, style, _ in columns)],
        rows=rows,
        groups=[("", 1), *widest.groups] if widest.groups else (),
    )


def _about(run: Published, continued: list[str], say: Language) -> list[tuple[str, str]]:
    lines = []
    if continued:
        names = say.quoted(continued, 100)
        lines.append(
            (
                say("Longer than a sheet", "超过单表行数"),
                say(f"The rows continue on {names}.", f"其余各行续排在工作表{names}中。"),
            )
        )
    finished = f"{run.finished_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    lines += [
        (say("Index", "指数"), run.name),
        (say("Run", "运行"), f"{run.run_id} · {finished} · {run.fingerprint}"),
        (say("Methods", "方法说明"), methods(run, say)),
    ]
    levels = {"warning": say("Be careful of", "需要注意"), "skipped": say("Skipped", "未计算")}
    for one in run.tables["notices"].iter_rows(named=True):
        when = say(f"In {one['period']}: ", f"{one['period']}：") if one["period"] else ""
        lines.append(
            (levels.get(one["level"], say("Note", "提示")), when + notices.worded(one, say))
        )
    return lines
