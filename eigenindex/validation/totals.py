"""The totals of the first pass, which need no model: extremes, gaps, spreads and moments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenindex.model.batch import Batch
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.statistics.missing_codes import Tails
from eigenindex.pca_ops.statistics.spread import Spread, cubes_of, extremes
from eigenindex.validation.tally import Tally, tally

_SPREAD = ("count", "mean", "squares", "cubes")


@dataclass
class ColumnTotals:
    """Totals over one span, or all. Columns are the indicators, then the side columns."""

    low: Vector  # ignoring gaps; NaN for a column without any value
    high: Vector
    gaps: Integers  # per column
    tails: Tails
    rows: Integers  # per period
    rankable: Integers
    invalid_rows: Integers  # per period, those that were set aside
    spread: Spread  # of the source values of the rankable rows, per period
    others: Spread  # of the other rows, all together
    tally: Tally | None
    moments: dict[str, Moments] = field(default_factory=dict)
    key_hashes: list[NDArray[np.uint64]] = field(default_factory=list)

    @property
    def invalid(self) -> int:
        """The number of rows that were set aside."""
        return int(self.invalid_rows.sum())

    def add(self, other: "ColumnTotals") -> "ColumnTotals":
        """Take in the totals of other rows of the same periods."""
        self.rows, self.rankable = self.rows + other.rows, self.rankable + other.rankable
        self.invalid_rows = self.invalid_rows + other.invalid_rows
        self.spread = self.spread.merge(other.spread)
        self.tally = self.tally and other.tally and self.tally.add(other.tally)
        return self._add_columns(other)

    def _add_columns(self, other: "ColumnTotals") -> "ColumnTotals":
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.gaps, self.tails = self.gaps + other.gaps, self.tails.merge(other.tails)
        self.others = self.others.merge(other.others)
        for key, moments in other.moments.items():
            self.moments[key] = self.moments[key].merge(moments) if key in self.moments else moments
        self.key_hashes += other.key_hashes
        return self

    @staticmethod
    def joined(spans: Sequence["ColumnTotals"], shares: Vector | None) -> "ColumnTotals":
        """The totals of all spans, with a sample of these shares. The first are overwritten."""

        def along(path: str) -> Any:
            return np.concatenate(list(map(attrgetter(path), spans)), axis=-1)

        spread, tallied, start = Spread(*(along(f"spread.{name}") for name in _SPREAD)), None, 0
        if shares is not None:
            tallied = Tally(along("tally.signature"), along("tally.zero_rows"), [])
            for one in spans:
                for draw, period, values in one.tally.probes if one.tally else ():
                    kept = draw < shares[start + period]
                    tallied.probes.append((draw[kept], start + period[kept], values[:, kept]))
                start += len(one.rows)
        whole = reduce(ColumnTotals._add_columns, spans)
        return replace(
            whole,
            rows=along("rows"),
            rankable=along("rankable"),
            invalid_rows=along("invalid_rows"),
            spread=spread,
            tally=tallied,
        )

    def as_arrays(self) -> dict[str, Any]:
        """What `of_arrays` takes. The keys were checked, so their hashes are left out."""
        assert self.tally
        probes = (np.concatenate(one, axis=-1) for one in zip(*self.tally.probes, strict=True))
        codes = [(*cell, rows) for cell, rows in self.tails.codes.items()]
        return {
            "columns": np.array([self.low, self.high, self.gaps, self.tails.low, self.tails.high]),
            "periods": np.array([self.rows, self.rankable, self.tally.zero_rows]),
            "figures": np.array([*attrgetter(*_SPREAD)(self.spread), self.tally.signature]),
            "invalid_rows": self.invalid_rows,
            "others": self.others.as_array(),
            "codes": np.array(codes).reshape(-1, 3),
            "probes": np.vstack(list(probes)),
        } | {f"model {key}": _as_array(moments) for key, moments in self.moments.items()}

    @staticmethod
    def of_arrays(arrays: dict[str, Matrix]) -> "ColumnTotals":
        """The totals that gave these arrays."""
        (low, high, gaps, *inner), (*spread, signature) = arrays["columns"], arrays["figures"]
        rows, rankable, zero_rows = arrays["periods"].astype(np.int64)
        codes = Counter({(int(j), code): int(n) for j, code, n in arrays["codes"].tolist()})
        probes = arrays["probes"]
        return ColumnTotals(
            low,
            high,
            gaps.astype(np.int64),
            Tails(inner[0], inner[1], codes),
            rows,
            rankable,
            arrays["invalid_rows"].astype(np.int64),
            Spread(*spread),
            Spread(*arrays["others"]),
            Tally(signature, zero_rows, [(probes[0], probes[1].astype(np.int64), probes[2:])]),
            {key[6:]: _of_array(one) for key, one in arrays.items() if key.startswith("model ")},
        )


def _as_array(one: Moments) -> Matrix:
    sizes = np.broadcast_to([one.rows, one.weight], (len(one.mean), 2))
    return np.column_stack([sizes, one.mean, one.low, one.high, one.scatter])


def _of_array(x: Matrix) -> Moments:
    return Moments(int(x[0, 0]), x[0, 1], x[:, 2], x[:, 5:], x[:, 3], x[:, 4])


@dataclass(frozen=True)
class Totaller:
    """The `update` that totals a batch, and overwrites it."""

    preparation: Preparation
    selection: Selection
    with_moments: bool  # when nothing has to be learned first, which saves a pass
    with_key_hashes: bool
    shares: Vector | None  # of each period to sample for the gates, if there are any

    def __call__(self, batch: Batch) -> list[tuple[int, ColumnTotals]]:
        """The totals of one batch, under its span."""
        layout, columns = self.selection.layout, [*batch.raw, *batch.side.values()]
        span = layout.spans[batch.span]
        side = np.array(columns[len(batch.raw) :]).reshape(-1, len(batch))
        doubtful, holes, carried = batch.incomplete()
        gaps = np.append(np.count_nonzero(holes, axis=1), np.isnan(side).sum(axis=1))
        read, hashes = _per_period(batch, span), [batch.key_hash] if self.with_key_hashes else []
        usable = self.preparation.rankable(holes, carried)
        invalid = _per_period(batch.take(batch.set_aside), span)
        gaps[: len(holes)] -= invalid.sum()
        rest, batch = batch.take(doubtful[~usable]), batch.without(doubtful[~usable])
        ends = extremes(batch.raw)
        of_all = extremes(np.column_stack([*ends, *extremes(rest.raw)]))
        low, high = np.hstack([of_all, extremes(side)])
        tails, others = Tails.of(columns, low, high), Spread.of(rest.observed, None, 1)
        local = replace(batch, period=None if len(span) == 1 else _places(batch, span))
        own, counts, tallied = batch.observed, _per_period(batch, span), None
        if self.shares is not None:
            tallied = tally(
                local, own, not usable.any(), layout, self.shares[span.start : span.stop]
            )
        fitted = list(self.selection.split(batch)) if self.with_moments else []
        # In the plainest case the moments are of these very values, and give their spread.
        plain = (
            self.preparation.keeps_values
            and len(span) == len(fitted) == 1
            and not (self.selection.weight or self.selection.observed_only)
        )
        spread = None if plain else Spread.of(own, local.period, len(span))
        known, moments = ends if plain else None, {}
        for key, rows in fitted:
            x = self.preparation.apply(rows.raw)
            moments[key] = Moments.of(x, self.selection.weights(rows), known)
        if spread is None:
            (only,) = moments.values()
            count = np.full((len(only.mean), 1), float(only.rows))  # and `x` is centred by now
            spread = Spread(
                count, only.mean[:, None], only.squares()[:, None], cubes_of(x)[:, None]
            )
        totals = ColumnTotals(
            low, high, gaps, tails, read, counts, invalid, spread, others, tallied, moments, hashes
        )
        return [(batch.span, totals)]


def _places(batch: Batch, span: range) -> Integers:
    """Each row's period, counted from the first of its span."""
    assert batch.period is not None
    return batch.period - span.start


def _per_period(batch: Batch, span: range) -> Integers:
    if len(span) == 1:
        return np.array([len(batch)])
    return np.bincount(_places(batch, span), minlength=len(span))
