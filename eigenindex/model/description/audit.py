"""The audit: whether the things that each pillar, and the index, put together belong together.

This is the check of statistical coherence that composite indicators customarily get. `fit_model`
runs it last. Its rows become the view `_audit`, and a few of them give rise to notices. It never
stops a run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenindex.model.description.findings import Audited, Findings, if_finite
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Mask, Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import ROOT_NAME
from eigenindex.pca_ops.decomposition.factor import LEAST_UNIQUENESS, fit_one_factor
from eigenindex.pca_ops.decomposition.significance import sampling_adequacy

# The conventional lower limit for Cronbach's alpha of a scale.
LOW_ALPHA = 0.7
# Correlations that differ by less than this are equal but for rounding.
_ROUNDING = 1e-9
# A uniqueness under this has ended on its bound, as nearly as the search can tell.
_UNIQUENESS_AT_BOUND = LEAST_UNIQUENESS * (1 + 1e-6)
_MOST_CASES_NAMED = 50


@dataclass(frozen=True, kw_only=True)
class _Variables:
    """The prepared columns, followed by the score of every node.

    Attributes:
        names: Their names.
        correlation: Their correlations, with each turned so that more of it raises the score.
        varying: Which of them are not constant. The correlations of the others mean nothing.
        node_positions: The position among them of each node's score, by the node's name.
    """

    names: list[str]
    correlation: Matrix
    varying: Mask
    node_positions: dict[str, int]


def audited(model: Model, tree: Node, covariance: Matrix) -> Model:
    """Add to a model its audit, and notices about whatever in it needs attention.

    Args:
        model: The model, with its diagnostics.
        tree: Its tree or, if it has none, a single node with its weights.
        covariance: That of the prepared columns, followed by the scores of `tree.walk()`.
    """
    nodes = list(tree.walk())
    variables = _correlate(model, nodes, covariance)
    rows: list[Audited] = []
    for node in nodes:
        rows += _audit_node(node, variables)
    rows += _misplaced_indicators(model, nodes, variables)
    findings = _notices(rows, has_tree=model.solution.tree is not None)
    return replace(model, audit=tuple(rows)).noting(findings)


def _correlate(model: Model, nodes: Sequence[Node], covariance: Matrix) -> _Variables:
    """Turn the covariances into correlations in which more of everything is better."""
    width = len(model.names)
    signs = np.append(model.signs, np.ones(len(nodes)))
    sd = np.sqrt(np.diag(covariance).clip(0))
    varying = sd > 0
    if model.extremes is not None:
        # These are exact, while a constant column's standard deviation may be a little rounding.
        lowest, highest = model.extremes
        varying[:width] = lowest < highest
    with np.errstate(all="ignore"):
        correlation = np.clip(covariance * np.outer(signs / sd, signs / sd), -1, 1)
    if model.correlation is not None:
        # Among the indicators, the correlations that were analysed count. They may be polychoric.
        correlation[:width, :width] = model.correlation * np.outer(model.signs, model.signs)
    return _Variables(
        names=[*model.names, *(node.name for node in nodes)],
        correlation=correlation,
        varying=varying,
        node_positions={node.name: position for position, node in enumerate(nodes, width)},
    )


def _row(
    node: Node, statistic: str, subject: str | None, value: float, note: str | None = None
) -> Audited:
    pillar = node.name or None
    return Audited(
        pillar=pillar, statistic=statistic, subject=subject, value=if_finite(value), note=note
    )


def _audit_node(node: Node, variables: _Variables) -> Iterator[Audited]:
    """Relate a node's parts, its children or else its indicators, to each other and to it."""
    parts = list(node.columns)
    if node.children:
        parts = [variables.node_positions[child.name] for child in node.children]
    varying_parts = [part for part in parts if variables.varying[part]]
    if len(varying_parts) > 1:
        names = [variables.names[part] for part in varying_parts]
        among_parts = variables.correlation[np.ix_(varying_parts, varying_parts)]
        yield from _coherence(node, names, among_parts)
    with_score = variables.correlation[variables.node_positions[node.name]]
    for part in varying_parts:
        yield _row(node, "correlation", variables.names[part], with_score[part])
    if node.entropies is not None:
        for part, entropy in zip(parts, node.entropies, strict=True):
            yield _row(node, "entropy", variables.names[part], entropy)


def _coherence(node: Node, names: Sequence[str], correlation: Matrix) -> Iterator[Audited]:
    """Measure how far a node's parts reflect one thing, from their correlations."""
    count = len(names)
    with np.errstate(divide="ignore"):
        standardized_alpha = count / (count - 1) * (1 - count / correlation.sum())
    yield _row(node, "alpha", None, standardized_alpha)
    yield _row(node, "kmo", None, sampling_adequacy(correlation).kmo)
    eigenvalues = np.linalg.eigvalsh(correlation)[::-1].clip(0)
    yield _row(node, "first_share", None, eigenvalues[0] / count)
    for component, eigenvalue in enumerate(eigenvalues, 1):
        yield _row(node, "eigenvalue", str(component), eigenvalue)
    if node.method == "factor":
        factor = fit_one_factor(correlation)
        for name, loading, uniqueness in zip(
            names, factor.loadings, factor.uniqueness, strict=True
        ):
            yield _row(node, "factor_loading", name, abs(loading))
            yield _row(node, "uniqueness", name, uniqueness)


def _misplaced_indicators(
    model: Model, nodes: Sequence[Node], variables: _Variables
) -> Iterator[Audited]:
    """Find indicators that go more with another pillar than their own, or against the index."""
    positions = variables.node_positions
    lowest_pillars = [
        node for node in nodes if not node.children and variables.varying[positions[node.name]]
    ]
    with_pillars = variables.correlation[:, [positions[node.name] for node in lowest_pillars]]
    with_index = variables.correlation[:, positions[ROOT_NAME]]
    for home, node in enumerate(lowest_pillars):
        for column in node.columns:
            if not variables.varying[column]:
                continue
            name = variables.names[column]
            nearest = int(with_pillars[column].argmax())
            highest = with_pillars[column, nearest]
            if highest > with_pillars[column, home] + _ROUNDING:
                other_pillar = lowest_pillars[nearest].name
                yield _row(node, "nearer_another_pillar", name, highest, note=other_pillar)
            # A free indicator has no declared direction that the score could go against.
            if with_index[column] < -_ROUNDING and model.directions[column] != "free":
                yield _row(node, "against_the_index", name, with_index[column])


def _notices(rows: Sequence[Audited], *, has_tree: bool) -> Findings:
    """Word what needs attention in an audit."""
    findings = Findings()
    incoherent = _rows_of(rows, "alpha", below=LOW_ALPHA)
    # Without a tree the score comes from one PCA, whose own diagnostics speak of coherence.
    if incoherent and has_tree:
        alphas = [(row.pillar, row.value) for row in incoherent[:_MOST_CASES_NAMED]]
        findings.warn("low_alpha", cases=alphas)
    opposed = _rows_of(rows, "against_the_index")
    if opposed:
        correlations = [(row.subject, row.value) for row in opposed[:_MOST_CASES_NAMED]]
        findings.warn("against_the_index", cases=correlations, total=len(opposed))
    misplaced = _rows_of(rows, "nearer_another_pillar")
    if misplaced:
        nearer_pillars = [(row.subject, row.note) for row in misplaced[:_MOST_CASES_NAMED]]
        findings.inform("nearer_another_pillar", cases=nearer_pillars, total=len(misplaced))
    at_bound = _rows_of(rows, "uniqueness", below=_UNIQUENESS_AT_BOUND)
    if at_bound:
        findings.warn("uniqueness_at_bound", indicators=[row.subject for row in at_bound])
    return findings


def _rows_of(rows: Sequence[Audited], statistic: str, below: float = np.inf) -> list[Audited]:
    """Pick the rows of one statistic that have a value, and one below any limit."""
    of_statistic = [row for row in rows if row.statistic == statistic]
    return [row for row in of_statistic if row.value is not None and row.value < below]
