"""Statistics that need a whole column at once, such as its median.

A pass gives a few rows of every column at a time, and the table may not fit in memory. So the pass
writes the values to scratch files. Afterwards the columns are read back one at a time for each
thread, and each is handed to the function that learns from it.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedRandom
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock, get_ident
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from eigenindex.errors import refusal
from eigenindex.learning.row_statistics import Rows, Split
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.sources.scan.passes import Accumulator, Totals
from eigenindex.threads import in_threads

# A model stores a fill for every group and column. More groups than this suggest that `fill_by`
# names an identifier by mistake.
MOST_GROUPS = 2_000
_NO_GROUP = -1
_BYTES_PER_VALUE = 8

# Learns from one column, given its name, its values, their weights and their groups' numbers.
# It may overwrite the values.
ColumnLearner = Callable[[str, Vector, Vector | None, Integers | None], Any]


class GroupNumbers:
    """Numbers the groups of `fill_by` in the order in which a pass meets them.

    Attributes:
        by_name: The number of each group so far.
    """

    def __init__(self) -> None:
        self.by_name: dict[str, int] = {}
        self._lock = Lock()

    def encode(self, groups: pa.Array) -> Integers:
        """Give the number of each row's group, or -1 for a row without one.

        Raises:
            InputError: If there are more than `MOST_GROUPS` groups by now.
        """
        encoded = groups.dictionary_encode()
        with self._lock:
            numbers = [
                self.by_name.setdefault(name, len(self.by_name))
                for name in encoded.dictionary.to_pylist()
            ]
            if len(self.by_name) > MOST_GROUPS:
                raise refusal("fill.too_many_groups", most=MOST_GROUPS)
        # A row without a group gets the index -1, which picks the last entry.
        lookup = np.array([*numbers, _NO_GROUP], np.int32)
        row_numbers: Integers = lookup[encoded.indices.fill_null(-1).to_numpy()]
        return row_numbers


@dataclass(frozen=True, kw_only=True)
class _Block:
    """One model's rows of one batch, whose values lie in a scratch file column after column.

    Attributes:
        file: The scratch file.
        start: The offset in bytes of the first column.
        rows: How many values each column has.
        weights: The rows' weights, if they have any.
        groups: The numbers of the rows' groups, under `fill_by`.
    """

    file: BufferedRandom
    start: int
    rows: int
    weights: Vector | None
    groups: Integers | None


class _StoredColumn(NamedTuple):
    """A column of one model, and its position among the columns of that model's blocks."""

    key: str
    position: int
    name: str


class _ScratchFiles:
    """A temporary file for each thread, since writes to a shared one would have to take turns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_thread: dict[int, BufferedRandom] = {}
        self._open_files = ExitStack()
        self._reading = Lock()

    def write(self, x: Matrix, weights: Vector | None, groups: Integers | None) -> _Block:
        """Append (p, n) values to this thread's file."""
        thread = get_ident()
        if thread not in self._by_thread:
            self._by_thread[thread] = self._open_files.enter_context(self._new_file())
        file = self._by_thread[thread]
        start = file.tell()
        file.write(np.ascontiguousarray(x).data)
        return _Block(file=file, start=start, rows=x.shape[1], weights=weights, groups=groups)

    def read_column(self, blocks: list[_Block], position: int) -> Vector:
        """Read one column of some blocks straight into a single array."""
        values = np.empty(_row_count(blocks))
        filled = 0
        with self._reading:
            for block in blocks:
                block.file.seek(block.start + position * block.rows * _BYTES_PER_VALUE)
                bytes_read = block.file.readinto(values[filled : filled + block.rows].data)
                filled += bytes_read // _BYTES_PER_VALUE
        return values

    def close(self) -> None:
        """Close the files, which deletes them."""
        self._open_files.close()

    def _new_file(self) -> BufferedRandom:
        return TemporaryFile(dir=self._folder)


def whole_columns(
    split: Split,
    preparations: Mapping[str, Preparation],
    names: Sequence[str],
    learn: ColumnLearner,
    option: str | None,
    scratch: Path,
    group_numbers: GroupNumbers | None = None,
) -> Accumulator:
    """Make an accumulator that calls `learn` on the finite values of each model's whole columns.

    Its result is `{(model key, column name): what learn gave}`. A column without any finite value
    is left out. It can be used for one pass only, and never on Dask workers.

    Args:
        split: Divides a batch among the models.
        preparations: Each model's preparation, whose `names` are those of the split's columns.
        names: The columns to learn from.
        learn: Learns from one column. It is called from several threads at once.
        option: The option that asks for this, which is refused if passes go to Dask workers. With
            None, the pass then runs in this process instead.
        scratch: The folder for the temporary files.
        group_numbers: If given, it numbers the groups of `fill_by`, and `learn` gets the numbers.
    """
    files = _ScratchFiles(scratch)
    chosen = set(names)
    positions_by_model = {
        key: [position for position, name in enumerate(preparation.names) if name in chosen]
        for key, preparation in preparations.items()
    }

    def update(rows: Rows) -> Iterator[tuple[str, list[_Block]]]:
        x = rows.x
        positions = positions_by_model[rows.key]
        if len(positions) < len(x):  # picking all the columns would be a needless copy
            x = x[positions]
        yield rows.key, [files.write(x, _copied_weights(rows), _groups(rows, group_numbers))]

    def finish(blocks_by_model: dict[str, list[_Block]]) -> Totals:
        def learn_column(column: _StoredColumn) -> Any:
            return _learn_column(files, blocks_by_model[column.key], column, learn)

        columns = [
            _StoredColumn(key, stored_position, preparations[key].names[position])
            for key in blocks_by_model
            for stored_position, position in enumerate(positions_by_model[key])
        ]
        longest = max(map(_row_count, blocks_by_model.values()), default=0)
        try:
            results = list(in_threads(learn_column, columns, rows=longest))
        finally:
            files.close()
        return {
            (column.key, column.name): result
            for column, result in zip(columns, results, strict=True)
            if result is not None
        }

    return Accumulator(update, operator.iadd, finish, split, on_workers=False, option=option)


def _copied_weights(rows: Rows) -> Vector | None:
    """Copy the weights, since a view would keep the whole batch in memory."""
    if rows.weights is None:
        return None
    return rows.weights.copy()


def _groups(rows: Rows, group_numbers: GroupNumbers | None) -> Integers | None:
    if group_numbers is None or rows.batch.groups is None:
        return None
    return group_numbers.encode(rows.batch.groups)


def _row_count(blocks: list[_Block]) -> int:
    return sum(block.rows for block in blocks)


def _learn_column(
    files: _ScratchFiles, blocks: list[_Block], column: _StoredColumn, learn: ColumnLearner
) -> Any:
    """Learn from the rows of a column whose value and weight are finite. None without any."""
    values = files.read_column(blocks, column.position)
    weights = _joined([block.weights for block in blocks])
    groups = _joined([block.groups for block in blocks])
    usable = np.isfinite(values)
    if weights is not None:
        usable &= np.isfinite(weights)
    if not usable.all():
        values = values[usable]
        if weights is not None:
            weights = weights[usable]
        if groups is not None:
            groups = groups[usable]
    if not len(values):
        return None
    with np.errstate(all="ignore"):
        return learn(column.name, values, weights, groups)


def _joined(arrays: list[Any]) -> Any:
    """Concatenate the blocks' weights or groups, which either all of them have or none."""
    if arrays[0] is None:
        return None
    return np.concatenate(arrays)
