"""Fitting one model to moments, and holding it to the declared directions."""

from itertools import compress

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.messages.notices import effect
from eigenindex.model.diagnostics import diagnosed
from eigenindex.model.fitted import Model
from eigenindex.model.preparation import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite import NO_ROWS, Pillar, Recipe, describe, solve, spectrum_of
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.tree import Node, fit_tree
from eigenindex.schemas.definition.sections import MeanAndSd
from eigenindex.schemas.definition.settings import Settings, repeated

SIGN = {"higher": 1.0, "lower": -1.0, "target": -1.0, "free": 0.0}


def recipe_of(settings: Settings, preparation: Preparation) -> Recipe:
    """The settings as arrays over the prepared columns."""
    names = preparation.names
    indicators = [settings.indicators[source] for source, _ in preparation.columns]
    if twice := repeated(names):
        raise refusal("fit.category_clash", names=quoted(twice))
    if unknown := [name for name in settings.orient.values() if name not in names]:
        raise refusal("fit.orient_unknown", unknown=quoted(unknown), names=quoted(names, 30))
    direction = np.array([SIGN[one.role] for one in indicators])
    return Recipe(
        names,
        direction=np.abs(direction) if preparation.scales else direction,
        normalized=bool(preparation.scales),
        importance=np.array([one.importance for one in indicators]),
        standardize=settings.matrix == "correlation",
        components=settings.components,
        method=settings.method,
        rotate=settings.rotates,
        unit=settings.component_scores == "unit",
        orient=tuple((c - 1, names.index(name)) for c, name in settings.orient.items()),
        pillars=tuple(
            Pillar(
                name,
                tuple(j for j, (source, _) in enumerate(preparation.columns) if source in members),
                settings.pillar_weights.get(name),
            )
            for name, members in settings.pillars.items()
        ),
    )


def fit_problems(names: tuple[str, ...], moments: Moments | None) -> list[Message]:
    """Why these rows cannot be standardized, if they cannot."""
    if moments is None or moments.rows < 3:
        rows = msg("count.rows", n=moments.rows if moments else 0)
        return [msg("fit.too_few_rows", rows=rows)]
    problems = []
    constant = moments.low == moments.high
    if which := list(compress(names, constant)):
        problems.append(msg("fit.constant", n=len(which), total=len(names), names=quoted(which)))
    sd = moments.sd()
    finite = np.isfinite(moments.low) & np.isfinite(moments.high)
    if (extreme := finite & ~constant & ~((sd > 1e-70) & (sd < 1e70))).any():
        problems.append(msg("fit.extreme_scale", names=quoted(np.array(names)[extreme])))
    return problems


def fit_model(
    settings: Settings,
    preparation: Preparation,
    moments: Moments,
    rows: Matrix = NO_ROWS,
    rows_known: bool = True,
) -> Model:
    """Fit, scale and diagnose. A `percent` scale needs the rows, and is left to the caller."""
    recipe = recipe_of(settings, preparation)
    spectrum = spectrum_of(moments, recipe)
    tree = fit_tree(moments, recipe) if recipe.pillars else None
    if tree:
        # The components of all indicators together only describe the index, and never refuse it.
        solution = describe(moments, recipe, spectrum).reweighted(tree.collapsed, moments)
    else:
        solution = solve(moments, recipe, spectrum, rows)
    _require_directions_kept(recipe, solution.weights, tree)
    if isinstance(settings.score_scale, MeanAndSd):
        scale = settings.score_scale
        solution = solution.rescaled(scale.sd / solution.score_sd, scale.mean)
    elif settings.score_scale == "unit":
        solution = solution.rescaled(1 / solution.score_sd, 0.0)
    directions = tuple(settings.indicators[source].role for source, _ in preparation.columns)
    model = Model(preparation, solution, directions, moments.rows, tree=tree)
    return diagnosed(model, recipe, spectrum, moments, moments.rows if rows_known else None)


def _require_directions_kept(recipe: Recipe, weights: Vector, tree: Node | None) -> None:
    """Raise if a weight points against its indicator's direction by more than rounding."""
    wrong = weights * recipe.direction < -1e-10 * np.abs(weights).max()
    if not (against := [(recipe.names[j], weights[j]) for j in np.flatnonzero(wrong)]):
        return
    which = (
        msg("direction.declared", name=name, way="higher" if w < 0 else "lower", w=w)
        for name, w in against
    )
    opposed = [tree.children[g].name for g in np.flatnonzero(tree.weights < 0)] if tree else []
    fault = msg("direction.opposed", which=listed(which, 20))
    pillar = msg("direction.pillar_opposed", names=quoted(opposed)) if opposed else None
    given = msg("direction.or_pillar_weights") if opposed else ""
    effects = listed((effect(*one) for one in against), 20)
    ways_out = msg("direction.ways_out", weights=given, effects=effects)
    raise InputError(joined(fault, pillar, ways_out))
