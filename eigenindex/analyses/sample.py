"""A whole table in memory, for the analyses that refit it many times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.model.batch import PERIOD, Batch
from eigenindex.model.fitted import FittedIndex, Model, by_model, rankable_rows
from eigenindex.model.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import scores_of
from eigenindex.sources.source import Source

MOST_ROWS = 20_000
MOST_INDICATORS = 100
MOST_MODELS = 30

TOO_LARGE = (
    f"refitting is done for up to {MOST_ROWS:,} rows, {MOST_INDICATORS} indicators and "
    f"{MOST_MODELS} models."
)


@dataclass(frozen=True)
class Block:
    """The ranked rows of one model, in order of their keys."""

    model: Model
    centred: Matrix  # (p, n)
    weights: Vector  # in the fit; 0 for a row that is only scored
    entity: Integers
    period: Integers | None
    scores: Vector
    rank: Integers


@dataclass(frozen=True)
class Sample:
    """Every ranked row. `keys` has them in the order of the blocks."""

    keys: pl.DataFrame
    blocks: dict[str, Block]

    def joined(self, name: str) -> Integers:
        """`entity` or `rank`, over all blocks."""
        return np.concatenate([getattr(block, name) for block in self.blocks.values()])

    @property
    def period(self) -> Integers | None:
        """Each row's period, if there are periods."""
        return self.joined("period") if PERIOD in self.keys.columns else None


def take_sample(source: Source, fitted: FittedIndex, selection: Selection) -> Sample | None:
    """Read the table into memory, or give None if it is too large for refitting."""
    width = max(len(model.names) for model in fitted.models.values())
    if source.rows > MOST_ROWS or width > MOST_INDICATORS or len(fitted.models) > MOST_MODELS:
        return None
    layout = source.layout

    def gather(batch: Batch) -> Iterator[tuple[str, list[Any]]]:
        for key, rows in by_model(batch, layout, fitted.per_period):
            if (model := fitted.models.get(key)) and len(
                rows := rankable_rows(rows, model.preparation, layout)
            ):
                period = np.zeros(len(rows), np.int64) if rows.period is None else rows.period
                centred = model.centred(rows.raw).copy()
                yield key, [(rows.keys, centred, selection.fit_weights(rows), period)]

    gathered = source.reduce(gather, lambda a, b: a + b, here=True)
    pieces = {
        key: list(zip(*gathered[key], strict=True)) for key in fitted.models if key in gathered
    }
    if not pieces:
        return None
    keys = pl.DataFrame(pa.Table.from_batches([b for piece in pieces.values() for b in piece[0]]))
    entities = keys.select(pl.struct(pl.exclude(PERIOD)).rank("dense")).to_series().to_numpy()
    blocks, orders, start = {}, [], 0
    for key, (_, *arrays) in pieces.items():
        centred, weights, period = (np.concatenate(array, axis=-1) for array in arrays)
        entity = entities[start : start + len(weights)].astype(np.int64)
        order = np.lexsort((period, entity))
        model, centred = fitted.models[key], centred.take(order, axis=1)
        groups = period[order] if layout.periods else None
        scores = scores_of(model.solution, centred)
        rank = ranks(scores, groups)
        blocks[key] = Block(model, centred, weights[order], entity[order], groups, scores, rank)
        orders.append(start + order)
        start += len(weights)
    return Sample(keys[np.concatenate(orders)], blocks)
