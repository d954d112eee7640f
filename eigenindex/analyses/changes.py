"""How rows moved between two periods or two runs, and why."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.comparing import Fitted, Overlap, comparable, paired_inputs
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, as_lists
from eigenindex.model.changes import split_ranks, under_old_model
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitted import WHOLE
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.ranks import members
from eigenindex.results.store import StoredRun

# Up to this many cells, a run stores its inputs unless `keep_inputs` says otherwise.
KEEP_INPUTS_CELLS = 2_000_000
TURN_ON = msg("changes.inputs_not_kept", most=KEEP_INPUTS_CELLS)

# Receives some rows that are in both rankings, and their (indicators, n) parts of the change.
Parts = Callable[[pa.RecordBatch, Matrix], None]


def changes(
    before: Fitted,
    after: Fitted,
    pairs: Sequence[tuple[str, str]],
    scratch: Path,
    on_parts: Parts,
) -> pl.DataFrame:
    """A row for each entity that is in both periods of a pair. `pair` is the pair's place."""
    (earlier, old), (later, new) = before, after
    pieces = []
    for batch in paired_inputs(earlier, later, pairs, scratch):
        raw_before = from_lists(batch["raw_before"], len(old.sources))
        raw_after = from_lists(batch["raw_after"], len(new.sources))
        as_before, parts = np.empty(batch.num_rows), np.empty(raw_after.shape)
        for pair, rows in members(batch["pair"].to_numpy()):
            models = old.model_for(pairs[pair][0]), new.model_for(pairs[pair][1])
            as_before[rows], parts[:, rows] = under_old_model(
                *models, raw_before[:, rows], raw_after[:, rows]
            )
        was, now = (
            batch[name].is_valid().to_numpy(False) for name in ("score_before", "score_after")
        )
        if (both := was & now).any():
            on_parts(batch.filter(both), parts[:, both])
        narrow = batch.drop_columns(["raw_before", "raw_after"])
        narrow = narrow.append_column("as_before", pa.array(as_before))
        pieces.append(narrow.append_column("score_from_indicators", pa.array(parts.sum(axis=0))))
    everything = pl.DataFrame(pa.Table.from_batches(pieces))
    return pl.concat(_with_ranks(rows) for rows in everything.sort("pair").partition_by("pair"))


def _with_ranks(rows: pl.DataFrame) -> pl.DataFrame:
    before, after = pl.col("score_before"), pl.col("score_after")
    first, own, data, last = split_ranks(
        *(rows[name].to_numpy() for name in ("score_before", "as_before", "score_after"))
    )
    return rows.filter(before.is_not_null() & after.is_not_null()).select(
        pl.col("^k.*$"),
        "pair",
        before,
        after,
        (after - before).alias("score_change"),
        "score_from_indicators",
        score_from_model=after - pl.col("as_before"),
        rank_before=pl.Series(first),
        rank_after=pl.Series(last),
        rank_change=pl.Series(last - first),
        rank_from_own=pl.Series(own - first),
        rank_from_others=pl.Series(data - own),
        rank_from_model=pl.Series(last - data),
    )


def from_lists(lists: pa.Array, width: int) -> Matrix:
    """A list for each row as (width, n) data, NaN where there is no list."""
    x = np.full((len(lists), width), np.nan)
    x[lists.is_valid().to_numpy(False)] = lists.flatten().to_numpy(False).reshape(-1, width)
    return np.ascontiguousarray(x.T)


def ranked_periods(run: StoredRun) -> list[str]:
    """The periods of a run that have ranked rows, earliest first."""
    return run.folder.read("periods").filter(pl.col("rows_ranked") > 0)["period"].to_list()


def write_changes(previous: Fitted | None, current: Fitted, scratch: Path) -> Findings:
    """Write the parts `changes` and `steps`: since the previous period, or else the last run."""
    run, fitted = current
    folder = run.folder
    if any(model.solution.nonlinear for model in fitted.models.values()):
        return skipping("contributions_and_changes", msg("changes.no_sum_of_parts"))
    if not folder.has("inputs"):
        return skipping("contributions_and_changes", TURN_ON)
    found, fields = Findings(), [key.field for key in run.run.keys]
    if fields[-1] == PERIOD:
        ordered = folder.read("periods")["ordered"][0]
        previous, pairs = current, list(pairwise(ranked_periods(run))) if ordered else []
        labels = pl.Series([earlier for earlier, _ in pairs] or [None], dtype=pl.String)
        since = pl.lit(labels).gather(pl.col("pair")).alias("previous_period")
    else:
        if previous and not (previous[0].folder.has("inputs") and comparable(previous[0], run)):
            found.skip("changes", msg("changes.previous_run_differs"))
            previous = None
        pairs = [(WHOLE, WHOLE)] if previous else []
        since = pl.lit(previous[0].run.run_id if previous else None, pl.Int64).alias(
            "previous_run_id"
        )

    keys = folder.scan("inputs").select(fields).head(0).collect()
    schema = pa.schema([*folder.schema("inputs")][: len(fields)]).append(
        pa.field("parts", pa.list_(pa.float64()))
    )
    with folder.writer("steps", schema) as writer:

        def write(rows: pa.RecordBatch, parts: Matrix) -> None:
            writer.write_batch(
                pa.record_batch([*rows.columns[: len(fields)], as_lists(parts)], schema)
            )

        if previous and pairs:
            table = changes(previous, current, pairs, scratch, write)
        else:
            numbers = ("score_before", "score_after", "as_before", "score_from_indicators")
            empty = pl.DataFrame(schema={"pair": pl.Int64} | dict.fromkeys(numbers, pl.Float64))
            table = _with_ranks(keys.hstack(empty))
    folder.write("changes", table.select(*fields, since, pl.exclude(*fields, "pair")))
    sources = {"indicator": fitted.sources, "position": range(1, len(fitted.sources) + 1)}
    folder.write("sources", pl.DataFrame(sources))
    return found


def revisions(overlaps: Sequence[Overlap], run_id: int) -> tuple[int, int, Findings]:
    """How many scores and ranks of the published run this one revises."""
    scores = sum(one.scores_revised for one in overlaps)
    ranks = sum(one.ranks_revised for one in overlaps)
    largest = max(one.largest_revision for one in overlaps) if scores else 0.0
    found, rows = Findings(), sum(one.rows for one in overlaps)
    found.inform("revisions", run_id=run_id, rows=rows, scores=scores, ranks=ranks, largest=largest)
    return scores, ranks, found
