"""The principal components that an index keeps, with their signs and any rotation.

A fit takes them from a spectrum, orients them, and rotates them if the definition asks for that.
Each step gives a new `Components`. The public functions of `eigenindex.pca_ops` take the same
steps one at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import (
    NEGLIGIBLE_ENTRY,
    PRECISE_ANGLE,
    orientation,
    varimax,
)
from eigenindex.pca_ops.decomposition.spectrum import Spectrum

# A sweep of varimax turns every pair of components, so its cost grows with their square.
VARIMAX_MOST_COMPONENTS = 100
# Rotated variances that agree to this many decimals count as equal when they are sorted.
_VARIANCE_DECIMALS = 9


@dataclass(frozen=True, kw_only=True)
class Components:
    """The k kept principal components of p indicators.

    Attributes:
        eigenvalues: The (p,) variances of all the components before any rotation, largest first.
        vectors: The (p, k) eigenvectors of the kept components, of length 1 and never rotated.
        rotation: The (k, k) orthogonal matrix that turns those into the reported components.
        rotated: Whether that is a varimax rotation. Otherwise it at most changes signs.
        names: The indicators' names, which settle ties of sign and order.
        direction: For each indicator, 1 if more is better, -1 if less is, and 0 if it is free.
        analysed_sd: The (p,) standard deviations of the indicators as they were decomposed.
        moments: The moments of the fitted rows, before any standardizing by the fit.
        columns: The names in the frame that the public `decompose` was given, if it was given one.
    """

    eigenvalues: Vector
    vectors: Matrix
    rotation: Matrix
    rotated: bool
    names: tuple[str, ...] = field(repr=False)
    direction: Vector = field(repr=False)
    analysed_sd: Vector = field(repr=False)
    moments: Moments = field(repr=False)
    columns: tuple[str, ...] | None = field(default=None, repr=False)

    @classmethod
    def leading(
        cls,
        spectrum: Spectrum,
        count: int,
        *,
        moments: Moments,
        analysed_sd: Vector,
        names: tuple[str, ...],
    ) -> Self:
        """Take the first components of a spectrum. Their signs are arbitrary until `oriented`."""
        return cls(
            eigenvalues=spectrum.values,
            vectors=spectrum.vectors(count),
            rotation=np.eye(count),
            rotated=False,
            names=names,
            direction=np.zeros(len(names)),
            analysed_sd=analysed_sd,
            moments=moments,
        )

    @property
    def kept(self) -> int:
        """The number of kept components, k."""
        return int(self.vectors.shape[1])

    @property
    def component_sd(self) -> Vector:
        """The (k,) standard deviations of the kept components before any rotation."""
        return np.sqrt(self.eigenvalues[: self.kept])

    @property
    def loadings(self) -> Matrix:
        """The (p, k) correlations of the indicators with the reported components."""
        return self._covariances / self.analysed_sd[:, None]

    @property
    def variances(self) -> Vector:
        """The (k,) variances that the reported components explain, after any rotation."""
        variances: Vector = np.square(self._covariances).sum(axis=0)
        return variances

    @property
    def _covariances(self) -> Matrix:
        """The (p, k) covariances of the indicators with the reported components at variance 1."""
        return (self.vectors * self.component_sd) @ self.rotation

    def oriented(self, direction: Vector) -> Self:
        """Give the components the signs that `orientation` chooses, and undo any rotation."""
        return replace(
            self,
            vectors=self.vectors * orientation(self.vectors, direction, self.names),
            rotation=np.eye(self.kept),
            rotated=False,
            direction=direction,
        )

    def varimax_rotated(self, tolerance: float = PRECISE_ANGLE) -> Self:
        """Rotate the components by varimax, sort them by variance, and orient them again.

        Raises:
            InputError: If there are more than `VARIMAX_MOST_COMPONENTS`.
        """
        if self.kept > VARIMAX_MOST_COMPONENTS:
            raise refusal("fit.varimax_too_many", most=VARIMAX_MOST_COMPONENTS, kept=self.kept)
        unrotated_loadings = self.vectors * self.component_sd / self.analysed_sd[:, None]
        rotation = varimax(unrotated_loadings, tolerance)
        squares = np.square(unrotated_loadings @ rotation)
        variances = squares.sum(axis=0).round(_VARIANCE_DECIMALS)
        # Equal variances, as two indicators give, are ordered by the leading indicator's name.
        leading_names = [self.names[indicator] for indicator in squares.argmax(axis=0)]
        rotation = rotation[:, np.lexsort((leading_names, -variances))]
        signs = orientation(unrotated_loadings @ rotation, self.direction, self.names)
        return replace(self, rotation=rotation * signs, rotated=True)

    def rising_with(self, requests: Sequence[tuple[int, int]]) -> Self:
        """Override the sign rule, so that some components rise with a chosen indicator.

        Args:
            requests: Pairs of a component and an indicator, both counted from 0.

        Raises:
            InputError: If a component is not kept, or is uncorrelated with its indicator.
        """
        if not requests:
            return self
        covariances = self._covariances
        signs = np.ones(self.kept)
        for component, indicator in requests:
            if component >= self.kept:
                raise refusal("fit.orient_not_kept", component=component + 1, kept=self.kept)
            entry = covariances[indicator, component] / np.linalg.norm(covariances[:, component])
            if abs(entry) < NEGLIGIBLE_ENTRY:
                name = self.names[indicator]
                raise refusal("fit.orient_uncorrelated", component=component + 1, name=name)
            signs[component] = np.sign(entry)
        return replace(self, rotation=self.rotation * signs)
