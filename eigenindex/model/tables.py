"""The tables that describe a fitted model."""

from collections.abc import Iterable
from typing import get_args

import numpy as np
import polars as pl

from eigenindex.model.findings import Figure, Findings, Level
from eigenindex.model.fitted import Model

_LEADING = 3


def model_tables(model: Model) -> dict[str, pl.DataFrame]:
    """Each table under the name of its view."""
    tables = {
        "weights": _weights(model),
        "loadings": _loadings(model),
        "components": _components(model),
        "diagnostics": figures_table(model.findings.figures),
    }
    names = pl.Series(model.names)
    if model.correlation is not None:
        first, second = np.indices(model.correlation.shape).reshape(2, -1)
        tables["correlations"] = pl.DataFrame(
            {
                "indicator": names.gather(first),
                "other": names.gather(second),
                "correlation": model.correlation.ravel(),
            }
        )
    if tree := model.tree:
        member = np.empty(len(names), int)
        for place, child in enumerate(tree.children):
            member[list(child.columns)] = place
        # The score may have been rescaled since the pillars were fitted.
        factor = np.abs(model.solution.weights).sum() / np.abs(tree.collapsed).sum()
        tables["pillars"] = pl.DataFrame(
            {
                "pillar": pl.Series([child.name for child in tree.children]).gather(member),
                "indicator": names,
                "weight_in_pillar": tree.within.sum(axis=1),
                "pillar_weight": tree.weights[member] * factor,
            }
        )
    if model.regression:
        tables["regression"] = pl.DataFrame(
            {
                "term": ["(intercept)", *model.names],
                "coefficient": np.append(model.regression.intercept, model.regression.coefficients),
            }
        )
    if model.supplementary:
        components = [*range(1, model.solution.kept + 1), None]
        tables["supplementary"] = pl.DataFrame(
            [
                (name, component, value)
                for name, values in model.supplementary.items()
                for component, value in zip(components, values.tolist(), strict=True)
            ],
            {"variable": pl.String, "component": pl.Int64, "correlation": pl.Float64},
            orient="row",
        ).fill_nan(None)
    return tables


def figures_table(figures: list[Figure]) -> pl.DataFrame:
    """The rows of the diagnostics view."""
    return pl.DataFrame(
        [(one.statistic, one.subject, one.value, one.note) for one in figures],
        {"statistic": pl.String, "subject": pl.String, "value": pl.Float64, "note": pl.String},
        orient="row",
    )


def notices_table(findings: Iterable[Findings]) -> pl.DataFrame:
    """The rows of the notices view, the most urgent first."""
    rows = [
        (n.level, n.kind, one.period or None, n.message, n.facts)
        for one in findings
        for n in one.notices
    ]
    return pl.DataFrame(
        sorted(rows, key=lambda row: get_args(Level).index(row[0])),
        dict.fromkeys(["level", "kind", "period", "message", "facts"], pl.String),
        orient="row",
    )


def _weights(model: Model) -> pl.DataFrame:
    solution = model.solution
    size = np.abs(solution.weights * (1 if solution.nonlinear else solution.sd / solution.scale))
    return pl.DataFrame(
        {
            "indicator": model.names,
            "direction": model.directions,
            "center": solution.center,
            "scale": solution.scale,
            "weight": solution.weights,
            "weight_share": size / size.sum(),
            "importance": solution.importance,
            "position": np.arange(1, len(size) + 1),
        }
    )


def _loadings(model: Model) -> pl.DataFrame:
    solution = model.solution
    component, indicator = np.indices(solution.loadings.T.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "indicator": pl.Series(model.names).gather(indicator),
            "component": component + 1,
            "eigenvector": solution.eigenvectors.T.ravel(),
            "loading": solution.loadings.T.ravel(),
            "coefficient": solution.coefficients.T.ravel(),
        }
    )


def _components(model: Model) -> pl.DataFrame:
    solution = model.solution
    values, k = solution.eigenvalues, solution.kept
    rest = [None] * (len(values) - k)
    columns = {
        "component": np.arange(1, len(values) + 1),
        "eigenvalue": values,
        "share": values / values.sum(),
        "cumulative_share": np.minimum(np.cumsum(values) / values.sum(), 1.0),
        "kept": np.arange(len(values)) < k,
        "leading_indicators": [*(_leading(model, c) for c in range(k)), *rest],
    }
    if solution.rotated:
        columns["rotated_variance"] = [*solution.variances.tolist(), *rest]
    return pl.DataFrame(columns)


def _leading(model: Model, component: int) -> str:
    loadings = model.solution.loadings[:, component]
    size = np.abs(loadings)
    strong = np.flatnonzero(size >= size.max() / 2)
    top = strong[np.argsort(-size[strong].round(9), kind="stable")[:_LEADING]]
    return ", ".join(f"{model.names[j]} ({loadings[j]:+.2f})" for j in top)
