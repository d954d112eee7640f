"""Holding a model to the declared directions, and saying which way the free ones came out."""

import numpy as np

from eigenindex.errors import InputError
from eigenindex.messages import joined, listed, msg, quoted
from eigenindex.messages.notices import effect
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import Model
from eigenindex.pca_ops.composite import Recipe, Solution
from eigenindex.pca_ops.tree import Node

_MOST_SAID = 100
_MOST_CATEGORIES = 20


def require_directions_kept(recipe: Recipe, solution: Solution, tree: Node | None) -> None:
    """Raise if a weight points against its indicator's direction."""
    against = [
        (recipe.names[j], solution.weights[j])
        for j in np.flatnonzero(solution.against(recipe.direction))
    ]
    if not against:
        return
    which = (
        msg("direction.declared", name=name, way="higher" if w < 0 else "lower", w=w)
        for name, w in against
    )
    opposed = [tree.children[g].name for g in np.flatnonzero(tree.weights < 0)] if tree else []
    fault = msg("direction.opposed", which=listed(which, 20))
    pillar = msg("direction.pillar_opposed", names=quoted(opposed))
    weights = msg("direction.or_pillar_weights")
    ways_out = msg(
        "direction.ways_out",
        weights=weights if opposed else "",
        effects=listed((effect(*one) for one in against), 20),
    )
    raise InputError(joined(fault, pillar if opposed else None, ways_out))


def free_directions(model: Model) -> Findings:
    """Which way each free indicator counts. Categories come last."""
    measured = [level is None for _, level in model.preparation.columns]
    free = [j for j, direction in enumerate(model.directions) if direction == "free"]
    free.sort(key=lambda j: not measured[j])
    most = min(_MOST_SAID, sum(measured[j] for j in free) + _MOST_CATEGORIES)
    weights = [(model.names[j], float(model.solution.weights[j])) for j in free[:most]]
    found = Findings()
    if free:
        found.inform("free_directions", weights=weights, more=len(free) - len(weights))
    return found
