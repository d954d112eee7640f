"""Fitting one model to moments, and holding it to the declared directions."""

from dataclasses import replace
from itertools import compress

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.messages.notices import effect
from eigenindex.model.description.audit import audited
from eigenindex.model.description.diagnostics import CORRELATION_MOST_INDICATORS, diagnosed
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.model.preparation.learning import SIGN
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import Pillar, Recipe
from eigenindex.pca_ops.composite.solution import (
    Solution,
    describe,
    solve,
    spectrum_of,
)
from eigenindex.pca_ops.composite.tree import Fitting, SufficientStatistics, fit_tree
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.sections import MeanAndSd
from eigenindex.schemas.definition.settings import WEIGHTS_ONCE, Settings
from eigenindex.schemas.definition.structure import Branch


def recipe_of(settings: Settings, preparation: Preparation) -> Recipe:
    """The settings as arrays over the prepared columns."""
    names = preparation.names
    indicators = [settings.indicators[source] for source, _ in preparation.columns]
    if twice := repeated(names):
        raise refusal("fit.category_clash", names=quoted(twice))
    if unknown := [name for name in settings.orient.values() if name not in names]:
        raise refusal("fit.orient_unknown", unknown=quoted(unknown), names=quoted(names, 30))
    direction = np.array([SIGN[one.role] for one in indicators])
    # Once an indicator has a weight, TOPSIS takes none from entropy, in any pillar.
    usual = 1.0 if any(one.weight for one in indicators) else None

    def pillar(branch: Branch) -> Pillar:
        children, members = tuple(map(pillar, branch.children)), set(branch.indicators)
        own = tuple(j for j, (source, _) in enumerate(preparation.columns) if source in members)
        columns = tuple(j for child in children for j in child.columns) or own
        weight = settings.pillar_weights.get(branch.name, usual)
        return Pillar(
            name=branch.name,
            columns=columns,
            method=branch.method,
            aggregate=branch.aggregate,
            pillars=children,
            weight=weight,
        )

    root = pillar(settings.structure)
    return Recipe(
        names,
        direction=np.abs(direction) if preparation.scales else direction,
        normalized=bool(preparation.scales),
        importance=np.array([one.importance for one in indicators]),
        given=np.array([one.weight or usual or np.nan for one in indicators]),
        standardize=settings.matrix != "covariance",
        components=settings.components,
        method=root.method,
        aggregate=root.aggregate,
        over_kept=settings.divide_by_kept_share,
        rotate=settings.rotates,
        unit=settings.component_scores == "unit",
        orient=tuple((c - 1, names.index(name)) for c, name in settings.orient.items()),
        pillars=root.pillars,
        weighs_once=settings.weighs_once,
    )


def fit_problems(
    names: tuple[str, ...], moments: Moments | None, one_of_many: bool = False
) -> list[Message]:
    """Why these rows cannot be standardized, if they cannot.

    A model that is `one_of_many` leaves out a constant indicator, as long as another varies.
    """
    if moments is None or moments.rows < 3:
        rows = msg("count.rows", n=moments.rows if moments else 0)
        return [msg("fit.too_few_rows", rows=rows)]
    problems = []
    constant = moments.low == moments.high
    if (which := list(compress(names, constant))) and (constant.all() or not one_of_many):
        problems.append(msg("fit.constant", n=len(which), total=len(names), names=quoted(which)))
    if (extreme := moments.of_extreme_scale()).any():
        problems.append(msg("fit.extreme_scale", names=quoted(np.array(names)[extreme])))
    return problems


def fit_model(
    settings: Settings,
    preparation: Preparation,
    seen: SufficientStatistics,
    rows_known: bool = True,
) -> Fitting[Model]:
    """Fit, scale, diagnose and audit. A `percent` scale needs the rows, and is the caller's."""
    recipe, moments = recipe_of(settings, preparation), seen.moments
    directions = tuple(settings.indicators[source].role for source, _ in preparation.columns)
    tree = None if recipe.by_components else (yield from fit_tree(seen, recipe))
    varying = moments.low < moments.high
    part, own = seen.select(at := np.flatnonzero(varying)), recipe.select(at)
    spectrum = spectrum_of(part.analysed, own)
    # With a tree, the components of all indicators only describe the index, and never refuse it.
    pca = describe(part.analysed, own, spectrum) if tree else solve(part.analysed, own, spectrum)
    solution = pca.widened(varying, moments.mean)
    whole = tree or Node(
        "", recipe.root.columns, solution.weights / solution.scale, solution.weight_shares, ""
    )
    few = len(varying) <= CORRELATION_MOST_INDICATORS
    joint = yield from _with_scores(moments, list(whole.walk()) if few else [whole], few)
    place = len(varying) if few else 0
    solution = replace(solution, score_sd=float(joint.sd()[place]))
    if not solution.score_sd > 0:
        raise refusal("fit.all_scores_equal")
    if tree:
        solution = _under(solution, replace(tree, mean=float(joint.mean[place])))
    require_directions_kept(recipe, directions, solution.weights, tree)
    if (scale := settings.score_scale) not in ("raw", "percent"):
        mean, sd = (scale.mean, scale.sd) if isinstance(scale, MeanAndSd) else (0.0, 1.0)
        factor = sd / solution.score_sd
        solution = solution.rescaled(factor, mean - solution.mean * factor)
    extremes = np.array([moments.low, moments.high]) if np.isfinite(moments.low).all() else None
    model = Model(preparation, solution, directions, moments.rows, extremes=extremes)
    if recipe.weighs_once:
        found = Findings()
        found.figure(WEIGHTS_ONCE, None, 1)
        model = model.noting(found)
    rows = moments.rows if rows_known else None
    model = diagnosed(model, own, replace(pca, tree=tree), spectrum, part.analysed, rows)
    return audited(model, whole, joint.covariance()) if few else model


def _with_scores(moments: Moments, nodes: list[Node], beside: bool) -> Fitting[Moments]:
    """The moments of some nodes' scores, maybe `beside` and after those of the indicators."""
    width = len(moments.mean) if beside else 0
    if not nodes[0].linear:
        return (yield lambda x: np.vstack([x[:width], *(one.score(x) for one in nodes)])).moments
    each = (node.coefficients(len(moments.mean)) for node in nodes)
    covariance = moments.covariance_of(np.column_stack([np.eye(len(moments.mean), width), *each]))
    mean = np.append(moments.mean[:width], [node.mean for node in nodes])
    return replace(Moments.of_covariance(covariance, moments.rows), mean=mean)


def _under(solution: Solution, tree: Node) -> Solution:
    """A linear tree collapses to one weight for each indicator."""
    width = len(solution.weights)
    if not tree.linear:
        return replace(solution, tree=tree, weights=tree.down(width, lambda node: node.shares))
    weights = tree.coefficients(width) * solution.scale
    return replace(solution, tree=tree, weights=weights, constant=tree.mean)


def require_directions_kept(
    recipe: Recipe, directions: tuple[str, ...], weights: Vector, tree: Node | None
) -> None:
    """Raise if a weight points against its indicator's direction by more than rounding.

    `directions` are the declared ones. Those of the recipe are 1 where a scale has turned a column.
    """
    wrong = np.flatnonzero(weights * recipe.direction < -1e-10 * np.abs(weights).max())
    if not len(wrong):
        return
    which = []
    against = []
    for j in wrong:
        # The weight of the indicator as the source has it, before any scale turned it.
        weight = -SIGN[directions[j]] * abs(weights[j])
        name = recipe.names[j]
        which.append(msg("direction.declared", name=name, way=directions[j], w=weight))
        if directions[j] == "target":
            name = msg("derived.distance", name=name)
        against.append((name, weight))
    each = (zip(one.children, one.weights, strict=False) for one in (tree.walk() if tree else ()))
    opposed = [child.name for children in each for child, weight in children if weight < 0]
    fault = msg("direction.opposed", which=listed(which, 20))
    pillar = msg("direction.pillar_opposed", names=quoted(opposed)) if opposed else None
    given = msg("direction.or_pillar_weights") if opposed else ""
    effects = listed((effect(*one) for one in against), 20)
    ways_out = msg("direction.ways_out", weights=given, effects=effects)
    raise InputError(joined(fault, pillar, ways_out))
