"""The analysis of changes: how each row moved since the period before, or since the last run."""

from collections.abc import Iterator
from functools import partial

import polars as pl
import pyarrow as pa

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment, left_out
from eigenindex.analyses.changes.comparing import FittedRun, comparable
from eigenindex.analyses.changes.inputs import HOW_TO_KEEP_INPUTS
from eigenindex.analyses.changes.row_changes import changes
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import WHOLE, FittedIndex
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.results.periods import PeriodPair, period_pairs
from eigenindex.results.tables import RunTables
from eigenindex.threads import in_threads

# The pairs of periods to compare, under the span of the later one.
_PairsBySpan = dict[int | None, list[PeriodPair]]


def _trace(ranking: RankedSegment) -> Output:
    """Write `changes`, and the tables from which the view `_change_parts` is made."""
    if not ranking.tables.has("inputs"):
        return left_out(skipping("contributions_and_changes", HOW_TO_KEEP_INPUTS))
    findings = Findings()
    current = FittedRun(ranking.stored, ranking.fitted)
    before = ranking.previous or current
    to_compare: _PairsBySpan = {}
    if ranking.layout.periods:
        before = current
        to_compare = _fresh_pairs(ranking)
    elif ranking.previous and _can_compare(ranking.previous, current):
        to_compare = {0: [PeriodPair(WHOLE, WHOLE)]}
    elif ranking.previous:
        findings.skip("changes", msg("changes.previous_run_differs"))
    if not _solution(ranking.fitted).additive:
        findings.skip("contributions", msg("changes.no_sum_of_parts"))

    standing = ranking.standing.of_table("changes", ranking.tables)
    inherits_changes = ranking.standing.earlier.renumbered("changes", standing.spans).has("changes")
    if not (to_compare or inherits_changes):
        # The view is there even when it has no rows.
        to_compare = {None: []}
    written = in_threads(partial(_write_span, ranking, before, to_compare), list(to_compare))
    files = sum(written, RunTables())

    sources = ranking.fitted.sources
    positions = range(1, len(sources) + 1)
    frames = {"sources": pl.DataFrame({"indicator": sources, "position": positions})}
    if _has_one_linear_model(ranking):
        schema = {"previous": pl.String, "period": pl.String}
        frames["period_pairs"] = pl.DataFrame(period_pairs(ranking.tables), schema, orient="row")
    elif not (files.has("steps") or inherits_changes):
        keys = list(ranking.tables.schema("inputs"))[: len(ranking.layout.keys)]
        files += ranking.writer.write_empty("steps", keys)
    if not (_solution(ranking.fitted).additive and _solution(before.fitted).additive):
        files = files.without("steps")
    return Output(frames=frames, files=files, findings=[findings])


def _solution(fitted: FittedIndex) -> Solution:
    """The solution of one of the models, which are all of the same kind."""
    return next(iter(fitted.models.values())).solution


def _can_compare(previous: FittedRun, current: FittedRun) -> bool:
    return previous.stored.tables.has("inputs") and comparable(previous.stored, current.stored)


def _has_one_linear_model(ranking: RankedSegment) -> bool:
    """Whether SQL can get each indicator's part of a change from the inputs and the weights."""
    layout = ranking.layout
    if not layout.periods or layout.levels:
        return False
    return not (ranking.fitted.per_period or _solution(ranking.fitted).nonlinear)


def _fresh_pairs(ranking: RankedSegment) -> _PairsBySpan:
    """The pairs of periods in the spans whose changes cannot be taken over."""
    standing = ranking.standing.of_table("changes", ranking.tables)
    span_of = ranking.tables.span_of_period()
    pairs: _PairsBySpan = {}
    for pair in period_pairs(ranking.tables):
        # A run that is too small to list its spans has only the first.
        span = span_of.get(pair.after, 0)
        if span not in standing.spans:
            pairs.setdefault(span, []).append(pair)
    return pairs


def _write_span(
    ranking: RankedSegment, before: FittedRun, pairs_by_span: _PairsBySpan, span: int | None
) -> RunTables:
    """Write one span's `changes` and, unless SQL can work them out, its `steps`."""
    pairs = pairs_by_span[span]
    current = FittedRun(ranking.stored, ranking.fitted)
    if not pairs:
        before = current
    steps = RunTables()

    def write_steps(batches: Iterator[pa.Table]) -> None:
        nonlocal steps
        steps = ranking.writer.write_batches("steps", batches, span)

    on_parts = write_steps if pairs and not _has_one_linear_model(ranking) else None
    rows = changes(before, current, pairs, ranking.writer.folder, on_parts)

    since = pl.lit(before.stored.run.run_id, pl.Int64).alias("previous_run_id")
    if ranking.layout.periods:
        labels = pl.Series([pair.before for pair in pairs] or [None], dtype=pl.String)
        since = pl.lit(labels).gather(pl.col("pair")).alias("previous_period")
    keys = [key.field for key in ranking.layout.keys]
    rows = rows.select(*keys, since, pl.exclude(*keys, "pair"))
    return ranking.writer.write("changes", rows, span) + steps


CHANGES = Analysis(
    name="changes",
    run=_trace,
    tables=("changes", "steps", "period_pairs", "sources"),
    stage="trace",
)
