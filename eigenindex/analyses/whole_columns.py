"""Statistics that need a whole column at once, such as its median.

The pass puts the values in a scratch file, from which one column at a time is read back.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import numpy as np

from eigenindex.analyses.fitted_rows import Rows
from eigenindex.model.batch import Batch
from eigenindex.model.preparation import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.sources.passes import Accumulator, Totals, in_threads

# Gives what is to be known of a column, from its name, values and weights. It may change them.
OfColumn = Callable[[str, Vector, Vector | None], Any]
# Where a block of values starts in the file, its rows, and their weights.
Block = tuple[int, int, Vector | None]


def whole_columns(
    split: Callable[[Batch], Iterator[Rows]],
    preparations: Mapping[str, Preparation],
    names: Sequence[str],
    learn: OfColumn,
    option: str,
    scratch: Path,
) -> Accumulator:
    """What `learn` makes of each column's finite values, by model and name."""
    wanted, file, turn = set(names), TemporaryFile(dir=scratch), Lock()  # noqa: SIM115
    places = {k: [j for j, n in enumerate(p.names) if n in wanted] for k, p in preparations.items()}

    def update(rows: Rows) -> Iterator[tuple[str, list[Block]]]:
        own = places[rows.key]
        x = np.ascontiguousarray(rows.x if len(own) == len(rows.x) else rows.x[own])
        with turn:
            start = file.tell()
            file.write(x.data)
        yield rows.key, [(start, x.shape[1], None if rows.weights is None else rows.weights.copy())]

    def column(blocks: list[Block], row: int, name: str) -> Any:
        x, at = np.empty(sum(rows for _, rows, _ in blocks)), 0
        with turn:
            for start, rows, _ in blocks:
                file.seek(start + 8 * row * rows)
                at += file.readinto(x[at : at + rows].data) // 8
        seen, weights = np.isfinite(x), None
        if blocks[0][2] is not None:
            weights = np.concatenate([own for *_, own in blocks])
            weights = weights[seen := seen & np.isfinite(weights)]
        with np.errstate(all="ignore"):
            return learn(name, x if seen.all() else x[seen], weights) if seen.any() else None

    def finish(totals: Totals) -> Totals:
        cells = [
            (key, row, preparations[key].names[j])
            for key in totals
            for row, j in enumerate(places[key])
        ]
        with file:
            found = list(in_threads(lambda cell: column(totals[cell[0]], *cell[1:]), cells))
        return {
            (key, name): one
            for (key, _, name), one in zip(cells, found, strict=True)
            if one is not None
        }

    return Accumulator(update, operator.iadd, finish, split, on_workers=False, option=option)
