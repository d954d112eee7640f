"""Fitting an index level by level, from the indicators up to the whole.

This fits every index whose score does not come straight from the components of all its indicators.
`pillars` weighs a single pillar, and this module supplies what each level needs to know.

While every score is a weighted sum, the moments of the indicators are enough for all levels. Above
a geometric mean they are not, and the rows must be read again. This package cannot read them, so a
fit is a generator, a `Fitting`. It yields a function of the prepared values, and is sent the
`SufficientStatistics` of that function's results. A run can thus answer the fits of many periods
in one pass over its source, and `complete_fit` drives a single fit.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS, ALMOST_ZERO
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.pillars import divide_among_pillars, weigh_pillar
from eigenindex.pca_ops.composite.recipe import ROOT_NAME, Pillar, Recipe
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pca_ops.decomposition.moments import Moments


@dataclass(frozen=True)
class SufficientStatistics:
    """All that a fit needs to know about the fitted rows of some columns.

    Attributes:
        moments: Their means, cross-products and extremes.
        x_log_x: Each column's weighted sum of x·ln(x), if a method needs the entropy.
        correlation: A matrix to analyse in place of Pearson's, such as the polychoric one.
    """

    moments: Moments
    x_log_x: Vector | None = None
    correlation: Matrix | None = None

    @classmethod
    def of(cls, x: Matrix, weights: Vector | None, entropy: bool) -> Self:
        """Summarise (p, n) data with positive weights, with `x_log_x` if `entropy` is set.

        Like `Moments.of`, this overwrites `x`.
        """
        x_log_x = None
        if entropy:
            terms = x * np.log(np.maximum(x, ALMOST_ZERO))
            x_log_x = terms.sum(axis=1) if weights is None else terms @ weights
        return cls(Moments.of(x, weights), x_log_x)

    def merge(self, other: "SufficientStatistics") -> "SufficientStatistics":
        """Give the statistics of both sets of rows. Any `correlation` is set after merging."""
        x_log_x = None
        if self.x_log_x is not None and other.x_log_x is not None:
            x_log_x = self.x_log_x + other.x_log_x
        return SufficientStatistics(self.moments.merge(other.moments), x_log_x)

    def select(self, columns: Integers) -> "SufficientStatistics":
        """Give the statistics of the columns at some positions."""
        if np.array_equal(columns, np.arange(len(self.moments.mean))):
            return self  # spares a copy of a p × p matrix
        selected = SufficientStatistics(self.moments.select(columns))
        if self.x_log_x is not None:
            selected = replace(selected, x_log_x=self.x_log_x[columns])
        if self.correlation is not None:
            selected = replace(selected, correlation=self.correlation[np.ix_(columns, columns)])
        return selected

    @property
    def analysed(self) -> Moments:
        """The moments, with any `correlation` in place of their own correlations."""
        if self.correlation is None:
            return self.moments
        root = np.sqrt(self.moments.squares())
        return replace(self.moments, scatter=self.correlation * np.outer(root, root))


Result = TypeVar("Result")
# Turns the (p, n) prepared values of some rows into (m, n) other values, such as pillar scores.
Derivation = Callable[[Matrix], Matrix]
Fitting = Generator[Derivation, SufficientStatistics, Result]


def complete_fit(
    fitting: Fitting[Result], summarise: Callable[[Derivation], SufficientStatistics] | None
) -> Result:
    """Carry a fit to its end, and give its result.

    Args:
        fitting: A fit that has not begun.
        summarise: Gives the statistics of what a function makes of the fitted rows. It may be None
            for a linear index, whose fit never asks.
    """
    try:
        derivation = next(fitting)
        while True:
            assert summarise, "only a linear index is fitted without rows"
            derivation = fitting.send(summarise(derivation))
    except StopIteration as end:
        result: Result = end.value
        return result


def fit_tree(
    statistics: SufficientStatistics, recipe: Recipe, usable: Mask | None = None
) -> Fitting[Node]:
    """Fit each lowest pillar on its indicators, and each higher one on its children's scores.

    Args:
        statistics: Those of the prepared indicators.
        recipe: The pillars and their methods.
        usable: The indicators that may get a weight. A constant one never does.

    Returns:
        The root of the fitted tree, once the generator is done.

    Raises:
        InputError: If a pillar cannot be weighed. The message names it.

    Example:
        >>> x = np.array([[0.0, 0.5, 1.0], [0.0, 1.0, 1.0], [1.0, 0.0, 0.5]])
        >>> recipe = Recipe(
        ...     names=("income", "jobs", "health"),
        ...     direction=np.ones(3),
        ...     importance=np.ones(3),
        ...     given_weights=np.full(3, np.nan),
        ...     method="equal_weights",
        ...     normalized=True,
        ...     pillars=(
        ...         Pillar(name="economy", columns=(0, 1), method="equal_weights"),
        ...         Pillar(name="people", columns=(2,), method="equal_weights"),
        ...     ),
        ... )
        >>> root = complete_fit(fit_tree(SufficientStatistics(Moments.of(x)), recipe), None)
        >>> root.coefficients(3)
        array([0.25, 0.25, 0.5 ])
    """
    if recipe.weighs_once and recipe.pillars:
        undivided = yield from fit_tree(statistics, replace(recipe, pillars=()), usable)
        return divide_among_pillars(undivided, recipe.root, statistics.moments.mean)
    varying = statistics.moments.varying
    usable = varying if usable is None else usable & varying
    if not usable.any():
        raise refusal("fit.too_few_differ")

    bounded_names = set(_bounded_pillars(recipe.root))
    nodes: dict[str, Node] = {}
    for level in range(1, recipe.root.level + 1):
        pillars = [pillar for pillar in recipe.root.walk() if pillar.level == level]
        # All pillars of a level are served together, so a level costs at most one pass.
        children = [nodes[child.name] for pillar in pillars for child in pillar.pillars]
        inputs = statistics
        if children:
            entropy = any(WEIGHTINGS[pillar.method].needs_entropy for pillar in pillars)
            inputs = yield from _statistics_of_scores(statistics, children, entropy=entropy)
        for pillar in pillars:
            positions, used = _locate_inputs(pillar, children, usable)
            bounded = pillar.name in bounded_names
            try:
                node = weigh_pillar(
                    pillar, recipe, inputs.select(positions[used]), used=used, bounded=bounded
                )
            except InputError as error:
                raise _naming_pillar(error, pillar) from None
            own_children = tuple(nodes[child.name] for child in pillar.pillars)
            nodes[pillar.name] = replace(node, children=own_children)
    return nodes[ROOT_NAME]


def with_counts(recipe: Recipe, kept: int, tree: Node | None) -> Recipe:
    """Fix a recipe's numbers of components at those of a fit, so that refits keep as many.

    Args:
        recipe: The recipe that was fitted.
        kept: The number that the fit kept, which counts only if it has no tree.
        tree: The fit's tree, if any.
    """
    counts = {ROOT_NAME: kept}
    if tree:
        counts = {node.name: node.kept for node in tree.walk()}

    def with_count(pillar: Pillar) -> Pillar:
        children = tuple(map(with_count, pillar.pillars))
        return replace(pillar, kept=counts[pillar.name], pillars=children)

    pillars = tuple(map(with_count, recipe.pillars))
    return replace(recipe, components=counts[ROOT_NAME], pillars=pillars)


def _statistics_of_scores(
    statistics: SufficientStatistics, nodes: Sequence[Node], *, entropy: bool
) -> Fitting[SufficientStatistics]:
    """Get the statistics of some nodes' scores, from those of the indicators if that can be."""
    if entropy or not all(node.linear for node in nodes):
        return (yield lambda x: np.array([node.score(x) for node in nodes]))
    moments = statistics.moments
    coefficients = np.column_stack([node.coefficients(len(moments.mean)) for node in nodes])
    of_scores = Moments.of_covariance(moments.covariance_of(coefficients), moments.rows)
    return SufficientStatistics(replace(of_scores, mean=np.array([node.mean for node in nodes])))


def _locate_inputs(
    pillar: Pillar, children_of_level: Sequence[Node], usable: Mask
) -> tuple[Integers, Mask]:
    """Give the positions of a pillar's inputs among its level's, and those that get a weight.

    A child gets a weight if any indicator under it is usable.
    """
    if not pillar.pillars:
        columns = np.array(pillar.columns)
        return columns, usable[columns]
    names = [child.name for child in children_of_level]
    positions = [names.index(child.name) for child in pillar.pillars]
    used = [usable[list(child.columns)].any() for child in pillar.pillars]
    return np.array(positions), np.array(used)


def _bounded_pillars(pillar: Pillar) -> Iterator[str]:
    """Name the pillars, from this one down, whose scores must lie from 0 to 1.

    Those are a pillar with an aggregation that needs such values, and all that lie under a pillar
    whose aggregation or method needs them.
    """
    if AGGREGATIONS[pillar.aggregate].bounded:
        yield from (node.name for node in pillar.walk())
        return
    for child in pillar.pillars:
        if WEIGHTINGS[pillar.method].bounded:
            yield from (node.name for node in child.walk())
        else:
            yield from _bounded_pillars(child)


def _naming_pillar(error: InputError, pillar: Pillar) -> InputError:
    """Say in each problem where in the tree it arose, unless the index has no pillars."""
    if pillar.name:
        where = msg("fit.in_pillar", name=pillar.name)
    elif pillar.pillars:
        where = msg("fit.across_pillars")
    else:
        return error
    problems = [msg("phrase.at_place", where=where, problem=problem) for problem in error.problems]
    return InputError(*problems)
