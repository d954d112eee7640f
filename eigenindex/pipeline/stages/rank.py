"""Rank: give the scored rows their ranks within their periods, and write their tables."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from eigenindex.database.disk import sync
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.ranks import rank_among_sorted
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.score import Scored
from eigenindex.results.incremental.standing import take_over
from eigenindex.results.spill_files import (
    PERIOD_CODE,
    SCORING_TABLES,
    SpillFiles,
    peer_ranks,
    read_spills,
    rows_by_period_code,
    sorted_by_period,
)
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.sources import relations
from eigenindex.sources.source import Source
from eigenindex.threads import in_threads

# A row group of about this size is quick to write, and small enough to read one at a time.
_ROW_GROUP_BYTES = 4_000_000


@dataclass(frozen=True)
class Ranked:
    """The tables of the ranked and the excluded rows, of every span, and what scoring found."""

    tables: RunTables
    scored: Scored


def rank(plan: RunPlan, loaded: Loaded, scored: Scored) -> Ranked:
    """Turn the spill files into tables, and add those of the shared spans."""
    source = loaded.source
    spills = sorted(scored.spills, key=lambda spill: spill.span)
    has_peers = "peer_group" in source.layout.texts and scored.spilled_rows.any()
    ranker = _Ranker(
        sorted_scores=sorted_by_period(spills, scored.spilled_rows, loaded.scratch),
        peer_ranks=peer_ranks(spills, loaded.scratch) if has_peers else None,
        run_id=plan.run_id,
        writer=loaded.writer,
    )
    tables = RunTables()
    # The disk works while the next files are made, and publishing finds little left to wait for.
    with ThreadPoolExecutor(1) as disk:
        syncs = []
        for written in in_threads(ranker.write, _output_files(spills), loaded.passes.progress):
            tables += written
            if plan.publishes and len(spills) > 1:
                syncs += [disk.submit(sync, file.path) for file in written.all_files]
        for future in syncs:
            future.result()

    tables = take_over(tables, SCORING_TABLES, plan.standing, loaded.writer)
    for table in ("scores", "excluded", "unusual"):
        if not tables.has(table):
            tables += loaded.writer.write_empty(table, source.key_schema())
    _require_every_row(tables, source)
    return Ranked(tables + _pillar_names(loaded), scored)


@dataclass(frozen=True, kw_only=True)
class _OutputFile:
    """The spills that become one file of each table."""

    span: int
    piece: int  # its place among the files of the span
    first_row: int  # how many scored rows come before it
    spills: list[SpillFiles]


@dataclass(frozen=True, kw_only=True)
class _Ranker:
    """Writes spilled rows with their ranks."""

    sorted_scores: Sequence[Vector]  # of each period, ascending
    peer_ranks: Integers | None  # of every scored row
    run_id: int
    writer: TableWriter

    def write(self, output: _OutputFile) -> RunTables:
        """Write one file of each table that has rows, and delete the spills."""
        tables = self._write_tables(output)
        # This must wait until the tables are let go, since Windows deletes no file that is mapped.
        for spill in output.spills:
            for path in spill.files.values():
                path.unlink()
        return tables

    def _write_tables(self, output: _OutputFile) -> RunTables:
        tables = RunTables()
        spilled_scores = list(read_spills(output.spills))
        if spilled_scores:
            scores = self._with_ranks(pa.concat_tables(spilled_scores))
            if self.peer_ranks is not None:
                end = output.first_row + len(scores)
                scores = _with_peer_ranks(scores, self.peer_ranks[output.first_row : end])
            tables += self.writer.write("scores", scores, output.span, output.piece)
        for table in SCORING_TABLES:
            if table != "scores":
                row_groups = _row_groups(read_spills(output.spills, table))
                tables += self.writer.write_batches(table, row_groups, output.span, output.piece)
        return tables

    def _with_ranks(self, table: pa.Table) -> pa.Table:
        scores = table["score"].to_numpy()
        ranks = np.empty(len(scores), np.int64)
        percentiles = np.empty(len(scores))
        for period, rows in rows_by_period_code(table):
            ranks[rows], percentiles[rows] = rank_among_sorted(
                scores[rows], self.sorted_scores[period]
            )
        if PERIOD_CODE in table.column_names:
            table = table.drop_columns(PERIOD_CODE)
        after_score = table.column_names.index("score") + 1
        table = table.add_column(after_score, "rank", pa.array(ranks))
        table = table.add_column(after_score + 1, "percentile", pa.array(percentiles))
        return table.append_column("run_id", pa.array(np.full(len(scores), self.run_id)))


def _output_files(spills: Sequence[SpillFiles]) -> list[_OutputFile]:
    """Group spills, in order of their spans, into files of at most a partition's rows."""
    outputs: list[_OutputFile] = []
    row = 0
    for spill in spills:
        if not outputs or outputs[-1].span != spill.span:
            outputs.append(_OutputFile(span=spill.span, piece=0, first_row=row, spills=[]))
        elif row + spill.rows - outputs[-1].first_row > relations.PARTITION_ROWS:
            piece = outputs[-1].piece + 1
            outputs.append(_OutputFile(span=spill.span, piece=piece, first_row=row, spills=[]))
        outputs[-1].spills.append(spill)
        row += spill.rows
    return outputs


def _with_peer_ranks(scores: pa.Table, ranks: Integers) -> pa.Table:
    """Move the peer group to the end, beside its rank. A row without a group has none."""
    groups = scores["peer_group"]
    peer_rank = pa.array(ranks, pa.int64(), mask=groups.is_null().to_numpy())
    scores = scores.drop_columns("peer_group").append_column("peer_group", groups)
    return scores.append_column("peer_rank", peer_rank)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in tables of about `_ROW_GROUP_BYTES`."""
    waiting = []
    size = 0
    for table in tables:
        for batch in table.to_batches():
            waiting.append(batch)
            size += batch.nbytes
            if size > _ROW_GROUP_BYTES:
                yield pa.Table.from_batches(waiting)
                waiting = []
                size = 0
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()


def _require_every_row(tables: RunTables, source: Source) -> None:
    """Count what was written, so that no fault of ours can drop or repeat a row unseen."""
    ranked = tables.rows("scores")
    excluded = tables.rows("excluded")
    if ranked + excluded != source.rows:
        counts = {"rows": source.rows, "ranked": ranked, "excluded": excluded}
        raise EigenindexError(msg("results.rows_unaccounted", place=source.place, **counts))


def _pillar_names(loaded: Loaded) -> RunTables:
    """Write what each place in the lists of `pillar_lists` stands for."""
    _root, *pillars = loaded.settings.structure.walk()
    if not pillars:
        return RunTables()
    parent_of = {child.name: pillar.name for pillar in pillars for child in pillar.children}
    rows = [
        (position, pillar.name, pillar.level, parent_of.get(pillar.name))
        for position, pillar in enumerate(pillars, 1)
    ]
    return loaded.writer.write("pillar_names", table_of("pillar_names", rows))
