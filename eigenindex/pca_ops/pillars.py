"""An index of indices: PCA within each pillar, then across the pillars."""

from dataclasses import dataclass, replace

import numpy as np

from eigenindex.errors import InputError
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite import Recipe, solve, spectrum_of
from eigenindex.pca_ops.moments import Moments


@dataclass(frozen=True)
class Pillars:
    """Pillar scores are ``within' z`` and have variance 1. The score is ``across ·`` those."""

    names: tuple[str, ...]
    within: Matrix  # (p, g), zero outside each pillar
    across: Vector  # (g,)
    member: tuple[int, ...]  # each indicator's pillar
    kept: tuple[int, ...]  # the components kept in each pillar, and then across them

    @property
    def weights(self) -> Vector:
        """Each indicator's effective weight."""
        return self.within @ self.across


def solve_pillars(moments: Moments, recipe: Recipe) -> Pillars:
    """Fit the recipe within each pillar, and across them unless their weights are given."""
    scale = moments.sd() if recipe.standardize else np.ones(len(recipe.names))
    within = np.zeros((len(scale), len(recipe.pillars)))
    member, kept, direction = np.zeros(len(scale), int), [], []
    for place, pillar in enumerate(recipe.pillars):
        columns = np.array(pillar.columns)
        own = replace(recipe.select(columns), pillars=())
        own = replace(own, components=pillar.components or recipe.components)
        weights, sd, count = _flat(moments.select(columns), own, f"In pillar '{pillar.name}'")
        within[columns, place], member[columns] = weights / sd, place
        kept.append(count)
        direction.append(float(own.direction.any()))
    names = tuple(pillar.name for pillar in recipe.pillars)
    given = np.array([pillar.weight or 0.0 for pillar in recipe.pillars])
    if given.any():
        across, count = given / given.sum(), 1
    else:
        covariance = moments.covariance_of(within / scale[:, None])
        top = replace(recipe, names=names, pillars=(), orient=(), standardize=True)
        top = replace(top, direction=np.array(direction), importance=np.ones(len(names)))
        across, _, count = _flat(
            Moments.of_covariance(covariance, moments.rows), top, "Across pillars"
        )
    return Pillars(names, within, across, tuple(member.tolist()), (*kept, count))


def _flat(moments: Moments, recipe: Recipe, where: str) -> tuple[Vector, float, int]:
    """Weights, the score's sd and the components kept. A count is capped at what there is."""
    spectrum = spectrum_of(moments, recipe)
    if isinstance(recipe.components, int):
        recipe = replace(recipe, components=min(recipe.components, spectrum.rank))
    try:
        solution = solve(moments, recipe, spectrum)
    except InputError as error:
        raise InputError(*(f"{where}: {p}" if where else p for p in error.problems)) from None
    return solution.weights, solution.score_sd, solution.kept


def with_counts(recipe: Recipe, kept: int, pillars: Pillars | None) -> Recipe:
    """The recipe with the numbers of components fixed at those of a fit."""
    if pillars is None:
        return replace(recipe, components=kept)
    each = zip(recipe.pillars, pillars.kept, strict=False)
    fixed = tuple(replace(pillar, components=count) for pillar, count in each)
    return replace(recipe, pillars=fixed, components=pillars.kept[-1])


def refit(moments: Moments, recipe: Recipe) -> Vector:
    """The multipliers of x that give a unit-variance score. A constant column gets none."""
    varying = np.flatnonzero(moments.low < moments.high)
    if not len(varying) or moments.rows < 3:
        raise InputError("too few rows differ")
    coefficients = np.zeros(len(recipe.names))
    if len(varying) < len(coefficients):
        moments, recipe = moments.select(varying), recipe.select(varying)
    weights = (
        solve_pillars(moments, recipe).weights if recipe.pillars else _flat(moments, recipe, "")[0]
    )
    own = weights / (moments.sd() if recipe.standardize else 1.0)
    coefficients[varying] = own / np.sqrt(moments.covariance_of(own[:, None]).item())
    return coefficients
