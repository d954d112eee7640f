"""Statistics of the rows that each model is fitted on, and what a model learns from them."""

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

Models = dict[str, Model]


@dataclass(frozen=True)
class Rows:
    """Some fitted rows of the model `key`. `batch` has their keys and side columns."""

    key: str
    batch: Batch
    x: Matrix
    weights: Vector | None

    @property
    def counts(self) -> Vector:
        """The weights, or 1 for each row."""
        return np.ones(len(self.batch)) if self.weights is None else self.weights


def fitted_rows(
    selection: Selection,
    preparations: Mapping[str, Preparation],
    prepare: Callable[[str, Batch], Matrix],
) -> Callable[[Batch], Iterator[Rows]]:
    """A `split` that gives each model's fitted rows, with `prepare(key, rows)` as their values."""

    def split(batch: Batch) -> Iterator[Rows]:
        for key, rows in selection.fitted(batch, preparations):
            yield Rows(key, rows, prepare(key, rows), selection.weights(rows))

    return split


def for_each_model(
    split: Callable[[Batch], Iterator[Rows]],
    update: Callable[[Rows], Iterable[tuple[Any, Any]]],
    merge: Callable[[Any, Any], Any],
    rows_for: str | None = None,
) -> Accumulator:
    """An accumulator with totals by model. `rows_for` is the option for which it gathers rows."""

    def keyed(rows: Rows) -> Iterator[tuple[Any, Any]]:
        return (((rows.key, inner), value) for inner, value in update(rows))

    return Accumulator(keyed, merge, _by_model, split, rows_for is None, rows_for)


def _by_model(totals: Totals) -> dict[str, Totals]:
    found: dict[str, Totals] = {}
    for (key, inner), value in totals.items():
        found.setdefault(key, {})[inner] = value
    return found


@dataclass(frozen=True)
class PostFitStep:
    """What an analysis adds to each fitted model, maybe from statistics of its centred rows."""

    finish: Callable[[Model, Totals], Model]
    update: Callable[[Model, Rows], Iterable[tuple[Any, Any]]] | None = None
    merge: Callable[[Any, Any], Any] = np.add
    rows_for: str | None = None
