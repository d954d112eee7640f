"""From moments to components and index weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, Evidence, Weighting, shares
from eigenindex.pca_ops.decomposition.components import (
    SAME,
    Spectrum,
    components_to_keep,
    decompose,
)
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import ZERO, orientation, varimax

VARIMAX_MOST_COMPONENTS = 100


@dataclass(frozen=True)
class Pillar:
    """Some of the indicators and how they are combined, maybe with a given weight.

    Its `pillars` divide its columns further. The whole index is a pillar without a name.
    """

    name: str
    columns: tuple[int, ...]
    method: str
    aggregate: str = "mean"
    pillars: tuple["Pillar", ...] = ()
    weight: float | None = None
    kept: int | None = None  # a fixed number of components

    @cached_property
    def level(self) -> int:
        """1 just above the indicators."""
        return 1 + max((child.level for child in self.pillars), default=0)

    def walk(self) -> Iterator["Pillar"]:
        """This pillar, and all under it."""
        yield self
        for child in self.pillars:
            yield from child.walk()


@dataclass(frozen=True)
class Recipe:
    """How p indicators become an index.

    `direction` is 1 for higher, -1 for lower and 0 for free. `orient` pairs a component with
    the indicator that it rises with, both counted from 0. With `pillars`, `method` and `aggregate`
    are those of the top level.
    """

    names: tuple[str, ...]
    direction: Vector
    importance: Vector
    given: Vector  # weights; NaN where there is none
    standardize: bool = True
    components: int | float | str = 0.85
    method: str = "first_component"
    aggregate: str = "mean"
    over_kept: bool = False  # the weights of summed components are divided by their sum
    normalized: bool = False  # the columns are on a scale of their own, and more is better
    rotate: bool = False
    unit: bool = False
    orient: tuple[tuple[int, int], ...] = ()
    pillars: tuple[Pillar, ...] = ()
    weighs_once: bool = False  # all indicators are weighed together, and pillars only describe
    rough: bool = False  # rotate to 5 digits, not 12: enough for a refit that only gives ranks

    @property
    def weighting(self) -> Weighting:
        """The method's entry."""
        return WEIGHTINGS[self.method]

    @cached_property
    def root(self) -> Pillar:
        """The whole index as a pillar."""
        columns = tuple(j for pillar in self.pillars for j in pillar.columns)
        every = columns or tuple(range(len(self.names)))
        return Pillar("", every, self.method, self.aggregate, self.pillars)

    @property
    def methods(self) -> list[Weighting]:
        """The method of the index, and that of each pillar."""
        return [WEIGHTINGS[pillar.method] for pillar in self.root.walk()]

    @property
    def by_components(self) -> bool:
        """Whether the score comes from the components of all the indicators together."""
        return bool(self.weighting.components) and not self.pillars and self.aggregate == "mean"

    def select(self, columns: Integers) -> "Recipe":
        """The recipe for some of the indicators, without pillars."""
        place = {old: new for new, old in enumerate(columns.tolist())}
        return replace(
            self,
            names=tuple(self.names[j] for j in place),
            direction=self.direction[columns],
            importance=self.importance[columns],
            given=self.given[columns],
            orient=tuple((c, place[j]) for c, j in self.orient if j in place),
            pillars=(),
        )


@dataclass(frozen=True)
class Solution:
    """A fitted PCA index. Everything refers to the indicators as stored, not reversed.

    With ``z = (x - center) / scale``: ``score = weights · z + constant``, the raw component
    scores are ``vectors' (importance · z)``, and the reported ones are ``mix'`` times those.
    """

    center: Vector  # (p,)
    scale: Vector  # (p,)
    sd: Vector  # (p,)
    importance: Vector  # (p,)
    eigenvalues: Vector  # (p,)
    vectors: Matrix  # (p, k)
    mix: Matrix  # (k, k)
    loadings: Matrix  # (p, k)
    variances: Vector  # (k,) explained by each reported component, after any rotation
    component_weights: Vector  # (k,) of the reported components; 0 where one is not summed
    weights: Vector  # (p,)
    constant: float
    score_sd: float
    rotated: bool
    # Unless the score comes from these components. If it is `nonlinear`, the score is
    # ``stretch · tree.score(x) + constant``, and `weights` are only the indicators' shares.
    tree: Node | None = None
    stretch: float = 1.0

    @property
    def nonlinear(self) -> Node | None:
        """The tree, if the score is no weighted sum."""
        return self.tree if self.tree and not self.tree.linear else None

    @property
    def additive(self) -> bool:
        """Whether the score can be shared out among the indicators."""
        return not self.tree or self.tree.additive

    @property
    def mean(self) -> float:
        """The mean score of the fitted rows."""
        return self.constant + (self.stretch * self.nonlinear.mean if self.nonlinear else 0.0)

    @property
    def terms(self) -> tuple[Vector, Vector, Vector, float]:
        """Weights, centers, scales and the constant as they are shown.

        A mean of normalized values is shown as that, with nothing subtracted.
        """
        zeros, ones = np.zeros(len(self.weights)), np.ones(len(self.weights))
        if self.nonlinear:
            return self.weights, zeros, ones, self.constant
        if not (self.tree and self.tree.mean) or any(one.constant for one in self.tree.walk()):
            return self.weights, self.center, self.scale, self.constant
        weights = self.weights / self.scale
        constant = float(self.constant - weights @ self.center)
        return weights, zeros, ones, constant if abs(constant) > 1e-12 * self.score_sd else 0.0

    @property
    def weight_shares(self) -> Vector:
        """How much each indicator counts, summing to 1."""
        weights, center, scale, _ = self.terms
        return shares(np.abs(weights * (self.sd / scale if center is self.center else 1.0)))

    @property
    def kept(self) -> int:
        """The number of kept components."""
        return int(self.vectors.shape[1])

    @property
    def coefficients(self) -> Matrix:
        """The (p, k) multipliers of z that give the reported component scores."""
        return self.importance[:, None] * (self.vectors @ self.mix)

    @property
    def basis(self) -> Matrix:
        """The (p, k) multipliers of centred values that give the same."""
        return self.coefficients / self.scale[:, None]

    @property
    def eigenvectors(self) -> Matrix:
        """The (p, k) unit-length coefficients of the reported components."""
        unit: Matrix = self.vectors @ (self.mix / np.linalg.norm(self.mix, axis=0))
        return unit

    def rescaled(self, factor: float, shift: float) -> "Solution":
        """The same index with ``score · factor + shift`` as its score."""
        return replace(
            self,
            weights=self.weights if self.nonlinear else self.weights * factor,
            stretch=self.stretch * factor,
            component_weights=self.component_weights * factor,
            constant=self.constant * factor + shift,
            score_sd=self.score_sd * factor,
        )

    def widened(self, varying: Mask, center: Vector) -> "Solution":
        """The solution among more columns, of which those that are not `varying` count nothing."""

        def spread(values: Matrix, rest: float) -> Matrix:
            every = np.full((len(varying), *values.shape[1:]), rest)
            every[varying] = values
            return every

        ones = {name: spread(getattr(self, name), 1.0) for name in ("scale", "sd", "importance")}
        zeros = {n: spread(getattr(self, n), 0.0) for n in ("vectors", "loadings", "weights")}
        return replace(self, center=center, **ones, **zeros)  # type: ignore[arg-type]

    def reweighted(self, weights: Vector, moments: Moments) -> "Solution":
        """The same components under a score with other weights."""
        variance = moments.covariance_of((weights / self.scale)[:, None]).item()
        return replace(self, weights=weights, score_sd=float(np.sqrt(max(variance, 0.0))))


def spectrum_of(moments: Moments, recipe: Recipe) -> Spectrum:
    """The eigendecomposition that a recipe starts from."""
    return decompose(moments, recipe.importance / (moments.sd() if recipe.standardize else 1.0))


def solve(moments: Moments, recipe: Recipe, spectrum: Spectrum | None = None) -> Solution:
    """Fit a method of components, without pillars. No column may be constant.

    The direction promise is left to the caller.
    """
    method = recipe.weighting
    pca = describe(moments, recipe, spectrum or spectrum_of(moments, recipe), method.components)
    weights = method.weigh(Evidence(recipe.names, recipe.direction, recipe.given, moments, pca))
    if not method.sums_components:
        return pca.reweighted(weights, moments)
    weights = shares(weights) if recipe.over_kept else weights
    summed = recipe.importance * (pca.vectors @ (pca.mix @ weights))
    return replace(pca.reweighted(summed, moments), component_weights=weights)


def describe(
    moments: Moments, recipe: Recipe, spectrum: Spectrum, in_score: str | None = None
) -> Solution:
    """The components, with no weights yet. `in_score` says which of them the data must settle."""
    sd = moments.sd()
    scale = sd if recipe.standardize else np.ones(len(sd))
    analysed_sd = recipe.importance * sd / scale
    k = components_to_keep(
        recipe.components, spectrum, moments.rows, analysed_sd**2, recipe.standardize
    )
    if in_score:
        _refuse_ties(spectrum.values, k if in_score == "kept" else 0, recipe)
    vectors, root = spectrum.vectors(k), np.sqrt(spectrum.values[:k])
    vectors = vectors * orientation(vectors, recipe.direction, recipe.names)

    scaled = vectors * root
    turn = _sorted_varimax(scaled / analysed_sd[:, None], recipe) if recipe.rotate else np.eye(k)
    turn = turn * _requested_flips(scaled @ turn, recipe)
    covariances = scaled @ turn
    return Solution(
        center=moments.mean,
        scale=scale,
        sd=sd,
        importance=recipe.importance,
        eigenvalues=spectrum.values,
        vectors=vectors,
        mix=turn / root[:, None] if recipe.unit or recipe.rotate else turn,
        loadings=covariances / analysed_sd[:, None],
        variances=np.square(covariances).sum(axis=0),
        component_weights=np.zeros(k),
        weights=np.zeros(len(sd)),
        constant=0.0,
        rotated=recipe.rotate,
        score_sd=0.0,
    )


def _sorted_varimax(loadings: Matrix, recipe: Recipe) -> Matrix:
    if loadings.shape[1] > VARIMAX_MOST_COMPONENTS:
        raise refusal("fit.varimax_too_many", most=VARIMAX_MOST_COMPONENTS, kept=loadings.shape[1])
    turn = varimax(loadings, 1e-5 if recipe.rough else 1e-12)
    squares = np.square(loadings @ turn)
    # Equal variances, as two indicators give, are ordered by the leading indicator's name.
    leader = [recipe.names[j] for j in squares.argmax(axis=0)]
    turn = turn[:, np.lexsort((leader, -squares.sum(axis=0).round(9)))]
    return turn * orientation(loadings @ turn, recipe.direction, recipe.names)


def _requested_flips(loadings: Matrix, recipe: Recipe) -> Vector:
    flips = np.ones(loadings.shape[1])
    for component, indicator in recipe.orient:
        if component >= len(flips):
            raise refusal("fit.orient_not_kept", component=component + 1, kept=len(flips))
        entry = loadings[indicator, component] / np.linalg.norm(loadings[:, component])
        if abs(entry) < ZERO:
            raise refusal(
                "fit.orient_uncorrelated", component=component + 1, name=recipe.names[indicator]
            )
        flips[component] = np.sign(entry)
    return flips


def _refuse_ties(values: Vector, kept: int, recipe: Recipe) -> None:
    """Equal eigenvalues leave their eigenvectors to rounding, which must not reach the score."""
    tied = values[:-1] - values[1:] <= SAME * values[:-1]
    if len(tied) and tied[0]:
        raise refusal("fit.no_first_component", value=values[0])
    for place in np.flatnonzero(tied[:kept]):
        if not recipe.rotate or place == kept - 1:
            raise refusal(
                "fit.equal_eigenvalues", first=place + 1, second=place + 2, value=values[place]
            )
