"""Tools for gathering a statistic over the rows that each model is fitted on.

An index has one model, or one for each period under `fit: per_period`. A model's key is its period,
or `WHOLE` for the only one. A pass over the source gives batches that mix the rows of all models
with rows that none is fitted on. `fitted_rows` divides such a batch among the models, and
`for_each_model` keeps a separate total for each of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenindex.model.batch import Batch
from eigenindex.model.index import Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.sources.scan.passes import Accumulator, Totals

# Both of these go by the model's key.
Models = dict[str, Model]
Preparations = dict[str, Preparation]


@dataclass(frozen=True, kw_only=True)
class Rows:
    """The rows of one batch that one model is fitted on.

    Attributes:
        key: The model's key.
        batch: The rows as they were read, with their keys and side columns.
        x: Their (p, n) values, prepared as far as the statistic needs.
        weights: Their sampling weights, or None if the definition has none.
    """

    key: str
    batch: Batch
    x: Matrix
    weights: Vector | None

    @property
    def weights_or_ones(self) -> Vector:
        """How much each row counts: its weight, or else 1."""
        if self.weights is None:
            return np.ones(len(self.batch))
        return self.weights


# Divides a batch among the models.
Split = Callable[[Batch], Iterator[Rows]]


def fitted_rows(
    selection: Selection,
    preparations: Mapping[str, Preparation],
    prepare: Callable[[str, Batch], Matrix],
) -> Split:
    """Make the `split` of an accumulator that is to see each model's fitted rows.

    Args:
        selection: Says which rows each model is fitted on, and with what weights.
        preparations: The models to give rows to, by key.
        prepare: Gives the (p, n) values of some rows, from their model's key and the rows.
    """

    def split(batch: Batch) -> Iterator[Rows]:
        for key, rows in selection.fitted(batch, preparations):
            yield Rows(key=key, batch=rows, x=prepare(key, rows), weights=selection.weights(rows))

    return split


def for_each_model(
    split: Split,
    update: Callable[[Rows], Iterable[tuple[Any, Any]]],
    merge: Callable[[Any, Any], Any],
    rows_for: str | None = None,
) -> Accumulator:
    """Make an accumulator that keeps each model's totals apart.

    Its result is `{model key: {name: total}}`, in which a model without any rows does not appear.

    Args:
        split: Divides a batch among the models.
        update: Sums up some rows of one model, as pairs of a name and a summary.
        merge: Joins two summaries that have the same name.
        rows_for: If the summaries hold the rows themselves, the option that asks for them. Such a
            pass cannot run on Dask workers, and the refusal names this option.
    """

    def update_by_model(rows: Rows) -> Iterator[tuple[tuple[str, Any], Any]]:
        for name, summary in update(rows):
            yield (rows.key, name), summary

    return Accumulator(
        update_by_model,
        merge,
        finish=_nested_by_model,
        split=split,
        on_workers=rows_for is None,
        option=rows_for,
    )


def _nested_by_model(totals: Totals) -> dict[str, Totals]:
    by_model: dict[str, Totals] = {}
    for (key, name), total in totals.items():
        by_model.setdefault(key, {})[name] = total
    return by_model


@dataclass(frozen=True, kw_only=True)
class PostFitStep:
    """Something that is added to each model after its fit, such as grade cuts or clusters.

    Attributes:
        finish: Gives the model with the addition, from the model and the totals of its rows.
        update: Sums up some of a model's centred rows, as pairs of a name and a summary. It is None
            for a step that needs no rows, whose totals are then empty.
        merge: Joins two summaries that have the same name.
        rows_for: As in `for_each_model`.
    """

    finish: Callable[[Model, Totals], Model]
    update: Callable[[Model, Rows], Iterable[tuple[Any, Any]]] | None = None
    merge: Callable[[Any, Any], Any] = np.add
    rows_for: str | None = None
