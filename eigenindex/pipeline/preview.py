"""Contrast: how a preview differs from the published ranking, and whether it would be held."""

from dataclasses import replace

import polars as pl

from eigenindex.analyses.changes.comparing import comparable, earlier_places, ranked_rows
from eigenindex.gates.reasons import texts
from eigenindex.messages import Message, joined, msg
from eigenindex.model.batch import PERIOD, SEGMENT
from eigenindex.pipeline.history import History
from eigenindex.pipeline.stages.compare import Compared
from eigenindex.report.summary import TOP_ROWS, Summary, SummaryTable
from eigenindex.results.store.results import StoredRun


def contrast(recalled: History, compared: Compared, summary: Summary) -> Summary:
    """A preview's summary, with the comparison in its headline and the table `moves`."""
    tables, said = dict(summary.tables), [msg("preview.first")]
    if current := recalled.current:
        run, moves = current.run.run_id, _all_moves(current, compared.stored)
        said = [_agreement(moves, run)]
        if len(top := moves.filter(pl.col("move") != 0).top_k(TOP_ROWS, by=pl.col("move").abs())):
            keys = {key.field: key.name for key in compared.stored.run.keys}
            shown = top.sort(-pl.col("move").abs(), "rank").select(
                pl.col(list(keys)).cast(pl.String), "published", "rank", "move"
            )
            ranks = [msg("preview.published"), msg("preview.rank"), msg("preview.move")]
            title = msg("preview.moves", run=run)
            tables["moves"] = SummaryTable(title, [*keys.values(), *ranks], shown.rows())
    said.append(msg("preview.would_be_held" if compared.reasons else "preview.would_pass"))
    if recalled.definition.frozen:
        said.append(msg("preview.frozen"))
    held = [("warning", msg("preview.reason", reason=one)) for one in texts(compared.reasons)]
    headline = joined(summary.headline, *said)
    return replace(summary, headline=headline, tables=tables, notices=[*held, *summary.notices])


def _all_moves(published: StoredRun, preview: StoredRun) -> pl.DataFrame:
    each = [
        _moves(published.segments[label], own).with_columns(pl.lit(label, pl.String).alias(SEGMENT))
        for label, own in preview.segments.items()
        if label in published.segments
    ]
    return pl.concat(each, how="diagonal") if each else pl.DataFrame(schema={"move": pl.Int64})


def _moves(published: StoredRun, preview: StoredRun) -> pl.DataFrame:
    """Both ranks of the rows that both have, in the latest period that both have."""
    periods = [period for period in ranked_rows(preview) if period in ranked_rows(published)]
    if not (periods and comparable(published, preview)):
        return pl.DataFrame(schema={"move": pl.Int64})

    def ranks(stored: StoredRun) -> pl.DataFrame:
        rows, keys = stored.folder.scan("scores"), [key.field for key in stored.run.keys]
        if PERIOD in keys:
            rows = rows.filter(pl.col(PERIOD).cast(pl.String) == periods[-1])
        return rows.select(*keys, pl.col("rank").cast(pl.Int64), pair=0).collect()

    was, now = ranks(published), ranks(preview)
    places = earlier_places(published, preview, was, now)
    both = now.filter(places >= 0).with_columns(published=was["rank"].gather(places[places >= 0]))
    return both.with_columns(move=pl.col("published") - pl.col("rank"))


def _agreement(moves: pl.DataFrame, run: int) -> Message:
    if moves.is_empty():
        return msg("preview.no_overlap", run=run)
    if not (moved := int((moves["move"] != 0).sum())):
        return msg("preview.same", run=run)
    correlation = moves.select(pl.corr("published", "rank", method="spearman")).item()
    return msg("preview.differs", run=run, moved=moved, rows=len(moves), correlation=correlation)
