"""What a preparation learns from the fitted values of one column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS, knots_each
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.statistics.outliers import learn_treatment, treated
from eigenindex.pca_ops.statistics.quantiles import quantiles
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.schemas.definition.sections import Indicator

SIGN = {"higher": 1.0, "lower": -1.0, "target": -1.0, "free": 0.0}


@dataclass(frozen=True)
class Filling:
    """A column's caps, and what fills a gap: in general, and by the number of its group."""

    caps: tuple[float, ...] | None
    fill: float
    by_group: dict[int, float]


def learn_filling(
    x: Vector, weights: Vector | None, groups: Integers | None, tail: float | None, how: str
) -> Filling:
    """From observed values, which are overwritten. `how` is the mean or the median."""
    caps = None
    if tail:
        caps = tuple(quantiles(x, np.array([tail, 1 - tail]), weights).tolist())
        np.clip(x, *caps, out=x)

    def middle(rows: Integers | slice) -> float:
        some, counts = x[rows], None if weights is None else weights[rows]
        if how == "median":
            return float(quantiles(some, np.array([0.5]), counts)[0])
        # Rounding must not give a constant indicator a second value.
        return float(np.clip(np.average(some, weights=counts), some.min(), some.max()))

    each = () if groups is None else members(groups)
    return Filling(caps, middle(slice(None)), {g: middle(rows) for g, rows in each if g >= 0})


def with_group_fills(
    old: Preparation, learned: Mapping[str, Filling], groups: Mapping[str, int]
) -> Preparation:
    """A preparation that fills by groups, given their numbers."""
    assert old.fills is not None
    seen = {number for one in learned.values() for number in one.by_group}
    names = tuple(sorted(name for name, number in groups.items() if number in seen))
    fills = [
        [learned[name].by_group.get(groups[g], fill) if name in learned else fill for g in names]
        for name, fill in zip(old.names, old.fills, strict=True)
    ]
    return replace(old, groups=names, group_fills=np.array(fills).reshape(len(fills), -1))


@dataclass(frozen=True)
class Scaling:
    """A column's treatment of skew and its scale, where it has them."""

    treatment: Vector | None
    scale: Vector | None


def learn_scaling(x: Vector, indicator: Indicator, normalize: str, columns: int) -> Scaling:
    """From filled values, or just their extremes if neither step needs more."""
    treatment = learn_treatment(x) if indicator.winsorize == "auto" else None
    if not (normalization := NORMALIZATIONS[normalize]):
        return Scaling(treatment, None)
    x = x if treatment is None else treated(x, treatment)
    if normalization.needs == "goalposts":
        x = np.array(indicator.goalposts or (0.0, 1.0))
        x = TRANSFORMS[indicator.transform].apply(x) if indicator.transform else x
    sign = SIGN[indicator.role] or 1.0
    return Scaling(treatment, normalization.learn(x, sign, knots_each(columns)))


def with_scalings(old: Preparation, normalize: str, learned: Sequence[Scaling]) -> Preparation:
    """A preparation with the scaling of each of its columns."""
    each = zip(old.names, learned, strict=True)
    return replace(
        old,
        treatments={name: one.treatment for name, one in each if one.treatment is not None},
        normalization=normalize,
        scales=tuple(one.scale for one in learned if one.scale is not None),
    )
