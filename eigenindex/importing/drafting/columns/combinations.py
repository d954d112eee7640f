"""Columns that add nothing, because the other columns give them.

A total beside its parts, or a published score beside its indicators, would count those twice and
make the correlation matrix singular. Each column is regressed on those before it, and is redundant
if nothing but rounding is left over. So is the logarithm, square or root of an earlier column.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from eigenindex.importing.vocabulary import is_total
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# These two limits save time. An exact relation shows in any rows.
_MOST_ROWS = 2000
_MOST_COLUMNS = 200
# A fit means something only with this many more rows than it has weights.
_SPARE_ROWS = 5
# An exact combination leaves at most this share of a column's standard deviation.
_LEFT_BY_EXACT = 0.01
# A logarithm varies little, so that two decimals may leave this share.
_LEFT_BY_ROUNDING = 0.05
# A rate for all is a mean of the groups' rates with weights that differ by row. So a column that
# is called a total may leave this much.
_LEFT_BY_TOTAL = 0.2
# A term is needed if the fit misses by this many times as much without it. Chance gives less.
_WORSE_WITHOUT_TERM = 2
# Values that differ by less than this share of their size differ only by floating-point error.
_NOISE = 1e-12
# Stata keeps its numbers to this share of their size.
_SINGLE_PRECISION = 1e-6
# A column with fewer different values may match a formula by chance.
_FEWEST_VALUES = 6
# A plain sum counts no part more often than this, as a league counts three points for a win.
_LARGEST_WEIGHT = 10
# The headings of a published score.
OVERALL_SCORES = ("总分", "综合得分")

# For each redundant column, the columns that give it. One that goes by its heading has none.
Sources = dict[str, list[str]]


@dataclass(frozen=True)
class _Fit:
    """A column regressed on others.

    Attributes:
        share_left: The share of its standard deviation that they do not explain.
        signs: If they give it but for rounding, the sign with which each enters, or 0.
    """

    share_left: float
    signs: Integers | None = None


def redundant_columns(
    frame: pl.DataFrame, period: str | None, candidates: list[str], others: list[str]
) -> Sources:
    """Find the `candidates` that are sums or averages of the rest and of `others`.

    A published score has new weights in each period. So the last two periods are looked at apart,
    if they have rows enough, and a column must be redundant in both.
    """
    parts = [frame]
    if period:
        last_labels = frame[period].unique().sort().tail(2)
        last_periods = [frame.filter(frame[period] == label) for label in last_labels]
        if min(map(len, last_periods)) > len(candidates) + len(others) + _SPARE_ROWS:
            parts = last_periods
    complete = [name for name in others if not any(part[name].has_nulls() for part in parts)]
    first, *later = (_redundant_in(part, candidates, complete) for part in parts)
    return {name: terms for name, terms in first.items() if all(name in more for more in later)}


def traced_to_kept_columns(sources: Sources) -> Sources:
    """Restate each redundant column by columns that stay, so that nothing is lost with it.

    Where columns follow from each other in a circle, the last of them stays.

    >>> traced_to_kept_columns({"men": ["all", "share"], "all": ["men", "women"]})
    {'men': ['all', 'share']}
    >>> traced_to_kept_columns({"abc": ["ab", "c"], "ab": ["a", "b"]})
    {'abc': ['a', 'b', 'c'], 'ab': ['a', 'b']}
    """
    traced: Sources = {name: [] for name, terms in sources.items() if not terms}
    by_heading = set(traced)
    for name, terms in sources.items():
        roots = _substituted(terms, traced)
        if name in roots or not by_heading.isdisjoint(terms):
            continue
        if roots:
            traced = {other: _substituted(old, {name: roots}) for other, old in traced.items()}
            traced[name] = roots
    return traced


def _substituted(terms: list[str], sources: Sources) -> list[str]:
    """The terms, with each redundant one replaced by its own sources."""
    replaced = chain.from_iterable(sources.get(term, [term]) for term in terms)
    return list(dict.fromkeys(replaced))


def _redundant_in(frame: pl.DataFrame, candidates: list[str], others: list[str]) -> Sources:
    """The redundant `candidates` in one part of the table. Two columns always remain."""
    order = [*others, *sorted(candidates, key=_is_called_total)]
    if not 2 < len(order) <= _MOST_COLUMNS:
        return {}
    rows = pl.DataFrame([frame[name].cast(pl.Float64) for name in order]).drop_nulls()
    values = rows.gather_every(rows.height // _MOST_ROWS + 1).to_numpy()
    sources: Sources = {}
    # These are the columns so far of which none follows from the others.
    basis: list[str] = []
    for position, name in enumerate(order):
        if len(order) - len(sources) == 2:
            break
        original = _transformed_from(values[:, :position], values[:, position])
        if original is not None and name in candidates:
            sources[name] = [order[original]]
            continue
        fit = _fit(values[:, [order.index(earlier) for earlier in basis]], values[:, position])
        basis.append(name)
        is_called_total = _is_called_total(name) and name in candidates
        if fit.signs is not None:
            terms = {term: sign for term, sign in zip(basis, [*fit.signs, -1], strict=True) if sign}
            signed = [term for term in terms if (values[:, order.index(term)] < 0).any()]
            whole = _derived_among(terms, signed, candidates) or name
            if whole in candidates:
                sources[whole] = [term for term in terms if term != whole]
            basis.remove(whole)
        elif is_called_total and len(basis) > 2 and fit.share_left < _LEFT_BY_TOTAL:
            sources[name] = []
            basis.remove(name)
    return sources


def _is_called_total(name: str) -> bool:
    return is_total(name) or name in OVERALL_SCORES


def _transformed_from(others: Matrix, column: Vector) -> int | None:
    """The position of the one among `others` that a column is the log, square or root of."""
    if len(np.unique(column)) < _FEWEST_VALUES:
        return None
    with np.errstate(all="ignore"):
        tolerance = min(_last_digit(column), _LEFT_BY_ROUNDING * column.std())
        tolerance += _SINGLE_PRECISION * np.abs(column).max()
        for transform in (np.log, np.log10, np.log1p, np.square, np.sqrt):
            matches = (np.abs(transform(others) - column[:, None]) <= tolerance).all(axis=0)
            if matches.any():
                return int(matches.argmax())
    return None


def _derived_among(terms: dict[str, int], signed: list[str], candidates: list[str]) -> str | None:
    """The candidate in an equation like a + b - c = 0 that was worked out from the other terms.

    A total has no negative part. So if just one of the terms is `signed`, having values below 0,
    that is a difference. Otherwise it is the total, c, which is alone on its side.
    """
    if len(signed) == 1 and signed[0] in candidates:
        return signed[0]
    signs = list(terms.values())
    alone = [name for name, sign in terms.items() if signs.count(sign) == 1]
    if alone and alone[-1] in candidates:
        return alone[-1]
    return None


def _fit(others: Matrix, column: Vector) -> _Fit:
    """Regress a column on the (rows, columns) `others`, any of which may be constant here."""
    rows, width = others.shape
    if not width or rows <= width + _SPARE_ROWS:
        # With nothing to test it by, a column that is called a total is taken at its word.
        return _Fit(share_left=0.0, signs=_signs_of_plain_sum(others, column))
    if not _varies(column):
        return _Fit(share_left=1.0)
    varying = np.array([_varies(other) for other in others.T])
    spreads = np.where(varying, others.std(axis=0), 1.0)
    predictors = np.where(varying, (others - others.mean(axis=0)) / spreads, 0.0)
    target = column - column.mean()
    weights = np.linalg.lstsq(predictors, target)[0]
    residuals = target - predictors @ weights
    share_left = float(residuals.std() / target.std())
    if share_left > _LEFT_BY_EXACT:
        return _Fit(share_left)
    last_digits = [_last_digit(other) for other in others.T]
    rounding = _last_digit(column) + np.abs(weights / spreads) @ last_digits
    noise = 1e-9 * target.std()
    if np.abs(residuals).max() > rounding / 2 + noise:
        return _Fit(share_left)
    return _Fit(share_left, signs=_signs_of_needed_terms(predictors, target, noise))


def _signs_of_needed_terms(predictors: Matrix, target: Vector, noise: float) -> Integers:
    """The sign of each predictor that a close fit needs, and 0 for the rest.

    Predictors that are nearly alike can get large weights which cancel, and only fit the rounding.
    So the least useful one is taken away, for as long as the fit stays about as close.
    """
    # The fits need only this triangle, which is far smaller than the table.
    triangle = np.linalg.qr(np.column_stack([predictors, target])).R

    def weights_of(terms: list[int]) -> Vector:
        return np.asarray(np.linalg.lstsq(triangle[:, terms], triangle[:, -1])[0])

    def miss_of(terms: list[int]) -> float:
        residuals = triangle[:, -1] - triangle[:, terms] @ weights_of(terms)
        return float(np.linalg.norm(residuals) / np.sqrt(len(target) - len(terms) - 1))

    needed = list(range(predictors.shape[1]))
    largest_miss = max(_WORSE_WITHOUT_TERM * miss_of(needed), noise)
    for term in np.argsort(np.abs(weights_of(needed))).tolist():
        fewer = [other for other in needed if other != term]
        if fewer and miss_of(fewer) <= largest_miss:
            needed = fewer
    signs = np.zeros(predictors.shape[1], np.int64)
    signs[needed] = np.sign(weights_of(needed))
    return signs


def _signs_of_plain_sum(others: Matrix, column: Vector) -> Integers | None:
    """The signs with which the nearest of `others` give a column exactly, by whole weights.

    Chance gives no such fit, so this needs only two rows more than it has weights.
    """
    rows, width = others.shape
    count = min(width, rows - 2)
    if count < 1 or len(np.unique(column)) < _FEWEST_VALUES:
        return None
    # A constant may be a term too: a team's wins, draws and losses add up to its games.
    nearest = others[:, -count:] - others[:, -count:].mean(axis=0)
    target = column - column.mean()
    weights = np.linalg.lstsq(nearest, target)[0].round()
    is_exact = np.abs(target - nearest @ weights).max() <= _NOISE * np.abs(column).max()
    if not is_exact or not 0 < np.abs(weights).max() <= _LARGEST_WEIGHT:
        return None
    return np.pad(np.sign(weights), (width - count, 0)).astype(np.int64)


def _varies(column: Vector) -> bool:
    """Whether a column has a standard deviation that can be divided by."""
    return bool(np.ptp(column) > _NOISE * np.abs(column).max() and column.std() > 0)


def _last_digit(column: Vector) -> float:
    """The place to which a column is rounded, or seven digits if it is not."""
    for decimals in range(7):
        if np.abs(column - column.round(decimals)).max() < 1e-9:
            return 10.0**-decimals
    return 1e-7 * float(np.abs(column).max())
