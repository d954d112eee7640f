"""Fitting the models, and learning what needs both a model and the rows."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from eigenindex.errors import InputError, counted, listed
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import WHOLE, FittedIndex, Model
from eigenindex.model.fitting import fit_model, recipe_of
from eigenindex.model.matrix import checked_matrix
from eigenindex.model.preparation import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.ranks import members
from eigenindex.pca_ops.regression import Fold, regress
from eigenindex.pipeline.selection import Selection, in_period
from eigenindex.pipeline.standardize import Standardized
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.settings import Settings, repeated
from eigenindex.storage.columns import match_names
from eigenindex.storage.source import Source

REGRESSION_MOST_INDICATORS = 500
LEAVE_ONE_OUT_ROWS = 200
FOLDS = 10

T = TypeVar("T")
Models = dict[str, Model]


def fit(source: Source, settings: Settings, standardized: Standardized, run_id: int) -> FittedIndex:
    """Fit each model. The problems of all periods are reported together."""
    models, problems = {}, []
    for key, preparation in standardized.preparations.items():
        try:
            models[key] = fit_model(settings, preparation, standardized.moments[key])
        except InputError as error:
            problems += [in_period(key, problem) for problem in error.problems]
    if problems:
        raise InputError(*problems)
    rows = FittedRows(source, standardized.selection)
    _name_dominant_rows(rows, models)
    if settings.score_scale == "percent":
        models = _scaled_to_percent(rows, models)
    if settings.supplementary:
        models = _with_supplementary(rows, models, settings.supplementary)
    if settings.regress:
        models = _with_regression(rows, models, settings, settings.regress)
    return FittedIndex(models, json.dumps(settings.recipe()), run_id)


def fit_matrix(source: Source, definition: Definition, run_id: int) -> FittedIndex:
    """Fit a published correlation or covariance matrix."""
    names = source.layout.indicators

    def read(batches: Iterator[Batch], number: int) -> list[tuple[str, Vector]]:
        return [(b.label(row), b.raw[:, row].copy()) for b in batches for row in range(len(b))]

    rows = [row for part in source.map(read, checksum=True) for row in part]
    found, problems = match_names(names, [label for label, _ in rows], "row", source.place)
    problems += [
        f"The matrix has two rows named '{label}'. Keep one."
        for label in repeated(label for label, _ in rows)
    ]
    if source.problems or problems:
        raise InputError(*source.problems, *problems)
    by_label = dict(rows)
    cells = np.array([by_label[found[name]] for name in names])
    matrix = checked_matrix(cells, names, str(definition.source.holds))
    # The number of rows cancels out of everything but the tests, which are skipped without it.
    moments = Moments.of_covariance(matrix, definition.source.rows or 2)
    preparation = Preparation(names, "exclude")
    model = fit_model(definition, preparation, moments, definition.source.rows is not None)
    return FittedIndex({WHOLE: model}, json.dumps(definition.recipe()), run_id)


class FittedRows:
    """Passes over the rows that each model was fitted on."""

    def __init__(self, source: Source, selection: Selection) -> None:
        self.source, self.selection = source, selection

    def reduce(
        self,
        models: Models,
        summarise: Callable[[Model, Batch, Vector | None], Iterator[tuple[Any, T]]],
        merge: Callable[[T, T], T],
    ) -> dict[str, dict[Any, T]]:
        """Merge, for each model, the keyed summaries of its rows and their weights."""
        selection = self.selection
        preparations = {key: model.preparation for key, model in models.items()}

        def each(batch: Batch) -> Iterator[tuple[tuple[str, Any], T]]:
            for key, rows in selection.fitted(batch, preparations):
                for inner, value in summarise(models[key], rows, selection.weights(rows)):
                    yield (key, inner), value

        found: dict[str, dict[Any, T]] = {key: {} for key in models}
        for (key, inner), value in self.source.reduce(each, merge).items():
            found[key][inner] = value
        return found


def _scaled_to_percent(rows: FittedRows, models: Models) -> Models:
    def summarise(model: Model, batch: Batch, _: Vector | None) -> Iterator[tuple[str, Vector]]:
        scores = model.score(batch.raw)
        yield "range", np.array([-scores.min(), scores.max()])

    scaled = {}
    for key, found in rows.reduce(models, summarise, lambda a, b: np.maximum(a, b)).items():
        below, above = found["range"]
        factor = 100 / (below + above)
        solution = models[key].solution.rescaled(factor, below * factor)
        scaled[key] = replace(models[key], solution=solution)
    return scaled


def _name_dominant_rows(rows: FittedRows, models: Models) -> None:
    """Add the warning about skew, which needs a pass to name the entity."""

    def dominated(model: Model) -> dict[str, float | None]:
        figures = model.findings.figures
        return {str(one.subject): one.value for one in figures if one.statistic == "dominance"}

    def summarise(
        model: Model, batch: Batch, weights: Vector | None
    ) -> Iterator[tuple[str, tuple[float, str, Vector]]]:
        centred = model.centred(batch.raw)
        weights = np.ones(len(batch)) if weights is None else weights
        wanted = dominated(model)
        for j, name in enumerate(model.names):
            if name in wanted:
                z = centred[j] / model.solution.sd[j]
                row = int(np.abs(z).argmax())
                powers = np.array([weights.sum(), weights @ z**2, weights @ z**3])
                yield name, (abs(z[row]), batch.label(row), powers)

    def merge(a: Any, b: Any) -> Any:
        return (*max(a[:2], b[:2]), a[2] + b[2])

    skewed = {key: model for key, model in models.items() if dominated(model)}
    for key, found in (rows.reduce(skewed, summarise, merge) if skewed else {}).items():
        findings, shares = models[key].findings, dominated(models[key])
        for name, (_, _, (weight, second, third)) in found.items():
            findings.figure("skewness", name, third / weight / (second / weight) ** 1.5)
        cases = [(name, label, shares[name]) for name, (_, label, _) in found.items()]
        shown = listed((f"'{e}' makes up {s:.0%} of the variance of '{n}'" for n, e, s in cases), 4)
        findings.warn(
            "skew",
            f"Heavy skew lets one entity dominate: {shown}. Check the value, or consider "
            "`transform: log` or `winsorize`.",
            cases=cases[:8],
        )


def _with_supplementary(rows: FittedRows, models: Models, names: tuple[str, ...]) -> Models:
    def summarise(
        model: Model, batch: Batch, weights: Vector | None
    ) -> Iterator[tuple[str, Moments]]:
        solution = model.solution
        combinations = np.column_stack([solution.coefficients, solution.weights])
        scores = (combinations / solution.scale[:, None]).T @ model.centred(batch.raw)
        for name in names:
            if moments := _moments_where_known(scores, batch.side[name], weights):
                yield name, moments

    def correlations(moments: Moments | None, count: int) -> Vector:
        if moments is None or moments.rows < 3 or moments.low[-1] == moments.high[-1]:
            return np.full(count, np.nan)
        with np.errstate(all="ignore"):
            return moments.correlation()[-1, :-1]

    return {
        key: replace(
            models[key],
            supplementary={
                name: correlations(found.get(name), models[key].solution.kept + 1) for name in names
            },
        )
        for key, found in rows.reduce(models, summarise, Moments.merge).items()
    }


def _moments_where_known(x: Matrix, column: Vector, weights: Vector | None) -> Moments | None:
    """The moments of `x` and then `column`, over the rows where that has a value."""
    known = ~np.isnan(column)
    if not known.any():
        return None
    both = np.vstack([x[:, known], column[known]])
    return Moments.of(both, None if weights is None else weights[known])


def _with_regression(rows: FittedRows, models: Models, settings: Settings, target: str) -> Models:
    if (width := max(len(model.names) for model in models.values())) > REGRESSION_MOST_INDICATORS:
        raise InputError(
            f"`regress` takes up to {REGRESSION_MOST_INDICATORS} indicators, and there are "
            f"{width:,}. Remove it, or regress on the component scores yourself."
        )

    def summarise(model: Model, batch: Batch, weights: Vector | None) -> Iterator[tuple[int, Fold]]:
        assert batch.key_hash is not None
        x = model.preparation.apply(batch.raw)
        # Folds go by key, not by position, so that row order changes nothing.
        folds = batch.key_hash % np.uint64(2**62 if model.rows <= LEAVE_ONE_OUT_ROWS else FOLDS)
        for fold, some in members(folds.astype(np.int64)):
            part = None if weights is None else weights[some]
            known = _moments_where_known(x[:, some], batch.side[target][some], part)
            yield fold, Fold(Moments.of(x[:, some], part), known)

    fitted = {}
    for key, found in rows.reduce(models, summarise, Fold.merge).items():
        model, folds = models[key], [found[fold] for fold in sorted(found)]
        known = [fold.known for fold in folds if fold.known]
        count, needed = sum(part.rows for part in known), model.solution.kept + 2
        if count < needed or min(k.low[-1] for k in known) == max(k.high[-1] for k in known):
            message = (
                f"Cannot regress '{target}': it needs {needed} fitted rows with differing values, "
                f"and has a value in {counted(count, 'row')}. Remove `regress`, or give it more."
            )
            raise InputError(in_period(key, message))
        regression = regress(model.solution, recipe_of(settings, model.preparation), folds)
        for name in ("rows", "r_squared", "rmse", "cv_rmse", "folds"):
            model.findings.figure(f"regression_{name}", target, getattr(regression, name))
        model.findings.inform(
            "regression",
            f"Regression of '{target}' on {counted(model.solution.kept, 'component')}: R² "
            f"{regression.r_squared:.3f}, cross-validated RMSE {regression.cv_rmse:.4g}.",
            target=target,
            r_squared=regression.r_squared,
            cv_rmse=regression.cv_rmse,
        )
        fitted[key] = replace(model, regression=regression)
    return fitted
