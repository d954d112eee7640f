"""From moments to components and index weights."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from eigenindex.errors import InputError
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.decomposition import SAME, Spectrum, components_to_keep, decompose
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.rotation import varimax
from eigenindex.pca_ops.signs import ZERO, orientation

VARIMAX_MOST_COMPONENTS = 100


@dataclass(frozen=True)
class Pillar:
    """Some of the indicators, maybe with a given weight and a fixed number of components."""

    name: str
    columns: tuple[int, ...]
    weight: float | None = None
    components: int | None = None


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
    method: Literal["first_component", "variance_weighted", "squared_loadings"] = "first_component"
    rotate: bool = False
    unit: bool = False
    orient: tuple[tuple[int, int], ...] = ()
    pillars: tuple[Pillar, ...] = ()
    rough: bool = False  # rotate to 5 digits, not 12: enough for a refit that only gives ranks

    def select(self, columns: Integers) -> "Recipe":
        """The recipe for some of the indicators."""
        place = {int(old): new for new, old in enumerate(columns)}
        return replace(
            self,
            names=tuple(self.names[j] for j in columns),
            direction=self.direction[columns],
            importance=self.importance[columns],
            orient=tuple((c, place[j]) for c, j in self.orient if j in place),
            pillars=tuple(
                replace(pillar, columns=left)
                for pillar in self.pillars
                if (left := tuple(place[j] for j in pillar.columns if j in place))
            ),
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

    @property
    def kept(self) -> int:
        """The number of kept components."""
        return int(self.vectors.shape[1])

    @property
    def coefficients(self) -> Matrix:
        """The (p, k) multipliers of z that give the reported component scores."""
        return self.importance[:, None] * (self.vectors @ self.mix)

    @property
    def eigenvectors(self) -> Matrix:
        """The (p, k) unit-length coefficients of the reported components."""
        unit: Matrix = self.vectors @ (self.mix / np.linalg.norm(self.mix, axis=0))
        return unit

    def rescaled(self, factor: float, shift: float) -> "Solution":
        """The same index with ``score · factor + shift`` as its score."""
        return replace(
            self,
            weights=self.weights * factor,
            component_weights=self.component_weights * factor,
            constant=self.constant * factor + shift,
            score_sd=self.score_sd * factor,
        )

    def reweighted(self, weights: Vector, moments: Moments) -> "Solution":
        """The same components under a score with other weights."""
        variance = moments.covariance_of((weights / self.scale)[:, None]).item()
        return replace(
            self,
            weights=weights,
            component_weights=np.zeros(self.kept),
            score_sd=float(np.sqrt(max(variance, 0.0))),
        )

    def against(self, direction: Vector) -> Mask:
        """The indicators whose weight points against their direction by more than rounding."""
        return self.weights * direction < -1e-10 * float(np.abs(self.weights).max())


def spectrum_of(moments: Moments, recipe: Recipe) -> Spectrum:
    """The eigendecomposition that a recipe starts from."""
    return decompose(moments, recipe.importance / (moments.sd() if recipe.standardize else 1.0))


def solve(moments: Moments, recipe: Recipe, spectrum: Spectrum | None = None) -> Solution:
    """Fit a recipe. No column may be constant. The direction promise is left to the caller."""
    spectrum = spectrum or spectrum_of(moments, recipe)
    sd = moments.sd()
    scale = sd if recipe.standardize else np.ones(len(sd))
    analysed_sd = recipe.importance * sd / scale
    k = components_to_keep(
        recipe.components, spectrum, moments.rows, analysed_sd**2, recipe.standardize
    )
    _refuse_ties(spectrum.values, k, recipe)
    vectors, root = spectrum.vectors(k), np.sqrt(spectrum.values[:k])
    vectors = vectors * orientation(vectors, recipe.direction, recipe.names)

    if recipe.rotate:
        turn = _sorted_varimax(vectors * root / analysed_sd[:, None], recipe)
    else:
        turn = np.eye(k)
    turn = turn * _requested_flips(vectors * root @ turn, recipe)
    covariances = vectors * root @ turn
    loadings = covariances / analysed_sd[:, None]
    variances = np.square(covariances).sum(axis=0)
    mix = turn / root[:, None] if recipe.unit or recipe.rotate else turn

    if recipe.method == "squared_loadings":
        component_weights = np.zeros(k)
        largest = np.square(loadings).max(axis=1)
        weights = recipe.direction * largest / largest.sum()
    else:
        shares = variances / spectrum.values.sum()
        component_weights = np.eye(k)[0] if recipe.method == "first_component" else shares
        weights = recipe.importance * (vectors @ (mix @ component_weights))
    variance = moments.covariance_of((weights / scale)[:, None]).item()
    return Solution(
        center=moments.mean,
        scale=scale,
        sd=sd,
        importance=recipe.importance,
        eigenvalues=spectrum.values,
        vectors=vectors,
        mix=mix,
        loadings=loadings,
        variances=variances,
        component_weights=component_weights,
        weights=weights,
        constant=0.0,
        rotated=recipe.rotate,
        score_sd=float(np.sqrt(max(variance, 0.0))),
    )


def _sorted_varimax(loadings: Matrix, recipe: Recipe) -> Matrix:
    if loadings.shape[1] > VARIMAX_MOST_COMPONENTS:
        raise InputError(
            f"Varimax rotates up to {VARIMAX_MOST_COMPONENTS} components, and "
            f"{loadings.shape[1]} are kept. Lower `components`."
        )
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
            raise InputError(
                f"`orient` names component {component + 1}, but the index keeps {len(flips)}. "
                "Raise `components`, or remove that entry."
            )
        entry = loadings[indicator, component] / np.linalg.norm(loadings[:, component])
        if abs(entry) < ZERO:
            raise InputError(
                f"`orient` cannot make component {component + 1} rise with "
                f"'{recipe.names[indicator]}': they are uncorrelated. Name another indicator."
            )
        flips[component] = np.sign(entry)
    return flips


def _refuse_ties(values: Vector, kept: int, recipe: Recipe) -> None:
    """Equal eigenvalues leave their eigenvectors to rounding, which must not reach the score."""
    tied = values[:-1] - values[1:] <= SAME * values[:-1]
    if len(tied) and tied[0]:
        raise InputError(
            f"There is no first component: the two largest eigenvalues are equal "
            f"({values[0]:.6g}). The indicators share no leading pattern. Add indicators that "
            "measure the same thing, or give some more `importance`."
        )
    if recipe.method == "first_component":
        return
    for place in np.flatnonzero(tied[:kept]):
        if not recipe.rotate or place == kept - 1:
            raise InputError(
                f"Components {place + 1} and {place + 2} have equal eigenvalues "
                f"({values[place]:.6g}), so the data do not settle them. "
                "Keep fewer `components`, or use `method: first_component`."
            )
