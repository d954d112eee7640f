"""The rules for how many principal components to keep.

A definition's `components` is a count, a share of the variance, or the name of a rule. A fit
applies it to the eigenvalues, right after it has found them.
"""

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import joined, msg
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.decomposition.significance import SIGNIFICANCE_LEVEL, trailing_test
from eigenindex.pca_ops.decomposition.spectrum import EIGENVALUE_TOLERANCE, Spectrum

NAMED_RULES = ("kaiser", "parallel", "bartlett")

# Parallel analysis decomposes hundreds of random p × p matrices, each at a cost of p³. These
# limits keep it to seconds.
PARALLEL_MOST_INDICATORS = 500
_DRAWS = 1000
_DRAWS_IF_WIDE = 200
_WIDE_ABOVE_INDICATORS = 60
# The usual percentile of the random eigenvalues that a real one has to exceed.
_CHANCE_QUANTILE = 0.95
# A cumulative share that falls short of the wanted one by this little is short only by rounding.
_SHARE_ROUNDING = 1e-12
# A count in this range that the data cannot give was probably meant as a percentage.
_LIKELY_PERCENTAGES = range(50, 100)


def components_to_keep(
    rule: int | float | str, spectrum: Spectrum, *, rows: int, variances: Vector, standardized: bool
) -> int:
    """Decide how many components to keep: at least one, and none without variance.

    Args:
        rule: A count, a share of the variance to reach, or one of `NAMED_RULES`.
        spectrum: The eigenvalues to choose among.
        rows: The number of rows that they come from.
        variances: The (p,) variances of the columns as they were analysed.
        standardized: Whether the columns were divided by their own standard deviations.

    Raises:
        InputError: If the data has fewer components than the count, or does not suit the rule.
    """
    if isinstance(rule, int):
        _require_components(rule, spectrum)
        return rule
    values = spectrum.values
    if isinstance(rule, float):
        cumulative_shares = np.cumsum(values) / values.sum()
        count = int(np.searchsorted(cumulative_shares, rule - _SHARE_ROUNDING)) + 1
    elif rule == "kaiser":
        count = int((values > values.mean() * (1 + EIGENVALUE_TOLERANCE)).sum())
    elif rule == "parallel":
        above_chance = values > _chance_eigenvalues(rows, variances, standardized=standardized)
        count = int(np.logical_and.accumulate(above_chance).sum())
    else:
        count = _count_by_bartlett(spectrum, rows)
    return min(max(count, 1), spectrum.rank)


def _require_components(count: int, spectrum: Spectrum) -> None:
    """Raise unless so many components have any variance."""
    if count <= spectrum.rank:
        return
    available = msg("count.components", n=spectrum.rank)
    problem = msg("fit.too_many_components", count=count, components=available)
    hint = None
    if count in _LIKELY_PERCENTAGES:
        hint = msg("fit.write_a_share", share=count / 100)
    raise InputError(joined(problem, hint))


def _count_by_bartlett(spectrum: Spectrum, rows: int) -> int:
    """Find the fewest components after which the other eigenvalues may all be equal."""
    indicators = len(spectrum.values)
    if rows <= indicators:
        raise refusal("fit.bartlett_needs_rows", rows=rows, indicators=indicators)
    may_be_equal = trailing_test(spectrum.values[: spectrum.rank], rows).p >= SIGNIFICANCE_LEVEL
    if not may_be_equal.any():
        return spectrum.rank
    return int(may_be_equal.argmax())


def _chance_eigenvalues(rows: int, variances: Vector, *, standardized: bool) -> Vector:
    """Simulate Horn's limits: the eigenvalues of independent normal columns of these variances.

    Each covariance matrix is drawn through Bartlett's triangular factor of the Wishart
    distribution, so the cost does not grow with the number of rows. The seed is fixed.
    """
    indicators = len(variances)
    if indicators > PARALLEL_MOST_INDICATORS:
        raise refusal("fit.parallel_too_wide", most=PARALLEL_MOST_INDICATORS, count=indicators)
    generator = np.random.default_rng(0)
    rank = min(indicators, rows - 1)
    # Sorted, so that the result does not depend on the order of the indicators.
    sd = np.sqrt(np.sort(variances))[:, None]
    draw_count = _DRAWS
    if indicators > _WIDE_ABOVE_INDICATORS:
        draw_count = _DRAWS_IF_WIDE
    draws = np.zeros((draw_count, indicators))
    for eigenvalues in draws:
        root = np.tril(generator.standard_normal((indicators, rank)), -1)
        np.fill_diagonal(root, np.sqrt(generator.chisquare(rows - 1 - np.arange(rank))))
        if standardized:
            root *= sd / np.linalg.norm(root, axis=1, keepdims=True)
        else:
            root *= sd / np.sqrt(rows - 1)
        eigenvalues[:rank] = np.linalg.eigvalsh(root.T @ root)[::-1]
    limits: Vector = np.quantile(draws, _CHANCE_QUANTILE, axis=0)
    return limits
