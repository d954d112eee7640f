"""Ranking scored rows within their periods."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.pca_ops.ranks import members, place
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.sorted_scores import PERIOD_CODE, read_scored, sorted_by_period
from eigenindex.sources.source import Progress, in_threads
from eigenindex.tasks.score import Scored


def rank(
    scored: Scored,
    folder: RunFolder,
    scratch: Path,
    run_id: int,
    progress: Progress,
    intervals: pl.DataFrame | None = None,
) -> None:
    """Write the part `scores`. Each file is ranked against the sorted scores of all."""
    sorted_scores = sorted_by_period(scored.files, scored.counts.tolist(), scratch)

    def finish(number: int) -> None:
        table = read_scored(scored.files[number])
        scores = table["score"].to_numpy()
        if PERIOD_CODE in table.column_names:
            ranks, percentiles = np.empty(len(scores), np.int64), np.empty(len(scores))
            for code, rows in members(table[PERIOD_CODE].to_numpy()):
                ranks[rows], percentiles[rows] = place(scores[rows], sorted_scores[code])
            table = table.drop_columns(PERIOD_CODE)
        else:
            ranks, percentiles = place(scores, sorted_scores[0])
        after = table.column_names.index("score") + 1
        table = table.add_column(after, "rank", pa.array(ranks))
        table = table.add_column(after + 1, "percentile", pa.array(percentiles))
        if intervals is not None:
            keys = intervals.columns[:-2]
            own = pl.DataFrame(table.select(keys))
            bounds = own.join(intervals, on=keys, how="left", maintain_order="left")
            for place_after, name in enumerate(("rank_low", "rank_high"), after + 2):
                table = table.add_column(place_after, name, bounds[name].to_arrow())
        table = table.append_column("run_id", pa.array(np.full(len(scores), run_id)))
        folder.write_arrow("scores", table, number)

    def finish_and_free(number: int) -> None:
        finish(number)
        scored.files[number].unlink()  # only now: Windows deletes no file that is mapped

    in_threads(finish_and_free, range(len(scored.files)), progress)


def no_scores(keys: pa.Schema, folder: RunFolder) -> None:
    """Write the empty `scores` and `excluded` of a run on a published matrix."""
    folder.write_empty("scores", keys)
    folder.write_empty("excluded", keys)
