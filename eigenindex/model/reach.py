"""What one indicator alone would have to be for a row to reach a score."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
import pyarrow as pa

from eigenindex.model.index import Model
from eigenindex.model.preparation.learning import SIGN
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.composite.transforms import TRANSFORMS

# A value is looked for up to this many ranges beyond those that rows have.
_FURTHEST = 1000
_DIGITS = 5


@dataclass(frozen=True)
class Row:
    """One row as a model scores it."""

    model: Model
    raw: Vector  # after any division; a category is its code
    denominators: dict[str, float]
    group: str | None

    @property
    def divisors(self) -> Vector:
        """What each indicator was divided by."""
        preparation = self.model.preparation
        per = (preparation.per.get(name, "") for name in preparation.sources)
        return np.array([self.denominators.get(name, 1.0) for name in per])

    def centred(self, raw: Matrix | None = None) -> Matrix:
        """The prepared values of this row, or of some variants of it, less their centers."""
        raw = self.raw[:, None].copy() if raw is None else raw
        return self.model.centred(raw, pa.array([self.group] * raw.shape[1], pa.string()))

    def scores_with(self, columns: Integers, values: Vector) -> Vector:
        """Its score with each of these values, as the source has them, in place of its own."""
        preparation, raw = self.model.preparation, np.tile(self.raw[:, None], len(columns))
        raw[columns, np.arange(len(columns))] = values / self.divisors[columns]
        for j, name in enumerate(preparation.sources):
            # An indicator that others are divided by moves those too.
            if (by := preparation.per.get(name)) in preparation.sources:
                moved = columns == preparation.sources.index(by)
                raw[j, moved] *= self.denominators[by] / values[moved]
        return scores_of(self.model.solution, self.centred(raw))


def reaches(scores: Vector | float, wanted: float, high_is_bad: bool) -> Mask:
    """Whether scores are as good as the wanted one: at least that or, if `high_is_bad`, at most."""
    if high_is_bad:
        return np.less_equal(scores, wanted)
    return np.greater_equal(scores, wanted)


def score_for_rank(rank: int, others: Vector, high_is_bad: bool) -> float:
    """The score that gives a row this rank or a better one.

    `others` has the scores of the other rows, or at least the highest `rank` of them. Rank 1 is
    always the highest score, so if `high_is_bad` a better rank is one with a larger number.
    """
    descending = np.sort(others)[::-1]
    if not high_is_bad:
        if rank > len(descending):
            return -np.inf
        return float(descending[rank - 1])
    if rank == 1:
        return np.inf
    if rank - 1 > len(descending):
        return -np.inf
    # A tie shares the smaller number, so the row has to fall below the one that is to precede it.
    return float(np.nextafter(descending[rank - 2], -np.inf))


def score_for_grade(place: int, cuts: Vector, high_is_bad: bool) -> float:
    """The score that gives a row this grade or a better one. Place 0 has the highest scores."""
    bounds = [np.inf, *cuts[::-1], -np.inf]
    if not high_is_bad:
        return float(bounds[place + 1])
    # A score on a cut gets the higher grade.
    return float(np.nextafter(bounds[place], -np.inf))


def needed_values(
    row: Row,
    wanted: float,
    columns: Integers,
    seen: Matrix,
    limits: Matrix,
    high_is_bad: bool = False,
) -> Vector:
    """For each of some indicators, the nearest value whose score `reaches` this one, or NaN.

    `seen` has every indicator's lowest and highest value among the rows, and `limits` those that
    the definition allows. Values are as the source has them, and rounded to the safe side.
    """
    preparation, divisors = row.model.preparation, row.divisors[columns]
    names, now = [preparation.sources[j] for j in columns], row.raw[columns] * divisors
    low, high = seen[:, columns] * divisors
    far = _FURTHEST * np.maximum(high - low, np.abs(high))
    low, high = (
        np.maximum(low - far, limits[0, columns]),
        np.minimum(high + far, limits[1, columns]),
    )
    # A count or a rate cannot be negative, and where no row is, it may be either.
    low = np.where(seen[0, columns] >= 0, np.maximum(low, 0), low)
    rising = (source_signs(row.model)[columns] > 0) != high_is_bad
    for n, name in enumerate(names):
        if name in preparation.denominators:
            low[n] = max(low[n], 1e-300)
        if target := preparation.targets.get(name):
            nearest = np.clip(np.nan_to_num(now[n], nan=-np.inf), *(np.array(target) * divisors[n]))
            if high_is_bad:
                # Nearness to a target raises the score, so the row has to move away from it.
                rising[n] = now[n] >= np.mean(target) * divisors[n]
            else:
                rising[n] = not now[n] > nearest
                (high if rising[n] else low)[n] = nearest
        elif entry := TRANSFORMS.get(preparation.transforms.get(name, "")):
            low[n] = max(low[n], (entry.bound + (0 if entry.closed else 1e-12)) * divisors[n])
    good, bad = (
        np.where(rising, high, low),
        np.where(np.isnan(now), np.where(rising, low, high), now),
    )

    def suffice(values: Vector) -> Mask:
        return reaches(row.scores_with(columns, values), wanted, high_is_bad)

    with np.errstate(all="ignore"):
        possible = suffice(good)
        for _ in range(70):
            middle = (good + bad) / 2
            enough = suffice(middle)
            good, bad = np.where(enough, middle, good), np.where(enough, bad, middle)
        for digits in range(15, _DIGITS - 1, -1):
            shorter = np.array([_rounded(*pair, digits) for pair in zip(good, rising, strict=True)])
            fits = suffice(shorter) & (low <= shorter) & (shorter <= high)
            good = np.where(fits, shorter, good)
    return np.where(possible, good, np.nan)


def _rounded(value: float, up: bool, digits: int) -> float:
    return float(Context(digits, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(str(value)))


def needed_category(row: Row, wanted: float, name: str, high_is_bad: bool = False) -> str | None:
    """The category whose score `reaches` this one by the least."""
    levels, place = row.model.preparation.levels[name], row.model.preparation.sources.index(name)
    scores = row.scores_with(np.full(len(levels), place), np.arange(float(len(levels))))
    enough = np.flatnonzero(reaches(scores, wanted, high_is_bad))
    if not len(enough):
        return None
    nearest = int(
        enough[np.abs(scores[enough] - np.clip(wanted, scores.min(), scores.max())).argmin()]
    )
    return levels[nearest]


def source_signs(model: Model) -> Vector:
    """For each indicator, 1 if more of it, or of its distance from a target, raises the score."""
    declared = np.array([SIGN[direction] for direction in model.directions])
    first = np.searchsorted(model.preparation.origin, range(len(model.preparation.sources)))
    return np.where(declared, declared, model.signs)[first]
