"""Passes over the rows that each model was fitted on."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from eigenindex.model.batch import Batch
from eigenindex.model.fitted import Model
from eigenindex.model.selection import Selection
from eigenindex.pca_ops.arrays import Vector
from eigenindex.sources.source import Source

T = TypeVar("T")
Models = dict[str, Model]


class FittedRows:
    """The fitted rows of a source."""

    def __init__(self, source: Source, selection: Selection) -> None:
        self.source, self.selection = source, selection

    def reduce(
        self,
        models: Models,
        summarise: Callable[[Model, Batch, Vector | None], Iterator[tuple[Any, T]]],
        merge: Callable[[T, T], T],
    ) -> dict[str, dict[Any, T]]:
        """Merge, for each model, the keyed summaries of its rows and their weights."""
        selection = self.selection
        preparations = {key: model.preparation for key, model in models.items()}

        def each(batch: Batch) -> Iterator[tuple[tuple[str, Any], T]]:
            for key, rows in selection.fitted(batch, preparations):
                for inner, value in summarise(models[key], rows, selection.weights(rows)):
                    yield (key, inner), value

        found: dict[str, dict[Any, T]] = {key: {} for key in models}
        for (key, inner), value in self.source.reduce(each, merge).items():
            found[key][inner] = value
        return found
