"""The JRC's rule for a skewed indicator: pull in a few values, or else take a logarithm."""

import numpy as np

from eigenindex.pca_ops.arrays import Vector

MOST_STEPS = 5
# A treatment is a floor, a cap, and what is added before a logarithm, or NaN for no logarithm.
UNTREATED = np.array([-np.inf, np.inf, np.nan])


def skewness(count: Vector, squares: Vector, cubes: Vector) -> Vector:
    """Excel's SKEW, from sums of centred powers. NaN for a constant, or under three values."""
    with np.errstate(all="ignore"):
        skew = count * np.sqrt(count - 1) / (count - 2) * cubes / squares**1.5
    return np.where((count > 2) & np.isfinite(skew), skew, np.nan)


def _long_side(x: Vector) -> int:
    """1 or -1 if |SKEW| is at least 2 and KURT at least 3.5, and otherwise 0."""
    n, centred = len(x), x - x.mean()
    squared = centred * centred
    if n < 4 or not (squares := squared.sum()):
        return 0
    skew = skewness(np.array(n), squares, squared @ centred)
    fourth = n * (n + 1) * (squared @ squared) / squares**2
    kurtosis = (n - 1) * (fourth - 3 * (n - 1)) / ((n - 2) * (n - 3))
    return int(np.sign(skew)) if abs(skew) >= 2 and kurtosis >= 3.5 else 0


def learn_treatment(x: Vector) -> Vector:
    """The treatment of some fitted values."""
    treatment, pulled = UNTREATED.copy(), x
    for step in range(MOST_STEPS + 1):
        if not (side := _long_side(pulled)):
            return treatment
        inner = pulled[(pulled > pulled.min()) & (pulled < pulled.max())]
        if step == MOST_STEPS or not len(inner):  # one more step would leave a constant
            break
        treatment[int(side > 0)] = inner.max() if side > 0 else inner.min()
        pulled = treated(x, treatment)
    # The floor keeps a later, lower value inside the logarithm's domain.
    return np.array([x.min(), np.inf, 0.01 * np.ptp(x) - x.min()])


def treated(x: Vector, treatment: Vector) -> Vector:
    """Values after a treatment."""
    low, high, shift = treatment
    capped: Vector = np.clip(x, low, high)
    return capped if np.isnan(shift) else np.log(capped + shift)


def treated_sql(x: str, low: str, high: str, shift: str) -> str:
    """`treated` as SQL."""
    capped = f"least(greatest({x}, {low}), {high})"
    return f"CASE WHEN isnan({shift}) THEN {capped} ELSE ln({capped} + {shift}) END"
