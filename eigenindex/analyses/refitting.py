"""A whole table in memory, for the analyses that refit it many times."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import Message, msg
from eigenindex.model.batch import PERIOD, Batch
from eigenindex.model.fitted import FittedIndex, Model, by_model, rankable_rows
from eigenindex.model.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import scores_of
from eigenindex.schemas.definition.settings import Settings

MOST_ROWS = 20_000
MOST_INDICATORS = 100
MOST_MODELS = 30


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
class RankedRows:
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


def obstacle(settings: Settings, fitted: FittedIndex, rows: int) -> Message | None:
    """Why an index cannot be refitted many times, if it cannot."""
    width = max(len(model.names) for model in fitted.models.values())
    if rows > MOST_ROWS or width > MOST_INDICATORS or len(fitted.models) > MOST_MODELS:
        return msg(
            "skip.too_large_to_refit",
            rows=MOST_ROWS,
            indicators=MOST_INDICATORS,
            models=MOST_MODELS,
        )
    if not settings.weighting.from_moments:
        return msg("skip.not_from_moments", method=settings.method)
    return None


def ranked_rows(table: Sequence[Batch], fitted: FittedIndex, selection: Selection) -> RankedRows:
    """Prepare, score and rank the batches of a whole table."""
    layout, gathered = selection.layout, defaultdict(list)
    for key, rows in (p for b in table for p in by_model(b.copy(), layout, fitted.per_period)):
        model = fitted.models.get(key)
        if model and len(rows := rankable_rows(rows, model.preparation, layout)):
            period = np.zeros(len(rows), np.int64) if rows.period is None else rows.period
            weights = selection.fit_weights(rows)
            gathered[key].append((rows.keys, model.centred(rows.raw), weights, period))
    pieces = {k: list(zip(*gathered[k], strict=True)) for k in fitted.models if k in gathered}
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
    return RankedRows(keys[np.concatenate(orders)], blocks)
