"""A run's summary without the values of rows, which is the only one that Prefect is given.

A flow returns its summary to Prefect, and the log lines and artifacts are made from it. Keys, names
and results stay in it. The messages, which may quote a cell of the source, are screened.
"""

from collections import Counter
from dataclasses import replace

from eigenindex.messages import Message, msg
from eigenindex.messages.discretion import discreet, without_values
from eigenindex.report.summary import Summary, SummaryTable


def discreet_summary(summary: Summary) -> Summary:
    """The same summary, with no row's value in any of its messages."""
    tables = {name: _screened(table) for name, table in summary.tables.items()}
    if "excluded" in tables:
        tables["excluded"] = _screened_exclusions(summary.tables["excluded"], summary.rows_excluded)
    return replace(
        summary,
        headline=discreet(summary.headline),
        notices=[(level, discreet(text)) for level, text in summary.notices],
        tables=tables,
    )


def _screened(table: SummaryTable) -> SummaryTable:
    rows = [tuple(map(_screened_cell, row)) for row in table.rows]
    return replace(table, rows=rows)


def _screened_cell(cell: object) -> object:
    """A cell that is no message holds a key, a name or a result, and may be shown."""
    if isinstance(cell, Message):
        return without_values(cell)
    return cell


def _screened_exclusions(table: SummaryTable, rows_excluded: int) -> SummaryTable:
    """The counts of excluded rows by reason, with reasons that differed only in a value added up.

    A row of the table is a count and a reason, after a segment if the index has `by`. The summary
    has only the commonest reasons, so a last row counts the rest.
    """
    counts: Counter[tuple[tuple[str, ...], str]] = Counter()
    for *segment, count, reason in table.rows:
        counts[tuple(segment), without_values(reason)] += count
    rows: list[tuple[object, ...]] = [
        (*segment, count, reason) for (segment, reason), count in counts.items()
    ]
    unlisted = rows_excluded - counts.total()
    if unlisted > 0:
        segment_headers = table.headers[:-2]
        no_segment = [None for _ in segment_headers]
        rows.append((*no_segment, unlisted, msg("discreet.unlisted")))
    return replace(table, rows=rows)
