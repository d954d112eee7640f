"""What one indicator alone would have to be for a row to reach a rank or a grade.

This is the arithmetic of `explain --reach`. A goal is first turned into the score that it takes,
with the other rows as they are. Then each indicator is varied by itself, under the row's own model,
until the score gets there. Bisection finds the value, so that one search serves every method,
transform and normalization.

Where a high score is bad, "better" means a lower score, and so a rank with a larger number.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
import pyarrow as pa

from eigenindex.model.index import Model
from eigenindex.model.preparation.learning import SIGN
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.composite.transforms import TRANSFORMS

# The search ends this many ranges beyond the rows' values. Advice from further out is of no use.
_FURTHEST = 1000
# Enough to narrow that interval down to the precision of a float: 2**70 is about 1e21.
_HALVINGS = 70
# Advice has the fewest significant digits that still reach the goal, within these bounds.
_MOST_DIGITS = 15
_FEWEST_DIGITS = 5
# A result below this share of the rows' values is taken for what bisection leaves of 0.
_NOISE = 1e-11
# How far the search stays inside a domain that lacks its end, such as that of the logarithm.
_INSIDE_DOMAIN = 1e-12
# A denominator must be above 0. This is near the smallest float that can be divided by.
_SMALLEST_DENOMINATOR = 1e-300


@dataclass(frozen=True)
class ScoredRow:
    """One row as a model scores it.

    Attributes:
        model: The model that scored it.
        raw: Its value of each indicator, after any division. A category is its code, a gap NaN.
        denominators: Its value of each column that some indicator is divided by.
        group: Its `fill_by` group, which decides what fills a gap.
    """

    model: Model
    raw: Vector
    denominators: dict[str, float]
    group: str | None

    @property
    def divisors(self) -> Vector:
        """What each indicator was divided by: 1 for one without `per`."""
        preparation = self.model.preparation
        columns = (preparation.per.get(name, "") for name in preparation.sources)
        return np.array([self.denominators.get(column, 1.0) for column in columns])

    def centred(self, raw: Matrix | None = None) -> Matrix:
        """The prepared values less their centers: of this row, or of (p, n) variants of it."""
        if raw is None:
            raw = self.raw[:, None].copy()
        groups = pa.array([self.group] * raw.shape[1], pa.string())
        return self.model.centred(raw, groups)

    def scores_with(self, columns: Integers, values: Vector) -> Vector:
        """The scores of variants of this row, each with one indicator changed.

        Variant i has ``values[i]``, in the source's units, as indicator number ``columns[i]``.
        """
        preparation = self.model.preparation
        variants = np.tile(self.raw[:, None], len(columns))
        variants[columns, np.arange(len(columns))] = values / self.divisors[columns]
        for position, name in enumerate(preparation.sources):
            # An indicator that others are divided by moves those too.
            per = preparation.per.get(name)
            if per in preparation.sources:
                is_moved = columns == preparation.sources.index(per)
                variants[position, is_moved] *= self.denominators[per] / values[is_moved]
        return scores_of(self.model.solution, self.centred(variants))


@dataclass(frozen=True, kw_only=True)
class Domain:
    """What is known of the values that one indicator can have, in the source's units.

    Attributes:
        lowest: The lowest value among the ranked rows.
        highest: The highest value among them.
        is_whole: Whether all their values are whole numbers.
        min: The least that the definition allows, if it says.
        max: The most that the definition allows, if it says.
    """

    lowest: float
    highest: float
    is_whole: bool = False
    min: float | None = None
    max: float | None = None

    @property
    def floor(self) -> float:
        """The least that may be advised. What no row has below 0 is taken for a count or a rate."""
        floors = [-math.inf]
        if self.min is not None:
            floors.append(self.min)
        if self.lowest >= 0:
            floors.append(0.0)
        return max(floors)

    @property
    def ceiling(self) -> float:
        """The most that may be advised. What is only ever 0 or 1 is taken for a no or a yes."""
        ceilings = [math.inf]
        if self.max is not None:
            ceilings.append(self.max)
        if self.is_whole and self.lowest >= 0 and self.highest == 1:
            ceilings.append(1.0)
        return min(ceilings)

    @property
    def magnitude(self) -> float:
        """The size of the rows' values, or of their range if that is larger."""
        return max(self.highest - self.lowest, abs(self.highest))

    def has_in_range(self, value: float) -> bool:
        """Whether a value lies within the rows' range, but for the rounding of advice."""
        slack = 0.0
        if not self.is_whole:
            slack = 10.0 ** (1 - _FEWEST_DIGITS) * abs(value)
        return self.lowest - slack <= value <= self.highest + slack


def reaches(scores: Vector | float, goal: float, *, high_is_bad: bool) -> Mask:
    """Whether scores are as good as the goal: at least that or, if a high score is bad, at most."""
    if high_is_bad:
        return np.less_equal(scores, goal)
    return np.greater_equal(scores, goal)


def score_for_rank(rank: int, others: Vector, *, high_is_bad: bool) -> float:
    """The score that gives a row this rank or a better one. Infinite if any will do, or none.

    `others` has the scores of the other rows, or at least the highest `rank` of them.

    >>> score_for_rank(2, np.array([3.0, 5.0, 1.0]), high_is_bad=False)
    3.0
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


def score_for_grade(position: int, cuts: Vector, *, high_is_bad: bool) -> float:
    """The score that gives a row a grade or a better one.

    `cuts` ascend, and the grade at position 0 is that of the highest scores.
    """
    bounds = [np.inf, *cuts[::-1], -np.inf]
    if not high_is_bad:
        return float(bounds[position + 1])
    # A score on a cut gets the grade above it.
    return float(np.nextafter(bounds[position], -np.inf))


def source_signs(model: Model) -> Vector:
    """For each indicator, 1 if more of it raises the score, and -1 if more lowers it.

    For one with a target, this is the sign of its distance from there.
    """
    preparation = model.preparation
    declared = np.array([SIGN[direction] for direction in model.directions])
    signs = np.where(declared, declared, model.signs)
    first_columns = np.searchsorted(preparation.origin, range(len(preparation.sources)))
    return signs[first_columns]


def needed_category(row: ScoredRow, goal: float, name: str, *, high_is_bad: bool) -> str | None:
    """The category of an indicator whose score `reaches` the goal by the least, if any does."""
    preparation = row.model.preparation
    categories = preparation.levels[name]
    columns = np.full(len(categories), preparation.sources.index(name))
    scores = row.scores_with(columns, np.arange(float(len(categories))))
    enough = np.flatnonzero(reaches(scores, goal, high_is_bad=high_is_bad))
    if not len(enough):
        return None
    finite_goal = np.clip(goal, scores.min(), scores.max())
    nearest = np.abs(scores[enough] - finite_goal).argmin()
    return categories[int(enough[nearest])]


def needed_values(
    row: ScoredRow, goal: float, domains: dict[str, Domain], *, high_is_bad: bool
) -> dict[str, float | None]:
    """For each numeric indicator in `domains`, the nearest value whose score `reaches` the goal.

    The values are in the source's units, and are rounded to the side that still reaches it. None
    stands for an indicator that is not enough alone.
    """
    if not domains:
        return {}
    sources = row.model.preparation.sources
    columns = np.array([sources.index(name) for name in domains])
    paths = list(_paths(row, domains, high_is_bad=high_is_bad))

    def suffice(values: Vector) -> Mask:
        return reaches(row.scores_with(columns, values), goal, high_is_bad=high_is_bad)

    # The far end of a path may overflow a transform, which only means that it does not suffice.
    with np.errstate(all="ignore"):
        exact = _bisect(paths, suffice)
        advice = _simplest(exact, paths, suffice)
    needed: dict[str, float | None] = dict.fromkeys(domains)
    for name, value in zip(domains, advice.tolist(), strict=True):
        if not math.isnan(value):
            needed[name] = value
    return needed


@dataclass(frozen=True, kw_only=True)
class _Path:
    """The values of one indicator along which a row's score gets better, in the source's units."""

    start: float  # the row's own value or, where it has a gap, the worst
    end: float  # the best that is tried
    is_rising: bool
    domain: Domain

    def rounded(self, value: float, digits: int) -> float:
        """A value with some significant digits, rounded onwards along the path."""
        rounding = ROUND_CEILING if self.is_rising else ROUND_FLOOR
        return float(Context(digits, rounding).create_decimal(str(value)))

    def next_whole(self, value: float) -> float:
        """The first whole number from a value onwards."""
        if self.is_rising:
            return float(np.ceil(value))
        return float(np.floor(value))

    def has(self, value: float) -> bool:
        """Whether a value does not lie beyond the end."""
        if self.is_rising:
            return value <= self.end
        return value >= self.end


def _paths(row: ScoredRow, domains: dict[str, Domain], *, high_is_bad: bool) -> Iterator[_Path]:
    """The path of each indicator in `domains`."""
    preparation = row.model.preparation
    divisors = row.divisors
    more_is_better = (source_signs(row.model) > 0) != high_is_bad
    for name, domain in domains.items():
        position = preparation.sources.index(name)
        divisor = divisors[position]
        now = row.raw[position] * divisor
        low, high = _search_interval(row.model, name, domain, divisor)
        is_rising = bool(more_is_better[position])
        if name in preparation.targets:
            # The sign is that of the distance, so the way to go depends on the row's side.
            target_low, target_high = np.array(preparation.targets[name]) * divisor
            if more_is_better[position]:
                is_rising = now >= (target_low + target_high) / 2
            elif now > target_high:
                is_rising = False
                low = max(low, target_high)
            else:
                is_rising = True
                high = min(high, np.fmax(now, target_low))
        worst = low if is_rising else high
        best = high if is_rising else low
        start = np.nan_to_num(now, nan=worst)
        yield _Path(start=start, end=best, is_rising=is_rising, domain=domain)


def _search_interval(
    model: Model, name: str, domain: Domain, divisor: float
) -> tuple[float, float]:
    """The lowest and highest value to try: those that may be advised, and that can be scored."""
    preparation = model.preparation
    margin = _FURTHEST * domain.magnitude
    low = max(domain.lowest - margin, domain.floor)
    high = min(domain.highest + margin, domain.ceiling)
    if name in preparation.denominators:
        low = max(low, _SMALLEST_DENOMINATOR)
    # With a target, the transform is of a distance, which is within its domain for any value.
    if name in preparation.transforms and name not in preparation.targets:
        transform = TRANSFORMS[preparation.transforms[name]]
        bound = transform.bound
        if not transform.closed:
            bound += _INSIDE_DOMAIN
        low = max(low, bound * divisor)
    return low, high


def _bisect(paths: list[_Path], suffice: Callable[[Vector], Mask]) -> Vector:
    """The first value on each path that suffices, or NaN. All paths are searched at once."""
    enough = np.array([path.end for path in paths])
    too_little = np.array([path.start for path in paths])
    is_possible = suffice(enough)
    for _ in range(_HALVINGS):
        middle = (enough + too_little) / 2
        suffices = suffice(middle)
        enough = np.where(suffices, middle, enough)
        too_little = np.where(suffices, too_little, middle)
    return np.where(is_possible, enough, np.nan)


def _simplest(exact: Vector, paths: list[_Path], suffice: Callable[[Vector], Mask]) -> Vector:
    """Values that a reader can use in place of the exact ones, and that still suffice.

    NaN for an indicator of whole numbers if none of those does.
    """
    pairs = list(zip(paths, exact.tolist(), strict=True))
    candidates = [_roundings(path, value) for path, value in pairs]
    is_whole = [path.domain.is_whole for path in paths]
    simplest = np.where(is_whole, np.nan, exact)
    # Each round tries one candidate of every indicator. Later ones are simpler, and so win.
    for values in np.array(candidates).T:
        simplest = np.where(suffice(values) & ~np.isnan(values), values, simplest)
    return simplest + 0.0  # which turns -0.0 into 0.0


def _roundings(path: _Path, exact: float) -> Vector:
    """Ever simpler values at or just past an exact one. NaN stands in for any that is no option.

    Every path gets the same number of them.
    """
    domain = path.domain
    by_digits = [path.rounded(exact, n) for n in range(_MOST_DIGITS, _FEWEST_DIGITS - 1, -1)]
    if domain.is_whole:
        # Bisection ends within rounding of a whole number that just suffices, on either side.
        wholes = [path.next_whole(exact), float(np.round(exact))]
        # These may overshoot a target and still be near enough to it.
        is_allowed = [domain.floor <= whole <= domain.ceiling for whole in wholes]
        return np.concatenate(
            [np.full(len(by_digits), np.nan), np.where(is_allowed, wholes, np.nan)]
        )
    near_zero = [math.nan, math.nan]
    if abs(exact) < _NOISE * domain.magnitude:
        # Zero has no significant digits, so the least step past it is sized by the rows' values.
        step = 10.0 ** (math.floor(math.log10(domain.magnitude)) + 1 - _FEWEST_DIGITS)
        near_zero = [step if path.is_rising else -step, 0.0]
    values = [*by_digits, *near_zero]
    return np.where([path.has(value) for value in values], values, np.nan)
