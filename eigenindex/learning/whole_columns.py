"""Statistics that need a whole column at once, such as its median.

The pass puts the values in scratch files, from which one column at a time is read back.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from io import BufferedRandom
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock, get_ident
from typing import Any

import numpy as np

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Rows
from eigenindex.model.batch import Batch
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.sources.scan.passes import Accumulator, Totals
from eigenindex.threads import in_threads

MOST_GROUPS = 2_000
# Gives what is to be known of a column, from its name, and its values with their weights and the
# numbers of their groups. It may change the values.
OfColumn = Callable[[str, Vector, Vector | None, Integers | None], Any]
# A block of values: its file, where it starts, its rows, and their weights and groups.
Block = tuple[BufferedRandom, int, int, Vector | None, Integers | None]


def whole_columns(
    split: Callable[[Batch], Iterator[Rows]],
    preparations: Mapping[str, Preparation],
    names: Sequence[str],
    learn: OfColumn,
    option: str | None,
    scratch: Path,
    groups: dict[str, int] | None = None,
) -> Accumulator:
    """What `learn` makes of each column's finite values, by model and name.

    `groups` is filled with the number of each group of `fill_by`. A row without one has -1.
    """
    wanted, opened, turn = set(names), ExitStack(), Lock()
    files: dict[int, BufferedRandom] = {}  # by thread, since writes to one file take turns
    places = {k: [j for j, n in enumerate(p.names) if n in wanted] for k, p in preparations.items()}

    def update(rows: Rows) -> Iterator[tuple[str, list[Block]]]:
        own = places[rows.key]
        x = np.ascontiguousarray(rows.x if len(own) == len(rows.x) else rows.x[own])
        if (thread := get_ident()) not in files:
            files[thread] = opened.enter_context(TemporaryFile(dir=scratch))  # noqa: SIM115
        start, codes = files[thread].tell(), None
        files[thread].write(x.data)
        with turn:
            if groups is not None and rows.batch.groups is not None:
                coded = rows.batch.groups.dictionary_encode()
                known = [groups.setdefault(g, len(groups)) for g in coded.dictionary.to_pylist()]
                codes = np.array([*known, -1], np.int32)[coded.indices.fill_null(-1).to_numpy()]
                if len(groups) > MOST_GROUPS:
                    raise refusal("fill.too_many_groups", most=MOST_GROUPS)
        weights = None if rows.weights is None else rows.weights.copy()
        yield rows.key, [(files[thread], start, x.shape[1], weights, codes)]

    def column(blocks: list[Block], row: int, name: str) -> Any:
        x, at = np.empty(sum(block[2] for block in blocks)), 0
        with turn:
            for file, start, rows, *_ in blocks:
                file.seek(start + 8 * row * rows)
                at += file.readinto(x[at : at + rows].data) // 8
        _, _, _, *beside = zip(*blocks, strict=True)
        weights, codes = (None if own[0] is None else np.concatenate(own) for own in beside)
        seen = np.isfinite(x) if weights is None else np.isfinite(x) & np.isfinite(weights)
        if not seen.all():
            x, weights, codes = (own if own is None else own[seen] for own in (x, weights, codes))  # type: ignore[assignment]
        with np.errstate(all="ignore"):
            return learn(name, x, weights, codes) if len(x) else None

    def finish(totals: Totals) -> Totals:
        cells = [
            (key, row, preparations[key].names[j])
            for key in totals
            for row, j in enumerate(places[key])
        ]
        rows = max((sum(block[2] for block in own) for own in totals.values()), default=0)
        with opened:
            found = list(
                in_threads(lambda cell: column(totals[cell[0]], *cell[1:]), cells, rows=rows)
            )
        return {
            (key, name): one
            for (key, _, name), one in zip(cells, found, strict=True)
            if one is not None
        }

    return Accumulator(update, operator.iadd, finish, split, on_workers=False, option=option)
