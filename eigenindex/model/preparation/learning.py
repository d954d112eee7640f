"""What a preparation learns from the fitted values of one column.

A run gathers each column's values in a pass over the source, and calls these functions on them.
It learns caps and fills first. Scales come second, since they are those of the filled values. The
`with_…` functions then put what was learned of all the columns into the `Preparation`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS, knots_each
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.statistics.outliers import learn_treatment, treated
from eigenindex.pca_ops.statistics.quantiles import quantiles
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.schemas.definition.sections import Indicator

# The sign that a column's weight should have, by its direction. A "target" column holds the
# distance from the target, so less of it is better.
SIGN = {"higher": 1.0, "lower": -1.0, "target": -1.0, "free": 0.0}


@dataclass(frozen=True)
class Filling:
    """A column's caps, and the values that fill its gaps.

    Attributes:
        caps: The lowest and the highest value that `winsorize` leaves, or None without that.
        fill: The mean or the median of the capped values.
        by_group: The same within each group of `fill_by` that has values, by the group's number.
    """

    caps: tuple[float, ...] | None
    fill: float
    by_group: dict[int, float]


@dataclass(frozen=True)
class Scaling:
    """What happens to a column after its gaps are filled.

    Attributes:
        treatment: The outcome of `winsorize: auto`, or None without that.
        scale: The numbers that its normalization learned, or None for z-scores.
    """

    treatment: Vector | None
    scale: Vector | None


def learn_filling(
    x: Vector, weights: Vector | None, groups: Integers | None, tail: float | None, how: str
) -> Filling:
    """Learn a column's caps and fills.

    Args:
        x: Its observed values. They are capped in place, which spares a copy of a whole column.
        weights: The rows' weights, if they have any.
        groups: The number of each row's group, or -1 for a row in none. None without `fill_by`.
        tail: The share of the rows to cap at each end, if any.
        how: "median" to fill with medians. Anything else fills with means.

    Example:
        >>> x = np.array([1.0, 2.0, 3.0, 4.0, 100.0])
        >>> learn_filling(x, weights=None, groups=np.array([0, 0, 1, 1, 1]), tail=0.25, how="mean")
        Filling(caps=(2.0, 4.0), fill=3.0, by_group={0: 2.0, 1: 3.66...})
    """
    caps = None
    if tail:
        low, high = quantiles(x, np.array([tail, 1 - tail]), weights).tolist()
        np.clip(x, low, high, out=x)
        caps = (low, high)
    by_group = {}
    if groups is not None:
        for group, rows in rows_by_group(groups):
            if group >= 0:
                group_weights = None if weights is None else weights[rows]
                by_group[group] = _typical_value(x[rows], group_weights, how)
    return Filling(caps, fill=_typical_value(x, weights, how), by_group=by_group)


def _typical_value(values: Vector, weights: Vector | None, how: str) -> float:
    """Give the median or the mean."""
    if how == "median":
        return float(quantiles(values, np.array([0.5]), weights)[0])
    mean = np.average(values, weights=weights)
    # Rounding must not give a constant indicator a second value.
    return float(np.clip(mean, values.min(), values.max()))


def with_group_fills(
    preparation: Preparation, learned: Mapping[str, Filling], groups: Mapping[str, int]
) -> Preparation:
    """Add the fills within groups to a preparation that already has the overall ones.

    The overall fill stands in for a group in which a column has no values, and for every dummy.

    Args:
        preparation: The preparation so far.
        learned: The filling of each numeric column, by name.
        groups: The number that `learn_filling` was given for each group, by the group's name.
    """
    assert preparation.fills is not None
    numbers_with_values = {number for filling in learned.values() for number in filling.by_group}
    names = sorted(name for name, number in groups.items() if number in numbers_with_values)
    group_fills = np.empty((len(preparation.names), len(names)))
    for position, column in enumerate(preparation.names):
        overall = preparation.fills[position]
        group_fills[position] = overall
        if column in learned:
            by_group = learned[column].by_group
            group_fills[position] = [by_group.get(groups[name], overall) for name in names]
    return replace(preparation, groups=tuple(names), group_fills=group_fills)


def learn_scaling(x: Vector, indicator: Indicator, normalize: str, columns: int) -> Scaling:
    """Learn a column's treatment of skew and its scale.

    Args:
        x: Its filled values, or just their extremes if neither step needs more.
        indicator: The settings of the indicator that it comes from.
        normalize: The key in `NORMALIZATIONS`.
        columns: The number of prepared columns, among which the knots of scales by rank are shared.
    """
    treatment = None
    if indicator.winsorize == "auto":
        treatment = learn_treatment(x)
    normalization = NORMALIZATIONS[normalize]
    if not normalization:
        return Scaling(treatment, scale=None)
    if normalization.needs == "goalposts":
        x = _goalposts(indicator)
    elif treatment is not None:
        x = treated(x, treatment)
    sign = SIGN[indicator.role] or 1.0  # a free indicator keeps its own way round
    return Scaling(treatment, scale=normalization.learn(x, sign, knots_each(columns)))


def _goalposts(indicator: Indicator) -> Vector:
    """Give an indicator's goalposts after its transform. Those of a dummy are 0 and 1."""
    goalposts = np.array(indicator.goalposts or (0.0, 1.0))
    if indicator.transform:
        goalposts = TRANSFORMS[indicator.transform].apply(goalposts)
    return goalposts


def with_scalings(
    preparation: Preparation, normalize: str, learned: Sequence[Scaling]
) -> Preparation:
    """Add a scaling for each of its columns, in their order, to a preparation."""
    treatments = {
        name: scaling.treatment
        for name, scaling in zip(preparation.names, learned, strict=True)
        if scaling.treatment is not None
    }
    scales = tuple(scaling.scale for scaling in learned if scaling.scale is not None)
    return replace(preparation, treatments=treatments, normalization=normalize, scales=scales)
