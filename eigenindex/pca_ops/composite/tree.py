"""Fitting an index level by level, from the indicators up.

Moments are enough while every score is a weighted sum. Where one is not, the fit yields a function
of the prepared rows, and is sent what the caller has `SufficientStatistics` of that function's values.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg, quoted
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import Pillar, Recipe
from eigenindex.pca_ops.composite.solution import solve, spectrum_of
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, Evidence, divergence, shares
from eigenindex.pca_ops.decomposition.moments import Moments

T = TypeVar("T")


@dataclass(frozen=True)
class SufficientStatistics:
    """What a fit needs to know of some columns' fitted rows."""

    moments: Moments
    x_log_x: Vector | None = None  # weighted sums
    correlation: Matrix | None = None  # to be analysed in place of the moments' own

    @classmethod
    def of(cls, x: Matrix, weights: Vector | None, entropy: bool) -> Self:
        """Of (p, n) data with positive weights. Overwrites `x`."""
        sums = None
        if entropy:
            terms = x * np.log(np.maximum(x, 1e-300))
            sums = terms.sum(axis=1) if weights is None else terms @ weights
        return cls(Moments.of(x, weights), sums)

    def merge(self, other: "SufficientStatistics") -> "SufficientStatistics":
        """Of both sets of rows."""
        sums = None if self.x_log_x is None else self.x_log_x + other.x_log_x  # type: ignore[operator]
        return SufficientStatistics(self.moments.merge(other.moments), sums)

    def select(self, columns: Integers) -> "SufficientStatistics":
        """Of some of the columns."""
        if np.array_equal(columns, np.arange(len(self.moments.mean))):
            return self
        return SufficientStatistics(
            self.moments.select(columns),
            None if self.x_log_x is None else self.x_log_x[columns],
            None if self.correlation is None else self.correlation[np.ix_(columns, columns)],
        )

    @property
    def analysed(self) -> Moments:
        """The moments, with the correlations that are to be analysed."""
        if self.correlation is None:
            return self.moments
        root = np.sqrt(self.moments.squares())
        return replace(self.moments, scatter=self.correlation * np.outer(root, root))


Fitting = Generator[Callable[[Matrix], Matrix], SufficientStatistics, T]


def on_rows(
    fitting: Fitting[T], see: Callable[[Callable[[Matrix], Matrix]], SufficientStatistics] | None
) -> T:
    """Carry a fit to its end, answering each of its questions at once. A linear one has none."""
    try:
        wanted = next(fitting)
        while True:
            assert see
            wanted = fitting.send(see(wanted))
    except StopIteration as end:
        result: T = end.value
        return result


def scores_seen(
    seen: SufficientStatistics, nodes: Sequence[Node], entropy: bool = False
) -> Fitting[SufficientStatistics]:
    """What is seen of some nodes' scores, given what is of the indicators."""
    if entropy or not all(node.linear for node in nodes):
        return (yield lambda x: np.array([node.score(x) for node in nodes]))
    moments = seen.moments
    coefficients = np.column_stack([node.coefficients(len(moments.mean)) for node in nodes])
    of_scores = Moments.of_covariance(moments.covariance_of(coefficients), moments.rows)
    return SufficientStatistics(replace(of_scores, mean=np.array([node.mean for node in nodes])))


def fit_tree(
    seen: SufficientStatistics, recipe: Recipe, usable: Mask | None = None
) -> Fitting[Node]:
    """Fit each pillar alone, and then those above. Only the `usable` columns get a weight."""
    if recipe.weighs_once and recipe.pillars:
        flat = yield from fit_tree(seen, replace(recipe, pillars=()), usable)
        return _divided(flat, recipe.root, seen.moments.mean)
    varying = seen.moments.low < seen.moments.high
    usable = varying if usable is None else usable & varying
    if not usable.any():
        raise refusal("fit.too_few_differ")
    branches, fitted = list(_branches(recipe.root, False)), dict[str, Node]()
    for level in range(1, recipe.root.level + 1):
        due = [(pillar, bounded) for pillar, bounded in branches if pillar.level == level]
        below = [fitted[child.name] for pillar, _ in due for child in pillar.pillars]
        entropy = any(WEIGHTINGS[pillar.method].needs_entropy for pillar, _ in due)
        inputs = (yield from scores_seen(seen, below, entropy)) if below else seen
        place = {node.name: n for n, node in enumerate(below)}
        for pillar, bounded in due:
            children = tuple(fitted[child.name] for child in pillar.pillars)
            at = np.array([place[child.name] for child in children] or pillar.columns)
            used = np.array([usable[list(c.columns)].any() for c in children] or usable[at])
            own = _recipe_for(pillar, recipe).select(np.flatnonzero(used))
            try:
                node = _weighed(pillar, inputs.select(at[used]), own, used, bounded)
            except InputError as error:
                raise _placed(pillar, error) from None
            fitted[pillar.name] = replace(node, children=children)
    return fitted[""]


def _divided(flat: Node, pillar: Pillar, means: Vector) -> Node:
    """A pillar of an index whose weights were fitted without any. The root scores as `flat` does.

    Each pillar aggregates its own indicators with the same weights, rescaled to sum to 1.
    """
    columns = list(pillar.columns)
    of_columns = _shares_or_even(flat.weights[columns])
    node = Node(
        name=pillar.name,
        columns=pillar.columns,
        weights=of_columns,
        shares=of_columns,
        method=flat.method,
        aggregate=flat.aggregate,
        mean=float(of_columns @ means[columns]),
    )
    if not pillar.pillars:
        if flat.entropies is None:
            return node
        return replace(node, entropies=flat.entropies[columns])
    children = tuple(_divided(flat, child, means) for child in pillar.pillars)
    sums = [of_columns[np.isin(columns, child.columns)].sum() for child in children]
    node = replace(node, children=children, shares=np.array(sums))
    if flat.additive:
        # A mean of such means, plain or geometric, is the mean of all the indicators.
        return replace(node, weights=node.shares)
    return node


def _shares_or_even(weights: Vector) -> Vector:
    """A pillar of constant indicators has no weight to share out."""
    if not weights.any():
        return np.full(len(weights), 1 / len(weights))
    return shares(weights)


def _branches(pillar: Pillar, bounded: bool) -> Iterator[tuple[Pillar, bool]]:
    """Every pillar, and whether its score must lie from 0 to 1."""
    bounded = bounded or AGGREGATIONS[pillar.aggregate].bounded
    yield pillar, bounded
    for child in pillar.pillars:
        yield from _branches(child, bounded or WEIGHTINGS[pillar.method].bounded)


def _placed(pillar: Pillar, error: InputError) -> InputError:
    if not (pillar.name or pillar.pillars):
        return error
    where = msg("fit.in_pillar", name=pillar.name) if pillar.name else msg("fit.across_pillars")
    return InputError(*(msg("phrase.at_place", where=where, problem=p) for p in error.problems))


def _recipe_for(pillar: Pillar, recipe: Recipe) -> Recipe:
    """The recipe for a pillar's own inputs."""
    method, children = WEIGHTINGS[pillar.method], pillar.pillars
    rotate = method.rotation == "always" or (method.rotation == "optional" and recipe.rotate)
    own = replace(recipe, method=pillar.method, rotate=rotate, pillars=())
    own = replace(own, components=pillar.kept or recipe.components)
    if not children:
        return own.select(np.array(pillar.columns))
    directed = (recipe.direction[list(child.columns)].any() for child in children)
    return replace(
        own,
        names=tuple(child.name for child in children),
        direction=np.array([float(one or method.needs_directions) for one in directed]),
        importance=np.ones(len(children)),
        given=np.array([child.weight or np.nan for child in children]),
        standardize=recipe.standardize or not recipe.normalized,
        orient=(),
    )


def _weighed(
    pillar: Pillar, seen: SufficientStatistics, recipe: Recipe, used: Mask, bounded: bool
) -> Node:
    """A node without its children. `seen` and `recipe` are of its `used` inputs."""
    method, moments = recipe.weighting, seen.moments
    weights, sizes = np.zeros(len(used)), np.ones(len(used))
    if not used.any():
        weights = shares(sizes) * bounded
        return Node(pillar.name, pillar.columns, weights, shares(sizes), pillar.method)
    own, kept = _multipliers(seen, recipe)
    centred = not bounded and (method.standardizes or not recipe.normalized)
    if bounded and (own < -1e-10 * np.abs(own).max()).any():
        raise refusal("fit.negative_share", names=quoted(np.array(recipe.names)[own < 0]))
    own = shares(np.maximum(own, 0)) if bounded else own
    sd = np.sqrt(max(moments.covariance_of(own[:, None]).item(), 0.0))
    if pillar.aggregate == "mean" and sd <= 1e-7 * (np.abs(own) @ moments.sd()):
        raise refusal("fit.cancelling", names=quoted(recipe.names))
    if pillar.name and not recipe.normalized:
        own = own / sd
    weights[used], mean = own, float(own @ moments.mean)
    sizes[used], entropies = moments.sd() if centred else 1.0, None
    if method.needs_entropy and seen.x_log_x is not None:
        entropies = np.ones(len(used))
        entropies[used] -= divergence(moments, seen.x_log_x)
    return Node(
        pillar.name,
        pillar.columns,
        weights,
        shares(np.abs(weights) * sizes),
        pillar.method,
        pillar.aggregate,
        constant=-mean if centred else 0.0,
        mean=0.0 if centred else mean,
        kept=kept,
        entropies=None if method.takes_weights and np.isfinite(recipe.given).any() else entropies,
    )


def _multipliers(seen: SufficientStatistics, recipe: Recipe) -> tuple[Vector, int]:
    """What the method multiplies each input by, and the components that it kept."""
    method, moments = recipe.weighting, seen.analysed
    if method.components:
        spectrum = spectrum_of(moments, recipe)
        if isinstance(recipe.components, int):  # a count is capped at what there is
            recipe = replace(recipe, components=min(recipe.components, spectrum.rank))
        solution = solve(moments, recipe, spectrum)
        return solution.weights / solution.scale, solution.kept
    weights = np.where(recipe.direction, recipe.direction, 1.0)
    if len(weights) > 1:
        evidence = Evidence(
            names=recipe.names, direction=recipe.direction, given=recipe.given, moments=moments
        )
        weights = method.weigh(replace(evidence, x_log_x=seen.x_log_x))
    standardized = method.standardizes or not recipe.normalized
    return weights / (moments.sd() if standardized else 1.0), 1


def with_counts(recipe: Recipe, kept: int, tree: Node | None) -> Recipe:
    """The recipe with the numbers of components fixed at those of a fit."""
    counts = {node.name: node.kept for node in tree.walk()} if tree else {"": kept}

    def fixed(pillars: tuple[Pillar, ...]) -> tuple[Pillar, ...]:
        return tuple(replace(p, kept=counts[p.name], pillars=fixed(p.pillars)) for p in pillars)

    return replace(recipe, components=counts[""], pillars=fixed(recipe.pillars))
