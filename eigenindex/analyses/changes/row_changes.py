"""How rows moved between two periods or two runs, and why."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.analyses.changes.comparing import (
    Fitted,
    Overlap,
    comparable,
    earlier_places,
    ranked_rows,
)
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, Layout, as_lists
from eigenindex.model.change_split import split_ranks, under_old_model
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.results.store.results import StoredRun
from eigenindex.sources.scan.reader import batch_rows
from eigenindex.threads import in_threads

# Up to this many cells, a run stores its inputs unless `keep_inputs` says otherwise.
KEEP_INPUTS_CELLS = 2_000_000
TURN_ON = msg("changes.inputs_not_kept", most=KEEP_INPUTS_CELLS)


def changes(
    before: Fitted,
    after: Fitted,
    pairs: Sequence[tuple[str, str]],
    scratch: Path,
    on_parts: Callable[[Iterator[pa.Table]], object] | None,
) -> pl.DataFrame:
    """A row for each entity that is in both periods of a pair. `pair` is the pair's place.

    `on_parts` takes those rows' keys beside each indicator's part of the change. Without it,
    one model must have scored both periods.
    """
    (earlier, old), (later, new) = before, after
    (was, old_inputs), (now, new_inputs) = (
        stored_inputs(run, [pair[side] for pair in pairs])
        for side, run in enumerate((before, after))
    )
    places, pair_of = earlier_places(earlier, later, was, now), now["pair"].to_numpy()
    score_before = np.append(was["score"].to_numpy(), np.nan)[places]
    as_before = now["score"].to_numpy(writable=True)
    from_indicators = as_before - score_before

    def steps(file: IO[bytes]) -> Iterator[pa.Table]:
        # The earlier values wait in a file, with a row of NaN for the place -1.
        for lists in old_inputs:
            file.write(lists.flatten().to_numpy(False).data)
        file.write(np.full(len(old.sources), np.nan).data)
        file.flush()
        keys, stop = now.select(pl.col("^k.*$")), 0
        for lists in new_inputs:
            rows = slice(stop, stop := stop + len(lists))
            # Mapped anew each time, so that no more than a batch stays in memory.
            stored = np.memmap(file, np.float64, "r").reshape(-1, len(old.sources))
            raw_before, raw_after = (
                stored[places[rows]].T.copy(),
                from_lists(lists, len(new.sources)),
            )
            parts = np.empty(raw_after.shape)
            for pair, own in members(pair_of[rows]):
                models = old.model_for(pairs[pair][0]), new.model_for(pairs[pair][1])
                values = raw_before.take(own, axis=1), raw_after.take(own, axis=1)
                groups = _groups(was, places[rows][own]), _groups(now, rows.start + own)
                as_before[rows][own], parts[:, own] = under_old_model(*models, *values, groups)
            from_indicators[rows] = as_before[rows] - score_before[rows]
            table = keys[rows].to_arrow(compat_level=pl.CompatLevel.oldest())
            yield table.append_column("parts", as_lists(parts)).filter(places[rows] >= 0)

    if on_parts:
        with TemporaryFile(dir=scratch) as file:
            on_parts(steps(file))
    moved = now.rename({"score": "score_after"}).with_columns(
        score_before=pl.Series(score_before, nan_to_null=True),
        as_before=as_before,
        score_from_indicators=from_indicators,
    )
    gone = np.ones(len(was) + 1, bool)
    gone[places] = False
    everything = pl.concat(
        [moved, was.filter(gone[:-1]).select("pair", score_before="score")], how="diagonal"
    )
    return pl.concat(map(_with_ranks, everything.partition_by("pair") or [everything]))


def _groups(rows: pl.DataFrame, places: Integers) -> pa.Array | None:
    if "fill_by" not in rows.columns or rows.is_empty():
        return None
    return rows["fill_by"].gather(places).to_arrow(compat_level=pl.CompatLevel.oldest())


def stored_inputs(
    both: Fitted, periods: Sequence[str]
) -> tuple[pl.DataFrame, Iterator[pa.ListArray]]:
    """Some periods' keys and scores, with the period's place as `pair`; and their values."""
    run, fitted = both
    folder, fields = run.folder.within(periods), [key.field for key in run.run.keys]
    label = pl.col(PERIOD).cast(pl.String) if PERIOD in fields else pl.repeat(WHOLE, pl.len())
    pair = label.replace_strict(periods, range(len(periods)), default=None, return_dtype=pl.Int64)
    rows = (
        folder.scan("inputs")
        .select(*fields, "score", pl.col("^fill_by$"))
        .collect()
        .with_columns(pair=pair)
    )
    wanted = rows["pair"].is_not_null().to_numpy()

    def values() -> Iterator[pa.ListArray]:
        stop = 0
        for file in folder.files("inputs"):
            with pq.ParquetFile(file) as stored:
                for batch in stored.iter_batches(batch_rows(len(fitted.sources)), columns=["raw"]):
                    if (some := wanted[stop : (stop := stop + len(batch))]).any():
                        yield batch["raw"] if some.all() else batch["raw"].filter(some)

    return rows.filter(wanted), values()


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
    return list(ranked_rows(run))


def write_changes(
    previous: Fitted | None, current: Fitted, layout: Layout, shared: dict[int, int], scratch: Path
) -> Findings:
    """Write the parts `changes` and `steps`: since the previous period, or else the last run.

    `shared` has the spans whose scores are those of the last run, with their numbers there.
    """
    run, fitted = current
    folder, found = run.folder, Findings()
    if not folder.has("inputs"):
        return skipping("contributions_and_changes", TURN_ON)
    by_span: dict[int, list[tuple[str, str]]] = {}
    if layout.periods:
        pairs = period_pairs(run)
        span_of = dict(folder.read("spans")["period", "span"].rows()) if folder.has("spans") else {}
        by_span, same = _by_span(pairs, span_of), {p for p, n in span_of.items() if n in shared}
        then = _by_span(period_pairs(previous[0]), span_of) if previous else {}
        # A span's changes also depend on the period before it.
        kept = {
            n: shared[n]
            for n, own in by_span.items()
            if own == then.get(n) and n in shared and own[0][0] in same
        }
        if previous:
            folder.adopt(previous[0].folder, "changes", kept)
            folder.adopt(previous[0].folder, "steps", kept)
        by_span = {span: own for span, own in by_span.items() if span not in kept}
        previous = current
    elif previous and previous[0].folder.has("inputs") and comparable(previous[0], run):
        by_span[0] = [(WHOLE, WHOLE)]
    elif previous:
        found.skip("changes", msg("changes.previous_run_differs"))
    sides = (next(iter(own.models.values())).solution for _, own in (current, previous or current))
    solution, earlier = sides
    if not solution.additive:
        found.skip("contributions", msg("changes.no_sum_of_parts"))
    one_model = bool(layout.periods) and not (
        fitted.per_period or layout.levels or solution.nonlinear
    )

    def write(span: int | None) -> None:
        own = [] if span is None else by_span[span]
        before = previous if previous and own else current
        steps = None if one_model or not own else partial(folder.write_tables, "steps", span=span)
        table = changes(before, current, own, scratch, steps)
        since = pl.lit(before[0].run.run_id, pl.Int64).alias("previous_run_id")
        if layout.periods:
            labels = pl.Series([earlier for earlier, _ in own] or [None], dtype=pl.String)
            since = pl.lit(labels).gather(pl.col("pair")).alias("previous_period")
        fields = [key.field for key in layout.keys]
        folder.write("changes", table.select(*fields, since, pl.exclude(*fields, "pair")), span)

    list(in_threads(write, list(by_span) or ([] if folder.has("changes") else [None])))
    if one_model:
        folder.write(
            "period_pairs",
            pl.DataFrame(pairs, {"previous": pl.String, "period": pl.String}, orient="row"),
        )
    elif not folder.has("steps"):
        folder.write_empty("steps", pa.schema([*folder.schema("inputs")][: len(layout.keys)]))
    sources = {"indicator": fitted.sources, "position": range(1, len(fitted.sources) + 1)}
    folder.write("sources", pl.DataFrame(sources))
    if not (solution.additive and earlier.additive):
        folder.remove("steps")
    return found


def period_pairs(run: StoredRun) -> list[tuple[str, str]]:
    """Each ranked period after the one before it, if they have an order."""
    periods = ranked_periods(run)
    return list(pairwise(periods)) if periods and run.folder.read("periods")["ordered"][0] else []


def _by_span(
    pairs: Iterable[tuple[str, str]], span_of: dict[str, int]
) -> dict[int, list[tuple[str, str]]]:
    """Pairs of periods, under the span of the later one."""
    found: dict[int, list[tuple[str, str]]] = {}
    for pair in pairs:
        found.setdefault(span_of.get(pair[1], -bool(span_of)), []).append(pair)
    return found


def revisions(overlaps: Sequence[Overlap], run_id: int) -> tuple[int, int, Findings]:
    """How many scores and ranks of the published run this one revises."""
    scores = sum(one.scores_revised for one in overlaps)
    ranks = sum(one.ranks_revised for one in overlaps)
    largest = max(one.largest_revision for one in overlaps) if scores else 0.0
    found, rows = Findings(), sum(one.rows for one in overlaps)
    found.inform("revisions", run_id=run_id, rows=rows, scores=scores, ranks=ranks, largest=largest)
    return scores, ranks, found
