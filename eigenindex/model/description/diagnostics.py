"""The figures that reviewers of a PCA ask for, with a notice where one needs attention.

`fit_model` calls `diagnosed` once the weights are known. Diagnostics inform, and never stop a run.
docs/methods.md lists them all. Each private function here gives the findings of one topic.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from eigenindex.messages import listed, msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import NEGLIGIBLE_ENTRY, sign_votes
from eigenindex.pca_ops.decomposition.significance import (
    SIGNIFICANCE_LEVEL,
    flip_chance,
    sampling_adequacy,
    sphericity_test,
    trailing_test,
)
from eigenindex.pca_ops.decomposition.spectrum import Spectrum

# A model stores its correlation matrix, which at this size has 250,000 cells.
CORRELATION_MOST_INDICATORS = 500
# Kaiser called a lower KMO unacceptable. Two indicators always give exactly this, but for rounding.
LOW_KMO = 0.5
_KMO_ROUNDING = 1e-9

# The limits below were chosen by judgement, to speak only of what would change a reader's mind.
# Two indicators that correlate so strongly are one measure that counts twice.
NEAR_DUPLICATE = 0.98
# An indicator with less than this fraction of the mean weight hardly moves a rank.
TINY_WEIGHT = 0.05
# One row dominates an indicator if it holds this share of the variance, and lies so many standard
# deviations out. Under about 40 rows few values can lie that far out, so there the second pair,
# with a larger share, applies.
DOMINANT_SHARE = 0.1
_DOMINANT_DISTANCE = 4
_DOMINANT_SHARE_OF_FEW = 0.4
_DOMINANT_DISTANCE_OF_FEW = 3
# However many rows there are, eigenvalues within this fraction of each other count as close.
_LEAST_CLEAR_GAP = 0.01
# A sign is weak if another sample would reverse it with this chance. No such chance is known for a
# rotated component. Its sign is weak if its loadings sum to under this share of their sizes.
WEAK_SIGN = 0.05
_FIRM_SHARE_OF_LOADINGS = 0.2

# These keep a wide table's notices readable, and its figures few.
_MOST_INDICATORS_NAMED = 50
_MOST_PAIRS_NAMED = 8
_MOST_PAIRS_LISTED = 200

# These notices matter only where the score comes from the components of all the indicators.
_NOTICES_ABOUT_THE_PCA = (
    "low_kmo",
    "spherical",
    "singular",
    "few_rows",
    "mixed_correlations",
    "close_eigenvalues",
    "bartlett_keeps_all",
)


@dataclass(frozen=True, kw_only=True)
class AnalysedColumns:
    """The PCA of a fit, which covers only the columns that vary among the fitted rows.

    Attributes:
        recipe: The recipe for those columns.
        moments: Their moments as they were analysed.
        spectrum: All their eigenvalues and eigenvectors.
        solution: The kept components, and their weights if they give the score.
    """

    recipe: Recipe
    moments: Moments
    spectrum: Spectrum
    solution: Solution


def diagnosed(model: Model, analysed: AnalysedColumns, *, rows_known: bool) -> Model:
    """Add to a model its diagnostics, its correlations, and which of its signs are weak.

    Args:
        model: The model that has just been fitted.
        analysed: The PCA that was found for it.
        rows_known: False for a published matrix that does not say how many rows it came from.
    """
    recipe = analysed.recipe
    varying = np.isin(model.names, recipe.names)
    findings = _constant_columns(list(compress(model.names, ~varying)))
    if len(model.names) <= CORRELATION_MOST_INDICATORS:
        correlation = analysed.moments.correlation()
        findings += _adequacy(recipe, correlation, model.rows if rows_known else None)
        findings += _signs_of_correlations(recipe, correlation)
        findings += _near_duplicates(recipe, correlation)
        with_constant_columns = np.eye(len(model.names))
        with_constant_columns[np.ix_(varying, varying)] = correlation
        model = replace(model, correlation=with_constant_columns)
    communalities = np.square(analysed.solution.loadings).sum(axis=1)
    findings.each("communality", zip(recipe.names, communalities, strict=True))
    findings += _tiny_weights(recipe, model.solution.weight_shares[varying])

    if rows_known:
        findings.figure("fitted_rows", None, model.rows)
        findings += _trailing_eigenvalues(analysed)
        findings += _close_eigenvalues(analysed)
        if not model.preparation.by_rank:  # on a scale by rank, no row lies far out
            findings += _dominant_rows(analysed)
        weak_signs, sign_findings = _weak_signs(analysed)
        findings += sign_findings
        model = replace(model, weak_signs=weak_signs)
    else:
        findings.skip("significance_tests", msg("skip.needs_rows"))
    if model.correlation is None:
        why = msg("skip.too_many_indicators", most=CORRELATION_MOST_INDICATORS)
        findings.skip("correlation_diagnostics", why)

    if model.solution.tree:
        notices = [
            notice for notice in findings.notices if notice.kind not in _NOTICES_ABOUT_THE_PCA
        ]
        findings = replace(findings, notices=notices)
    return model.noting(findings)


def _constant_columns(names: list[str]) -> Findings:
    """Warn of the columns that one of several models leaves out."""
    findings = Findings()
    if names:
        named = names[:_MOST_INDICATORS_NAMED]
        findings.warn("left_out_constant", indicators=named, total=len(names))
    return findings


def _adequacy(recipe: Recipe, correlation: Matrix, rows: int | None) -> Findings:
    """Say whether the indicators have enough in common for a PCA, by KMO and Bartlett's test."""
    findings = Findings()
    adequacy = sampling_adequacy(correlation)
    dependent = list(compress(recipe.names, adequacy.dependent))
    why_undefined = None
    if dependent and rows is not None and rows <= len(correlation):
        # So few rows make any matrix singular, and no indicator is to blame.
        dependent = []
        why_undefined = msg("figure.few_rows")
        findings.inform("few_rows", rows=rows, count=len(correlation))
    elif dependent:
        why_undefined = msg("figure.singular", names=listed(dependent, _MOST_INDICATORS_NAMED))
        findings.inform("singular", indicators=dependent)
    elif adequacy.kmo < LOW_KMO - _KMO_ROUNDING:
        has_duplicates = (np.abs(np.triu(correlation, 1)) >= NEAR_DUPLICATE).any()
        findings.warn("low_kmo", kmo=adequacy.kmo, duplicates=has_duplicates)
    findings.figure("kmo", None, adequacy.kmo, why_undefined)
    findings.each("kmo", zip(recipe.names, adequacy.kmo_by_indicator, strict=True))
    findings.each("dependent", ((name, 1) for name in dependent))
    if rows is None:
        return findings

    test = sphericity_test(adequacy.log_determinant, rows, indicators=len(correlation))
    findings.figure("sphericity_chi2", None, test.statistic, why_undefined)
    findings.figure("sphericity_df", None, test.df)
    findings.figure("sphericity_p", None, test.p, why_undefined)
    if test.p >= SIGNIFICANCE_LEVEL:
        findings.warn("spherical", p=test.p)
    return findings


def _signs_of_correlations(recipe: Recipe, correlation: Matrix) -> Findings:
    """Say whether all indicators agree. If so, the first component must keep their directions."""
    findings = Findings()
    sign = np.where(recipe.direction < 0, -1.0, 1.0)
    first, second = np.triu_indices(len(sign), 1)
    disagreeing = int((correlation[first, second] * sign[first] * sign[second] <= 0).sum())
    note = "after reversing `lower` ones"
    findings.figure("all_correlations_positive", None, disagreeing == 0, note)
    if disagreeing and recipe.direction.all() and recipe.weighting.components == "first":
        findings.inform("mixed_correlations", pairs=disagreeing, of=len(first))
    return findings


def _near_duplicates(recipe: Recipe, correlation: Matrix) -> Findings:
    """Warn of pairs of indicators that measure the same thing."""
    findings = Findings()
    duplicates = np.argwhere(np.abs(np.triu(correlation, 1)) >= NEAR_DUPLICATE)
    pairs = []
    for first, second in duplicates[:_MOST_PAIRS_LISTED]:
        value = correlation[first, second]
        findings.figure("near_duplicate", f"{recipe.names[first]} ~ {recipe.names[second]}", value)
        pairs.append((recipe.names[first], recipe.names[second], value))
    if pairs:
        findings.warn("near_duplicates", pairs=pairs[:_MOST_PAIRS_NAMED], total=len(duplicates))
    return findings


def _tiny_weights(recipe: Recipe, weight_shares: Vector) -> Findings:
    """Warn of indicators that hardly count."""
    findings = Findings()
    is_tiny = weight_shares < TINY_WEIGHT * weight_shares.mean()
    names = list(compress(recipe.names, is_tiny))
    if names:
        tiny_shares = weight_shares[is_tiny] / weight_shares.sum()
        findings.each("tiny_weight", zip(names, tiny_shares, strict=True))
        findings.warn("tiny_weights", indicators=names[:_MOST_INDICATORS_NAMED], total=len(names))
    return findings


def _trailing_eigenvalues(analysed: AnalysedColumns) -> Findings:
    """Give Bartlett's tests that the eigenvalues after the first q are equal."""
    rows = analysed.moments.rows
    if rows <= len(analysed.recipe.names):
        return skipping("trailing_eigenvalue_test", msg("skip.needs_more_rows"))
    findings = Findings()
    tests = trailing_test(analysed.spectrum.values[: analysed.spectrum.rank], rows)
    for q, (statistic, df, p) in enumerate(zip(tests.statistic, tests.df, tests.p, strict=True)):
        findings.figure("trailing_chi2", q, statistic)
        findings.figure("trailing_df", q, df)
        findings.figure("trailing_p", q, p)
    if analysed.recipe.components == "bartlett" and (tests.p < SIGNIFICANCE_LEVEL).all():
        findings.inform("bartlett_keeps_all")
    return findings


def _close_eigenvalues(analysed: AnalysedColumns) -> Findings:
    """Find kept components that another sample could mix with the next, by North's rule of thumb.

    A gap under the eigenvalue's standard error, √(2/n) of its size, is not a real gap.
    """
    findings = Findings()
    values = analysed.solution.eigenvalues
    kept = analysed.solution.kept
    least_gap = max(np.sqrt(2 / analysed.moments.rows), _LEAST_CLEAR_GAP)
    affecting_score = []
    for component in range(1, min(kept, len(values) - 1) + 1):
        gap = 1 - values[component] / values[component - 1]
        if gap < least_gap:
            findings.figure("close_eigenvalues", component, gap, "relative gap to the next one")
            if _mixing_affects_score(component, analysed.recipe, kept):
                affecting_score.append(component)
    if affecting_score:
        findings.warn("close_eigenvalues", components=affecting_score)
    return findings


def _mixing_affects_score(component: int, recipe: Recipe, kept: int) -> bool:
    """Whether the score depends on telling a kept component, counted from 1, from the next."""
    if recipe.weighting.components is None:
        return False
    if recipe.weighting.components == "first":
        return component == 1
    # Rotation mixes the kept components anyway, so only the gaps at their two ends are told.
    return not recipe.rotate or component in (1, kept)


def is_dominant(distance: Vector, rows: float) -> Mask:
    """Whether one of so many `rows` dominates, at each `distance` in standard deviations."""
    share = distance**2 / (rows - 1)
    among_many = (share > DOMINANT_SHARE) & (distance > _DOMINANT_DISTANCE)
    among_few = (share > _DOMINANT_SHARE_OF_FEW) & (distance > _DOMINANT_DISTANCE_OF_FEW)
    return among_many | among_few


def _dominant_rows(analysed: AnalysedColumns) -> Findings:
    """Find the indicators in which one row holds much of the variance.

    A later step, which has the rows, words the notice.
    """
    findings = Findings()
    moments = analysed.moments
    furthest = np.maximum(moments.high - moments.mean, moments.mean - moments.low)
    distance = furthest / moments.sd()
    share = distance**2 / (moments.rows - 1)
    dominant = is_dominant(distance, moments.rows)
    # A rare category is not a skewed measurement, and a published matrix has no extremes.
    may_be_dummy = (moments.low == 0) & (moments.high == 1)
    for column in np.flatnonzero(dominant & np.isfinite(share) & ~may_be_dummy):
        name = analysed.recipe.names[column]
        findings.figure("dominance", name, share[column], "one row's share of the variance")
    return findings


def _weak_signs(analysed: AnalysedColumns) -> tuple[tuple[int, ...], Findings]:
    """Give the summed components whose sign is uncertain, counted from 1, and their figures."""
    findings = Findings()
    recipe = analysed.recipe
    spectrum = analysed.spectrum
    chosen_indicators = dict(recipe.orient)
    all_vectors = spectrum.vectors(spectrum.rank)
    weak = []
    for component in np.flatnonzero(analysed.solution.component_weights).tolist():
        votes = sign_votes(recipe.direction)
        if component in chosen_indicators:
            votes = np.zeros(len(votes))
            votes[chosen_indicators[component]] = 1.0
        if recipe.rotate:
            loadings = analysed.solution.loadings[:, component]
            is_clear = votes @ loadings > _FIRM_SHARE_OF_LOADINGS * np.abs(loadings).sum()
            is_firm = component in chosen_indicators or is_clear
        else:
            chance = flip_chance(
                spectrum.values, all_vectors, votes, component=component, rows=analysed.moments.rows
            )
            findings.figure("flip_chance", component + 1, chance)
            was_tied = abs(votes @ all_vectors[:, component]) < NEGLIGIBLE_ENTRY
            is_firm = chance < WEAK_SIGN and not was_tied
        if not is_firm:
            weak.append(component + 1)
    return tuple(weak), findings
