"""The tables that describe a fitted model."""

import numpy as np
import polars as pl

from eigenindex.model.findings import Figure, Notice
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
    if pillars := model.pillars:
        member = np.array(pillars.member)
        # The score may have been rescaled since the pillars were fitted.
        factor = np.abs(model.solution.weights).sum() / np.abs(pillars.weights).sum()
        tables["pillars"] = pl.DataFrame(
            {
                "pillar": pl.Series(pillars.names).gather(member),
                "indicator": names,
                "weight_in_pillar": pillars.within.sum(axis=1),
                "pillar_weight": pillars.across[member] * factor,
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


def notices_table(notices: list[tuple[str | None, Notice]]) -> pl.DataFrame:
    """The rows of the notices view, from each notice and the period that it is about."""
    return pl.DataFrame(
        [(one.level, one.kind, period, one.message, one.facts) for period, one in notices],
        dict.fromkeys(["level", "kind", "period", "message", "facts"], pl.String),
        orient="row",
    )


def _weights(model: Model) -> pl.DataFrame:
    solution = model.solution
    size = np.abs(solution.weights * solution.sd / solution.scale)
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
