"""A fitted index as numbers, and how it is found from the moments of the fitted rows.

`solve` fits an index whose score comes from the principal components of all its indicators. Any
other index is fitted by `tree`, and `describe` then gives the components that are reported with
it. Either way the result is a `Solution`, which is stored with the model and used by `scoring`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.weightings import WeightingInputs, shares
from eigenindex.pca_ops.decomposition.components import Components
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.retention import components_to_keep
from eigenindex.pca_ops.decomposition.rotation import PRECISE_ANGLE, ROUGH_ANGLE
from eigenindex.pca_ops.decomposition.spectrum import (
    EIGENVALUE_TOLERANCE,
    Spectrum,
    eigendecompose,
)

# A constant under this fraction of the score's standard deviation is rounding, and is shown as 0.
_NEGLIGIBLE_CONSTANT = 1e-12


class Terms(NamedTuple):
    """A score as readers are shown it: ``weights @ ((x - center) / scale) + constant``."""

    weights: Vector
    center: Vector
    scale: Vector
    constant: float


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A fitted index of p indicators, with its k kept components.

    With ``z = (x - center) / scale`` for a row's prepared values x:

    - its score is ``weights @ z + constant``, unless the index is `nonlinear`;
    - its raw component scores are ``vectors.T @ (importance * z)``;
    - its reported component scores are ``mix.T`` times the raw ones.

    Everything refers to the values as prepared. Under z-scores an indicator of which less is
    better is not reversed, and has a negative weight.

    Attributes:
        center: The (p,) means of the fitted rows.
        scale: The (p,) standard deviations, or ones if the covariances were analysed.
        sd: The (p,) standard deviations in either case.
        importance: The (p,) multipliers of z before the PCA.
        eigenvalues: The variances of all the components, largest first.
        vectors: The (p, k) eigenvectors, oriented but not rotated.
        mix: The (k, k) rotation, signs and scaling that give the reported components.
        loadings: The (p, k) correlations of the indicators with the reported components.
        variances: The (k,) variances that the reported components explain.
        component_weights: The (k,) weights of the reported components in the score. They are 0
            for a component that is not summed.
        weights: The (p,) multipliers of z. In a `nonlinear` index they are only the indicators'
            shares, and the score is ``stretch * tree.score(x) + constant``.
        constant: What is added to the score.
        score_sd: The standard deviation of the fitted rows' scores.
        rotated: Whether the reported components are rotated.
        tree: The pillars and their weights. None if the score comes from these components.
        stretch: What `score_scale` has multiplied the score by.
    """

    center: Vector
    scale: Vector
    sd: Vector
    importance: Vector
    eigenvalues: Vector
    vectors: Matrix
    mix: Matrix
    loadings: Matrix
    variances: Vector
    component_weights: Vector
    weights: Vector
    constant: float
    score_sd: float
    rotated: bool
    tree: Node | None = None
    stretch: float = 1.0

    @property
    def nonlinear(self) -> Node | None:
        """The tree if the score is no weighted sum of the indicators, and otherwise None."""
        if self.tree and not self.tree.linear:
            return self.tree
        return None

    @property
    def additive(self) -> bool:
        """Whether the score can be shared out among the indicators."""
        return not self.tree or self.tree.additive

    @property
    def mean(self) -> float:
        """The mean score of the fitted rows."""
        if self.nonlinear:
            return self.constant + self.stretch * self.nonlinear.mean
        return self.constant

    @property
    def shown_centred(self) -> bool:
        """Whether `terms` subtracts each indicator's center.

        A plain mean of normalized values is shown as that, with nothing subtracted, and so is a
        nonlinear index.
        """
        if not self.tree:
            return True
        if self.nonlinear:
            return False
        return not self.tree.mean or any(node.constant for node in self.tree.walk())

    @property
    def terms(self) -> Terms:
        """The weights, centers, scales and constant as the views and reports show them."""
        if self.shown_centred:
            return Terms(
                weights=self.weights, center=self.center, scale=self.scale, constant=self.constant
            )
        weights = self.weights
        constant = self.constant
        if not self.nonlinear:
            weights = self.weights / self.scale
            constant = float(self.constant - weights @ self.center)
            if abs(constant) <= _NEGLIGIBLE_CONSTANT * self.score_sd:
                constant = 0.0
        count = len(weights)
        return Terms(
            weights=weights, center=np.zeros(count), scale=np.ones(count), constant=constant
        )

    @property
    def weight_shares(self) -> Vector:
        """How much each indicator counts, as (p,) shares that sum to 1."""
        weights = self.terms.weights
        if self.shown_centred:
            # Where the covariances were analysed, an indicator that varies more counts for more.
            weights = weights * (self.sd / self.scale)
        return shares(np.abs(weights))

    @property
    def kept(self) -> int:
        """The number of kept components, k."""
        return int(self.vectors.shape[1])

    @property
    def coefficients(self) -> Matrix:
        """The (p, k) multipliers of z that give the reported component scores."""
        return self.importance[:, None] * (self.vectors @ self.mix)

    @property
    def basis(self) -> Matrix:
        """The (p, k) multipliers of ``x - center`` that give the reported component scores."""
        return self.coefficients / self.scale[:, None]

    @property
    def eigenvectors(self) -> Matrix:
        """The (p, k) coefficients of the reported components, scaled to length 1."""
        unit: Matrix = self.vectors @ (self.mix / np.linalg.norm(self.mix, axis=0))
        return unit

    def rescaled(self, factor: float, shift: float) -> "Solution":
        """Give the same index with ``score * factor + shift`` as its score."""
        weights = self.weights
        if not self.nonlinear:
            weights = weights * factor
        return replace(
            self,
            weights=weights,
            stretch=self.stretch * factor,
            component_weights=self.component_weights * factor,
            constant=self.constant * factor + shift,
            score_sd=self.score_sd * factor,
        )

    def widened(self, varying: Mask, center: Vector) -> "Solution":
        """Put back the constant columns that the fit left out, so that they count for nothing.

        Args:
            varying: Among all the columns, those that this solution was fitted on.
            center: The means of all the columns.
        """

        def padded(values: Matrix, filler: float) -> Matrix:
            of_all = np.full((len(varying), *values.shape[1:]), filler)
            of_all[varying] = values
            return of_all

        return replace(
            self,
            center=center,
            scale=padded(self.scale, 1.0),
            sd=padded(self.sd, 1.0),
            importance=padded(self.importance, 1.0),
            vectors=padded(self.vectors, 0.0),
            loadings=padded(self.loadings, 0.0),
            weights=padded(self.weights, 0.0),
        )


def analysis_multiplier(moments: Moments, recipe: Recipe) -> Vector:
    """Give what each centred column is multiplied by before the PCA."""
    return recipe.importance / _scale(moments, recipe)


def spectrum_of(moments: Moments, recipe: Recipe) -> Spectrum:
    """Decompose the columns as a recipe analyses them. No column may be constant."""
    return eigendecompose(moments, analysis_multiplier(moments, recipe))


def solve(moments: Moments, recipe: Recipe, spectrum: Spectrum | None = None) -> Solution:
    """Fit an index without pillars, by a method that takes its weights from the components.

    It is left to the caller to check that the weights agree with the declared directions.

    Args:
        moments: Those of the fitted rows. No column may be constant.
        recipe: How to fit.
        spectrum: The result of `spectrum_of`, if the caller already has it.

    Raises:
        InputError: If the data does not have, or does not settle, the components that it needs.

    Example:
        >>> income_and_crime = np.array([[1.0, 2.0, 3.0], [30.0, 10.0, 20.0]])
        >>> recipe = Recipe(
        ...     names=("income", "crime"),
        ...     direction=np.array([1.0, -1.0]),
        ...     importance=np.ones(2),
        ...     given_weights=np.full(2, np.nan),
        ... )
        >>> solve(Moments.of(income_and_crime), recipe).weights.round(3)
        array([ 0.707, -0.707])
    """
    components = _kept_components(moments, recipe, spectrum or spectrum_of(moments, recipe))
    require_distinct_eigenvalues(components, recipe)
    return weigh_components(_turned(components, recipe), recipe)


def descriptive_solution(moments: Moments, recipe: Recipe, spectrum: Spectrum) -> Solution:
    """Give the components of an index whose score does not come from them. All weights are 0."""
    components = _kept_components(moments, recipe, spectrum)
    return unweighted_solution(_turned(components, recipe), recipe)


def weigh_components(components: Components, recipe: Recipe) -> Solution:
    """Give the index that a recipe's method makes of some oriented, maybe rotated, components."""
    solution = unweighted_solution(components, recipe)
    evidence = WeightingInputs(
        names=recipe.names,
        direction=recipe.direction,
        given_weights=recipe.given_weights,
        moments=components.moments,
        components=components,
    )
    weights = recipe.weighting.weigh(evidence)
    component_weights = solution.component_weights
    if recipe.weighting.sums_components:
        component_weights = weights
        if recipe.divide_by_kept_share:
            component_weights = shares(component_weights)
        weights = recipe.importance * (solution.vectors @ (solution.mix @ component_weights))
    return replace(
        solution,
        weights=weights,
        component_weights=component_weights,
        score_sd=components.moments.sd_of(weights / solution.scale),
    )


def unweighted_solution(components: Components, recipe: Recipe) -> Solution:
    """Give a solution that can score the components, but has no weights for an index yet."""
    moments = components.moments
    mix = components.rotation
    if recipe.unit_variance or components.rotated:
        mix = mix / components.component_sd[:, None]
    return Solution(
        center=moments.mean,
        scale=_scale(moments, recipe),
        sd=moments.sd(),
        importance=recipe.importance,
        eigenvalues=components.eigenvalues,
        vectors=components.vectors,
        mix=mix,
        loadings=components.loadings,
        variances=components.variances,
        component_weights=np.zeros(components.kept),
        weights=np.zeros(len(moments.mean)),
        constant=0.0,
        rotated=components.rotated,
        score_sd=0.0,
    )


def require_distinct_eigenvalues(components: Components, recipe: Recipe) -> None:
    """Raise if the score would depend on components that have equal eigenvalues.

    Any rotation of such components fits as well, so rounding would choose them, and with them the
    ranking.
    """
    needed = recipe.weighting.components
    if not needed:
        return
    values = components.eigenvalues
    equals_next = values[:-1] - values[1:] <= EIGENVALUE_TOLERANCE * values[:-1]
    if len(equals_next) and equals_next[0]:
        raise refusal("fit.no_first_component", value=values[0])
    if needed == "first":
        return
    last_kept = components.kept - 1
    for component in np.flatnonzero(equals_next[: components.kept]):
        # Varimax settles a tie among the kept components, but not which of two to keep.
        if not recipe.rotate or component == last_kept:
            last_distinct = np.flatnonzero(~equals_next[:component])[-1]
            raise refusal(
                "fit.equal_eigenvalues",
                count=last_distinct + 1,
                first=component + 1,
                second=component + 2,
                value=values[component],
            )


def _scale(moments: Moments, recipe: Recipe) -> Vector:
    """Give what each centred column is divided by."""
    if recipe.standardize:
        return moments.sd()
    return np.ones(len(moments.mean))


def _kept_components(moments: Moments, recipe: Recipe, spectrum: Spectrum) -> Components:
    """Take as many components as the recipe's rule keeps."""
    analysed_sd = recipe.importance * moments.sd() / _scale(moments, recipe)
    count = components_to_keep(
        recipe.components,
        spectrum,
        rows=moments.rows,
        variances=analysed_sd**2,
        standardized=recipe.standardize,
    )
    return Components.leading(
        spectrum, count, moments=moments, analysed_sd=analysed_sd, names=recipe.names
    )


def _turned(components: Components, recipe: Recipe) -> Components:
    """Apply the sign rule, any rotation, and last the signs that the recipe asks for."""
    components = components.oriented(recipe.direction)
    if recipe.rotate:
        components = components.varimax_rotated(ROUGH_ANGLE if recipe.rough else PRECISE_ANGLE)
    return components.rising_with(recipe.orient)
