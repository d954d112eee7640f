"""A batch of source rows, and the layout that all the batches of a source share.

A run reads its source batch by batch, so that a table of any size fits in memory. Every pass over
the source, from validation to scoring, is given a `Batch` at a time. Its arrays hold only numbers,
and the `Layout` says which indicator, category or period each number stands for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

# The internal names of the columns for the period and for the segment. See `Key`.
PERIOD = "k_period"
SEGMENT = "k_by"

# The categories of each categorical indicator. A row holds its category as a position among them.
Levels = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Key:
    """A column that identifies rows: an entity column, the period or the segment.

    Attributes:
        field: Its name inside the program and in stored files: k0, k1 and so on, `PERIOD` or
            `SEGMENT`. The user's name is avoided, since libraries read some names as patterns.
        name: The user's name, which the views give back to it.
        type: Its SQL type in the source, which the views restore too.
    """

    field: str
    name: str
    type: str


@dataclass(frozen=True)
class Layout:
    """What the arrays of a source's batches stand for.

    Attributes:
        keys: The entity columns, and then any period.
        indicators: The names of the p indicators, in the order of `Batch.raw`.
        side: The names of the other numeric columns that are read, such as a `fit_weight`.
        levels: The categories that occur in the source.
        periods: The periods as text, earliest first if they are `ordered`.
        ordered: Whether the periods' order in time could be told.
        spans: The positions in `periods`, divided into consecutive ranges. The results of such a
            span are stored together, and a later run can reuse them together.
        texts: The keys of `Batch.texts`.
    """

    keys: tuple[Key, ...]
    indicators: tuple[str, ...]
    side: tuple[str, ...] = ()
    levels: Levels = field(default_factory=dict)
    periods: tuple[str, ...] = ()
    ordered: bool = True
    spans: tuple[range, ...] = (range(1),)
    texts: tuple[str, ...] = ()

    @property
    def period_key(self) -> Key:
        """The period column. Ask for it only if the source has periods."""
        return self.keys[-1]

    @property
    def entity_keys(self) -> tuple[Key, ...]:
        """The columns that name an entity."""
        return tuple(key for key in self.keys if key.field != PERIOD)

    def periods_of(self, spans: Iterable[int]) -> list[str]:
        """List the periods in the spans at some positions."""
        periods: list[str] = []
        for span in spans:
            positions = self.spans[span]
            periods += self.periods[positions.start : positions.stop]
        return periods

    def spans_of(self, periods: Iterable[str]) -> set[int]:
        """Give the positions of the spans that hold any of some periods."""
        labels = set(periods)
        spans = range(len(self.spans))
        return {span for span in spans if not labels.isdisjoint(self.periods_of([span]))}


class IncompleteRows(NamedTuple):
    """The m rows of a batch that may lack an observed value.

    Attributes:
        rows: Their positions in the batch.
        gaps: Their (p, m) cells without a value.
        carried: Their (p, m) cells that were filled from other periods, or None if none can be.
    """

    rows: Integers
    gaps: Mask
    carried: Mask | None


@dataclass(frozen=True)
class Batch:
    """n rows of a source, all from one span of periods.

    Attributes:
        keys: The rows' keys, under the `Key.field` names.
        raw: The (p, n) indicator values, after any division. NaN is a gap, and a category is its
            position in `Layout.levels`. To spare copies, whoever is given the batch may overwrite
            this.
        side: The other numeric columns, by name.
        period: Each row's position in `Layout.periods`, or None without periods.
        carried: The (p, n) cells that were filled from other periods, or None if none can be.
        key_hash: A hash of each row's keys.
        entity_hash: A hash of each row's entity, which is the same in every period.
        span: The position of its span in `Layout.spans`.
        texts: Each row's `peer_group`, `fill_by` and `label`, under those keys of the definition.
        invalid: For each row, why it was set aside as invalid, or None. Such a row has no values.
    """

    keys: pa.RecordBatch
    raw: Matrix
    side: dict[str, Vector]
    period: Integers | None
    carried: Mask | None
    key_hash: NDArray[np.uint64]
    entity_hash: NDArray[np.uint64]
    span: int = 0
    texts: dict[str, pa.Array] = field(default_factory=dict)
    invalid: NDArray[np.object_] | None = None

    def __len__(self) -> int:
        return int(self.raw.shape[1])

    def take(self, rows: Integers) -> "Batch":
        """Give the rows at some ascending positions. If those are all, it is not a copy."""
        if len(rows) == len(self):
            return self
        period = self.period
        if period is not None:
            period = period[rows]
        carried = self.carried
        if carried is not None:
            carried = carried[:, rows]
        invalid = self.invalid
        if invalid is not None:
            invalid = invalid[rows]
        return replace(
            self,
            keys=self.keys.take(rows),
            raw=self.raw.take(rows, axis=1),
            side={name: values[rows] for name, values in self.side.items()},
            period=period,
            carried=carried,
            key_hash=self.key_hash[rows],
            entity_hash=self.entity_hash[rows],
            texts={key: values.take(rows) for key, values in self.texts.items()},
            invalid=invalid,
        )

    def without(self, rows: Integers) -> "Batch":
        """Give all the rows but those at some positions, which may repeat and be in any order."""
        if not len(rows):
            return self
        kept = np.ones(len(self), bool)
        kept[rows] = False
        return self.take(np.flatnonzero(kept))

    def incomplete(self) -> IncompleteRows:
        """Find the rows that may lack an observed value, so that callers can skip the others."""
        if self.carried is not None:
            return IncompleteRows(np.arange(len(self)), np.isnan(self.raw), self.carried)
        # A sum is NaN if any term is, and a product reads the values faster than `isnan` does.
        with np.errstate(all="ignore"):
            row_sums = np.ones(len(self.raw)) @ self.raw
        rows = np.flatnonzero(np.isnan(row_sums))
        return IncompleteRows(rows, np.isnan(self.raw.take(rows, axis=1)), carried=None)

    def copy(self) -> "Batch":
        """Give the same rows with numbers of their own, to keep or to overwrite."""
        side = {name: values.copy() for name, values in self.side.items()}
        return replace(self, raw=self.raw.copy(), side=side)

    @property
    def set_aside(self) -> Integers:
        """The positions of the invalid rows."""
        if self.invalid is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.invalid.astype(bool))

    @property
    def groups(self) -> pa.Array | None:
        """The group within which each row's gaps are filled, if the definition has `fill_by`."""
        return self.texts.get("fill_by")

    @property
    def observed(self) -> Matrix:
        """The values, with gaps again for any that were filled from other periods."""
        if self.carried is None:
            return self.raw
        return np.where(self.carried, np.nan, self.raw)

    def drawn(self, share: float) -> Integers:
        """Sample about a share of the rows by their keys, whatever their order and batches."""
        highest_hash = min(int(share * 2**64), 2**64 - 1)
        return np.flatnonzero(self.key_hash <= np.uint64(highest_hash))

    def label(self, row: int) -> str:
        """Name a row for a message: by its keys, and by its `label` if it has one."""
        keys = [column[row].as_py() for column in self.keys.columns]
        if "label" not in self.texts:
            return row_label(keys)
        return row_label(keys, self.texts["label"][row].as_py())


def row_label(keys: Sequence[object], label: str | None = None) -> str:
    """Write a row's key values as messages show them, after any label that adds something.

    Example:
        >>> row_label(["ESP", 2020], "Spain")
        'Spain (ESP / 2020)'
        >>> row_label(["Spain", None], "Spain")
        'Spain / NULL'
    """
    texts = ["NULL" if key is None else str(key) for key in keys]
    if not label or label in texts:
        return " / ".join(texts)
    return f"{label} ({' / '.join(texts)})"


def as_lists(x: Matrix | Mask) -> pa.ListArray:
    """Copy (p, n) data into a list of p values for each row, as results store it.

    Example:
        >>> as_lists(np.array([[1.0, 2.0], [3.0, 4.0]])).to_pylist()
        [[1.0, 3.0], [2.0, 4.0]]
    """
    offsets = np.arange(0, x.size + 1, len(x), dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, x.T.flatten())


def from_lists(lists: pa.Array, width: int) -> Matrix:
    """Undo `as_lists`, giving (width, n) data. A row without a list gets NaN.

    Example:
        >>> from_lists(pa.array([[1.0, 3.0], None]), width=2)
        array([[ 1., nan],
               [ 3., nan]])
    """
    by_row = np.full((len(lists), width), np.nan)
    has_list = lists.is_valid().to_numpy(zero_copy_only=False)
    by_row[has_list] = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
    return np.ascontiguousarray(by_row.T)
