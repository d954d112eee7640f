"""An index as a tree: each node weighs its children, which are indicators or other nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite import Recipe, solve, spectrum_of
from eigenindex.pca_ops.moments import Moments


@dataclass(frozen=True)
class Node:
    """A fitted pillar, or the whole index. A child node enters with its score over its `sd`."""

    name: str
    columns: tuple[int, ...]  # its indicators' places among its parent's
    weights: Vector  # of its children, or of its standardized indicators if it has none
    sd: float
    kept: int  # components
    children: tuple["Node", ...] = ()

    @cached_property
    def within(self) -> Matrix:
        """The (p, g) weights of its indicators in each child's score, zero outside the child."""
        within = np.zeros((sum(len(child.columns) for child in self.children), len(self.children)))
        for place, child in enumerate(self.children):
            within[child.columns, place] = child.collapsed / child.sd
        return within

    @property
    def collapsed(self) -> Vector:
        """Each indicator's effective weight."""
        return self.within @ self.weights if self.children else self.weights


def fit_tree(moments: Moments, recipe: Recipe) -> Node:
    """Fit the recipe within each pillar, and across them unless their weights are given."""
    children = []
    for pillar in recipe.pillars:
        columns = np.array(pillar.columns)
        own = replace(recipe, pillars=pillar.pillars, components=pillar.kept or recipe.components)
        try:
            child = fit_tree(moments.select(columns), own.select(columns))
        except InputError as error:
            raise _placed(msg("fit.in_pillar", name=pillar.name), error) from None
        children.append(replace(child, name=pillar.name, columns=pillar.columns))
    if not children:
        return _weighed(moments, recipe)
    given = np.array([pillar.weight or 0.0 for pillar in recipe.pillars])
    node = Node("", (), given / (given.sum() or 1), 1.0, 1, tuple(children))
    scale = moments.sd()[:, None] if recipe.standardize else 1.0
    covariance = moments.covariance_of(node.within / scale)
    if given.any():
        return replace(node, sd=max(float(node.weights @ covariance @ node.weights), 0) ** 0.5)
    across = replace(
        recipe,
        names=tuple(pillar.name for pillar in recipe.pillars),
        direction=np.array([float(recipe.direction[list(c.columns)].any()) for c in children]),
        importance=np.ones(len(children)),
        standardize=True,
        orient=(),
        pillars=(),
    )
    try:
        node = _weighed(Moments.of_covariance(covariance, moments.rows), across)
    except InputError as error:
        raise _placed(msg("fit.across_pillars"), error) from None
    return replace(node, children=tuple(children))


def _placed(where: Message, error: InputError) -> InputError:
    return InputError(*(msg("phrase.at_place", where=where, problem=p) for p in error.problems))


def _weighed(moments: Moments, recipe: Recipe) -> Node:
    """A count of components is capped at what there is."""
    spectrum = spectrum_of(moments, recipe)
    if isinstance(recipe.components, int):
        recipe = replace(recipe, components=min(recipe.components, spectrum.rank))
    solution = solve(moments, recipe, spectrum)
    return Node("", (), solution.weights, solution.score_sd, solution.kept)


def with_counts(recipe: Recipe, kept: int, tree: Node | None) -> Recipe:
    """The recipe with the numbers of components fixed at those of a fit."""
    if tree is None:
        return replace(recipe, components=kept)
    each = zip(recipe.pillars, tree.children, strict=True)
    fixed = tuple(replace(pillar, kept=child.kept) for pillar, child in each)
    return replace(recipe, pillars=fixed, components=tree.kept)


def refit(moments: Moments, recipe: Recipe) -> Vector:
    """The multipliers of x that give a unit-variance score. A constant column gets none."""
    varying = np.flatnonzero(moments.low < moments.high)
    if not len(varying) or moments.rows < 3:
        raise refusal("fit.too_few_differ")
    coefficients = np.zeros(len(recipe.names))
    if len(varying) < len(coefficients):
        moments, recipe = moments.select(varying), recipe.select(varying)
    tree = fit_tree(moments, recipe)
    coefficients[varying] = tree.collapsed / tree.sd / (moments.sd() if recipe.standardize else 1)
    return coefficients
