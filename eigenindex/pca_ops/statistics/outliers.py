"""The rule of the EU's Joint Research Centre (JRC) for a skewed indicator: `winsorize: auto`.

While a column is skewed, its outermost value is pulled in to the next one. If a few such steps are
not enough, the column is given a logarithm instead. This comes after gaps are filled, and before
the column is normalized.

The outcome is stored with the model as a treatment, an array of three numbers: a floor, a cap, and
what is added before the logarithm. The last is NaN if no logarithm is taken.
"""

import numpy as np

from eigenindex.pca_ops.arrays import Vector

# These are the JRC's own limits. A column is skewed if it reaches both of the first two.
_SKEWNESS_LIMIT = 2
_EXCESS_KURTOSIS_LIMIT = 3.5
MOST_STEPS = 5
# Before the logarithm, the lowest value is moved to this fraction of the range, as COINr does.
_LOWEST_SHARE_OF_RANGE = 0.01


def skewness(count: Vector, squares: Vector, cubes: Vector) -> Vector:
    """Give Excel's SKEW of each column, from its count and its sums of centred powers.

    It is NaN for a constant column, and for one with fewer than three values.
    """
    with np.errstate(all="ignore"):
        skew = count * np.sqrt(count - 1) / (count - 2) * cubes / squares**1.5
    return np.where((count > 2) & np.isfinite(skew), skew, np.nan)


def learn_treatment(x: Vector) -> Vector:
    """Find the treatment for a column's fitted values, which have no gaps.

    Example:
        >>> learn_treatment(np.array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 100.0]))
        array([-inf,   7.,  nan])
    """
    floor = -np.inf
    cap = np.inf
    # The column is tested as it is, and then after each step.
    for step in range(MOST_STEPS + 1):
        pulled_in = np.clip(x, floor, cap) if step else x
        side = _long_side(pulled_in)
        if not side:
            return np.array([floor, cap, np.nan])
        inner = pulled_in[(pulled_in > pulled_in.min()) & (pulled_in < pulled_in.max())]
        if not len(inner):  # one more step would leave a constant
            break
        if side > 0:
            cap = inner.max()
        else:
            floor = inner.min()
    # Pulling values in was not enough, so the original values get a logarithm instead.
    shift = _LOWEST_SHARE_OF_RANGE * np.ptp(x) - x.min()
    # The floor keeps a later, lower value inside the logarithm's domain.
    return np.array([x.min(), np.inf, shift])


def treated(x: Vector, treatment: Vector) -> Vector:
    """Apply a treatment to some values."""
    floor, cap, shift = treatment
    capped: Vector = np.clip(x, floor, cap)
    if np.isnan(shift):
        return capped
    logarithms: Vector = np.log(capped + shift)
    return logarithms


def treated_sql(value: str, floor: str, cap: str, shift: str) -> str:
    """Write `treated` as SQL, given SQL for the value and for the three numbers of a treatment."""
    capped = f"least(greatest({value}, {floor}), {cap})"
    return f"CASE WHEN isnan({shift}) THEN {capped} ELSE ln({capped} + {shift}) END"


def _long_side(x: Vector) -> int:
    """Give 1 if the values are skewed upwards, -1 if downwards, and 0 if they are not skewed."""
    n = len(x)
    centred = x - x.mean()
    squared = centred * centred
    squares = squared.sum()
    if n < 4 or not squares:  # there is no kurtosis
        return 0
    skew = skewness(np.array(n), squares, squared @ centred)
    # Excel's KURT.
    fourth = n * (n + 1) * (squared @ squared) / squares**2
    kurtosis = (n - 1) * (fourth - 3 * (n - 1)) / ((n - 2) * (n - 3))
    if abs(skew) >= _SKEWNESS_LIMIT and kurtosis >= _EXCESS_KURTOSIS_LIMIT:
        return int(np.sign(skew))
    return 0
