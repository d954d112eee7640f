"""Fitting one model to the statistics of its rows, and holding it to the declared directions.

A run comes here after it has prepared the fitted rows and summarised them. `fit_model` turns the
settings into a recipe, has `pca_ops` find the weights, and adds the diagnostics and the audit.
Whatever needs the rows' scores, such as grades and clusters, is added by later steps.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.messages.notices import effect
from eigenindex.model.description.audit import audited
from eigenindex.model.description.diagnostics import (
    CORRELATION_MOST_INDICATORS,
    AnalysedColumns,
    diagnosed,
)
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.model.preparation.learning import SIGN
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.pillars import NEGLIGIBLE_WEIGHT
from eigenindex.pca_ops.composite.recipe import ROOT_NAME, Pillar, Recipe
from eigenindex.pca_ops.composite.solution import Solution, descriptive_solution, solve, spectrum_of
from eigenindex.pca_ops.composite.tree import Fitting, SufficientStatistics, fit_tree
from eigenindex.pca_ops.decomposition.moments import FEWEST_ROWS, Moments
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.sections import MeanAndSd
from eigenindex.schemas.definition.settings import WEIGHTS_ONCE, Settings
from eigenindex.schemas.definition.structure import Branch

# A message lists at most this many indicators, to stay readable.
_MOST_CHOICES_NAMED = 30
_MOST_OPPOSED_NAMED = 20


def recipe_of(settings: Settings, preparation: Preparation) -> Recipe:
    """Express the statistical settings as arrays over the prepared columns.

    Raises:
        InputError: If a dummy has the name of an indicator, or `orient` names no column. Neither
            can be known before the categories are.
    """
    names = preparation.names
    clashing = repeated(names)
    if clashing:
        raise refusal("fit.category_clash", names=quoted(clashing))
    unknown = [name for name in settings.orient.values() if name not in names]
    if unknown:
        choices = quoted(names, _MOST_CHOICES_NAMED)
        raise refusal("fit.orient_unknown", unknown=quoted(unknown), names=choices)

    indicators = [settings.indicators[source] for source, _ in preparation.columns]
    direction = np.array([SIGN[indicator.role] for indicator in indicators])
    normalized = bool(preparation.scales)
    if normalized:
        direction = np.abs(direction)  # the scales have reversed those of which less is better
    # If the definition weighs any indicator, whatever has no weight of its own gets 1. Otherwise
    # the given weights are all NaN, and TOPSIS then derives its weights from entropy.
    default_weight = None
    if any(indicator.weight for indicator in indicators):
        default_weight = 1.0
    given_weights = [indicator.weight or default_weight or np.nan for indicator in indicators]
    root = _pillar_of(settings.structure, settings, preparation, default_weight)
    orient = [(number - 1, names.index(name)) for number, name in settings.orient.items()]
    return Recipe(
        names=names,
        direction=direction,
        normalized=normalized,
        importance=np.array([indicator.importance for indicator in indicators]),
        given_weights=np.array(given_weights),
        standardize=settings.matrix != "covariance",
        components=settings.components,
        method=root.method,
        aggregate=root.aggregate,
        divide_by_kept_share=settings.divide_by_kept_share,
        rotate=settings.rotates,
        unit_variance=settings.component_scores == "unit",
        orient=tuple(orient),
        pillars=root.pillars,
        weighs_once=settings.weighs_once,
    )


def fit_problems(
    names: tuple[str, ...], moments: Moments | None, one_of_many: bool = False
) -> list[Message]:
    """List the reasons why no model can be fitted on some rows, if there are any.

    Args:
        names: The prepared columns.
        moments: Those of the rows, or None if there are no rows.
        one_of_many: Whether the model is one of several, as for a period or a segment. It then
            leaves out a constant column, as long as another varies.
    """
    if moments is None:
        return [msg("fit.too_few_rows", rows=msg("count.rows", n=0))]
    if moments.rows < FEWEST_ROWS:
        return [msg("fit.too_few_rows", rows=msg("count.rows", n=moments.rows))]
    problems = []
    is_constant = moments.low == moments.high
    constant = list(compress(names, is_constant))
    if constant and (is_constant.all() or not one_of_many):
        problems.append(
            msg("fit.constant", n=len(constant), total=len(names), names=quoted(constant))
        )
    extreme = list(compress(names, moments.of_extreme_scale()))
    if extreme:
        problems.append(msg("fit.extreme_scale", names=quoted(extreme)))
    return problems


def fit_model(
    settings: Settings,
    preparation: Preparation,
    statistics: SufficientStatistics,
    rows_known: bool = True,
) -> Fitting[Model]:
    """Fit a model, put its score on the declared scale, and diagnose and audit it.

    This is a generator, since a nonlinear index has to ask for further passes over the rows. See
    `eigenindex.pca_ops.composite.tree`. A `percent` scale needs the rows' scores, and is left to
    the caller.

    Args:
        settings: The definition's statistical settings.
        preparation: How the rows were prepared.
        statistics: Those of the prepared fitted rows, for which `fit_problems` finds nothing.
        rows_known: False for a published matrix that does not say how many rows it came from. The
            tests of significance are then skipped.

    Raises:
        InputError: If the data does not suit the method, or a weight opposes a declared direction.

    Example:
        >>> from eigenindex.pca_ops.composite.tree import complete_fit
        >>> settings = Settings(entity="town", indicators={"income": "higher", "crime": "lower"})
        >>> preparation = Preparation.declared(settings, ("income", "crime"), levels={})
        >>> x = np.array([[1.0, 2.0, 3.0], [30.0, 10.0, 20.0]])
        >>> statistics = SufficientStatistics(Moments.of(x.copy()))
        >>> model = complete_fit(fit_model(settings, preparation, statistics), None)
        >>> model.score(x).round(3)
        array([-1.414,  0.707,  0.707])
    """
    recipe = recipe_of(settings, preparation)
    moments = statistics.moments
    tree = None
    if not recipe.by_components:
        tree = yield from fit_tree(statistics, recipe)
    analysed = _analyse_varying_columns(statistics, recipe, tree)
    solution = analysed.solution.widened(moments.varying, moments.mean)

    root = tree or _as_node(solution, recipe)
    is_audited = len(recipe.names) <= CORRELATION_MOST_INDICATORS
    if is_audited:
        # The audit relates the indicators and the scores of all pillars to each other.
        column_count = len(recipe.names)
        nodes = list(root.walk())
    else:
        column_count = 0
        nodes = [root]
    joint = yield from _joint_moments(moments, column_count, nodes)
    score_position = column_count  # the root's score comes right after the columns
    solution = replace(solution, score_sd=float(joint.sd()[score_position]))
    if not solution.score_sd > 0:
        raise refusal("fit.all_scores_equal")
    if tree:
        solution = _with_tree(solution, replace(tree, mean=float(joint.mean[score_position])))

    directions = tuple(settings.indicators[source].role for source, _ in preparation.columns)
    require_directions_kept(recipe, directions, solution.weights, tree)
    model = Model(
        preparation=preparation,
        solution=_on_declared_scale(solution, settings),
        directions=directions,
        rows=moments.rows,
        extremes=_extremes(moments),
        findings=_weighing_findings(recipe),
    )
    model = diagnosed(model, analysed, rows_known=rows_known)
    if is_audited:
        return audited(model, root, joint.covariance())
    return model


def require_directions_kept(
    recipe: Recipe, directions: tuple[str, ...], weights: Vector, tree: Node | None
) -> None:
    """Raise an `InputError` if a weight points against its direction by more than rounding.

    This is the direction promise: improving an indicator never lowers a score.

    Args:
        recipe: The recipe that was fitted. Its directions are 1 where a scale reversed a column.
        directions: The directions as the definition declares them, for the message.
        weights: The fitted weight of each column.
        tree: The fitted tree, if any, in which a whole pillar may be the cause.
    """
    is_opposed = weights * recipe.direction < -NEGLIGIBLE_WEIGHT * np.abs(weights).max()
    if not is_opposed.any():
        return
    declarations = []
    effects = []
    for column in np.flatnonzero(is_opposed):
        name = recipe.names[column]
        direction = directions[column]
        # The weight of the indicator as the source has it, before any scale reversed it.
        weight = -SIGN[direction] * abs(weights[column])
        declarations.append(msg("direction.declared", name=name, way=direction, w=weight))
        if direction == "target":
            name = msg("derived.distance", name=name)
        effects.append(effect(name, weight))
    fault = msg("direction.opposed", which=listed(declarations, _MOST_OPPOSED_NAMED))

    pillar_fault = None
    pillar_advice = ""
    opposed_pillars = _opposed_pillars(tree)
    if opposed_pillars:
        pillar_fault = msg("direction.pillar_opposed", names=quoted(opposed_pillars))
        pillar_advice = msg("direction.or_pillar_weights")
    ways_out = msg(
        "direction.ways_out", weights=pillar_advice, effects=listed(effects, _MOST_OPPOSED_NAMED)
    )
    raise InputError(joined(fault, pillar_fault, ways_out))


def _opposed_pillars(tree: Node | None) -> list[str]:
    """Name the pillars that have a negative weight in the level above."""
    if not tree:
        return []
    names = []
    for node in tree.walk():
        weighted_children = zip(node.children, node.weights, strict=False)
        names += [child.name for child, weight in weighted_children if weight < 0]
    return names


def _pillar_of(
    branch: Branch, settings: Settings, preparation: Preparation, default_weight: float | None
) -> Pillar:
    """Turn a branch of the definition, which names indicators, into a pillar of columns."""
    children = tuple(
        _pillar_of(child, settings, preparation, default_weight) for child in branch.children
    )
    if children:
        columns = [column for child in children for column in child.columns]
    else:
        sources = set(branch.indicators)
        columns = [
            column for column, (source, _) in enumerate(preparation.columns) if source in sources
        ]
    return Pillar(
        name=branch.name,
        columns=tuple(columns),
        method=branch.method,
        aggregate=branch.aggregate,
        pillars=children,
        weight=settings.pillar_weights.get(branch.name, default_weight),
    )


def _analyse_varying_columns(
    statistics: SufficientStatistics, recipe: Recipe, tree: Node | None
) -> AnalysedColumns:
    """Find the components of all the columns that vary, and without a tree also their weights."""
    varying = np.flatnonzero(statistics.moments.varying)
    moments = statistics.select(varying).analysed
    recipe = recipe.select(varying)
    spectrum = spectrum_of(moments, recipe)
    # Beside a tree, these components only describe the index, and ties among them do no harm.
    fit = descriptive_solution if tree else solve
    solution = fit(moments, recipe, spectrum)
    return AnalysedColumns(recipe=recipe, moments=moments, spectrum=spectrum, solution=solution)


def _as_node(solution: Solution, recipe: Recipe) -> Node:
    """Give an index that has no tree as a single node, which can be audited like any other."""
    return Node(
        name=ROOT_NAME,
        columns=recipe.root.columns,
        weights=solution.weights / solution.scale,
        shares=solution.weight_shares,
        method="",
    )


def _joint_moments(moments: Moments, column_count: int, nodes: list[Node]) -> Fitting[Moments]:
    """Get the joint moments of the first `column_count` prepared columns and some nodes' scores.

    The first node is the root. Unless it is linear, this asks for a pass over the rows.
    """
    if not nodes[0].linear:

        def with_scores(x: Matrix) -> Matrix:
            return np.vstack([x[:column_count], *(node.score(x) for node in nodes)])

        statistics = yield with_scores
        return statistics.moments
    width = len(moments.mean)
    # Each variable is a weighted sum of the columns. A column itself has a single weight of 1.
    column_coefficients = np.eye(width, column_count)
    node_coefficients = [node.coefficients(width) for node in nodes]
    covariance = moments.covariance_of(np.column_stack([column_coefficients, *node_coefficients]))
    mean = np.append(moments.mean[:column_count], [node.mean for node in nodes])
    return replace(Moments.of_covariance(covariance, moments.rows), mean=mean)


def _with_tree(solution: Solution, tree: Node) -> Solution:
    """Let a tree give the score. A linear one collapses to one weight for each column."""
    width = len(solution.weights)
    if not tree.linear:
        return replace(solution, tree=tree, weights=tree.indicator_shares(width))
    weights = tree.coefficients(width) * solution.scale
    return replace(solution, tree=tree, weights=weights, constant=tree.mean)


def _on_declared_scale(solution: Solution, settings: Settings) -> Solution:
    """Apply a `score_scale` that sets the mean and the standard deviation."""
    scale = settings.score_scale
    if scale in ("raw", "percent"):
        return solution
    mean = 0.0
    sd = 1.0
    if isinstance(scale, MeanAndSd):
        mean = scale.mean
        sd = scale.sd
    factor = sd / solution.score_sd
    return solution.rescaled(factor, shift=mean - solution.mean * factor)


def _extremes(moments: Moments) -> Matrix | None:
    """Give the (2, p) lowest and highest values, which a published matrix does not tell."""
    if not np.isfinite(moments.low).all():
        return None
    return np.array([moments.low, moments.high])


def _weighing_findings(recipe: Recipe) -> Findings:
    """Record it if the indicators were weighed all together, and not pillar by pillar.

    Early versions weighed pillar by pillar. This figure tells a frozen model from one of theirs.
    """
    findings = Findings()
    if recipe.weighs_once:
        findings.figure(WEIGHTS_ONCE, subject=None, value=1)
    return findings
