"""From moments to components and index weights."""

from dataclasses import dataclass, replace

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.aggregations import WEIGHTED_SUM
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.decomposition import SAME, Spectrum, components_to_keep, decompose
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.rotation import ZERO, orientation, varimax
from eigenindex.pca_ops.weightings import WEIGHTINGS, Evidence, Weighting

VARIMAX_MOST_COMPONENTS = 100
NO_ROWS: Matrix = np.empty((0, 0))


@dataclass(frozen=True)
class Pillar:
    """Some of the indicators, maybe with a given weight and a fixed number of components."""

    name: str
    columns: tuple[int, ...]
    weight: float | None = None
    kept: int | None = None
    pillars: tuple["Pillar", ...] = ()  # that divide its columns further


@dataclass(frozen=True)
class Recipe:
    """How p indicators become an index.

    `direction` is 1 for higher, -1 for lower and 0 for free. `orient` pairs a component with
    the indicator that it rises with, both counted from 0.
    """

    names: tuple[str, ...]
    direction: Vector
    importance: Vector
    standardize: bool = True
    components: int | float | str = 0.85
    method: str = "first_component"
    normalized: bool = False  # the columns are on a scale of their own, and more is better
    rotate: bool = False
    unit: bool = False
    orient: tuple[tuple[int, int], ...] = ()
    pillars: tuple[Pillar, ...] = ()
    rough: bool = False  # rotate to 5 digits, not 12: enough for a refit that only gives ranks

    @property
    def weighting(self) -> Weighting:
        """The method's entry."""
        return WEIGHTINGS[self.method]

    def select(self, columns: Integers) -> "Recipe":
        """The recipe for some of the indicators."""
        place = {int(old): new for new, old in enumerate(columns)}
        return replace(
            self,
            names=tuple(self.names[j] for j in columns),
            direction=self.direction[columns],
            importance=self.importance[columns],
            orient=tuple((c, place[j]) for c, j in self.orient if j in place),
            pillars=_selected(self.pillars, place),
        )


def _selected(pillars: tuple[Pillar, ...], place: dict[int, int]) -> tuple[Pillar, ...]:
    return tuple(
        replace(pillar, columns=left, pillars=_selected(pillar.pillars, place))
        for pillar in pillars
        if (left := tuple(place[j] for j in pillar.columns if j in place))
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
    # A method that is no weighted sum scores ``stretch · aggregation(weights, x) + constant``.
    nonlinear: str | None = None
    stretch: float = 1.0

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
            stretch=self.stretch * factor if self.nonlinear else 1.0,
            component_weights=self.component_weights * factor,
            constant=self.constant * factor + shift,
            score_sd=self.score_sd * factor,
        )

    def reweighted(self, weights: Vector, moments: Moments) -> "Solution":
        """The same components under a score with other weights."""
        variance = moments.covariance_of((weights / self.scale)[:, None]).item()
        return replace(self, weights=weights, score_sd=float(np.sqrt(max(variance, 0.0))))


def spectrum_of(moments: Moments, recipe: Recipe) -> Spectrum:
    """The eigendecomposition that a recipe starts from."""
    return decompose(moments, recipe.importance / (moments.sd() if recipe.standardize else 1.0))


def solve(
    moments: Moments, recipe: Recipe, spectrum: Spectrum | None = None, rows: Matrix = NO_ROWS
) -> Solution:
    """Fit a recipe, without its pillars. No column may be constant.

    `rows` are the (p, n) fitted rows, for a method that needs them. The direction promise is left
    to the caller.
    """
    method = recipe.weighting
    pca = describe(moments, recipe, spectrum or spectrum_of(moments, recipe), method.components)
    weights = method.weigh(Evidence(recipe.direction, moments, pca, rows))
    if method.sums_components:
        summed = recipe.importance * (pca.vectors @ (pca.mix @ weights))
        return replace(pca.reweighted(summed, moments), component_weights=weights)
    if method.components:
        return pca.reweighted(weights, moments)
    if method.aggregation is not WEIGHTED_SUM:
        sd = float(method.aggregation.apply(weights, rows).std(ddof=1))
        return replace(pca, weights=weights, score_sd=sd, nonlinear=recipe.method)
    if not recipe.normalized:
        return pca.reweighted(weights * pca.scale / pca.sd, moments)
    return pca.reweighted(weights * pca.scale, moments).rescaled(1, float(weights @ pca.center))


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
