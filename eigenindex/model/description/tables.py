"""The tables that describe a fitted model."""

import json
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, get_args

import numpy as np
import polars as pl

from eigenindex.messages.message import Message, to_data
from eigenindex.model.description.findings import Figure, Findings, Level
from eigenindex.model.index import Model
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.schemas.tables import TABLES

_LEADING = 3


def table_of(part: str, rows: Iterable[Sequence[object]]) -> pl.DataFrame:
    """Rows with the columns that a table declares, in that order. NaN becomes NULL."""
    # Not `fill_nan`, which plans a query for each of thousands of small tables.
    cells = [[None if cell != cell else cell for cell in row] for row in rows]
    return pl.DataFrame(cells, TABLES[part].required, orient="row")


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


def wordings_table(texts: Iterable[str | None]) -> pl.DataFrame:
    """Each of some stored texts that is a message, beside that as JSON."""
    each = {str(t): t for t in texts if isinstance(t, Message)}.items()
    return table_of(
        "wordings", ((text, json.dumps(to_data(t), ensure_ascii=False)) for text, t in each)
    )


def model_tables(model: Model) -> dict[str, pl.DataFrame]:
    """Each table under the name of its view."""
    tables = {"weights": _weights(model), "loadings": _loadings(model)}
    tables["components"] = _components(model)
    names, solution = model.names, model.solution
    if model.correlation is not None:
        pairs = crossed(indicator=names, other=names)
        tables["correlations"] = pairs | {"correlation": model.correlation.ravel()}
    if solution.tree and solution.tree.children:
        tables |= _pillars(model, solution.tree)
    if fit := model.regression:
        coefficients = np.append(fit.intercept, fit.coefficients)
        tables["regression"] = {"term": ["(intercept)", *names], "coefficient": coefficients}
    if related := model.supplementary:
        pairs = crossed(variable=list(related), component=[*range(1, solution.kept + 1), None])
        tables["supplementary"] = pairs | {"correlation": np.concatenate(list(related.values()))}
    frames = {part: pl.DataFrame(columns, nan_to_null=True) for part, columns in tables.items()}
    if model.audit:
        frames["audit"] = table_of("audit", map(attrgetter(*TABLES["audit"].columns), model.audit))
    return frames | {"diagnostics": figures_table(model.findings.figures)}


def _weights(model: Model) -> dict[str, Any]:
    solution = model.solution
    weights, center, scale, _ = solution.terms
    return {
        "indicator": model.names,
        "direction": model.directions,
        "center": center,
        "scale": scale,
        "weight": weights,
        "weight_share": solution.weight_shares,
        "importance": solution.importance,
        "position": np.arange(1, len(weights) + 1),
    }


def _pillars(model: Model, tree: Node) -> dict[str, Any]:
    """A row for each indicator under its own pillar, and a row for each pillar of any level."""
    weights, _, scale, _ = model.solution.terms
    of_index, levels, members = {"": 1.0}, [], {}
    for node in tree.walk():
        for child, share in zip(node.children, node.shares.tolist(), strict=False):
            of_index[child.name] = of_index[node.name] * share
            how = child.method, child.aggregate, share, of_index[child.name]
            levels.append((child.name, child.level, node.name or None, *how))
        if not node.children:
            columns = list(node.columns)
            within = node.shares if model.solution.nonlinear else node.weights * scale[columns]
            size = float(weights[columns] @ within / (within @ within or 1))
            for j, weight, share in zip(columns, within, node.shares, strict=True):
                members[j] = node.name, model.names[j], weight, size, share, of_index[node.name]
    return {
        "pillars": table_of("pillars", (members[j] for j in sorted(members))),
        "pillar_weights": table_of("pillar_weights", levels),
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
