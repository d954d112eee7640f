"""Naming the entity that dominates a skewed indicator."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenindex.analyses.fitted_rows import Lesson, Models, Rows
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import Model
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Totals


def dominant_rows(settings: Settings, models: Models) -> Lesson | None:
    """Add the warning about skew, where the moments show one row to dominate."""
    return Lesson(_finish, _update, _merge) if any(map(_dominated, models.values())) else None


def _dominated(model: Model) -> dict[str, float | None]:
    return {str(f.subject): f.value for f in model.findings.figures if f.statistic == "dominance"}


def _update(model: Model, rows: Rows) -> Iterator[tuple[str, Any]]:
    for name in _dominated(model):
        j = model.names.index(name)
        z, weights = rows.x[j] / model.solution.sd[j], rows.counts
        row = int(np.abs(z).argmax())
        powers = np.array([weights.sum(), weights @ z**2, weights @ z**3])
        yield name, (abs(z[row]), rows.batch.label(row), powers)


def _merge(a: Any, b: Any) -> Any:
    return (*max(a[:2], b[:2]), a[2] + b[2])


def _finish(model: Model, totals: Totals) -> Model:
    found, shares = Findings(), _dominated(model)
    for name, (_, _, (weight, second, third)) in totals.items():
        found.figure("skewness", name, third / weight / (second / weight) ** 1.5)
    if cases := [(name, label, shares[name]) for name, (_, label, _) in totals.items()]:
        found.warn("skew", cases=cases[:8], total=len(cases))
    return model.noting(found)
