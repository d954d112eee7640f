"""Fit: each model's components and weights, and then what it learns from its rows' scores.

Under `fit: per_period` there are many models. They advance together, so that one pass serves all
of them, and the problems of all periods are reported at once.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from eigenindex.errors import InputError
from eigenindex.learning.post_fit_steps import ROUNDS, post_fit_steps
from eigenindex.learning.preparer import applied
from eigenindex.learning.row_statistics import (
    Models,
    PostFitStep,
    Rows,
    fitted_rows,
    for_each_model,
)
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import fit_model
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.preparation.selection import Selection, in_period
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.tree import SufficientStatistics
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.standardize import FitInputs, over_fitted_rows
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes

T = TypeVar("T")

# What a fit asks of the rows: the statistics of this function of their prepared values.
_Question = Callable[[Matrix], Matrix]


def fit(plan: RunPlan, loaded: Loaded, standardized: FitInputs) -> FittedIndex:
    """Fit each model from its moments, but for those of the current run that still stand."""
    settings = loaded.settings
    validated = standardized.validated
    rows = _FittedRows(over_fitted_rows(loaded, validated), validated.selection)
    models = _solved(settings, standardized, rows)
    if models:
        for round_number in range(len(ROUNDS)):
            models = rows.after_steps(models, post_fit_steps(round_number, settings, models))
    for analysis in plan.analyses:
        learned = validated.statistics.get(analysis.name)
        if analysis.model_addition and learned:
            add = analysis.model_addition.add
            models = {
                key: add(model, learned, loaded.source.layout) for key, model in models.items()
            }
    every_model = {**plan.known_models, **models}
    in_order = {key: every_model[key] for key in validated.model_keys}
    return FittedIndex(in_order, json.dumps(settings.recipe()), plan.run_id)


def _solved(settings: Settings, standardized: FitInputs, rows: "_FittedRows") -> Models:
    """Carry every model's fit to its end.

    A fit is a generator. Moments are enough for a linear one, but any other yields questions, which
    a pass over the rows must answer.
    """
    fits = {
        key: fit_model(settings, preparation, standardized.statistics[key])
        for key, preparation in standardized.preparations.items()
    }
    models: Models = {}
    answers: Mapping[str, Any] = dict.fromkeys(fits)

    def next_question(key: str) -> _Question | None:
        try:
            return fits[key].send(answers[key])
        except StopIteration as finished:
            models[key] = finished.value.noting(standardized.findings.get(key, Findings()))
            return None

    while True:
        asked = _for_each_key(answers, next_question)
        questions = {key: question for key, question in asked.items() if question}
        if not questions:
            return models
        answers = rows.answer(standardized, questions)


@dataclass(frozen=True)
class _FittedRows:
    """The rows that the models are fitted on. Each method is one pass over them."""

    passes: Passes
    selection: Selection

    def answer(
        self, standardized: FitInputs, questions: Mapping[str, _Question]
    ) -> dict[str, SufficientStatistics]:
        """The statistics that each model's fit has asked for."""
        preparations = {key: standardized.preparations[key] for key in questions}
        split = fitted_rows(
            self.selection,
            preparations,
            lambda key, rows: questions[key](applied(preparations[key], rows)),
        )
        accumulator = for_each_model(
            split,
            lambda rows: [("", SufficientStatistics.of(rows.x, rows.weights, entropy=True))],
            SufficientStatistics.merge,
        )
        gathered = self.passes.gather({"answers": accumulator})["answers"]
        return {key: totals[""] for key, totals in gathered.items()}

    def after_steps(self, models: Models, steps: Sequence[PostFitStep]) -> Models:
        """The models with what some steps learn from their centred rows, such as grades."""
        split = fitted_rows(
            self.selection,
            {key: model.preparation for key, model in models.items()},
            lambda key, rows: models[key].centred(rows.raw, rows.groups),
        )

        def with_model(update: Callable[[Model, Rows], Any], rows: Rows) -> Any:
            return update(models[rows.key], rows)

        accumulators = {}
        for place, step in enumerate(steps):
            if step.update:
                update = partial(with_model, step.update)
                accumulators[str(place)] = for_each_model(split, update, step.merge, step.rows_for)
        gathered = self.passes.gather(accumulators)

        def finished(key: str) -> Model:
            model = models[key]
            for place, step in enumerate(steps):
                # The totals may be whole columns, so each is let go as soon as it is used.
                totals = gathered.get(str(place), {}).pop(key, {})
                model = step.finish(model, totals)
            return model

        return _for_each_key(models, finished)


def _for_each_key(keys: Iterable[str], work: Callable[[str], T]) -> dict[str, T]:
    """Do some work for each model. Raises the problems of all of them together."""
    results = {}
    problems = []
    for key in keys:
        try:
            results[key] = work(key)
        except InputError as error:
            problems += [in_period(key, problem) for problem in error.problems]
    if problems:
        raise InputError(*problems)
    return results
