"""Eigenvalues and eigenvectors, and how many of them to keep."""

from dataclasses import dataclass

import numpy as np

from eigenindex.errors import InputError, refusal
from eigenindex.messages import joined, msg
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.significance import trailing_test

PARALLEL_MOST_INDICATORS = 500

# Eigenvalues this near, relative to their size, are the same up to rounding.
SAME = 1e-9


@dataclass(frozen=True)
class Spectrum:
    """All p eigenvalues, largest first, and the means to get the leading eigenvectors."""

    values: Vector
    _vectors: Matrix
    _root: Matrix | None = None

    @property
    def rank(self) -> int:
        """How many components are not null."""
        return int(np.count_nonzero(self.values))

    def vectors(self, count: int) -> Matrix:
        """The (p, count) leading eigenvectors. Their signs are left to `orientation`."""
        leading = self._vectors[:, :count]
        if self._root is not None:
            leading = self._root @ leading
        unit: Matrix = leading / np.linalg.norm(leading, axis=0)
        return unit


def decompose(moments: Moments, multiplier: Vector) -> Spectrum:
    """Principal components of the columns after each is multiplied by its `multiplier`.

    Eigenvalues equal ``prcomp(x)$sdev^2`` in R.
    """
    root = None
    if moments.is_root:
        root = moments.scatter * (multiplier / np.sqrt(moments.divisor))[:, None]
        matrix = root.T @ root
    else:
        matrix = moments.scatter * (multiplier / moments.divisor)
        matrix *= multiplier[:, None]
    ascending, vectors = np.linalg.eigh(matrix)
    values = np.zeros(len(multiplier))
    values[: len(ascending)] = ascending[::-1]
    # Collinear indicators give eigenvalues like ±1e-16, which are rounding and not variance.
    values[values < values[0] * max(len(ascending), 400) * np.finfo(float).eps] = 0.0
    return Spectrum(values, vectors[:, ::-1], root)


def components_to_keep(
    rule: int | float | str, spectrum: Spectrum, rows: int, variances: Vector, standardized: bool
) -> int:
    """Apply a count, a share or a named rule. `variances` are those of the analysed columns."""
    values = spectrum.values
    if isinstance(rule, int):
        if rule > spectrum.rank:
            problem = msg(
                "fit.too_many_components",
                count=rule,
                components=msg("count.components", n=spectrum.rank),
            )
            hint = msg("fit.write_a_share", share=rule / 100)
            raise InputError(joined(problem, hint if 50 <= rule < 100 else None))
        return rule
    if isinstance(rule, float):
        count = int(np.searchsorted(np.cumsum(values) / values.sum(), rule - 1e-12)) + 1
    elif rule == "kaiser":
        count = int((values > values.mean() * (1 + SAME)).sum())
    elif rule == "parallel":
        above = values > _chance_eigenvalues(rows, variances, standardized)
        count = len(values) if above.all() else int(above.argmin())
    elif rows > len(values):
        # Bartlett's rule: the smallest q whose trailing eigenvalues may be equal at 5%, or all.
        accepted = trailing_test(values[: spectrum.rank], rows).p >= 0.05
        count = int(accepted.argmax()) if accepted.any() else spectrum.rank
    else:
        raise refusal("fit.bartlett_needs_rows", rows=rows, indicators=len(values))
    return min(max(count, 1), spectrum.rank)


def _chance_eigenvalues(rows: int, variances: Vector, standardized: bool) -> Vector:
    """Horn's 95th percentiles, from independent normal columns with the same variances.

    Each covariance matrix is drawn through Bartlett's triangular factor of the Wishart
    distribution, so the cost does not grow with the number of rows.
    """
    p = len(variances)
    if p > PARALLEL_MOST_INDICATORS:
        raise refusal("fit.parallel_too_wide", most=PARALLEL_MOST_INDICATORS, count=p)
    generator = np.random.default_rng(0)
    width = min(p, rows - 1)
    sd = np.sqrt(np.sort(variances))[:, None]
    draws = np.zeros((1000 if p <= 60 else 200, p))
    for draw in draws:
        root = np.tril(generator.standard_normal((p, width)), -1)
        np.fill_diagonal(root, np.sqrt(generator.chisquare(rows - 1 - np.arange(width))))
        size = np.linalg.norm(root, axis=1, keepdims=True) if standardized else np.sqrt(rows - 1)
        root *= sd / size
        draw[:width] = np.linalg.eigvalsh(root.T @ root)[::-1]
    percentiles: Vector = np.quantile(draws, 0.95, axis=0)
    return percentiles
