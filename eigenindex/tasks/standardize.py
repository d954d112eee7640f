"""Standardize: prepare each model's fitted rows, and take their means and covariances."""

import operator
from dataclasses import dataclass, field

import numpy as np

from eigenindex.analyses.fitted_rows import for_each_model
from eigenindex.analyses.preparing import Preparations, Preparer, learns_first
from eigenindex.errors import InputError
from eigenindex.model.fitting import fit_problems
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import in_period
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.moments import Moments
from eigenindex.sources.passes import Passes
from eigenindex.tasks.load import Loaded
from eigenindex.tasks.validate import Validated


@dataclass(frozen=True)
class Standardized:
    """What each model is fitted from."""

    validated: Validated
    passes: Passes  # over the fitted rows
    preparations: Preparations
    moments: dict[str, Moments]
    rows: dict[str, Matrix] = field(default_factory=dict)  # for a method that needs them


def standardize(loaded: Loaded, validated: Validated) -> Standardized:
    """With no categories, caps, fills or scales to learn, the first pass has it all."""
    settings, selection = loaded.settings, validated.selection
    passes = loaded.passes.within(selection.spans(validated.to_fit))
    preparer = Preparer(passes, settings, selection, loaded.folder.path.parent)
    preparations = (
        preparer.prepared(validated.to_fit, validated.statistics) if validated.to_fit else {}
    )
    if not (preparations and learns_first(settings)):
        return Standardized(validated, passes, preparations, validated.totals.moments)

    split, wanted = preparer.split(preparations, Preparation.apply), {}
    if not settings.weighting.from_moments:
        method = f"`method: {settings.method}`"
        wanted["rows"] = for_each_model(
            split, lambda r: [("", [r.x.copy()])], operator.iadd, method
        )
    # Last, because it overwrites the rows.
    wanted["moments"] = for_each_model(
        split, lambda r: [("", Moments.of(r.x, r.weights))], Moments.merge
    )
    found = passes.gather(wanted)
    moments = {key: totals[""] for key, totals in found["moments"].items()}
    problems = [
        in_period(key, problem)
        for key, preparation in preparations.items()
        for problem in fit_problems(preparation.names, moments.get(key))
    ]
    if problems:
        raise InputError(*problems)
    rows = {key: np.hstack(totals[""]) for key, totals in found.get("rows", {}).items()}
    return Standardized(validated, passes, preparations, moments, rows)
