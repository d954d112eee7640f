"""The eigenvalues and eigenvectors of a covariance or correlation matrix.

This is the numerical core of a fit. It comes after the rows have been summarised as moments, and
before anything is decided about how many components to keep or which signs they have.
"""

from dataclasses import dataclass

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.decomposition.moments import Moments

# Eigenvalues that differ by less than this fraction of their size are equal but for rounding.
EIGENVALUE_TOLERANCE = 1e-9
# The rounding error of an eigenvalue is about the largest one, times the size of the matrix, times
# the machine's epsilon. A small matrix counts as this large, to allow for the error of its sums.
_LEAST_SIZE_FOR_ROUNDING = 400


@dataclass(frozen=True)
class Spectrum:
    """All the eigenvalues of a matrix, and the means to get its leading eigenvectors.

    Attributes:
        values: The (p,) eigenvalues, largest first. Those that are only rounding are exactly 0.
    """

    values: Vector
    _vectors: Matrix
    # For a wide table, `_vectors` are those of the small matrix ``_root.T @ _root``. Multiplying
    # them by `_root` gives the eigenvectors of ``_root @ _root.T``, which is the p × p matrix.
    _root: Matrix | None = None

    @property
    def rank(self) -> int:
        """The number of components that have any variance."""
        return int(np.count_nonzero(self.values))

    def vectors(self, count: int) -> Matrix:
        """Give the (p, count) leading eigenvectors, of length 1 and with arbitrary signs."""
        leading = self._vectors[:, :count]
        if self._root is not None:
            leading = self._root @ leading
        unit: Matrix = leading / np.linalg.norm(leading, axis=0)
        return unit


def eigendecompose(moments: Moments, multiplier: Vector) -> Spectrum:
    """Decompose the covariance matrix of some columns, after each is multiplied by a number.

    A `multiplier` of one over the standard deviation decomposes the correlation matrix. The
    eigenvalues then equal ``prcomp(x, scale. = TRUE)$sdev^2`` in R.

    Example:
        >>> moments = Moments.of(np.array([[1.0, 2.0, 3.0], [10.0, 30.0, 20.0]]))
        >>> eigendecompose(moments, 1 / moments.sd()).values
        array([1.5, 0.5])
    """
    root = None
    if moments.is_root:
        # With fewer rows than columns, the moments hold a (p, m) root F of the cross-products.
        # The small matrix F'F has the same eigenvalues as the p × p matrix FF', but for zeros.
        root = moments.scatter * (multiplier / np.sqrt(moments.divisor))[:, None]
        matrix = root.T @ root
    else:
        matrix = moments.scatter * (multiplier / moments.divisor)
        matrix *= multiplier[:, None]
    ascending, vectors = np.linalg.eigh(matrix)
    values = np.zeros(len(multiplier))
    values[: len(ascending)] = ascending[::-1]
    # Collinear indicators give eigenvalues like ±1e-16, which are rounding and not variance.
    rounding = values[0] * max(len(ascending), _LEAST_SIZE_FOR_ROUNDING) * np.finfo(float).eps
    values[values < rounding] = 0.0
    return Spectrum(values, vectors[:, ::-1], root)
