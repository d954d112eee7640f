"""The totals of the first pass, which need no model: extremes, gaps, spreads and moments.

`Totaller` computes them for one batch, and `ColumnTotals` adds them up. They are kept for each
span, which is a group of periods, so that a later run need not read the spans that are unchanged.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eigenindex.model.batch import Batch
from eigenindex.model.preparation.selection import Selection
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.pca_ops.statistics.missing_codes import Tails
from eigenindex.pca_ops.statistics.spread import Spread, cubes_of, extremes
from eigenindex.validation.sample import RowSample, merge_samples, sample_batch
from eigenindex.validation.tally import Probe, Tally, tally_batch

# Among the stored arrays, the name of a model's moments is this and then the model's key.
_MODEL = "model "


@dataclass(kw_only=True)
class ColumnTotals:
    """Totals over the rows of one span, or of all. Columns are the indicators, then side columns.

    Attributes:
        low: Each column's lowest value, or NaN if it has none.
        high: Each column's highest value.
        gaps: Each column's missing values, not counting those of invalid rows.
        tails: The numbers at each column's ends that may be codes for "missing".
        rows: For each period, the rows that were read.
        rankable: For each period, the rows that have enough values to be ranked.
        invalid_rows: For each period, the invalid rows that `on_invalid: exclude` set aside.
        spread: For each indicator and period, the spread of the rankable rows' source values.
        others: For each indicator, the spread of the unrankable rows of all periods together.
        tally: What the gates need, if there are any.
        moments: The moments of each model's prepared rows, by its key. It is empty if caps or fills
            must be learned first.
        key_hashes: The hashes of the rows' keys, in pieces, if they are few enough to keep.
        sample: Rows for pandera to validate. Totals that an earlier run stored have none.
    """

    low: Vector
    high: Vector
    gaps: Integers
    tails: Tails
    rows: Integers
    rankable: Integers
    invalid_rows: Integers
    spread: Spread
    others: Spread
    tally: Tally | None
    moments: dict[str, Moments] = field(default_factory=dict)
    key_hashes: list[Hashes] = field(default_factory=list)
    sample: RowSample | None = None

    @property
    def invalid(self) -> int:
        """The number of rows that were set aside."""
        return int(self.invalid_rows.sum())

    def add(self, other: "ColumnTotals") -> "ColumnTotals":
        """Take in the totals of other rows of the same periods, in place, and give these."""
        self.rows = self.rows + other.rows
        self.rankable = self.rankable + other.rankable
        self.invalid_rows = self.invalid_rows + other.invalid_rows
        self.spread = self.spread.merge(other.spread)
        if self.tally and other.tally:
            self.tally.add(other.tally)
        self._add_across_periods(other)
        return self

    def _add_across_periods(self, other: "ColumnTotals") -> None:
        """Take in those of the other totals that are not kept by period."""
        self.low = np.fmin(self.low, other.low)
        self.high = np.fmax(self.high, other.high)
        self.gaps = self.gaps + other.gaps
        self.tails = self.tails.merge(other.tails)
        self.others = self.others.merge(other.others)
        for key, moments in other.moments.items():
            if key in self.moments:
                self.moments[key] = self.moments[key].merge(moments)
            else:
                self.moments[key] = moments
        self.key_hashes += other.key_hashes
        self.sample = merge_samples(self.sample, other.sample)

    @staticmethod
    def joined(spans: Sequence["ColumnTotals"], shares: Vector | None) -> "ColumnTotals":
        """Join the totals of consecutive spans into those of the whole table.

        Args:
            spans: Their totals, in order. The first are overwritten, since a wide table's moments
                are too large to copy.
            shares: The share of each period to keep in the tally's sample, or None for no tally.
        """
        whole = spans[0]
        for span in spans[1:]:
            whole._add_across_periods(span)
        spread = Spread(
            _side_by_side([span.spread.count for span in spans]),
            _side_by_side([span.spread.mean for span in spans]),
            _side_by_side([span.spread.squares for span in spans]),
            _side_by_side([span.spread.cubes for span in spans]),
        )
        return replace(
            whole,
            rows=_side_by_side([span.rows for span in spans]),
            rankable=_side_by_side([span.rankable for span in spans]),
            invalid_rows=_side_by_side([span.invalid_rows for span in spans]),
            spread=spread,
            tally=_joined_tally(spans, shares),
        )

    def as_arrays(self) -> dict[str, Any]:
        """Give the totals as named arrays, for a run to store. `of_arrays` reads them.

        The keys and values were validated, so their hashes and the sample are left out. Most arrays
        stack several fields of one shape. Their order is stored, and must not change.
        """
        tally = self.tally
        assert tally  # only a definition's run stores totals, and it has gates
        codes = [(column, code, rows) for (column, code), rows in self.tails.codes.items()]
        probes = [
            _side_by_side([probe.draws for probe in tally.probes]),
            _side_by_side([probe.periods for probe in tally.probes]),
            _side_by_side([probe.values for probe in tally.probes]),
        ]
        arrays = {
            "columns": np.array([self.low, self.high, self.gaps, self.tails.low, self.tails.high]),
            "periods": np.array([self.rows, self.rankable]),
            "spread": self.spread.as_array(),
            "tally": tally.figures(),
            "invalid_rows": self.invalid_rows,
            "others": self.others.as_array(),
            "codes": np.array(codes).reshape(-1, 3),
            "probes": np.vstack(probes),
        }
        for key, moments in self.moments.items():
            arrays[_MODEL + key] = _moments_as_array(moments)
        return arrays

    @staticmethod
    def of_arrays(arrays: dict[str, Matrix]) -> "ColumnTotals":
        """Read the totals that `as_arrays` stored. The arrays come back as floats."""
        low, high, gaps, inner_low, inner_high = arrays["columns"]
        rows, rankable = arrays["periods"].astype(np.int64)
        codes = {(int(column), code): int(n) for column, code, n in arrays["codes"].tolist()}
        probes = arrays["probes"]
        probe = Probe(draws=probes[0], periods=probes[1].astype(np.int64), values=probes[2:])
        moments = {
            name.removeprefix(_MODEL): _moments_from_array(array)
            for name, array in arrays.items()
            if name.startswith(_MODEL)
        }
        return ColumnTotals(
            low=low,
            high=high,
            gaps=gaps.astype(np.int64),
            tails=Tails(inner_low, inner_high, Counter(codes)),
            rows=rows,
            rankable=rankable,
            invalid_rows=arrays["invalid_rows"].astype(np.int64),
            spread=Spread.from_array(arrays["spread"]),
            others=Spread(*arrays["others"]),
            tally=Tally.of_figures(arrays["tally"], [probe]),
            moments=moments,
        )


def _side_by_side(arrays: Sequence[Any]) -> Any:
    """Join arrays along their last axis, which is that of the periods or the rows."""
    return np.concatenate(arrays, axis=-1)


def _joined_tally(spans: Sequence[ColumnTotals], shares: Vector | None) -> Tally | None:
    """Join the spans' tallies, and thin their sampled rows (the probes) to the given `shares`.

    Each sampled row has a fixed draw between 0 and 1, and stays if that is under its period's
    share. A stored span may have a larger sample than is now wanted.
    """
    if shares is None:
        return None
    tallies = []
    probes = []
    first_period = 0
    for span in spans:
        assert span.tally  # there are shares just when there are gates
        tallies.append(span.tally)
        for probe in span.tally.probes:
            periods = first_period + probe.periods
            kept = probe.draws < shares[periods]
            probes.append(Probe(probe.draws[kept], periods[kept], probe.values[:, kept]))
        first_period += len(span.rows)
    return Tally.of_figures(_side_by_side([tally.figures() for tally in tallies]), probes)


def _moments_as_array(moments: Moments) -> Matrix:
    """Pack moments into one matrix, with a row for each prepared column.

    The matrix's columns are the count of rows, their total weight, the mean, the lowest and the
    highest value, and then the scatter matrix.
    """
    sizes = np.broadcast_to([moments.rows, moments.weight], (len(moments.mean), 2))
    return np.column_stack([sizes, moments.mean, moments.low, moments.high, moments.scatter])


def _moments_from_array(array: Matrix) -> Moments:
    return Moments(
        rows=int(array[0, 0]),
        weight=array[0, 1],
        mean=array[:, 2],
        low=array[:, 3],
        high=array[:, 4],
        scatter=array[:, 5:],
    )


@dataclass(frozen=True)
class Totaller:
    """The function that totals one batch in the first pass. It overwrites the batch.

    Attributes:
        preparation: The steps that the definition declares, before anything is learned.
        selection: The rows on which each model is fitted.
        with_moments: Whether to compute the models' moments too. That saves a pass, and can be
            done when no caps or fills have to be learned first.
        with_key_hashes: Whether to keep the hashes of the keys, which saves reading them again.
        shares: The share of each period to sample for the gates, or None if there are none.
    """

    preparation: Preparation
    selection: Selection
    with_moments: bool
    with_key_hashes: bool
    shares: Vector | None

    def __call__(self, batch: Batch) -> list[tuple[int, ColumnTotals]]:
        """Give the totals of a batch, under the number of its span."""
        span = self.selection.layout.spans[batch.span]
        side = np.array(list(batch.side.values())).reshape(-1, len(batch))
        invalid_rows = _rows_per_period(batch.take(batch.set_aside), span)

        incomplete, is_gap, is_carried = batch.incomplete()
        # A row that was set aside has no values, but those are no gaps of the source.
        indicator_gaps = np.count_nonzero(is_gap, axis=1) - invalid_rows.sum()
        can_be_ranked = self.preparation.rankable(is_gap, is_carried)
        unrankable = batch.take(incomplete[~can_be_ranked])
        rankable = batch.without(incomplete[~can_be_ranked])

        # The rankable rows' extremes are computed apart, so that the moments can use them too.
        rankable_extremes = extremes(rankable.raw)
        extremes_of_both = np.column_stack([*rankable_extremes, *extremes(unrankable.raw)])
        low, high = np.hstack([extremes(extremes_of_both), extremes(side)])
        tails = Tails.of([*batch.raw, *batch.side.values()], low, high)
        sample = sample_batch(batch)
        others = Spread.of(unrankable.observed, group=None, groups=1)

        observed = rankable.observed
        in_span = _with_periods_of_span(rankable, span)
        # `can_be_ranked` covers only the incomplete rows, so each that it marks may have a gap.
        has_gaps = bool(can_be_ranked.any())
        tally = None
        if self.shares is not None:
            tally = tally_batch(
                in_span,
                observed,
                self.selection.layout,
                self.shares[span.start : span.stop],
                known_extremes=rankable_extremes,
                has_gaps=has_gaps,
            )
        # Last, because it overwrites the values.
        spread, moments = self._spread_and_moments(rankable, observed, span, rankable_extremes)
        totals = ColumnTotals(
            low=low,
            high=high,
            gaps=np.append(indicator_gaps, np.isnan(side).sum(axis=1)),
            tails=tails,
            rows=_rows_per_period(batch, span),
            rankable=_rows_per_period(rankable, span),
            invalid_rows=invalid_rows,
            spread=spread,
            others=others,
            tally=tally,
            moments=moments,
            sample=sample,
        )
        if self.with_key_hashes:
            totals.key_hashes.append(batch.key_hash)
        return [(batch.span, totals)]

    def _spread_and_moments(
        self, rankable: Batch, observed: Matrix, span: range, known_extremes: tuple[Vector, Vector]
    ) -> tuple[Spread, dict[str, Moments]]:
        """Give the spread of the source values and the moments of the prepared ones."""
        fitted = []
        if self.with_moments:
            fitted = list(self.selection.split(rankable))

        # In the plainest case the moments are of these very values, and give their spread.
        is_plain = (
            self.preparation.keeps_values
            and len(span) == len(fitted) == 1
            and not (self.selection.weight or self.selection.observed_only)
        )
        if is_plain:
            key, rows = fitted[0]
            values = self.preparation.apply(rows.raw)
            moments = Moments.of(values, self.selection.weights(rows), known_extremes)
            return _spread_from_moments(moments, centred=values), {key: moments}

        spread = Spread.of(observed, _with_periods_of_span(rankable, span).period, len(span))
        by_model = {
            key: Moments.of(self.preparation.apply(rows.raw), self.selection.weights(rows), None)
            for key, rows in fitted
        }
        return spread, by_model


def _spread_from_moments(moments: Moments, centred: Matrix) -> Spread:
    """Give the spread of one period's values, which `Moments.of` has centred in place."""
    count = np.full((len(moments.mean), 1), float(moments.rows))
    return Spread(
        count, moments.mean[:, None], moments.squares()[:, None], cubes_of(centred)[:, None]
    )


def _with_periods_of_span(batch: Batch, span: range) -> Batch:
    """Count each row's period from the first of its span. A span of one period needs none."""
    if batch.period is None or len(span) == 1:
        return replace(batch, period=None)
    return replace(batch, period=batch.period - span.start)


def _rows_per_period(batch: Batch, span: range) -> Integers:
    if batch.period is None or len(span) == 1:
        return np.array([len(batch)])
    return np.bincount(batch.period - span.start, minlength=len(span))
