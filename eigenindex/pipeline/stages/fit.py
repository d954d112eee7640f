"""Fit: the PCA and the weights of each model, and then what the analyses add to it."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from eigenindex.analyses.monitoring import drift
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError
from eigenindex.learning.caps_and_fills import applied
from eigenindex.learning.post_fit_steps import ROUNDS, lessons
from eigenindex.learning.row_statistics import (
    Models,
    PostFitStep,
    Rows,
    fitted_rows,
    for_each_model,
)
from eigenindex.messages import msg
from eigenindex.model.batch import Batch
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import fit_model
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.matrix import checked_matrix
from eigenindex.model.preparation.selection import in_period
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.tree import SufficientStatistics, on_rows
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.standardize import Standardized
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.settings import Settings

T = TypeVar("T")


def fit(loaded: Loaded, standardized: Standardized) -> FittedIndex:
    """Fit each model from its moments, but for those of the current run that still stand."""
    settings = loaded.settings

    models = _fitted(settings, standardized)
    for number in range(len(ROUNDS)) if models else ():
        models = _taught(standardized, models, lessons(number, settings, models))
    validated = standardized.validated
    if models and (learned := validated.statistics.get("baseline")):
        models = {WHOLE: drift.with_baseline(models[WHOLE], learned, loaded.source.layout)}
    models = {key: models.get(key) or validated.models[key] for key in validated.model_keys}
    return FittedIndex(models, json.dumps(settings.recipe()), loaded.run_id)


def _fitted(settings: Settings, standardized: Standardized) -> Models:
    """The models advance together, so that one pass answers whatever they ask of the rows."""
    preparations, selection = standardized.preparations, standardized.validated.selection
    fits = {k: fit_model(settings, one, standardized.seen[k]) for k, one in preparations.items()}
    models: Models = {}
    answers: dict[str, Any] = dict.fromkeys(fits)

    def advance(key: str) -> Callable[[Matrix], Matrix] | None:
        try:
            return fits[key].send(answers[key])
        except StopIteration as end:
            models[key] = end.value.noting(standardized.findings.get(key, Findings()))
            return None

    while asked := {key: one for key, one in _each(answers, advance).items() if one}:
        split = fitted_rows(
            selection,
            {key: preparations[key] for key in asked},
            lambda key, rows: asked[key](applied(preparations[key], rows)),
        )
        wanted = for_each_model(
            split,
            lambda r: [("", SufficientStatistics.of(r.x, r.weights, True))],
            SufficientStatistics.merge,
        )
        answers = {k: own[""] for k, own in standardized.passes.gather({"": wanted})[""].items()}
    return models


def _each(keys: Iterable[str], model_of: Callable[[str], T]) -> dict[str, T]:
    """The problems of all periods are reported together."""
    models, problems = {}, []
    for key in keys:
        try:
            models[key] = model_of(key)
        except InputError as error:
            problems += [in_period(key, problem) for problem in error.problems]
    if problems:
        raise InputError(*problems)
    return models


def _taught(standardized: Standardized, models: Models, some: list[PostFitStep]) -> Models:
    selection = standardized.validated.selection
    preparations = {key: model.preparation for key, model in models.items()}
    split = fitted_rows(
        selection, preparations, lambda key, rows: models[key].centred(rows.raw, rows.groups)
    )

    def update(own: Callable[[Model, Rows], Any], rows: Rows) -> Any:
        return own(models[rows.key], rows)

    wanted = {
        str(place): for_each_model(split, partial(update, one.update), one.merge, one.rows_for)
        for place, one in enumerate(some)
        if one.update
    }
    found = standardized.passes.gather(wanted)

    def finished(key: str) -> Model:
        model = models[key]
        for place, lesson in enumerate(some):
            model = lesson.finish(model, found.get(str(place), {}).pop(key, {}))
        return model

    return _each(models, finished)


def fit_matrix(loaded: Loaded, definition: Definition) -> FittedIndex:
    """Fit a published correlation or covariance matrix."""
    source, names = loaded.source, loaded.source.layout.indicators

    def read(batches: Iterator[Batch], number: int) -> list[tuple[str, Vector]]:
        return [(b.label(row), b.raw[:, row].copy()) for b in batches for row in range(len(b))]

    rows = [row for part in loaded.passes.over_partitions(read) for row in part]
    found, problems = match_names(
        names, [label for label, _ in rows], msg("noun.row"), source.place
    )
    problems += [
        msg("matrix.row_twice", name=label) for label in repeated(label for label, _ in rows)
    ]
    if source.problems or problems:
        raise InputError(*source.problems, *problems)
    by_label = dict(rows)
    cells = np.array([by_label[found[name]] for name in names])
    matrix = checked_matrix(cells, names, str(definition.source.holds))
    # The number of rows cancels out of everything but the tests, which are skipped without it.
    moments = Moments.of_covariance(matrix, definition.source.rows or 2)
    known = definition.source.rows is not None
    fitting = fit_model(
        definition, Preparation(names, "exclude"), SufficientStatistics(moments), known
    )
    model = on_rows(fitting, None)
    return FittedIndex({WHOLE: model}, json.dumps(definition.recipe()), loaded.run_id)
