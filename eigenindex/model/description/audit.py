"""The audit: whether what each pillar, and the index, puts together belongs together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eigenindex.model.description.findings import Audited, Findings
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.decomposition.factor import LEAST_UNIQUENESS, fit_one_factor
from eigenindex.pca_ops.decomposition.significance import sampling_adequacy

LOW_ALPHA = 0.7
_MOST_NAMED = 50


def audited(model: Model, tree: Node, covariance: Matrix) -> Model:
    """The model with its audit, and a verdict on whatever needs attention.

    `covariance` is of the prepared indicators and then of the scores of `tree.walk()`.
    """
    nodes, width = list(tree.walk()), len(model.names)
    signs, sd = np.append(model.signs, np.ones(len(nodes))), np.sqrt(np.diag(covariance).clip(0))
    varying = sd > 0
    if model.extremes is not None:
        varying[:width] = model.extremes[0] < model.extremes[1]
    with np.errstate(all="ignore"):
        correlation = np.clip(covariance * np.outer(signs / sd, signs / sd), -1, 1)
    if model.correlation is not None:
        correlation[:width, :width] = model.correlation * np.outer(model.signs, model.signs)
    names = [*model.names, *(node.name for node in nodes)]
    place = {node.name: n for n, node in enumerate(nodes, width)}
    rows: list[Audited] = []
    for node in nodes:
        every = [place[child.name] for child in node.children] or node.columns
        inputs = [j for j in every if varying[j]]
        among, own = correlation[np.ix_(inputs, inputs)], [names[j] for j in inputs]
        figures = [*_coherence(node, own, among)]
        each = zip(own, correlation[place[node.name], inputs], strict=True)
        figures += [("correlation", name, value) for name, value in each]
        if node.entropies is not None:
            figures += [
                ("entropy", names[j], e) for j, e in zip(every, node.entropies, strict=True)
            ]
        rows += [Audited(node.name or None, a, b, _plain(value)) for a, b, value in figures]
    lowest = [node for node in nodes if not node.children and varying[place[node.name]]]
    with_each = correlation[:width, [place[node.name] for node in lowest]]
    for n, node in enumerate(lowest):
        for j in (j for j in node.columns if varying[j]):
            pillar, best = node.name or None, int(with_each[j].argmax())
            if with_each[j, best] > with_each[j, n] + 1e-9:
                other = float(with_each[j, best]), lowest[best].name
                rows.append(Audited(pillar, "nearer_another_pillar", names[j], *other))
            # A free indicator has no declared direction that the score could go against.
            with_index = float(correlation[j, place[""]])
            if with_index < -1e-9 and model.directions[j] != "free":
                rows.append(Audited(pillar, "against_the_index", names[j], with_index))
    return replace(model, audit=tuple(rows)).noting(_verdicts(rows, bool(model.solution.tree)))


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _coherence(
    node: Node, names: Sequence[str], correlation: Matrix
) -> Iterator[tuple[str, str | None, float]]:
    """From the correlations of a node's inputs, each turned so that more is better."""
    if (count := len(names)) < 2:
        return
    values = np.linalg.eigvalsh(correlation)[::-1].clip(0)
    with np.errstate(divide="ignore"):
        yield "alpha", None, count / (count - 1) * (1 - count / correlation.sum())
    yield "kmo", None, sampling_adequacy(correlation).kmo
    yield "first_share", None, values[0] / count
    yield from (("eigenvalue", str(n), value) for n, value in enumerate(values, 1))
    if node.method == "factor":
        factor = fit_one_factor(correlation)
        for name, loading, own in zip(
            names, np.abs(factor.loadings), factor.uniqueness, strict=True
        ):
            yield from (("factor_loading", name, loading), ("uniqueness", name, own))


def _verdicts(rows: Sequence[Audited], has_tree: bool) -> Findings:
    def cases(statistic: str, below: float = np.inf) -> list[Audited]:
        own = (row for row in rows if row.statistic == statistic)
        return [row for row in own if row.value is not None and row.value < below]

    found = Findings()
    # Components weigh by coherence, and say themselves when there is little.
    if has_tree and (weak := cases("alpha", LOW_ALPHA)):
        found.warn("low_alpha", cases=[(row.pillar, row.value) for row in weak[:_MOST_NAMED]])
    if against := cases("against_the_index"):
        each = [(row.subject, row.value) for row in against[:_MOST_NAMED]]
        found.warn("against_the_index", cases=each, total=len(against))
    if astray := cases("nearer_another_pillar"):
        pairs = [(row.subject, row.note) for row in astray[:_MOST_NAMED]]
        found.inform("nearer_another_pillar", cases=pairs, total=len(astray))
    if bound := cases("uniqueness", LEAST_UNIQUENESS * (1 + 1e-6)):
        found.warn("uniqueness_at_bound", indicators=[row.subject for row in bound])
    return found
