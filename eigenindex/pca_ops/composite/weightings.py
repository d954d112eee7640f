"""The methods that give the indicators their weights, under the names that definitions use.

`WEIGHTINGS` is the one table of them. An entry has the function that computes the weights, and
declares what that needs. The checks of a definition, the fit and the comparison of methods all
read those declarations, so a new method is one function and one entry.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from eigenindex.errors import refusal
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.decomposition.factor import fit_one_factor
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pca_ops.decomposition.rotation import orientation

if TYPE_CHECKING:  # every command reads a definition, and that should load as little as it can
    from eigenindex.pca_ops.decomposition.components import Components

# Less information than this, over all columns, is the rounding of correlations that are all 1.
_LEAST_CRITIC_INFORMATION = 1e-9


@dataclass(frozen=True, kw_only=True)
class WeightingInputs:
    """What a method may weigh p columns by.

    Attributes:
        names: The columns' names.
        direction: For each column, 1 if more is better, -1 if less is, and 0 if it is free.
        given_weights: The weight that the definition gives each column, or NaN where it gives none.
        moments: Those of the fitted rows.
        components: The principal components, for a method that declares `components`.
        x_log_x: Each column's weighted sum of x·ln(x), for a method that `needs_entropy`.
    """

    names: Sequence[str]
    direction: Vector
    given_weights: Vector
    moments: Moments
    components: "Components | None" = None
    x_log_x: Vector | None = None


@dataclass(frozen=True, kw_only=True)
class Weighting:
    """A method of weighing, and what it needs.

    Attributes:
        weigh: Computes a weight for each column, or for each component if it `sums_components`.
        components: The principal components that the weights depend on, if any.
        sums_components: Whether the score is a weighted sum of the kept components.
        rotation: Whether those components are rotated. The definition decides if it is optional.
        standardizes: Whether the weights apply to z-scores. Otherwise they are shares of the
            normalized values.
        needs_directions: Whether every indicator must have a declared direction.
        needs_entropy: Whether it needs `WeightingInputs.x_log_x`, which costs a pass.
        bounded: Whether it takes only values from 0 to 1.
        takes_weights: Whether the definition may give weights.
        estimated: Whether the weights come from the data, and so have a sampling error.
        aggregate: The key in `AGGREGATIONS` that the method brings with it, if any.
        compared: Whether the sensitivity analysis compares every ranking with this method's.
        across_pillars: Whether by default it weighs all indicators at once, despite any pillars.
    """

    weigh: Callable[[WeightingInputs], Vector]
    components: Literal["first", "kept"] | None = None
    sums_components: bool = False
    rotation: Literal["never", "optional", "always"] = "never"
    standardizes: bool = False
    needs_directions: bool = True
    needs_entropy: bool = False
    bounded: bool = False
    takes_weights: bool = False
    estimated: bool = True
    aggregate: str | None = None
    compared: bool = True
    across_pillars: bool = False


def shares(sizes: Vector) -> Vector:
    """Divide some sizes by their sum.

    Example:
        >>> shares(np.array([1.0, 3.0]))
        array([0.25, 0.75])
    """
    parts: Vector = sizes / sizes.sum()
    return parts


def divergence(moments: Moments, x_log_x: Vector) -> Vector:
    """Give one minus each column's Shannon entropy, which is scaled to lie from 0 to 1.

    The entropy is that of the rows' shares of the column's sum. A column whose rows are all alike
    has a divergence of 0, and one whose sum is held by a single row has 1.
    """
    nats: Vector = x_log_x / moments.weight / moments.mean - np.log(moments.mean)
    return nats / float(np.log(moments.rows))


def _first_component(evidence: WeightingInputs) -> Vector:
    """Give the first component all the weight."""
    assert evidence.components is not None
    weights = np.zeros(evidence.components.kept)
    weights[0] = 1.0
    return weights


def _variance_weighted(evidence: WeightingInputs) -> Vector:
    """Weigh each kept component by its share of the total variance."""
    assert evidence.components is not None
    weights: Vector = evidence.components.variances / evidence.components.eigenvalues.sum()
    return weights


def _squared_loadings(evidence: WeightingInputs) -> Vector:
    """Weigh each column by its largest squared loading, as the OECD/JRC Handbook does."""
    assert evidence.components is not None
    largest = np.square(evidence.components.loadings).max(axis=1)
    return evidence.direction * shares(largest)


def _equal(evidence: WeightingInputs) -> Vector:
    return evidence.direction / len(evidence.direction)


def _given(evidence: WeightingInputs) -> Vector:
    """Take the definition's weights, and 1 for a column that it gives none."""
    return evidence.direction * shares(np.nan_to_num(evidence.given_weights, nan=1.0))


def _entropy(evidence: WeightingInputs) -> Vector:
    """Weigh each column by how unevenly it is spread over the rows."""
    assert evidence.x_log_x is not None
    return shares(divergence(evidence.moments, evidence.x_log_x))


def _given_or_entropy(evidence: WeightingInputs) -> Vector:
    if np.isnan(evidence.given_weights).all():
        return _entropy(evidence)
    return _given(evidence)


def _critic(evidence: WeightingInputs) -> Vector:
    """Weigh each column by its standard deviation times its conflict with the others."""
    conflict = (1 - evidence.moments.correlation()).sum(axis=1)
    information = evidence.moments.sd() * conflict
    if not information.sum() > _LEAST_CRITIC_INFORMATION:
        raise refusal("fit.perfectly_correlated")
    return shares(information)


def _factor(evidence: WeightingInputs) -> Vector:
    """Give the weights of Thomson's regression scores for one common factor."""
    correlation = evidence.moments.correlation()
    loadings = fit_one_factor(correlation).loadings
    if not loadings.any():
        raise refusal("fit.no_common_factor")
    sign = orientation(loadings[:, None], evidence.direction, evidence.names)
    return np.linalg.solve(correlation, loadings * sign).astype(float)


WEIGHTINGS = {
    "first_component": Weighting(
        weigh=_first_component,
        components="first",
        sums_components=True,
        standardizes=True,
        needs_directions=False,
    ),
    "variance_weighted": Weighting(
        weigh=_variance_weighted,
        components="kept",
        sums_components=True,
        rotation="optional",
        standardizes=True,
        needs_directions=False,
    ),
    "squared_loadings": Weighting(
        weigh=_squared_loadings, components="kept", rotation="always", standardizes=True
    ),
    "equal_weights": Weighting(weigh=_equal, estimated=False),
    "given_weights": Weighting(weigh=_given, takes_weights=True, estimated=False, compared=False),
    "entropy": Weighting(weigh=_entropy, needs_entropy=True, bounded=True, across_pillars=True),
    "critic": Weighting(weigh=_critic, bounded=True, across_pillars=True),
    "topsis": Weighting(
        weigh=_given_or_entropy,
        needs_entropy=True,
        bounded=True,
        takes_weights=True,
        aggregate="closeness",
        across_pillars=True,
    ),
    "factor": Weighting(weigh=_factor, standardizes=True, needs_directions=False, compared=False),
}
