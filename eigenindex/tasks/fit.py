"""Fitting the models, and learning what needs both a model and the rows."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from eigenindex.analyses.classify import with_clusters, with_grades
from eigenindex.analyses.fitted_rows import FittedRows, Models
from eigenindex.analyses.outcomes import with_regression, with_supplementary
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError
from eigenindex.messages import listed
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import WHOLE, FittedIndex, Model
from eigenindex.model.fitting import fit_model
from eigenindex.model.matrix import checked_matrix
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import in_period
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.moments import Moments
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings, repeated
from eigenindex.sources.source import Source
from eigenindex.tasks.standardize import Standardized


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
        models = with_supplementary(rows, models, settings.supplementary)
    if settings.regress:
        models = with_regression(rows, models, settings, settings.regress)
    if settings.grades:
        models = with_grades(rows, models, settings.grades)
    if settings.clusters:
        models = with_clusters(rows, models, settings.clusters)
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


def _scaled_to_percent(rows: FittedRows, models: Models) -> Models:
    def summarise(model: Model, batch: Batch, _: Vector | None) -> Iterator[tuple[str, Vector]]:
        # Not rounded as scores are, so that the ends come to exactly 0 and 100 when those are.
        scores = (model.solution.weights / model.solution.scale) @ model.centred(batch.raw)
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
