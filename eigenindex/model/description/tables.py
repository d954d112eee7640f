"""The tables that describe a fitted model and a run's findings.

A run stores them, and they become the views `_weights`, `_loadings`, `_components` and so on. The
Python API gives the same frames. `eigenindex.schemas.tables` declares their columns.
"""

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
from eigenindex.pca_ops.decomposition.regression import Regression
from eigenindex.schemas.tables import TABLES

# A component is described by up to this many indicators, of those with at least this share of its
# largest loading. Loadings that agree to so many decimals stay in the order of their columns.
_MOST_LEADING = 3
_LEADING_SHARE = 0.5
_LOADING_DECIMALS = 9


def table_of(part: str, rows: Iterable[Sequence[object]]) -> pl.DataFrame:
    """Make one of the declared `TABLES` from rows with its required columns, in their order.

    NaN becomes NULL.

    Example:
        >>> table_of("diagnostics", [("kmo", None, float("nan"), None)]).to_dicts()
        [{'statistic': 'kmo', 'subject': None, 'value': None, 'note': None}]
    """
    # `fill_nan` would plan a query for each of what may be thousands of small tables.
    cells = [_without_nan(row) for row in rows]
    return pl.DataFrame(cells, TABLES[part].required, orient="row")


def crossed(**values: Any) -> dict[str, Any]:
    """Make columns with a row for each combination of some values. The last changes fastest.

    Example:
        >>> pl.DataFrame(crossed(indicator=["a", "b"], component=[1, 2])).rows()
        [('a', 1), ('a', 2), ('b', 1), ('b', 2)]
    """
    lengths = [len(choices) for choices in values.values()]
    positions_by_column = np.indices(lengths).reshape(len(values), -1)
    return {
        name: pl.Series(values[name]).gather(positions)
        for name, positions in zip(values, positions_by_column, strict=True)
    }


def figures_table(figures: list[Figure]) -> pl.DataFrame:
    """Make the rows of the view `_diagnostics`."""
    rows = [(figure.statistic, figure.subject, figure.value, figure.note) for figure in figures]
    return table_of("diagnostics", rows)


def notices_table(all_findings: Iterable[Findings]) -> pl.DataFrame:
    """Make the rows of the view `_notices`, the most urgent first."""
    rows_by_level: dict[str, list[Sequence[object]]] = {level: [] for level in get_args(Level)}
    for findings in all_findings:
        period = findings.period or None
        for notice in findings.notices:
            row = (notice.level, notice.kind, period, notice.message, notice.facts)
            rows_by_level[notice.level].append(row)
    return table_of("notices", [row for rows in rows_by_level.values() for row in rows])


def wordings_table(texts: Iterable[str | None]) -> pl.DataFrame:
    """Pair each stored text that is a message with its code and facts as JSON.

    A report can then word the text in another language.
    """
    messages = {str(text): text for text in texts if isinstance(text, Message)}
    rows = [
        (english, json.dumps(to_data(message), ensure_ascii=False))
        for english, message in messages.items()
    ]
    return table_of("wordings", rows)


def model_tables(model: Model) -> dict[str, pl.DataFrame]:
    """Make all the tables that a model has, each under the name of its view."""
    tables = {
        "weights": _weights(model),
        "loadings": _loadings(model),
        "components": _components(model),
    }
    if model.correlation is not None:
        pairs = crossed(indicator=model.names, other=model.names)
        tables["correlations"] = _frame(**pairs, correlation=model.correlation.ravel())
    tree = model.solution.tree
    if tree and tree.children:
        tables["pillars"] = _indicators_in_pillars(model, tree)
        tables["pillar_weights"] = _pillar_weights(tree)
    if model.regression:
        tables["regression"] = _regression(model.regression, model.names)
    if model.supplementary:
        tables["supplementary"] = _supplementary(model)
    if model.audit:
        tables["audit"] = table_of("audit", map(attrgetter(*TABLES["audit"].columns), model.audit))
    tables["diagnostics"] = figures_table(model.findings.figures)
    return tables


def _without_nan(row: Sequence[object]) -> list[object]:
    return [None if cell != cell else cell for cell in row]  # only NaN differs from itself


def _frame(**columns: Any) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)


def _weights(model: Model) -> pl.DataFrame:
    terms = model.solution.terms
    return _frame(
        indicator=model.names,
        direction=model.directions,
        center=terms.center,
        scale=terms.scale,
        weight=terms.weights,
        weight_share=model.solution.weight_shares,
        importance=model.solution.importance,
        position=np.arange(1, len(model.names) + 1),
    )


def _loadings(model: Model) -> pl.DataFrame:
    solution = model.solution
    return _frame(
        indicator=model.names * solution.kept,
        component=np.repeat(np.arange(1, solution.kept + 1), len(model.names)),
        eigenvector=solution.eigenvectors.T.ravel(),
        loading=solution.loadings.T.ravel(),
        coefficient=solution.coefficients.T.ravel(),
    )


def _components(model: Model) -> pl.DataFrame:
    """Make a row for every component. Some columns are NULL for those that are not kept."""
    solution = model.solution
    eigenvalues = solution.eigenvalues
    not_kept = [None] * (len(eigenvalues) - solution.kept)
    leading = [_leading_indicators(model, component) for component in range(solution.kept)]
    columns = {
        "component": np.arange(1, len(eigenvalues) + 1),
        "eigenvalue": eigenvalues,
        "share": eigenvalues / eigenvalues.sum(),
        "cumulative_share": np.minimum(np.cumsum(eigenvalues) / eigenvalues.sum(), 1.0),
        "kept": np.arange(len(eigenvalues)) < solution.kept,
        "leading_indicators": [*leading, *not_kept],
    }
    if solution.rotated:
        columns["rotated_variance"] = [*solution.variances.tolist(), *not_kept]
    return _frame(**columns)


def _leading_indicators(model: Model, component: int) -> str:
    """Describe a component by its largest loadings, as in ``income (+0.91), crime (-0.84)``."""
    loadings = model.solution.loadings[:, component]
    sizes = np.abs(loadings)
    strong = np.flatnonzero(sizes >= sizes.max() * _LEADING_SHARE)
    largest_first = strong[np.argsort(-sizes[strong].round(_LOADING_DECIMALS), kind="stable")]
    leading = largest_first[:_MOST_LEADING]
    return ", ".join(f"{model.names[column]} ({loadings[column]:+.2f})" for column in leading)


def _shares_of_index(tree: Node) -> dict[str, float]:
    """Give how much each node counts in the whole index, by name."""
    shares = {tree.name: 1.0}
    for node in tree.walk():
        for child, share in zip(node.children, node.shares.tolist(), strict=False):
            shares[child.name] = shares[node.name] * share
    return shares


def _pillar_weights(tree: Node) -> pl.DataFrame:
    """Make a row for each pillar of any level, with its share of its parent and of the index."""
    share_of_index = _shares_of_index(tree)
    rows = []
    for node in tree.walk():
        parent = node.name or None
        for child, share in zip(node.children, node.shares.tolist(), strict=False):
            of_index = share_of_index[child.name]
            rows.append(
                (child.name, child.level, parent, child.method, child.aggregate, share, of_index)
            )
    return table_of("pillar_weights", rows)


def _indicators_in_pillars(model: Model, tree: Node) -> pl.DataFrame:
    """Make a row for each indicator, with its weight in its own pillar and that pillar's weight."""
    terms = model.solution.terms
    share_of_index = _shares_of_index(tree)
    row_of_column = {}
    for node in tree.walk():
        if node.children:
            continue
        columns = list(node.columns)
        weights = node.shares
        if not model.solution.nonlinear:
            weights = node.weights * terms.scale[columns]
        # The indicators' weights in the index are those in the pillar, times this factor.
        pillar_weight = float(terms.weights[columns] @ weights / (weights @ weights or 1))
        pillar_share = share_of_index[node.name]
        for column, weight, share in zip(columns, weights, node.shares, strict=True):
            name = model.names[column]
            row_of_column[column] = (node.name, name, weight, pillar_weight, share, pillar_share)
    return table_of("pillars", [row_of_column[column] for column in sorted(row_of_column)])


def _regression(regression: Regression, names: Sequence[str]) -> pl.DataFrame:
    coefficients = np.append(regression.intercept, regression.coefficients)
    return _frame(term=["(intercept)", *names], coefficient=coefficients)


def _supplementary(model: Model) -> pl.DataFrame:
    """Make a row for each supplementary column and component. A NULL component is the score."""
    components = [*range(1, model.solution.kept + 1), None]
    pairs = crossed(variable=list(model.supplementary), component=components)
    return _frame(**pairs, correlation=np.concatenate(list(model.supplementary.values())))
