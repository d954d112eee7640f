"""Learning each model's categories, caps, fills and scales from its fitted rows."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenindex.analyses.fitted_rows import Rows, fitted_rows, for_each_model
from eigenindex.analyses.whole_columns import whole_columns
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import WHOLE
from eigenindex.model.fitting import SIGN, fit_problems
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import Selection, in_period
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.completion import fit_completion
from eigenindex.pca_ops.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.quantiles import quantiles
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Accumulator, Passes, Totals

COMPLETION_MOST_INDICATORS = 300
# A larger table's completion is learned from a sample of rows, chosen by their keys.
COMPLETION_CELLS = 1_000_000

Preparations = dict[str, Preparation]
Split = Callable[[Batch], Iterator[Rows]]


def learns_first(settings: Settings) -> bool:
    """Whether more than the moments must be learned before a fit."""
    own = any(one.winsorize or one.categorical for one in settings.indicators.values())
    scaled = NORMALIZATIONS[settings.normalization] or not settings.weighting.from_moments
    return own or bool(scaled) or settings.missing in ("mean", "median", "pca")


@dataclass(frozen=True)
class Preparer:
    """The steps from the declared preparation to each model's own."""

    passes: Passes
    settings: Settings
    selection: Selection
    scratch: Path

    @property
    def declared(self) -> Preparations:
        """What the definition gives, for every model that there could be."""
        layout = self.selection.layout
        declared = Preparation.declared(self.settings, layout.indicators, layout.levels)
        return dict.fromkeys(layout.periods if self.selection.per_period else [WHOLE], declared)

    def first_statistics(self) -> dict[str, Accumulator]:
        """Those that depend on nothing learned, and so can share the first pass."""
        declared = self.declared
        split, wanted = self.split(declared, Preparation.shape), {}
        if any(one.levels or one.fills_gaps for one in declared.values()):
            wanted["sums"] = for_each_model(split, _sums, _merge_sums)
        median, indicators = self.settings.missing == "median", self.settings.indicators
        each = ((name, indicators[name]) for name in self.selection.layout.indicators)
        if names := [n for n, one in each if one.winsorize or (median and not one.categorical)]:
            wanted["quantiles"] = self._quantiles(split, names)
        return wanted

    def prepared(self, keys: Sequence[str], first: dict[str, Any]) -> Preparations:
        """The preparation of each model, given the results of `first_statistics`."""
        declared, learned = self.declared, first.get("quantiles", {})
        preparations = {key: self._filled(key, declared[key], first, learned) for key in keys}
        if self.settings.missing == "pca":
            preparations = self._completed(preparations)
        return self._normalized(preparations)

    def split(self, preparations: Preparations, step: Callable[..., Matrix]) -> Split:
        """The fitted rows after `Preparation.shape` or `Preparation.apply`."""
        return fitted_rows(self.selection, preparations, lambda k, x: step(preparations[k], x))

    def _quantiles(self, split: Split, names: Sequence[str]) -> Accumulator:
        """Each column's caps, and its fill once it is capped."""
        median = self.settings.missing == "median"

        def learn(name: str, x: Vector, weights: Vector | None) -> tuple[Any, float]:
            caps = None
            if tail := self.settings.indicators[name].winsorize:
                caps = tuple(quantiles(x, np.array([tail, 1 - tail]), weights).tolist())
                x = np.clip(x, *caps, out=x)
            if median:
                return caps, quantiles(x, np.array([0.5]), weights)[0]
            mean = x.mean() if weights is None else x @ weights / weights.sum()
            return caps, np.clip(mean, x.min(), x.max())

        option = "`missing: median`" if median else "`winsorize`"
        return whole_columns(split, self.declared, names, learn, option, self.scratch)

    def _filled(
        self, key: str, old: Preparation, first: dict[str, Any], learned: Totals
    ) -> Preparation:
        """With caps, fills, and only the categories that occur. A category's fill is its share."""
        own = {name: learned[key, name] for name in old.sources if (key, name) in learned}
        new = replace(old, caps={name: caps for name, (caps, _) in own.items() if caps})
        if "sums" not in first:
            return new
        if key not in first["sums"]:
            raise InputError(in_period(key, *fit_problems(old.names, None)))
        total, weight, low, high = first["sums"][key][""]
        if empty := dict.fromkeys(old.columns[j][0] for j in np.flatnonzero(weight == 0)):
            problem = msg("fill.no_value", names=quoted(empty))
            raise InputError(in_period(key, problem))
        # Rounding must not give a constant indicator a second value.
        means = dict(zip(old.columns, np.clip(total / weight, low, high), strict=True))
        means |= {(name, None): fill for name, (_, fill) in own.items()}
        levels = {s: tuple(c for c in each if means[s, c]) for s, each in old.levels.items()}
        new = replace(new, levels=levels)
        if self.settings.missing in ("mean", "median"):
            return replace(new, fills=np.array([means[column] for column in new.columns]))
        return new

    def _completed(self, preparations: Preparations) -> Preparations:
        width = max(len(preparation.names) for preparation in preparations.values())
        if width > COMPLETION_MOST_INDICATORS:
            raise refusal("fill.pca_too_wide", most=COMPLETION_MOST_INDICATORS, count=width)
        source, base = self.passes.source, self.selection.base
        rows_of = dict(zip(source.layout.periods, source.period_rows, strict=False))
        pooled = sum(source.period_rows[code] for code in set(base)) if base else source.rows

        def sample(rows: Rows) -> Iterator[tuple[str, list[Any]]]:
            chosen = rows.batch.drawn(COMPLETION_CELLS / (rows_of.get(rows.key, pooled) * width))
            yield "", [(rows.x[:, chosen], rows.counts[chosen], rows.batch.key_hash[chosen])]

        split = self.split(preparations, Preparation.shape)
        found = self.passes.gather(
            {"": for_each_model(split, sample, operator.iadd, "`missing: pca`")}
        )
        return {key: _complete(key, old, found[""][key][""]) for key, old in preparations.items()}

    def _normalized(self, preparations: Preparations) -> Preparations:
        name, indicators = self.settings.normalization, self.settings.indicators
        if not (normalization := NORMALIZATIONS[name]):
            return preparations

        def learn(column: str, x: Vector, weights: Vector | None) -> tuple[float, ...]:
            sign = SIGN[indicators[column].role] if column in indicators else 0
            counts = np.ones(len(x)) if weights is None else weights
            return tuple(map(float, normalization.learn(x, counts, sign or 1.0)))

        split, names = (
            self.split(preparations, Preparation.apply),
            next(iter(self.declared.values())).names,
        )
        wanted = whole_columns(
            split, preparations, names, learn, f"`normalize: {name}`", self.scratch
        )
        learned = self.passes.gather({"": wanted})[""]
        return {
            key: replace(old, normalization=name, scales=tuple(learned[key, n] for n in old.names))
            for key, old in preparations.items()
        }


def _sums(rows: Rows) -> Iterator[tuple[str, Matrix]]:
    """Each column's weighted sum, the weight of its observed values, and its extremes."""
    x, counts = rows.x, rows.counts
    gaps, extremes = np.flatnonzero(np.isnan(x)), (f.reduce(x, axis=1) for f in (np.fmin, np.fmax))
    known, zeroed = np.ones(x.shape), x.copy()
    known.ravel()[gaps] = zeroed.ravel()[gaps] = 0.0
    yield "", np.array([zeroed @ counts, known @ counts, *extremes])


def _merge_sums(a: Matrix, b: Matrix) -> Matrix:
    return np.array([a[0] + b[0], a[1] + b[1], np.fmin(a[2], b[2]), np.fmax(a[3], b[3])])


def _complete(key: str, old: Preparation, pieces: list[Any]) -> Preparation:
    x, weights, hashes = (np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True))
    if len(weights) < 3:
        raise InputError(in_period(key, msg("fill.pca_too_few_rows")))
    if (empty := np.isnan(x).all(axis=1)).any():
        names = quoted(np.array(old.names)[empty])
        raise InputError(in_period(key, msg("fill.too_few_values", names=names)))
    # Rows by key and columns by name, so that the source's order changes nothing.
    order, by_name = np.argsort(hashes), np.argsort(old.names)
    model, back = fit_completion(x[by_name][:, order], weights[order]), np.argsort(by_name)
    model = replace(model, mean=model.mean[back], sd=model.sd[back], vectors=model.vectors[back])
    return replace(old, completion=model)
