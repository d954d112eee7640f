"""Learning each model's categories, caps, fills and scales from its fitted rows."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.learning.row_statistics import Rows, fitted_rows, for_each_model
from eigenindex.learning.whole_columns import whole_columns
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.fit import fit_problems
from eigenindex.model.index import WHOLE
from eigenindex.model.preparation.learning import (
    Filling,
    Scaling,
    learn_filling,
    learn_scaling,
    with_group_fills,
    with_scalings,
)
from eigenindex.model.preparation.selection import Selection, in_period
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.decomposition.completion import fit_completion
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Accumulator, Passes

COMPLETION_MOST_INDICATORS = 300
# A larger table's completion is learned from a sample of rows, chosen by their keys.
COMPLETION_CELLS = 1_000_000

Preparations = dict[str, Preparation]
Split = Callable[[Batch], Iterator[Rows]]


def learns_first(settings: Settings) -> bool:
    """Whether more than the moments must be learned before a fit."""
    own = any(one.winsorize or one.categorical for one in settings.indicators.values())
    scaled = settings.normalization != "zscore" or settings.matrix == "polychoric"
    return own or scaled or settings.missing in ("mean", "median", "pca")


def shaped(preparation: Preparation, rows: Batch) -> Matrix:
    """The values before the fills."""
    return preparation.shape(rows.raw)


def applied(preparation: Preparation, rows: Batch) -> Matrix:
    """The values after every step that has been learned."""
    return preparation.apply(rows.raw, rows.groups)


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
        declared, settings = self.declared, self.settings
        split, wanted = self.split(declared, shaped), {}
        if self._scale_needs == "extremes" or any(
            p.levels or p.fills_gaps for p in declared.values()
        ):
            wanted["sums"] = for_each_model(split, _sums, _merge_sums)
        every = settings.missing == "median" or settings.fill_by
        each = ((name, settings.indicators[name]) for name in self.selection.layout.indicators)
        if names := [n for n, one in each if one.tail or (every and not one.categorical)]:
            wanted["fillings"] = self._fillings(split, names)
        return wanted

    def prepared(self, keys: Sequence[str], first: dict[str, Any]) -> Preparations:
        """The preparation of each model, given the results of `first_statistics`."""
        declared = self.declared
        preparations = {key: self._filled(key, declared[key], first) for key in keys}
        if self.settings.missing == "pca":
            preparations = self._completed(preparations)
        return self._scaled(preparations, first)

    def rescaled(self, preparations: Preparations) -> Preparations:
        """Preparations by rank, with their scales learned again from the fitted rows."""
        bare = {
            key: replace(preparation, treatments={}, normalization="zscore", scales=())
            for key, preparation in preparations.items()
        }
        return self._scaled(bare, {})

    def split(self, preparations: Preparations, step: Callable[..., Matrix]) -> Split:
        """The fitted rows as `shaped` or `applied` gives them."""
        return fitted_rows(
            self.selection, preparations, lambda k, rows: step(preparations[k], rows)
        )

    @property
    def _scale_needs(self) -> str | None:
        """What must be known of each filled column."""
        settings, scale = self.settings, NORMALIZATIONS[self.settings.normalization]
        if any(one.winsorize == "auto" for one in settings.indicators.values()):
            return "values"
        # Other fills lie within the extremes of the observed values.
        outside = scale and scale.needs == "extremes" and settings.missing == "pca"
        return "values" if outside else scale.needs if scale else None

    def _fillings(self, split: Split, names: Sequence[str]) -> Accumulator:
        """Each column's `Filling`, beside the numbers of the groups."""
        settings, groups = self.settings, dict[str, int]()

        def learn(name: str, x: Vector, weights: Vector | None, codes: Integers | None) -> Filling:
            return learn_filling(
                x, weights, codes, settings.indicators[name].tail, settings.missing
            )

        option = "`missing: median`" if settings.missing == "median" else "`winsorize`"
        option = "`fill_by`" if settings.fill_by else option
        each = whole_columns(split, self.declared, names, learn, option, self.scratch, groups)
        return replace(each, finish=lambda totals: (each.finish(totals), groups))

    def _filled(self, key: str, old: Preparation, first: dict[str, Any]) -> Preparation:
        """With caps, fills, and only the categories that occur. A category's fill is its share."""
        learned, groups = first.get("fillings", ({}, {}))
        own = {name: learned[key, name] for name in old.sources if (key, name) in learned}
        new = replace(old, caps={name: one.caps for name, one in own.items() if one.caps})
        if "sums" not in first:
            return new
        if key not in first["sums"]:
            raise InputError(in_period(key, *fit_problems(old.names, None)))
        total, weight, low, high = first["sums"][key][""]
        if empty := dict.fromkeys(old.columns[j][0] for j in np.flatnonzero(weight == 0)):
            problem = msg("fill.no_value", names=quoted(empty))
            raise InputError(in_period(key, problem))
        # Rounding must not give a constant indicator a second value.
        means: dict[tuple[str, str | None], float]
        means = dict(zip(old.columns, np.clip(total / weight, low, high), strict=True))
        means |= {(name, None): one.fill for name, one in own.items()}
        levels = {s: tuple(c for c in each if means[s, c]) for s, each in old.levels.items()}
        new = replace(new, levels=levels)
        if self.settings.missing in ("mean", "median"):
            new = replace(new, fills=np.array([means[column] for column in new.columns]))
        return with_group_fills(new, own, groups) if self.settings.fill_by else new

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

        split = self.split(preparations, shaped)
        found = self.passes.gather(
            {"": for_each_model(split, sample, operator.iadd, "`missing: pca`")}
        )
        return {key: _complete(key, old, found[""][key][""]) for key, old in preparations.items()}

    def _scaled(self, preparations: Preparations, first: dict[str, Any]) -> Preparations:
        """With the treatment of skew and the normalization."""
        if not (needs := self._scale_needs):
            return preparations
        settings, declared = self.settings, next(iter(self.declared.values()))
        normalize, sources = (
            settings.normalization,
            dict(zip(declared.names, declared.columns, strict=True)),
        )
        indicators = {name: settings.indicators[source] for name, (source, _) in sources.items()}

        def learn(name: str, x: Vector, *_: object) -> Scaling:
            return learn_scaling(x, indicators[name], normalize, len(indicators))

        learned = {}
        if needs == "values":
            automatic = [name for name, one in indicators.items() if one.winsorize == "auto"]
            names = automatic if normalize == "zscore" else declared.names
            option = "`winsorize: auto`" if automatic else f"`normalize: {normalize}`"
            split = self.split(preparations, applied)
            wanted = whole_columns(split, preparations, names, learn, option, self.scratch)
            learned = self.passes.gather({"": wanted})[""]
        else:
            for key, old in preparations.items():
                ends = (
                    first["sums"][key][""][2:].T if "sums" in first else np.zeros((len(sources), 2))
                )
                for name, x in zip(declared.names, ends, strict=True):
                    low, high = old.caps.get(name, (-np.inf, np.inf))
                    learned[key, name] = learn(name, np.clip(x, low, high))
        nothing = Scaling(None, None)
        return {
            key: with_scalings(old, normalize, [learned.get((key, n), nothing) for n in old.names])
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
