"""Would another method, one indicator fewer or one entity fewer give the same ranking?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.refitting import Block, RankedRows, why_not_resampled
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.arrays import Integers, Mask, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pca_ops.statistics.bootstrap import Sample
from eigenindex.pca_ops.statistics.ranks import centred_ranks, rank_correlation, ranks

TOP = 5
# Up to this many entities, each is removed in turn. Beyond it, the likeliest are.
INFLUENCE_CANDIDATES = 60

PUBLISHED = "published"
# The name under which a method that may be rotated is also tried so.
_ROTATED = "varimax"
# Standardized scores that differ by less than this are the same, but for rounding.
_SAME_SCORE = 1e-8


def sensitivity(table: RankedRows) -> Output:
    """Write the comparisons, and give the verdict."""
    if ranks(table.each(lambda block: block.scores), table.period).max() == 1:
        return Output(findings=[skipping("sensitivity", msg("skip.all_tied"))])
    try:
        scores = table.each(lambda block: _refitted(block.sample, block.recipe))
    except InputError as error:
        why = msg("skip.cannot_refit", why=error.problems[0])
        return Output(findings=[skipping("sensitivity", why)])
    baseline = ranks(scores, table.period)
    found = _methods(table, scores) + _leave_one_out(table, baseline)
    return found + _influence(table, baseline)


def _refitted(sample: Sample, recipe: Recipe, usable: Mask | None = None) -> Vector:
    return sample.scores(sample.fit(recipe, usable))


def _shifts(first: Integers, second: Integers, period: Integers) -> tuple[float, float, int]:
    moved = np.abs(first - second)
    return rank_correlation(first, second, period), float(moved.mean()), int(moved.max())


def _variants() -> Iterator[tuple[str, str, bool]]:
    """Each ranking to compare: its name, its method, and whether that is rotated."""
    for method, entry in (pair for pair in WEIGHTINGS.items() if pair[1].compared):
        yield method, method, entry.rotation == "always"
        if entry.rotation == "optional":
            yield _ROTATED, method, True


def _method_scores(method: str, rotate: bool, block: Block) -> Vector:
    """Raises an `InputError` with the reason where a method does not apply."""
    entry, sample = WEIGHTINGS[method], block.sample
    recipe = replace(block.recipe, method=method, aggregate=entry.aggregate or "mean", pillars=())
    recipe = replace(recipe, given=recipe.given * np.nan, rough=False)
    if entry.components:
        if rotate and (not recipe.standardize or np.ptp(recipe.importance)):
            raise refusal("skip.needs_correlations")
        if entry.needs_directions and not recipe.direction.all():
            raise refusal("skip.needs_directions")
        orient = recipe.orient if rotate == recipe.rotate else ()
        unit = recipe.unit and not recipe.rotate
        return _refitted(sample, replace(recipe, rotate=rotate, unit=unit, orient=orient))
    # These need a direction, so a free indicator takes that of its published weight.
    y = block.centred * block.model.signs[:, None]
    if entry.bounded:
        fitted = y[:, block.weights > 0]
        low, high = fitted.min(axis=1, keepdims=True), fitted.max(axis=1, keepdims=True)
        y = (y - low) / np.where(high > low, high - low, 1)
    recipe = replace(recipe, direction=np.ones(len(y)), normalized=entry.bounded)
    return _refitted(Sample(y, block.weights, entry.needs_entropy), recipe)


def _name_of(block: Block) -> str:
    """The compared method that is just the published one, if there is one."""
    own, usual = block.recipe, "minmax" if block.recipe.weighting.bounded else "zscore"
    plain = own.aggregate == (own.weighting.aggregate or "mean") and np.isnan(own.given).all()
    if own.pillars or not plain or block.model.preparation.normalization != usual:
        return PUBLISHED
    rotated = own.rotate and own.weighting.rotation != "never"
    return next((name for name, *how in _variants() if how == [own.method, rotated]), PUBLISHED)


def _same_scores(table: RankedRows, first: Vector, second: Vector) -> bool:
    """Whether two sets of scores differ only in origin and unit, under each model."""
    ends = np.cumsum([len(block.weights) for block in table.blocks.values()])[:-1]
    for left, right in zip(np.split(first, ends), np.split(second, ends), strict=True):
        if not np.allclose(_standardized(left), _standardized(right), rtol=0, atol=_SAME_SCORE):
            return False
    return True


def _standardized(scores: Vector) -> Vector:
    standardized: Vector = (scores - scores.mean()) / (scores.std() or 1.0)
    return standardized


def _repeats(table: RankedRows, scores: dict[str, Vector], refitted: Vector) -> dict[str, str]:
    """For each method that only repeats an earlier one, that one's name.

    The first of `scores` are the published ones. `refitted` are those of the published method on
    the current rows, which differ from them where the model is frozen.
    """
    published, *others = scores
    distinct = [(published, scores[published]), (published, refitted)]
    repeats = {}
    for method in others:
        alike = [name for name, earlier in distinct if _same_scores(table, earlier, scores[method])]
        if alike:
            repeats[method] = alike[0]
        else:
            distinct.append((method, scores[method]))
    return repeats


@dataclass(frozen=True)
class _Top:
    """The leading places of one period."""

    period: int
    places: int
    rows: Mask  # those of the period

    def is_same(self, first: Integers, second: Integers) -> bool:
        """Whether two rankings put the same rows there, in any order."""
        return np.array_equal(first[self.rows] <= self.places, second[self.rows] <= self.places)


def _top(table: RankedRows, published: Integers) -> _Top:
    """The top of the latest period whose rows do not all share one rank."""
    period = int(table.period[published > 1].max())
    rows = table.period == period
    return _Top(period=period, places=min(TOP, int(rows.sum()) // 2), rows=rows)


def _methods(table: RankedRows, refitted: Vector) -> Output:
    published = _name_of(table.first)
    scores = {published: table.each(lambda block: block.scores)}
    skipped = {}
    for name, method, rotate in _variants():
        if name == published:
            continue
        try:
            scores[name] = table.each(partial(_method_scores, method, rotate))
        except InputError as error:
            skipped[name] = error.problems[0]
    ranked = {method: ranks(values, table.period) for method, values in scores.items()}
    others = list(ranked)[1:]
    top = _top(table, ranked[published])
    agrees = {method: top.is_same(ranked[published], rank) for method, rank in ranked.items()}
    shifts = {m: _shifts(ranked[published], rank, table.period) for m, rank in ranked.items()}
    repeats = _repeats(table, scores, refitted)
    borrowing = []
    if not table.first.recipe.direction.all():
        borrowing = [m for m in others if m in WEIGHTINGS and not WEIGHTINGS[m].components]

    rows = [(m, m == published, *shifts[m], agrees[m], None, m in borrowing) for m in ranked]
    unranked = [(m, False, None, None, None, None, why, False) for m, why in skipped.items()]
    same_as = pl.col("method").replace_strict(repeats, default=None, return_dtype=pl.String)
    frames = {"methods": table_of("methods", [*rows, *unranked]).with_columns(same_as=same_as)}
    frames |= _rank_tables(table, scores, ranked)

    # A method under which all rows tie has no correlation, and confirms nothing.
    correlations = {method: shifts[method][0] for method in others}
    counted = [
        method
        for method in others
        if method not in borrowing and method not in repeats and not np.isnan(correlations[method])
    ]
    facts: dict[str, Any] = {
        "top": top.places,
        "borrowing": borrowing,
        "repeating": [method for method in repeats if method not in borrowing],
        "agreeing": sum(agrees[method] for method in counted),
        "methods": len(counted),
        "lowest": min((correlations[method] for method in counted), default=None),
        "panel": bool(table.periods),
    }
    if table.periods:
        facts["of_period"] = table.periods[top.period]
    found = Findings(texts=list(skipped.values()))
    found.inform("verdict", **facts)
    return Output(frames=frames, findings=[found])


def _rank_tables(
    table: RankedRows, scores: dict[str, Vector], ranked: dict[str, Integers]
) -> dict[str, pl.DataFrame]:
    """Each method's ranking, and the correlation between every two of them."""
    each = [
        table.keys.with_columns(method=pl.lit(method), score=scores[method], rank=rank)
        for method, rank in ranked.items()
    ]
    centred = [centred_ranks(rank, table.period) for rank in ranked.values()]
    with np.errstate(invalid="ignore"):
        matrix = np.atleast_2d(np.corrcoef(centred))
    pairs = [(a, b, matrix[i, j]) for i, a in enumerate(ranked) for j, b in enumerate(ranked)]
    return {
        "method_ranks": pl.concat(each),
        "method_correlations": table_of("method_correlations", pairs),
    }


def _leave_one_out(table: RankedRows, baseline: Integers) -> Output:
    def without(source: int, block: Block) -> Vector:
        return _refitted(block.sample, block.recipe, block.model.preparation.origin != source)

    rows: list[tuple[Any, ...]] = []
    for source, name in enumerate(table.first.model.preparation.sources):
        try:
            rank = ranks(table.each(partial(without, source)), table.period)
            rows.append((name, *_shifts(baseline, rank, table.period), None))
        except InputError as error:
            rows.append((name, None, None, None, error.problems[0]))
    found = Findings(texts=[row[-1] for row in rows if row[-1]])
    return Output(frames={"leave_one_out": table_of("leave_one_out", rows)}, findings=[found])


def _candidates(table: RankedRows) -> Integers:
    """The fitted entities that can pull the weights most: those far out, or far out and high."""
    fitted = np.unique(table.entity[table.each(lambda block: block.weights) > 0])
    if len(fitted) <= INFLUENCE_CANDIDATES:
        return fitted
    far, high = [], []
    for block in table.blocks.values():
        solution, share = block.model.solution, block.weights / block.weights.sum()
        length = np.square(block.centred * (solution.importance / solution.scale)[:, None]).sum(0)
        far.append(share * length)
        high.append(share * np.sqrt(length) * np.abs(block.scores - solution.mean))
    pulls = [np.bincount(table.entity, np.concatenate(measure)) for measure in (far, high)]
    return np.union1d(*(np.argsort(-pull)[: INFLUENCE_CANDIDATES // 3] for pull in pulls))


def _influence(table: RankedRows, baseline: Integers) -> Output:
    def without(gone: int, block: Block) -> Vector:
        weights = np.where(block.entity == gone, 0.0, block.weights)
        return _refitted(replace(block.sample, weights=weights), block.recipe)

    if why := why_not_resampled(table.first):
        return Output(findings=[skipping("influence", why)])
    moves = {}
    for gone in _candidates(table).tolist():
        # Both rankings are of the others alone, so that merely closing the gap is no move.
        rest = table.entity != gone
        if np.bincount(table.period[rest], minlength=1).max() < 2:
            continue
        with suppress(InputError):
            scores, period = table.each(partial(without, gone))[rest], table.period[rest]
            before = ranks(-1.0 * baseline[rest], period)
            moves[int(rest.argmin())] = _shifts(before, ranks(scores, period), period)
    if not moves:
        return Output(findings=[skipping("influence", msg("skip.too_few_left"))])
    rows = sorted(moves, key=lambda row: -moves[row][1])
    keys = table.keys.drop(PERIOD, strict=False)[rows]
    influence = keys.hstack(table_of("influence", map(moves.__getitem__, rows)))
    found, (_, mean, largest) = Findings(), moves[rows[0]]
    if largest:
        entity = row_label(keys.row(0), table.labels[rows[0]])
        facts = {"entity": entity, "mean": mean, "largest": largest}
        fitted = table.each(lambda block: block.weights) > 0
        if len(moves) < len(np.unique(table.entity[fitted])):
            facts["tried"] = len(moves)
        found.inform("influence", **facts)
    return Output(frames={"influence": influence}, findings=[found])
