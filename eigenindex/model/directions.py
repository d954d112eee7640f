"""Holding a model to the declared directions, and saying which way the free ones came out."""

import numpy as np

from eigenindex.errors import InputError
from eigenindex.messages import listed, quoted
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import Model
from eigenindex.pca_ops.composite import Recipe, Solution
from eigenindex.pca_ops.pillars import Pillars

_MOST_SAID = 100
_MOST_CATEGORIES = 20


def keep_promise(recipe: Recipe, solution: Solution, pillars: Pillars | None) -> None:
    """Raise if a weight points against its indicator's direction."""
    wrong = solution.against(recipe.direction)
    if not wrong.any():
        return
    against = np.flatnonzero(wrong)
    which = [
        f"'{recipe.names[j]}' (declared {'higher' if recipe.direction[j] > 0 else 'lower'}, "
        f"weight {solution.weights[j]:+.3g})"
        for j in against
    ]
    message = (
        f"The weights point against the declared direction of {listed(which, 20)}, so doing "
        "better there would lower the score. "
    )
    keeping = "`method: squared_loadings`"
    if pillars and (opposed := [pillars.names[g] for g in np.flatnonzero(pillars.across < 0)]):
        message += (
            f"The whole pillar {quoted(opposed)} opposes the rest: rows that do well on the other "
            "pillars do badly on it, so one component cannot reward both. "
        )
        keeping += ", or with `pillar_weights` where each pillar agrees within itself"
    effects = (_effect(recipe.names[j], solution.weights[j]) for j in against)
    raise InputError(
        f"{message}The ways out: correct the direction if it is wrong, keep every direction with "
        f"{keeping}, or drop the indicator. The last resort is `free`, which lets the data "
        f"decide, and they decide that {listed(effects, 20)}."
    )


def note_free(model: Model, found: Findings) -> None:
    """Say in words which way each free indicator counts. Categories come last."""
    measured = [level is None for _, level in model.preparation.columns]
    free = [j for j, direction in enumerate(model.directions) if direction == "free"]
    free.sort(key=lambda j: not measured[j])
    if not free:
        return
    most = min(_MOST_SAID, sum(measured[j] for j in free) + _MOST_CATEGORIES)
    weights = [(model.names[j], float(model.solution.weights[j])) for j in free[:most]]
    effects = "; ".join(_effect(name, weight) for name, weight in weights)
    rest = len(free) - len(weights)
    more = f" The weights show the other {rest:,}." if rest else ""
    message = f"The data decided which way each free indicator counts: {effects}.{more}"
    found.inform("free_directions", message, weights=weights, more=rest)


def _effect(name: str, weight: float) -> str:
    verb = "raises" if weight > 0 else "lowers" if weight < 0 else "does not move"
    return f"more {name} {verb} the score"
