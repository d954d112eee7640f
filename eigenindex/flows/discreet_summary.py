"""A run's summary without the values of rows, which is the only one that Prefect is given."""

from collections import Counter
from dataclasses import replace

from eigenindex.messages import Message, msg
from eigenindex.messages.discretion import discreet, without_values
from eigenindex.report.summary import Summary, SummaryTable


def discreet_summary(summary: Summary) -> Summary:
    """The same summary, with every message in it screened."""
    tables = {name: _screened(table) for name, table in summary.tables.items()}
    if "excluded" in tables:
        tables["excluded"] = _exclusions(summary.tables["excluded"], summary.rows_excluded)
    return replace(
        summary,
        headline=discreet(summary.headline),
        notices=[(level, discreet(text)) for level, text in summary.notices],
        tables=tables,
    )


def _screened(table: SummaryTable) -> SummaryTable:
    """The cells that are no messages hold keys, names and results."""
    rows = [tuple(map(_screened_cell, row)) for row in table.rows]
    return replace(table, rows=rows)


def _screened_cell(cell: object) -> object:
    if isinstance(cell, Message):
        return without_values(cell)
    return cell


def _exclusions(table: SummaryTable, rows_excluded: int) -> SummaryTable:
    """Add up the reasons that differed only in a value. Under `by`, a row starts with its segment.

    The summary has only the commonest reasons, so a last row counts the rest.
    """
    counts: Counter[tuple[tuple[str, ...], str]] = Counter()
    for *segment, count, reason in table.rows:
        counts[tuple(segment), without_values(reason)] += count
    rows: list[tuple[object, ...]] = [
        (*segment, count, reason) for (segment, reason), count in counts.items()
    ]
    unlisted = rows_excluded - counts.total()
    if unlisted > 0:
        no_segment = [None] * (len(table.headers) - 2)
        rows.append((*no_segment, unlisted, msg("discreet.unlisted")))
    return replace(table, rows=rows)
