"""Rank: order the scored rows within their periods."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, filterfalse
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from eigenindex.database.disk import sync
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.ranks import place
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.score import Scored
from eigenindex.results.spill_files import (
    PARTS,
    PERIOD_CODE,
    Piece,
    by_period,
    peer_ranks,
    read_pieces,
    sorted_by_period,
)
from eigenindex.sources import relations
from eigenindex.threads import in_threads

_ROW_GROUP_BYTES = 4_000_000


@dataclass(frozen=True)
class Ranked:
    """Scored rows that now stand, with their ranks, in the part `scores`."""

    scored: Scored


def rank(loaded: Loaded, scored: Scored) -> Ranked:
    """Rank the scored rows against the sorted scores of their periods, and store their parts."""
    folder, source, scratch = loaded.folder, loaded.source, loaded.folder.path.parent
    pieces, counts = sorted(scored.pieces, key=attrgetter("span")), scored.counts.copy()
    counts[[place for span in scored.shared for place in source.layout.spans[span]]] = 0
    ladders = sorted_by_period(pieces, counts, scratch)
    among_peers = (
        peer_ranks(pieces, scratch)
        if "peer_group" in source.layout.texts and counts.any()
        else None
    )

    def store(lot: _Lot) -> None:
        if tables := list(read_pieces(lot.pieces)):
            table = _with_ranks(pa.concat_tables(tables), ladders, loaded.run_id)
            if among_peers is not None:
                table = _with_peers(table, among_peers[lot.start : lot.start + len(table)])
            folder.write("scores", table, lot.span, lot.number)
        for part in PARTS[1:]:
            folder.write_tables(
                part, _row_groups(read_pieces(lot.pieces, part)), lot.span, lot.number
            )

    def finish(lot: _Lot) -> list[Path]:
        store(lot)
        for file in (file for piece in lot.pieces for file in piece.files.values()):
            file.unlink()  # only now: Windows deletes no file that is mapped
        return [*filter(Path.exists, (folder.file(part, lot.span, lot.number) for part in PARTS))]

    # The disk works meanwhile, and publishing then finds little left to wait for.
    with ThreadPoolExecutor(1) as disk:
        stored = chain.from_iterable(in_threads(finish, _lots(pieces), loaded.passes.progress))
        list(disk.map(sync if loaded.publishing and len(pieces) > 1 else str, stored))
    for part in filterfalse(folder.has, PARTS[:3]):
        folder.write_empty(part, source.key_schema())
    # Counted from what was written, so that no fault of ours can drop or repeat a row unseen.
    ranked, excluded = folder.rows("scores"), folder.rows("excluded")
    if ranked + excluded != source.rows:
        raise EigenindexError(
            msg(
                "results.rows_unaccounted",
                place=source.place,
                rows=source.rows,
                ranked=ranked,
                excluded=excluded,
            )
        )
    return Ranked(scored)


def no_scores(loaded: Loaded) -> None:
    """Write an empty `scores`, and an empty `excluded` if there is none."""
    for part in filterfalse(loaded.folder.has, ("scores", "excluded")):
        loaded.folder.write_empty(part, loaded.source.key_schema())


@dataclass(frozen=True)
class _Lot:
    """The pieces that become one file of each part."""

    span: int
    number: int
    start: int  # the scored rows in the lots before it
    pieces: list[Piece]


def _lots(pieces: Sequence[Piece]) -> list[_Lot]:
    lots: list[_Lot] = []
    start = 0
    for piece in pieces:
        if not lots or lots[-1].span != piece.span:
            lots.append(_Lot(piece.span, 0, start, []))
        elif start + piece.rows - lots[-1].start > relations.PARTITION_ROWS:
            lots.append(_Lot(piece.span, lots[-1].number + 1, start, []))
        lots[-1].pieces.append(piece)
        start += piece.rows
    return lots


def _with_ranks(table: pa.Table, ladders: Sequence[Vector], run_id: int) -> pa.Table:
    scores = table["score"].to_numpy()
    ranks, percentiles = np.empty(len(scores), np.int64), np.empty(len(scores))
    for code, rows in by_period(table):
        ranks[rows], percentiles[rows] = place(scores[rows], ladders[code])
    table = table.drop_columns({PERIOD_CODE} & set(table.column_names))
    after = table.column_names.index("score") + 1
    table = table.add_column(after, "rank", pa.array(ranks))
    table = table.add_column(after + 1, "percentile", pa.array(percentiles))
    return table.append_column("run_id", pa.array(np.full(len(scores), run_id)))


def _with_peers(table: pa.Table, ranks: Integers) -> pa.Table:
    """A row without a group has no rank among peers."""
    groups = table["peer_group"]
    own = pa.array(ranks, pa.int64(), mask=groups.is_null().to_numpy())
    return (
        table.drop_columns("peer_group")
        .append_column("peer_group", groups)
        .append_column("peer_rank", own)
    )


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The rows in tables of about a size."""
    held, size = [], 0
    for batch in (batch for table in tables for batch in table.to_batches()):
        held.append(batch)
        if (size := size + batch.nbytes) > _ROW_GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()
