"""The tables that describe a fitted model."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

import numpy as np
import polars as pl

from eigenindex.model.findings import Figure, Findings, Level
from eigenindex.model.fitted import Model
from eigenindex.schemas.tables import TABLES

_LEADING = 3


def table_of(part: str, rows: Iterable[Sequence[object]]) -> pl.DataFrame:
    """Rows with the columns that a table declares, in that order. NaN becomes NULL."""
    return pl.DataFrame(list(rows), TABLES[part].required, orient="row").fill_nan(None)


def crossed(**values: Any) -> dict[str, Any]:
    """Columns with a row for each combination of some values. The last changes fastest."""
    places = np.indices([len(own) for own in values.values()]).reshape(len(values), -1)
    return {k: pl.Series(values[k]).gather(at) for k, at in zip(values, places, strict=True)}


def figures_table(figures: list[Figure]) -> pl.DataFrame:
    """The rows of the diagnostics view."""
    return table_of("diagnostics", ((f.statistic, f.subject, f.value, f.note) for f in figures))


def notices_table(findings: Iterable[Findings]) -> pl.DataFrame:
    """The rows of the notices view, the most urgent first."""
    notices = ((one.period or None, notice) for one in findings for notice in one.notices)
    rows = [(n.level, n.kind, period, n.message, n.facts) for period, n in notices]
    return table_of("notices", sorted(rows, key=lambda row: get_args(Level).index(row[0])))


def model_tables(model: Model) -> dict[str, pl.DataFrame]:
    """Each table under the name of its view."""
    tables = {"weights": _weights(model), "loadings": _loadings(model)}
    tables["components"] = _components(model)
    names, solution = model.names, model.solution
    if model.correlation is not None:
        pairs = crossed(indicator=names, other=names)
        tables["correlations"] = pairs | {"correlation": model.correlation.ravel()}
    if tree := model.tree:
        member = {j: g for g, child in enumerate(tree.children) for j in child.columns}
        places = [member[j] for j in range(len(names))]
        # The score may have been rescaled since the pillars were fitted.
        factor = np.abs(solution.weights).sum() / np.abs(tree.collapsed).sum()
        tables["pillars"] = {
            "pillar": [tree.children[g].name for g in places],
            "indicator": names,
            "weight_in_pillar": tree.within.sum(axis=1),
            "pillar_weight": tree.weights[places] * factor,
        }
    if fit := model.regression:
        coefficients = np.append(fit.intercept, fit.coefficients)
        tables["regression"] = {"term": ["(intercept)", *names], "coefficient": coefficients}
    if related := model.supplementary:
        pairs = crossed(variable=list(related), component=[*range(1, solution.kept + 1), None])
        tables["supplementary"] = pairs | {"correlation": np.concatenate(list(related.values()))}
    frames = {part: pl.DataFrame(columns, nan_to_null=True) for part, columns in tables.items()}
    return frames | {"diagnostics": figures_table(model.findings.figures)}


def _weights(model: Model) -> dict[str, Any]:
    solution = model.solution
    size = np.abs(solution.weights * (1 if solution.nonlinear else solution.sd / solution.scale))
    return {
        "indicator": model.names,
        "direction": model.directions,
        "center": solution.center,
        "scale": solution.scale,
        "weight": solution.weights,
        "weight_share": size / size.sum(),
        "importance": solution.importance,
        "position": np.arange(1, len(size) + 1),
    }


def _loadings(model: Model) -> dict[str, Any]:
    solution = model.solution
    return {
        "indicator": model.names * solution.kept,
        "component": np.repeat(np.arange(1, solution.kept + 1), len(model.names)),
        "eigenvector": solution.eigenvectors.T.ravel(),
        "loading": solution.loadings.T.ravel(),
        "coefficient": solution.coefficients.T.ravel(),
    }


def _components(model: Model) -> dict[str, Any]:
    solution = model.solution
    values, k = solution.eigenvalues, solution.kept
    rest = [None] * (len(values) - k)
    return {
        "component": np.arange(1, len(values) + 1),
        "eigenvalue": values,
        "share": values / values.sum(),
        "cumulative_share": np.minimum(np.cumsum(values) / values.sum(), 1.0),
        "kept": np.arange(len(values)) < k,
        "leading_indicators": [*(_leading(model, c) for c in range(k)), *rest],
    } | ({"rotated_variance": [*solution.variances.tolist(), *rest]} if solution.rotated else {})


def _leading(model: Model, component: int) -> str:
    loadings = model.solution.loadings[:, component]
    size = np.abs(loadings)
    strong = np.flatnonzero(size >= size.max() / 2)
    top = strong[np.argsort(-size[strong].round(9), kind="stable")[:_LEADING]]
    return ", ".join(f"{model.names[j]} ({loadings[j]:+.2f})" for j in top)
