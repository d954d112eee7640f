"""How each row moved between two periods or two runs, and why.

The key to the split is each row's score *as before*: its new values under the earlier model. From
the earlier score to that is the indicators' doing, and from there to the new score the model's.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.comparing import FittedRun, earlier_places
from eigenindex.analyses.changes.inputs import stored_inputs
from eigenindex.model.batch import as_lists, from_lists
from eigenindex.model.change_split import split_ranks, under_old_model
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.results.periods import PeriodPair
from eigenindex.results.table_writer import arrow_for_parquet

_KEYS = pl.col("^k.*$")


def changes(
    before: FittedRun,
    after: FittedRun,
    pairs: Sequence[PeriodPair],
    scratch: Path,
    on_parts: Callable[[Iterator[pa.Table]], object] | None,
) -> pl.DataFrame:
    """A row of the view `_changes` for each entity that is in both periods of a pair.

    The column `pair` has the place of the row's pair. Both runs must have kept their inputs.

    `on_parts` is given those rows' keys beside each indicator's part of the change, in batches,
    and must read them all. It may be None only if one model scored both periods of every pair.
    """
    old_rows, old_values = stored_inputs(before, [pair.before for pair in pairs])
    new_rows, new_values = stored_inputs(after, [pair.after for pair in pairs])
    places = earlier_places(before.stored, after.stored, old_rows, new_rows)
    # The place -1, of a row that is new, picks the NaN at the end.
    score_before = np.append(old_rows["score"].to_numpy(), np.nan)[places]
    as_before = new_rows["score"].to_numpy(writable=True)

    if on_parts:
        matched = _MatchedRows(
            old_models=before.fitted,
            new_models=after.fitted,
            pairs=pairs,
            old_rows=old_rows,
            new_rows=new_rows,
            places=places,
        )
        with TemporaryFile(dir=scratch) as file:
            _spill(old_values, len(before.fitted.sources), file)
            on_parts(matched.parts(file, new_values, out=as_before))

    present = new_rows.rename({"score": "score_after"}).with_columns(
        score_before=pl.Series(score_before, nan_to_null=True),
        as_before=as_before,
        score_from_indicators=as_before - score_before,
    )
    # The rows that have gone still count in the earlier ranks.
    is_gone = np.ones(len(old_rows), bool)
    is_gone[places[places >= 0]] = False
    gone = old_rows.filter(is_gone).select("pair", score_before="score")
    every_row = pl.concat([present, gone], how="diagonal")
    return pl.concat(map(_with_ranks, every_row.partition_by("pair") or [every_row]))


@dataclass(frozen=True, kw_only=True)
class _MatchedRows:
    """The rows of both sides. `places` has each new row's place among the old ones, or -1."""

    old_models: FittedIndex
    new_models: FittedIndex
    pairs: Sequence[PeriodPair]
    old_rows: pl.DataFrame
    new_rows: pl.DataFrame
    places: Integers

    def parts(
        self, old_values: IO[bytes], new_values: Iterable[pa.ListArray], out: Vector
    ) -> Iterator[pa.Table]:
        """Each indicator's part of each row's change. The scores as before are put in `out`."""
        keys = self.new_rows.select(_KEYS)
        start = 0
        for lists in new_values:
            batch = slice(start, start + len(lists))
            start = batch.stop
            # The file is mapped anew each time, so that no more than a batch stays in memory.
            mapped = np.memmap(old_values, np.float64, "r")
            spilled = mapped.reshape(-1, len(self.old_models.sources))
            raw_before = spilled[self.places[batch]].T.copy()
            raw_after = from_lists(lists, len(self.new_models.sources))
            out[batch], parts = self._under_old_models(batch, raw_before, raw_after)
            table = arrow_for_parquet(keys[batch]).append_column("parts", as_lists(parts))
            yield table.filter(self.places[batch] >= 0)

    def _under_old_models(
        self, batch: slice, raw_before: Matrix, raw_after: Matrix
    ) -> tuple[Vector, Matrix]:
        """Apply `under_old_model` to a batch's rows, with the models of each pair of periods."""
        scores = np.empty(raw_after.shape[1])
        parts = np.empty(raw_after.shape)
        for place, rows in rows_by_group(self.new_rows["pair"][batch].to_numpy()):
            pair = self.pairs[place]
            groups_before = _fill_groups(self.old_rows, self.places[batch][rows])
            groups_after = _fill_groups(self.new_rows, batch.start + rows)
            scores[rows], parts[:, rows] = under_old_model(
                self.old_models.model_for(pair.before),
                self.new_models.model_for(pair.after),
                raw_before.take(rows, axis=1),
                raw_after.take(rows, axis=1),
                (groups_before, groups_after),
            )
        return scores, parts


def _spill(values: Iterable[pa.ListArray], width: int, file: IO[bytes]) -> None:
    """Put rows of values in a file, followed by a row of NaN for the place -1."""
    for lists in values:
        file.write(lists.flatten().to_numpy(zero_copy_only=False).data)
    file.write(np.full(width, np.nan).data)
    file.flush()


def _fill_groups(rows: pl.DataFrame, places: Integers) -> pa.Array | None:
    if "fill_by" not in rows.columns or rows.is_empty():
        return None
    return rows["fill_by"].gather(places).to_arrow(compat_level=pl.CompatLevel.oldest())


def _with_ranks(rows: pl.DataFrame) -> pl.DataFrame:
    """Split the change of rank of one pair's rows, and keep those that are on both sides."""
    rank_before, after_own_change, after_all_changes, rank_after = split_ranks(
        rows["score_before"].to_numpy(),
        rows["as_before"].to_numpy(),
        rows["score_after"].to_numpy(),
    )
    score_before = pl.col("score_before")
    score_after = pl.col("score_after")
    return rows.filter(score_before.is_not_null() & score_after.is_not_null()).select(
        _KEYS,
        "pair",
        score_before,
        score_after,
        (score_after - score_before).alias("score_change"),
        "score_from_indicators",
        score_from_model=score_after - pl.col("as_before"),
        rank_before=pl.Series(rank_before),
        rank_after=pl.Series(rank_after),
        rank_change=pl.Series(rank_after - rank_before),
        rank_from_own=pl.Series(after_own_change - rank_before),
        rank_from_others=pl.Series(after_all_changes - after_own_change),
        rank_from_model=pl.Series(rank_after - after_all_changes),
    )
