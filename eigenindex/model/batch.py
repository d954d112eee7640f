"""A batch of source rows, and the layout that all batches of a source share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector

PERIOD, SEGMENT = "k_period", "k_by"

Levels = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Key:
    """An entity or period column.

    Inside the program it goes by `field` (k0, k1, …, k_period), since libraries read some of
    users' names as patterns. The views give it back its `name` and its SQL `type`.
    """

    field: str
    name: str
    type: str


@dataclass(frozen=True)
class Layout:
    """What the arrays of a `Batch` stand for."""

    keys: tuple[Key, ...]
    indicators: tuple[str, ...]
    side: tuple[str, ...] = ()
    levels: Levels = field(default_factory=dict)
    periods: tuple[str, ...] = ()  # as text, earliest first if `ordered`
    ordered: bool = True
    # The places of the periods whose results are stored, and shared between runs, together.
    spans: tuple[range, ...] = (range(1),)
    texts: tuple[str, ...] = ()  # the keys of `Batch.texts`

    def periods_of(self, spans: Iterable[int]) -> list[str]:
        """The periods in some spans."""
        return [
            label for n in spans for label in self.periods[self.spans[n].start : self.spans[n].stop]
        ]

    def spans_of(self, periods: Iterable[str]) -> set[int]:
        """The spans that hold some periods."""
        wanted = set(periods)
        return {n for n in range(len(self.spans)) if not wanted.isdisjoint(self.periods_of([n]))}


@dataclass(frozen=True)
class Batch:
    """n rows of one span. A job may overwrite `raw`."""

    keys: pa.RecordBatch
    raw: Matrix  # (p, n); NaN is a gap, and a category is its place in `Layout.levels`
    side: dict[str, Vector]
    period: Integers | None  # places in `Layout.periods`
    carried: Mask | None  # (p, n) cells filled from other periods
    key_hash: NDArray[np.uint64]
    entity_hash: NDArray[np.uint64]  # the same in every period
    span: int = 0
    # By the key that names its column: a row's `peer_group`, `fill_by` and `label`.
    texts: dict[str, pa.Array] = field(default_factory=dict)
    invalid: NDArray[np.object_] | None = None  # why a row was set aside, or None; it has no values

    def __len__(self) -> int:
        return int(self.raw.shape[1])

    def take(self, rows: Integers) -> "Batch":
        """Some of the rows, given in ascending order. All of them is the batch itself."""
        if len(rows) == len(self):
            return self
        return replace(
            self,
            keys=self.keys.take(rows),
            raw=self.raw.take(rows, axis=1),
            side={name: values[rows] for name, values in self.side.items()},
            period=None if self.period is None else self.period[rows],
            carried=None if self.carried is None else self.carried[:, rows],
            key_hash=self.key_hash[rows],
            entity_hash=self.entity_hash[rows],
            texts={key: values.take(rows) for key, values in self.texts.items()},
            invalid=None if self.invalid is None else self.invalid[rows],
        )

    def without(self, rows: Integers) -> "Batch":
        """All but some of the rows."""
        if not len(rows):
            return self
        kept = np.ones(len(self), bool)
        kept[rows] = False
        return self.take(np.flatnonzero(kept))

    def incomplete(self) -> tuple[Integers, Mask, Mask | None]:
        """The m rows that may lack an observed value, with their (p, m) gaps and carried cells."""
        if self.carried is not None:
            return np.arange(len(self)), np.isnan(self.raw), self.carried
        # A sum is NaN if any term is, and a product reads the values faster than `isnan`.
        with np.errstate(all="ignore"):
            rows = np.flatnonzero(np.isnan(np.ones(len(self.raw)) @ self.raw))
        return rows, np.isnan(self.raw.take(rows, axis=1)), None

    def copy(self) -> "Batch":
        """The same rows, to keep or to overwrite."""
        return replace(self, raw=self.raw.copy(), side={k: v.copy() for k, v in self.side.items()})

    @property
    def set_aside(self) -> Integers:
        """The invalid rows."""
        return np.flatnonzero(() if self.invalid is None else self.invalid.astype(bool))

    @property
    def groups(self) -> pa.Array | None:
        """The group within which each row's gaps are filled."""
        return self.texts.get("fill_by")

    @property
    def observed(self) -> Matrix:
        """The values, with gaps again for any that were carried forward."""
        return self.raw if self.carried is None else np.where(self.carried, np.nan, self.raw)

    def drawn(self, share: float) -> Integers:
        """About this share of the rows, chosen by their keys."""
        return np.flatnonzero(self.key_hash <= np.uint64(min(int(share * 2**64), 2**64 - 1)))

    def label(self, row: int) -> str:
        """A row as messages name it: by its keys, and by its `label` if it has one."""
        keys = [column[row].as_py() for column in self.keys.columns]
        if "label" not in self.texts:
            return row_label(keys)
        return row_label(keys, self.texts["label"][row].as_py())


def row_label(keys: Sequence[object], label: str | None = None) -> str:
    """Key values as messages show them, after any label: ``Spain (ESP / 2020)``."""
    texts = ["NULL" if key is None else str(key) for key in keys]
    if not label or label in texts:
        return " / ".join(texts)
    return f"{label} ({' / '.join(texts)})"


def as_lists(x: Matrix | Mask) -> pa.ListArray:
    """A copy of (p, n) data as a list for each row."""
    offsets = np.arange(0, x.size + 1, len(x), dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, x.T.flatten())
