"""Learning each model's preparation from its fitted rows, and then their moments."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenindex.errors import InputError
from eigenindex.messages import quoted
from eigenindex.model.batch import Batch
from eigenindex.model.fitting import fit_problems
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import Selection, in_period
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.completion import fit_completion
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.quantiles import quantiles
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.source import Source
from eigenindex.tasks.survey import Survey
from eigenindex.tasks.validate import learns_first, model_keys

# Quantiles need whole columns; a pass holds this many cells of them.
_QUANTILE_CELLS = 25_000_000
COMPLETION_MOST_INDICATORS = 300
# A larger table's completion is learned from a sample of rows, chosen by their keys.
COMPLETION_CELLS = 1_000_000

Preparations = dict[str, Preparation]


@dataclass(frozen=True)
class Standardized:
    """What each model is fitted from."""

    selection: Selection
    preparations: Preparations
    moments: dict[str, Moments]


def standardize(source: Source, settings: Settings, survey: Survey) -> Standardized:
    """Each thing to be learned costs a pass. With nothing to learn, the survey has it all."""
    layout = source.layout
    selection = Selection.of(settings, layout)
    declared = Preparation.declared(settings, layout.indicators, layout.levels)
    preparations = dict.fromkeys(model_keys(selection, survey), declared)
    if not learns_first(settings):
        return Standardized(selection, preparations, survey.moments)

    learner = _Learner(source, settings, selection)
    preparations = learner.levels(preparations) if layout.levels else preparations
    preparations = learner.caps(preparations)
    if declared.fills_gaps:
        preparations = learner.fills(preparations)

    def summarise(batch: Batch) -> Iterator[tuple[str, Moments]]:
        for key, rows in selection.fitted(batch, preparations):
            yield key, Moments.of(preparations[key].apply(rows.raw), selection.weights(rows))

    moments = source.reduce(summarise, Moments.merge)
    problems = [
        in_period(key, problem)
        for key, preparation in preparations.items()
        for problem in fit_problems(preparation.names, moments.get(key))
    ]
    if problems:
        raise InputError(*problems)
    return Standardized(selection, preparations, moments)


@dataclass(frozen=True)
class _Learner:
    source: Source
    settings: Settings
    selection: Selection

    def _means(self, preparations: Preparations) -> dict[str, Vector]:
        """The mean of each shaped column's observed values. Refuses a column that has none."""
        selection = self.selection

        def summarise(batch: Batch) -> Iterator[tuple[str, Matrix]]:
            for key, rows in selection.fitted(batch, preparations):
                x, weights = preparations[key].shape(rows.raw), selection.weights(rows)
                weights = np.ones(len(rows)) if weights is None else weights
                gaps = np.isnan(x)
                low, high = np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)
                x[gaps] = 0.0
                yield key, np.array([x @ weights, ~gaps @ weights, low, high])

        def merge(a: Matrix, b: Matrix) -> Matrix:
            return np.array([a[0] + b[0], a[1] + b[1], np.fmin(a[2], b[2]), np.fmax(a[3], b[3])])

        totals, means = self.source.reduce(summarise, merge), {}
        for key, preparation in preparations.items():
            if key not in totals:
                raise InputError(in_period(key, *fit_problems(preparation.names, None)))
            total, weight, low, high = totals[key]
            if not weight.all():
                empty = dict.fromkeys(
                    preparation.columns[j][0] for j in np.flatnonzero(weight == 0)
                )
                message = f"{quoted(empty)} has no value in any fitted row. Remove it."
                raise InputError(in_period(key, message))
            # Rounding must not give a constant indicator a second value.
            means[key] = np.clip(total / weight, low, high)
        return means

    def levels(self, preparations: Preparations) -> Preparations:
        """Keep the categories that occur among the fitted rows."""
        learned = {}
        for key, shares in self._means(preparations).items():
            old = preparations[key]
            seen = {column for column, share in zip(old.columns, shares, strict=True) if share}
            levels = {
                source: tuple(level for level in levels if (source, level) in seen)
                for source, levels in old.levels.items()
            }
            learned[key] = replace(old, levels=levels)
        return learned

    def caps(self, preparations: Preparations) -> Preparations:
        """Winsorizing limits."""
        tails = {n: one.winsorize for n, one in self.settings.indicators.items() if one.winsorize}
        wanted = {name: np.array([tail, 1 - tail]) for name, tail in tails.items()}
        found = self._quantiles(preparations, wanted)
        return {key: replace(old, caps=found[key]) for key, old in preparations.items()}

    def fills(self, preparations: Preparations) -> Preparations:
        """What gaps are filled with. A category's gap gets each category's share."""
        fills = self._means(preparations)
        if self.settings.missing == "pca":
            return self._completions(preparations)
        if self.settings.missing == "median":
            numeric = [n for n, one in self.settings.indicators.items() if not one.categorical]
            medians = self._quantiles(preparations, dict.fromkeys(numeric, np.array([0.5])))
            for key, old in preparations.items():
                for j, (source, level) in enumerate(old.columns):
                    if level is None:
                        fills[key][j] = medians[key][source][0]
        return {key: replace(old, fills=fills[key]) for key, old in preparations.items()}

    def _quantiles(
        self, preparations: Preparations, wanted: dict[str, Vector]
    ) -> dict[str, dict[str, tuple[float, ...]]]:
        found: dict[str, dict[str, tuple[float, ...]]] = {key: {} for key in preparations}
        names, at_once = list(wanted), max(_QUANTILE_CELLS // self.source.rows, 1)
        for start in range(0, len(names), at_once):
            some = names[start : start + at_once]
            for key, pieces in self._gather(preparations, some).items():
                weights = np.concatenate([piece[1] for piece in pieces])
                for j, name in enumerate(some):
                    values = np.concatenate([piece[0][j] for piece in pieces])
                    if (seen := ~np.isnan(values)).any():
                        weighted = weights[seen] if self.selection.weight else None
                        levels = quantiles(values[seen], wanted[name], weighted)
                        found[key][name] = tuple(levels.tolist())
        return found

    def _gather(
        self, preparations: Preparations, names: list[str] | None, share: float = 1.0
    ) -> dict[str, list[tuple[Matrix, Vector, Any]]]:
        """Pieces of shaped columns, each with its rows' weights and key hashes."""
        selection = self.selection
        places = {}
        for key, preparation in preparations.items():
            place = {name: j for j, name in enumerate(preparation.names)}
            places[key] = [place[name] for name in names or sorted(place)]

        def summarise(batch: Batch) -> Iterator[tuple[str, list[tuple[Matrix, Vector, Any]]]]:
            if share < 1 and batch.key_hash is not None:
                batch = batch.take(np.flatnonzero(batch.key_hash < np.uint64(share * 2**64)))
            for key, rows in selection.fitted(batch, preparations):
                weights = selection.weights(rows)
                weights = np.broadcast_to(1.0, len(rows)) if weights is None else weights.copy()
                hashes = None if names else rows.key_hash
                yield key, [(preparations[key].shape(rows.raw)[places[key]], weights, hashes)]

        return self.source.reduce(summarise, operator.iadd)

    def _completions(self, preparations: Preparations) -> Preparations:
        width = max(len(preparation.names) for preparation in preparations.values())
        if width > COMPLETION_MOST_INDICATORS:
            raise InputError(
                f"`missing: pca` takes up to {COMPLETION_MOST_INDICATORS} indicators, and there "
                f"are {width:,}. Use `missing: mean`."
            )
        learned = {}
        rows_of = dict(zip(self.source.layout.periods, self.source.period_rows, strict=False))
        base = self.selection.base
        fitted_rows = sum(self.source.period_rows[code] for code in set(base)) if base else None
        for key, old in preparations.items():
            rows = rows_of.get(key) or fitted_rows or self.source.rows
            pieces = self._gather({key: old}, None, COMPLETION_CELLS / (rows * width)).get(key, [])
            if sum(len(piece[1]) for piece in pieces) < 3:
                raise InputError(in_period(key, "`missing: pca` needs at least 3 fitted rows."))
            x, weights, hashes = (np.concatenate(p, axis=-1) for p in zip(*pieces, strict=True))
            # Rows by key and columns by name, so that the source's order changes nothing.
            order, back = np.argsort(hashes), np.argsort(np.argsort(old.names))
            if (empty := np.isnan(x).all(axis=1)[back]).any():
                message = f"{quoted(np.array(old.names)[empty])} has too few values. Remove it."
                raise InputError(in_period(key, message))
            model = fit_completion(x[:, order], weights[order])
            model = replace(
                model, mean=model.mean[back], sd=model.sd[back], vectors=model.vectors[back]
            )
            learned[key] = replace(old, completion=model)
        return learned
