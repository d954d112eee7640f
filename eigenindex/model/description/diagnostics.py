"""The figures that reviewers ask for, and plain words where one needs attention."""

from dataclasses import replace
from itertools import compress

import numpy as np

from eigenindex.messages import listed, msg
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import NEGLIGIBLE_ENTRY, sign_votes
from eigenindex.pca_ops.decomposition.significance import (
    flip_chance,
    sampling_adequacy,
    sphericity_test,
    trailing_test,
)
from eigenindex.pca_ops.decomposition.spectrum import Spectrum

CORRELATION_MOST_INDICATORS = 500
LOW_KMO = 0.5
NEAR_DUPLICATE = 0.98
TINY_WEIGHT = 0.05  # of the mean absolute weight
DOMINANT_SHARE = 0.1  # of an indicator's variance, held by one row
WEAK_SIGN = 0.05  # chance of a flip
_MOST_PAIRS = 200
# These are said only where the score comes from the components of all the indicators together.
_OF_THE_PCA = (
    "low_kmo", "spherical", "singular", "few_rows", "mixed_correlations", "close_eigenvalues",
    "bartlett_keeps_all",
)  # fmt: skip


def diagnosed(
    model: Model,
    recipe: Recipe,
    solution: Solution,
    spectrum: Spectrum,
    moments: Moments,
    rows: int | None,
) -> Model:
    """The model with its findings, correlations, and the summed components whose sign is weak.

    The other arguments are of the indicators that vary. `rows` is None for a published matrix that
    does not say how many rows it came from.
    """
    found, varying = Findings(), np.isin(model.names, recipe.names)
    if constant := list(compress(model.names, ~varying)):
        found.warn("left_out_constant", indicators=constant[:50], total=len(constant))
    if len(varying) <= CORRELATION_MOST_INDICATORS:
        every = np.eye(len(varying))
        every[np.ix_(varying, varying)] = correlation = moments.correlation()
        model = replace(model, correlation=every)
        _adequacy(found, recipe, correlation, rows)
        _pairs(found, recipe, correlation)
    found.each("communality", zip(recipe.names, np.square(solution.loadings).sum(1), strict=True))
    _tiny_weights(found, recipe, model.solution.weight_shares[varying])
    if rows is None:
        found.skip("significance_tests", msg("skip.needs_rows"))
    else:
        found.figure("fitted_rows", None, rows)
        _trailing(found, recipe, spectrum, rows)
        _close_eigenvalues(found, recipe, solution, rows)
        if not model.preparation.by_rank:
            _dominance(found, recipe, moments)
        model = replace(model, weak_signs=_weak_signs(found, recipe, solution, spectrum, rows))
    if model.correlation is None:
        why = msg("skip.too_many_indicators", most=CORRELATION_MOST_INDICATORS)
        found.skip("correlation_diagnostics", why)
    if solution.tree:
        found = replace(
            found, notices=[one for one in found.notices if one.kind not in _OF_THE_PCA]
        )
    return model.noting(found)


def _adequacy(found: Findings, recipe: Recipe, correlation: Matrix, rows: int | None) -> None:
    a = sampling_adequacy(correlation)
    kmo, kmo_each, log_determinant, tied = a.kmo, a.kmo_by_indicator, a.log_determinant, a.dependent
    dependent, note = list(compress(recipe.names, tied)), None
    if dependent and rows is not None and rows <= len(correlation):
        dependent, note = [], msg("figure.few_rows")
        found.inform("few_rows", rows=rows, count=len(correlation))
    elif dependent:
        note = msg("figure.singular", names=listed(dependent, 50))
        found.inform("singular", indicators=dependent)
    elif kmo < LOW_KMO - 1e-9:
        duplicates = (np.abs(np.triu(correlation, 1)) >= NEAR_DUPLICATE).any()
        found.warn("low_kmo", kmo=kmo, duplicates=duplicates)
    found.figure("kmo", None, kmo, note)
    found.each("kmo", zip(recipe.names, kmo_each, strict=True))
    found.each("dependent", ((name, 1) for name in dependent))
    if rows is not None:
        test = sphericity_test(log_determinant, rows, len(correlation))
        statistic, df, p = test.statistic, test.df, test.p
        found.figure("sphericity_chi2", None, statistic, note)
        found.figure("sphericity_df", None, df)
        found.figure("sphericity_p", None, p, note)
        if p >= 0.05:
            found.warn("spherical", p=p)


def _pairs(found: Findings, recipe: Recipe, correlation: Matrix) -> None:
    sign = np.where(recipe.direction < 0, -1.0, 1.0)
    first, second = np.triu_indices(len(sign), 1)
    values = correlation[first, second]
    others = int((values * sign[first] * sign[second] <= 0).sum())
    found.figure("all_correlations_positive", None, others == 0, "after reversing `lower` ones")
    if others and recipe.direction.all() and recipe.weighting.components == "first":
        found.inform("mixed_correlations", pairs=others, of=len(values))
    close = np.flatnonzero(np.abs(values) >= NEAR_DUPLICATE)
    names = recipe.names
    pairs = [(names[first[i]], names[second[i]], values[i]) for i in close[:_MOST_PAIRS]]
    found.each("near_duplicate", ((f"{one} ~ {other}", value) for one, other, value in pairs))
    if pairs:
        found.warn("near_duplicates", pairs=pairs[:8], total=len(close))


def _tiny_weights(found: Findings, recipe: Recipe, size: Vector) -> None:
    tiny = size < TINY_WEIGHT * size.mean()
    if names := list(compress(recipe.names, tiny)):
        found.each("tiny_weight", zip(names, size[tiny] / size.sum(), strict=True))
        found.warn("tiny_weights", indicators=names[:50], total=len(names))


def _trailing(found: Findings, recipe: Recipe, spectrum: Spectrum, rows: int) -> None:
    if rows <= len(recipe.names):
        found.skip("trailing_eigenvalue_test", msg("skip.needs_more_rows"))
        return
    tests = trailing_test(spectrum.values[: spectrum.rank], rows)
    for q, test in enumerate(zip(tests.statistic, tests.df, tests.p, strict=True)):
        for name, value in zip(("chi2", "df", "p"), test, strict=True):
            found.figure(f"trailing_{name}", q, value)
    if recipe.components == "bartlett" and (tests.p < 0.05).all():
        found.inform("bartlett_keeps_all")


def _close_eigenvalues(found: Findings, recipe: Recipe, solution: Solution, rows: int) -> None:
    """North's rule of thumb: a gap under the eigenvalue's standard error is not a real gap."""
    values = solution.eigenvalues
    used = recipe.weighting.components
    in_score = {"first": 1, "kept": solution.kept, None: 0}[used]
    close = []
    for place in range(min(solution.kept, len(values) - 1)):
        gap = 1 - values[place + 1] / values[place]
        if gap < max(np.sqrt(2 / rows), 0.01):
            found.figure("close_eigenvalues", place + 1, gap, "relative gap to the next one")
            if place < in_score and (not recipe.rotate or place in (0, in_score - 1)):
                close.append(place + 1)
    if close:
        found.warn("close_eigenvalues", components=close)


def _dominance(found: Findings, recipe: Recipe, moments: Moments) -> None:
    reach = np.maximum(moments.high - moments.mean, moments.mean - moments.low) / moments.sd()
    shares = reach**2 / (moments.rows - 1)
    # Dummies are left out: a rare category is not a skewed measurement.
    measured = np.isfinite(shares) & ~((moments.low == 0) & (moments.high == 1))
    # Under about 40 rows no value can lie far out, so there a larger share is asked for instead.
    dominant = ((shares > DOMINANT_SHARE) & (reach > 4)) | ((shares > 0.4) & (reach > 3))
    for j in np.flatnonzero(measured & dominant):
        found.figure("dominance", recipe.names[j], shares[j], "one row's share of the variance")


def _weak_signs(
    found: Findings, recipe: Recipe, solution: Solution, spectrum: Spectrum, rows: int
) -> tuple[int, ...]:
    vote, oriented = sign_votes(recipe.direction), dict(recipe.orient)
    everything = spectrum.vectors(spectrum.rank)
    weak = []
    for component in np.flatnonzero(solution.component_weights).tolist():
        if recipe.rotate:
            loadings = solution.loadings[:, component]
            firm = component in oriented or vote @ loadings > 0.2 * np.abs(loadings).sum()
        else:
            by = np.eye(1, len(vote), oriented[component])[0] if component in oriented else vote
            chance = flip_chance(spectrum.values, everything, by, component=component, rows=rows)
            found.figure("flip_chance", component + 1, chance)
            firm = chance < WEAK_SIGN and abs(by @ everything[:, component]) >= NEGLIGIBLE_ENTRY
        if not firm:
            weak.append(component + 1)
    return tuple(weak)
