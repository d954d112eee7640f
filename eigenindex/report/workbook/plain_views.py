"""Showing a view in a workbook as it is, with headings and styles from its declaration.

This is how the views with a row per entity appear, and any other that no section lays out.
"""

import re
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, Style, Table
from eigenindex.report.published import Published
from eigenindex.report.workbook.sheets import SAMPLE_ROWS
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import declared_name

_DECIMALS = 4
_OTHER_STYLES: dict[str, Style] = {"percentile": 1, "predicted": "any"}


def small_view(view: str, run: Published, say: Language) -> Table:
    """Give a view's rows in the shown period as a table."""
    rows = run.table(view)
    return Table(say.term(view), [_column(view, name, say) for name in rows.columns], rows.rows())


def long_view(view: str, file: Path, run: Published, say: Language) -> tuple[Table, pl.LazyFrame]:
    """Prepare a view from its Parquet copy, with the rank first and without the run's id.

    Returns:
        A table with the headings and a sample of the rows, and all the rows, not yet read. Their
        columns are named c0, c1, …, since polars would take some of a user's names for patterns.
    """
    keys = [key.name for key in run.stored.keys]
    names = pq.read_schema(file).names
    plain_name = {name: f"c{position}" for position, name in enumerate(names)}
    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False).rename(plain_name)
    shown_names = [name for name in names if name in keys or name != "run_id"]
    shown_names.sort(key=lambda name: name != "rank")
    columns = []
    for name in shown_names:
        if name in keys:
            columns.append(Column(name, "text"))
            continue
        columns.append(_column(view, declared_name(view, name), say))
        if declared_name(view, name) == "reason":
            rows = _with_worded_reasons(rows, plain_name[name], run, say)
    rows = rows.select(plain_name[name] for name in shown_names)
    return Table(say.term(view), columns, rows.head(SAMPLE_ROWS).collect().rows()), rows


def _with_worded_reasons(
    rows: pl.LazyFrame, column: str, run: Published, say: Language
) -> pl.LazyFrame:
    reasons = rows.select(pl.col(column).unique()).collect().to_series()
    worded = {reason: say.word(run.message(reason)) for reason in reasons}
    return rows.with_columns(pl.col(column).replace(worded))


def _column(view: str, name: str, say: Language) -> Column:
    """The heading and the style of a view's column. One that is not declared is the user's."""
    declared = VIEWS[view].column(name)
    if declared is None:
        return Column(name, "text")
    component = re.fullmatch(r"pc(\d+)", name)
    if component:
        return Column(say("sheet.component_scores", n=component[1]), _DECIMALS)
    if declared.dtype == pl.String:
        return Column(say.term(name), "text")
    return Column(say.term(name), _OTHER_STYLES.get(name, _DECIMALS))
