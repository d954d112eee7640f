"""The public functions on arrays, which users import from `eigenindex.pca_ops`.

Each checks its arguments, turns (n, p) data into the internal (p, n) form, and calls the function
that a run calls for that step. No statistic is computed a second way here.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from eigenindex.errors import refusal
from eigenindex.pca_ops import arguments
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.scoring import project, scores_of
from eigenindex.pca_ops.composite.solution import (
    Solution,
    require_distinct_eigenvalues,
    unweighted_solution,
    weigh_components,
)
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pca_ops.decomposition.components import Components
from eigenindex.pca_ops.decomposition.retention import components_to_keep
from eigenindex.pca_ops.decomposition.spectrum import eigendecompose
from eigenindex.pca_ops.statistics.ranks import rank_among_sorted, rows_by_group

_METHODS_OF_COMPONENTS = [name for name, method in WEIGHTINGS.items() if method.components]


@dataclass(frozen=True, kw_only=True)
class Standardized:
    """Data as z-scores, with the means to put other rows on the same scale.

    Attributes:
        values: The (n, p) z-scores, ``(data - center) / scale``.
        center: The (p,) means.
        scale: The (p,) standard deviations.
        columns: The columns' names, if the data was a frame.
    """

    values: Matrix
    center: Vector
    scale: Vector
    columns: tuple[str, ...] | None = None

    def apply(self, data: ArrayLike) -> Matrix:
        """Standardize (m, p) other rows by this center and scale, as a frozen model does.

        If both they and the fitted data are frames, columns are matched by name, and the result
        has them in the fitted order. Otherwise they are taken by position.

        Example:
            >>> standardize([[1], [2], [3]]).apply([[5]])
            array([[3.]])
        """
        columns = arguments.as_columns(data, len(self.center), self.columns)
        return (columns.T - self.center) / self.scale


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Where each of n scores stands, in the order that the scores were given.

    Attributes:
        ranks: The (n,) ranks. The highest score has rank 1, and ties share the best rank.
        percentiles: The (n,) percentages of the other scores that are lower.
    """

    ranks: Integers
    percentiles: Vector


def standardize(data: ArrayLike, *, weights: ArrayLike | None = None) -> Standardized:
    """Give every column a mean of 0 and a standard deviation of 1.

    The standard deviation divides by n - 1, as ``scale(x)`` does in R and ``DESCRIPTIVES /SAVE``
    in SPSS. scikit-learn's `StandardScaler` divides by n.

    Args:
        data: An (n, p) array, nested list or frame of numbers, without gaps.
        weights: What each of the n rows counts for, as a definition's `fit_weight`. Only their
            proportions matter. A row with a weight of 0 is standardized, but not fitted on.

    Raises:
        InputError: If a value is not a finite number, a column is constant, or fewer than three
            rows count.

    Example:
        >>> standardized = standardize([[1, 10], [2, 30], [3, 20]])
        >>> standardized.values
        array([[-1., -1.],
               [ 0.,  1.],
               [ 1.,  0.]])
        >>> standardized.center, standardized.scale
        (array([ 2., 20.]), array([ 1., 10.]))
    """
    columns = arguments.as_columns(data)
    moments = arguments.moments_to_fit(columns, weights)
    scale = moments.sd()
    return Standardized(
        values=(columns.T - moments.mean) / scale,
        center=moments.mean,
        scale=scale,
        columns=arguments.column_names(data),
    )


def decompose(
    data: ArrayLike, *, components: int | float | str = 0.85, weights: ArrayLike | None = None
) -> Components:
    """Find the principal components of some data, largest variance first.

    The columns are centred but not scaled, as by ``prcomp(x)`` in R. Pass z-scores to analyse the
    correlation matrix, as a run and SPSS's ``FACTOR /EXTRACTION PC`` do by default. Collinear
    columns, and more columns than rows, are allowed.

    Args:
        data: An (n, p) array, nested list or frame of numbers, without gaps.
        components: How many to keep. An int is a count, and a float is the share of the variance
            to reach, so 1.0 keeps all. "kaiser", "parallel" and "bartlett" name rules.
        weights: What each row counts for. Pass the same as to `standardize`.

    Returns:
        The k kept components. Their `eigenvalues` are R's ``sdev^2``, their `vectors` are R's
        ``rotation``, and their `loadings` are SPSS's component matrix. Until `orient` is told the
        indicators' directions, the entries of each vector sum above zero.

    Raises:
        InputError: If `standardize` would refuse the data, or it has too few components.

    Example:
        >>> z = standardize([[1, 10], [2, 30], [3, 20]]).values
        >>> components = decompose(z, components=1)
        >>> components.eigenvalues
        array([1.5, 0.5])
        >>> components.loadings.round(3)
        array([[0.866],
               [0.866]])
    """
    rule = arguments.as_retention_rule(components)
    moments = arguments.moments_to_fit(arguments.as_columns(data), weights)
    sd = moments.sd()
    indicators = len(sd)
    spectrum = eigendecompose(moments, multiplier=np.ones(indicators))
    count = components_to_keep(
        rule, spectrum, rows=moments.rows, variances=sd**2, standardized=_are_z_scores(sd)
    )
    # Ties are settled by name, and these names sort in the order of the columns.
    names = tuple(str(column).zfill(len(str(indicators))) for column in range(indicators))
    leading = Components.leading(spectrum, count, moments=moments, analysed_sd=sd, names=names)
    leading = replace(leading, columns=arguments.column_names(data))
    return leading.oriented(direction=np.zeros(indicators))


def orient(
    components: Components, directions: Iterable[str], *, names: Iterable[str] | None = None
) -> Components:
    """Choose each component's sign, so that on balance it rises with what is good.

    A component is turned so that its entries sum above zero, after those of "lower" indicators are
    reversed. "free" indicators do not count, unless all are free. R leaves the signs to chance,
    and SPSS knows no directions, so a component of theirs may have the opposite sign.

    Args:
        components: The result of `decompose` or of `rotate`.
        directions: For each of the p columns, "higher" or "lower" for the better end, or "free".
        names: The columns' names. Where a sum is exactly zero, the first indicator by name decides,
            as in a run. Without names, the first column does.

    Example:
        >>> z = standardize([[1, 10], [2, 30], [3, 20]]).values
        >>> orient(decompose(z, components=1), ["lower", "lower"]).vectors.round(3)
        array([[-0.707],
               [-0.707]])
    """
    arguments.require_components(components)
    indicators = len(components.names)
    direction = arguments.as_directions(directions, indicators)
    if names is not None:
        components = replace(components, names=arguments.as_names(names, indicators))
    oriented = components.oriented(direction)
    if components.rotated:
        return oriented.varimax_rotated()
    return oriented


def rotate(components: Components) -> Components:
    """Rotate the kept components by varimax, so that each indicator loads mostly on one.

    It uses Kaiser normalisation and runs to convergence, as ``varimax(loadings, eps = 1e-14)``
    does in R. SPSS's ``/ROTATION VARIMAX`` stops earlier, which can change the third decimal.

    Returns:
        Components whose `loadings` and `variances` are the rotated ones, sorted by variance and
        with signs by the rule of `orient`. Their `eigenvalues` and `vectors` stay unrotated.

    Raises:
        InputError: If the data was not standardized, or more than 100 components are kept.

    Example:
        >>> z = standardize([[1, 2, 5], [2, 1, 1], [3, 4, 2], [4, 3, 6], [5, 6, 3]]).values
        >>> rotate(decompose(z, components=2)).loadings.round(2)
        array([[0.95, 0.05],
               [0.95, 0.01],
               [0.03, 1.  ]])
    """
    arguments.require_components(components)
    if not _are_z_scores(components.analysed_sd):
        raise refusal("arrays.rotating_covariances")
    return components.varimax_rotated()


def component_scores(data: ArrayLike, components: Components, *, unit: bool = False) -> Matrix:
    """Give the (n, k) scores of some rows on each kept component, a run's `pc1`, `pc2` and so on.

    Args:
        data: (n, p) rows, on the same scale as those that were decomposed.
        components: The result of `decompose`, `orient` or `rotate`.
        unit: Whether the scores have a variance of 1, as SPSS's ``FAC1_1``. Otherwise their
            variance is the eigenvalue, as in R's ``prcomp(x)$x``. Rotated scores are always unit.

    Example:
        >>> z = standardize([[1, 10], [2, 30], [3, 20]]).values
        >>> component_scores(z, decompose(z, components=1)).round(3)
        array([[-1.414],
               [ 0.707],
               [ 0.707]])
    """
    arguments.require_components(components)
    solution = unweighted_solution(components, replace(_recipe(components), unit_variance=unit))
    projection = project(solution, _centred(data, components, solution))
    return (solution.mix.T @ projection.raw).T


def index_weights(
    components: Components, *, method: str = "first_component", unit: bool = False
) -> Vector:
    """Give the (p,) weights by which `score` multiplies the centred columns.

    A "lower" indicator should have a negative weight. A run stops if a weight points against its
    indicator's direction. These functions do not, so that such weights can be examined.

    Args:
        components: The result of `orient` or `rotate`.
        method: "first_component" takes the first eigenvector. "variance_weighted" sums the kept
            components, each times its share of the total variance. "squared_loadings" is the
            OECD/JRC Handbook's method, and needs rotated components and no "free" indicator.
        unit: Whether the components have a variance of 1 when they are summed, as SPSS's saved
            scores do. It is a definition's `component_scores: unit`.

    Raises:
        InputError: If the components do not suit the method, or equal eigenvalues leave them
            undefined.

    Example:
        >>> z = standardize([[1, 30], [2, 10], [3, 20]]).values
        >>> index_weights(orient(decompose(z), ["higher", "lower"])).round(3)
        array([ 0.707, -0.707])
    """
    return _solution(components, method, unit=unit).weights


def score(
    data: ArrayLike, components: Components, *, method: str = "first_component", unit: bool = False
) -> Vector:
    """Give the (n,) index scores of some rows: their centred values times the `index_weights`.

    By default that is R's ``predict(pca, data)[, 1]``, but for the sign. Scores are rounded to
    about 2e-13 standard deviations, so that rounding error does not order rows that should tie.

    Args:
        data: (n, p) rows, on the same scale as those that were decomposed.
        components: The result of `orient` or `rotate`.
        method: As for `index_weights`.
        unit: As for `index_weights`.

    Example:
        >>> standardized = standardize([[1, 30], [2, 10], [3, 20]])
        >>> components = orient(decompose(standardized.values), ["higher", "lower"])
        >>> score(standardized.values, components).round(3)
        array([-1.414,  0.707,  0.707])
        >>> score(standardized.apply([[4, 0]]), components).round(3)
        array([2.828])
    """
    solution = _solution(components, method, unit=unit)
    return scores_of(solution, _centred(data, components, solution))


def rank(scores: ArrayLike, *, groups: ArrayLike | None = None) -> Ranking:
    """Rank some scores from the highest down. Ties share the best rank: 1, 2, 2, 4.

    The ranks are ``rank(-x, ties.method = "min")`` in R and ``RANK x (D) /TIES=LOW`` in SPSS. The
    percentiles are 100 times SQL's ascending ``percent_rank``.

    Args:
        scores: n finite numbers.
        groups: A label for each score, such as its period. Each group is then ranked by itself.

    Example:
        >>> ranking = rank([0.5, 2.0, 0.5, -1.0, 3.0])
        >>> ranking.ranks
        array([3, 2, 3, 5, 1])
        >>> ranking.percentiles
        array([ 25.,  75.,  25.,   0., 100.])
        >>> rank([0.5, 2.0, 0.5, -1.0], groups=[2023, 2023, 2024, 2024]).ranks
        array([2, 1, 1, 2])
    """
    values = arguments.as_vector(scores, "scores")
    codes = np.zeros(len(values), np.int64)
    if groups is not None:
        codes = arguments.as_group_codes(groups, rows=len(values))
    ranks = np.empty(len(values), np.int64)
    percentiles = np.empty(len(values))
    for _, rows in rows_by_group(codes):
        ranks[rows], percentiles[rows] = rank_among_sorted(values[rows], np.sort(values[rows]))
    return Ranking(ranks=ranks, percentiles=percentiles)


def _are_z_scores(sd: Vector) -> bool:
    return np.allclose(sd, 1.0)


def _recipe(components: Components) -> Recipe:
    """Give the recipe that these components follow. Any scaling was done before `decompose`."""
    indicators = len(components.names)
    return Recipe(
        names=components.names,
        direction=components.direction,
        importance=np.ones(indicators),
        given_weights=np.full(indicators, np.nan),
        standardize=False,
        rotate=components.rotated,
    )


def _solution(components: Components, method: str, *, unit: bool) -> Solution:
    """Give the index that a method makes of some components, if they suit it."""
    arguments.require_components(components)
    arguments.require_choice(method, _METHODS_OF_COMPONENTS, "method")
    recipe = replace(_recipe(components), method=method, unit_variance=unit)
    if recipe.weighting.rotation == "never" and components.rotated:
        raise refusal("arrays.needs_unrotated", method=method)
    if recipe.weighting.rotation == "always" and not components.rotated:
        raise refusal("arrays.needs_rotated", method=method)
    if recipe.weighting.needs_directions and not components.direction.all():
        raise refusal("arrays.needs_directions", method=method)
    require_distinct_eigenvalues(components, recipe)
    return weigh_components(components, recipe)


def _centred(data: ArrayLike, components: Components, solution: Solution) -> Matrix:
    """Give (n, p) rows as a (p, n) copy, less the means of the rows that were decomposed."""
    columns = arguments.as_columns(data, len(solution.center), components.columns)
    columns -= solution.center[:, None]
    return columns
