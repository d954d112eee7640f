"""How a preview differs from the published ranking, and whether the gates would hold it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from eigenindex.analyses.changes.comparing import comparable, earlier_places
from eigenindex.gates.reasons import Reason, reason_texts
from eigenindex.messages import Message, joined, msg
from eigenindex.model.batch import PERIOD, SEGMENT
from eigenindex.report.summary import TOP_ROWS, Summary, SummaryTable
from eigenindex.results.periods import PERIOD_LABEL, ranked_rows_by_period
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition import Definition

_NO_MOVES = pl.DataFrame(schema={"move": pl.Int64})


def contrast(
    definition: Definition,
    published: StoredRun | None,
    preview: StoredRun,
    reasons: Sequence[Reason],
    summary: Summary,
) -> Summary:
    """A preview's summary, with the comparison in its headline and the table `moves`."""
    tables = dict(summary.tables)
    sentences = [msg("preview.first")]
    if published:
        moves = _all_moves(published, preview)
        sentences = [_agreement(moves, published.run.run_id)]
        moved = moves.filter(pl.col("move") != 0)
        if len(moved):
            tables["moves"] = _largest_moves(moved, published, preview)
    sentences.append(msg("preview.would_be_held" if reasons else "preview.would_pass"))
    if definition.frozen:
        sentences.append(msg("preview.frozen"))
    warnings = [("warning", msg("preview.reason", reason=text)) for text in reason_texts(reasons)]
    return replace(
        summary,
        headline=joined(summary.headline, *sentences),
        tables=tables,
        notices=[*warnings, *summary.notices],
    )


def _largest_moves(moves: pl.DataFrame, published: StoredRun, preview: StoredRun) -> SummaryTable:
    size = pl.col("move").abs()
    keys = {key.field: key.name for key in preview.run.keys}
    largest = moves.top_k(TOP_ROWS, by=size).sort(-size, "rank")
    rows = largest.select(pl.col(list(keys)).cast(pl.String), "published", "rank", "move").rows()
    headers = [*keys.values(), msg("preview.published"), msg("preview.rank"), msg("preview.move")]
    return SummaryTable(msg("preview.moves", run=published.run.run_id), headers, rows)


def _all_moves(published: StoredRun, preview: StoredRun) -> pl.DataFrame:
    """The moves in every segment that both have."""
    frames = []
    for label, segment in preview.segments.items():
        if label in published.segments:
            moves = _moves(published.segments[label], segment)
            frames.append(moves.with_columns(pl.lit(label, pl.String).alias(SEGMENT)))
    return pl.concat(frames or [_NO_MOVES], how="diagonal")


def _moves(published: StoredRun, preview: StoredRun) -> pl.DataFrame:
    """Both ranks of the rows that both have, in the latest period that both have."""
    published_periods = ranked_rows_by_period(published.tables)
    periods = [
        period for period in ranked_rows_by_period(preview.tables) if period in published_periods
    ]
    if not (periods and comparable(published, preview)):
        return _NO_MOVES
    old_ranks = _ranks(published, periods[-1])
    new_ranks = _ranks(preview, periods[-1])
    places = earlier_places(published, preview, old_ranks, new_ranks)
    in_both = places >= 0
    both = new_ranks.filter(in_both).with_columns(
        published=old_ranks["rank"].gather(places[in_both])
    )
    return both.with_columns(move=pl.col("published") - pl.col("rank"))


def _ranks(stored: StoredRun, period: str) -> pl.DataFrame:
    rows = stored.tables.scan("scores")
    keys = [key.field for key in stored.run.keys]
    if PERIOD in keys:
        rows = rows.filter(period == PERIOD_LABEL)
    return rows.select(*keys, pl.col("rank").cast(pl.Int64), pair=0).collect()


def _agreement(moves: pl.DataFrame, run_id: int) -> Message:
    if moves.is_empty():
        return msg("preview.no_overlap", run=run_id)
    moved = int((moves["move"] != 0).sum())
    if not moved:
        return msg("preview.same", run=run_id)
    correlation = moves.select(pl.corr("published", "rank", method="spearman")).item()
    return msg("preview.differs", run=run_id, moved=moved, rows=len(moves), correlation=correlation)
