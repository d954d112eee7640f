"""Merging the summaries of a run's segments into one that still fits on a screen."""

from collections import defaultdict
from collections.abc import Mapping

from eigenindex.messages import Message, listed, msg
from eigenindex.report.summary.contents import MOST_ROWS, Summary, SummaryTable, headings
from eigenindex.report.summary.tables import commonest_reasons, left_out_title
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import NO_SEGMENT
from eigenindex.schemas.definition import Definition

_MERGED = ("ranking", "weights", "drift", "migration", "validation", "excluded")
# These have their chief rows first, and so make sense when cut short. The others do only whole.
_MAY_BE_CUT = ("ranking", "drift", "excluded")


def merged_tables(
    definition: Definition, stored: StoredRun, summaries: Mapping[str | None, Summary]
) -> dict[str, SummaryTable]:
    """The size of each segment, and then the segments' tables under one another."""
    by = str(definition.by)
    sizes = [
        (segment, summary.rows_ranked, summary.rows_excluded)
        for segment, summary in summaries.items()
    ]
    headers = [by, *headings("ranked", "left_out")]
    tables = {"segments": SummaryTable(msg("summary.segments"), headers, sizes)}
    for name in _MERGED:
        stacked = _stacked(name, by, summaries)
        if stacked:
            tables[name] = stacked

    reasons = []
    if "excluded" in tables:
        reasons += tables["excluded"].rows
    without_segment = stored.tables.of(NO_SEGMENT)
    if without_segment.has("excluded"):
        reasons += [("", *row) for row in commonest_reasons(definition, without_segment)]
    if reasons:
        title = left_out_title(stored.run.rows_excluded)
        tables["excluded"] = SummaryTable(title, [by, *headings("rows", "reason")], reasons)
    return tables


def _stacked(name: str, by: str, summaries: Mapping[str | None, Summary]) -> SummaryTable | None:
    """The first rows of each segment's table of a name, each after its segment's label.

    None if no segment has that table, if their columns differ, or if it would mislead when cut.
    """
    tables = {
        segment: summary.tables[name]
        for segment, summary in summaries.items()
        if name in summary.tables
    }
    headers = {tuple(table.headers) for table in tables.values()}
    if len(headers) != 1:
        return None
    rows_each = max(MOST_ROWS // len(summaries), 1)
    is_cut = any(len(table.rows) > rows_each for table in tables.values())
    if is_cut and name not in _MAY_BE_CUT:
        return None
    titles = [table.title for table in tables.values()]
    title = titles[0]
    labels: dict[str | None, str | None] = {segment: segment for segment in tables}
    if len(set(titles)) > 1:
        # The segments end in different periods, so each row names its own.
        title = _in_own_periods(title)
        labels = {segment: _with_period(segment, table) for segment, table in tables.items()}
    rows = []
    for segment, table in tables.items():
        rows += [(labels[segment], *row) for row in table.rows[:rows_each]]
    return SummaryTable(title, [by, *headers.pop()], rows)


def _in_own_periods(title: str) -> str:
    """Reword one segment's title so that it names no single period."""
    if not (isinstance(title, Message) and "when" in title.facts):
        return title
    return Message(title.code, title.facts | {"when": msg("summary.in_own_latest")})


def _with_period(segment: str | None, table: SummaryTable) -> str | None:
    if table.period is None:
        return segment
    return msg("summary.segment_in", segment=segment, period=table.period)


def merged_notices(by: str, summaries: Mapping[str | None, Summary]) -> list[tuple[str, str]]:
    """Each notice once, with the segments that have it."""
    segments_with: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for segment, summary in summaries.items():
        for notice in summary.notices:
            segments_with[notice].append(segment)
    notices: list[tuple[str, str]] = []
    for (level, text), segments in segments_with.items():
        if len(segments) == len(summaries):
            merged = msg("segments.each_says", by=by, message=text)
        else:
            merged = msg("segments.says", by=by, segment=listed(segments), message=text)
        notices.append((level, merged))
    return notices
