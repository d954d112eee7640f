"""Ranking the same rows by the other methods of weighting, and the verdict on whether they agree.

This is the first part of `sensitivity: true`. Every method that applies is listed. The verdict
counts only those that are a real second opinion, so it leaves out a method whose scores repeat
another's, and one that had to borrow its directions from the published weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.refitting import ModelRows, RankedRows, RankShifts, refitted_scores
from eigenindex.errors import InputError, refusal
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.arrays import Integers, Mask, Vector
from eigenindex.pca_ops.composite.recipe import Recipe
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pca_ops.statistics.bootstrap import Sample
from eigenindex.pca_ops.statistics.ranks import centred_ranks

# The verdict asks whether the same rows are in this many leading places, or in the upper half of a
# table that is too short for that.
TOP = 5
# The name of the published ranking, unless it is just one of the compared methods.
PUBLISHED = "published"
# The name under which a method that may be rotated is also tried with a rotation.
_ROTATED = "varimax"
# Standardized scores that differ by less than this are the same, but for rounding.
_SAME_SCORE = 1e-8


class _Variant(NamedTuple):
    """A ranking to compare: its name, its key in `WEIGHTINGS`, and whether it is rotated."""

    name: str
    method: str
    rotate: bool


@dataclass(frozen=True)
class _Top:
    """The leading places of one period.

    Attributes:
        period: The period's position.
        places: How many places count.
        rows: Which of the table's rows are in that period.
    """

    period: int
    places: int
    rows: Mask

    def is_same(self, first: Integers, second: Integers) -> bool:
        """Whether two rankings put the same rows there, in any order."""
        return np.array_equal(first[self.rows] <= self.places, second[self.rows] <= self.places)


@dataclass(frozen=True, kw_only=True)
class _Comparison:
    """One method's ranking beside the published one.

    Attributes:
        name: The method's name in the tables.
        is_published: Whether this is the published ranking itself.
        scores: Every row's score.
        ranks: Every row's rank.
        shifts: How far those are from the published ranks.
        same_top: Whether the same rows lead.
        borrows_signs: Whether it took the directions of free indicators from the published weights.
        same_as: The earlier method whose scores it only repeats, if there is one.
    """

    name: str
    is_published: bool
    scores: Vector
    ranks: Integers
    shifts: RankShifts
    same_top: bool
    borrows_signs: bool
    same_as: str | None

    @property
    def is_second_opinion(self) -> bool:
        """Whether its agreement would confirm anything. It would not if all its rows tie."""
        if self.is_published or self.borrows_signs or self.same_as:
            return False
        return not np.isnan(self.shifts.correlation)


def compare_methods(table: RankedRows, refitted: Vector) -> Output:
    """Give the tables `methods`, `method_ranks` and `method_correlations`, and the verdict.

    Args:
        table: The ranked rows, which must not all tie.
        refitted: The scores of the published method when it is fitted on these rows. They differ
            from the published scores if the model is frozen.
    """
    published = _published_name(table.first_model)
    scores = {published: table.scores}
    skipped = {}
    for variant in _variants():
        if variant.name == published:
            continue
        try:
            scores[variant.name] = table.gather(partial(_variant_scores, variant))
        except InputError as error:
            skipped[variant.name] = error.problems[0]

    published_ranks = table.rank(table.scores)
    top = _top(table, published_ranks)
    repeated = _repeated_methods(table, scores, refitted)
    comparisons = []
    for name, method_scores in scores.items():
        method_ranks = table.rank(method_scores)
        comparison = _Comparison(
            name=name,
            is_published=name == published,
            scores=method_scores,
            ranks=method_ranks,
            shifts=RankShifts.between(published_ranks, method_ranks, table.period),
            same_top=top.is_same(published_ranks, method_ranks),
            borrows_signs=name != published and _borrows_signs(name, table.first_model.recipe),
            same_as=repeated.get(name),
        )
        comparisons.append(comparison)

    frames = {
        "methods": _methods_table(comparisons, skipped),
        "method_ranks": _ranks_table(table, comparisons),
        "method_correlations": _correlations_table(table, comparisons),
    }
    findings = Findings(texts=list(skipped.values()))
    findings.inform("verdict", **_verdict_facts(table, comparisons, top))
    return Output(frames=frames, findings=[findings])


def _variants() -> Iterator[_Variant]:
    for method, weighting in WEIGHTINGS.items():
        if not weighting.compared:
            continue
        yield _Variant(method, method, rotate=weighting.rotation == "always")
        if weighting.rotation == "optional":
            yield _Variant(_ROTATED, method, rotate=True)


def _published_name(rows: ModelRows) -> str:
    """Name the variant that is just the published method, or else give `PUBLISHED`."""
    recipe = rows.recipe
    weighting = recipe.weighting
    usual_scale = "minmax" if weighting.bounded else "zscore"
    is_plain = (
        not recipe.pillars
        and recipe.aggregate == (weighting.aggregate or "mean")
        and np.isnan(recipe.given_weights).all()
        and rows.model.preparation.normalization == usual_scale
    )
    if is_plain:
        is_rotated = recipe.rotate and weighting.rotation != "never"
        for variant in _variants():
            if variant.method == recipe.method and variant.rotate == is_rotated:
                return variant.name
    return PUBLISHED


def _variant_scores(variant: _Variant, rows: ModelRows) -> Vector:
    """Score one model's rows by another method, without pillars or given weights.

    Raises:
        InputError: With the reason, if the method does not apply.
    """
    weighting = WEIGHTINGS[variant.method]
    recipe = replace(
        rows.recipe,
        method=variant.method,
        aggregate=weighting.aggregate or "mean",
        pillars=(),
        given_weights=np.full_like(rows.recipe.given_weights, np.nan),
        rough=False,
    )
    if weighting.components:
        return _scores_by_components(rows, recipe, rotate=variant.rotate)
    return _scores_by_directions(rows, recipe)


def _scores_by_components(rows: ModelRows, recipe: Recipe, *, rotate: bool) -> Vector:
    """Score by a method that takes its weights from principal components."""
    if rotate and (not recipe.standardize or np.ptp(recipe.importance)):
        raise refusal("skip.needs_correlations")
    if recipe.weighting.needs_directions and not recipe.direction.all():
        raise refusal("skip.needs_directions")
    if rotate != recipe.rotate:
        recipe = replace(recipe, orient=())  # `orient` speaks of other components than these
    unit_variance = recipe.unit_variance and not recipe.rotate
    recipe = replace(recipe, rotate=rotate, unit_variance=unit_variance)
    return refitted_scores(rows.sample, recipe)


def _scores_by_directions(rows: ModelRows, recipe: Recipe) -> Vector:
    """Score by a method that needs every indicator turned so that higher is better.

    A free indicator has no direction of its own, so it takes that of its published weight.
    """
    weighting = recipe.weighting
    x = rows.centred * rows.model.signs[:, None]
    if weighting.bounded:
        in_fit = x[:, rows.weights > 0]
        low = in_fit.min(axis=1, keepdims=True)
        high = in_fit.max(axis=1, keepdims=True)
        x = (x - low) / np.where(high > low, high - low, 1)
    recipe = replace(recipe, direction=np.ones(len(x)), normalized=weighting.bounded)
    return refitted_scores(Sample(x, rows.weights, entropy=weighting.needs_entropy), recipe)


def _borrows_signs(name: str, published: Recipe) -> bool:
    has_free_indicators = not published.direction.all()
    return has_free_indicators and name in WEIGHTINGS and not WEIGHTINGS[name].components


def _top(table: RankedRows, published_ranks: Integers) -> _Top:
    """Give the top of the latest period whose rows do not all share one rank."""
    period = int(table.period[published_ranks > 1].max())
    rows = table.period == period
    return _Top(period=period, places=min(TOP, int(rows.sum()) // 2), rows=rows)


def _repeated_methods(
    table: RankedRows, scores: dict[str, Vector], refitted: Vector
) -> dict[str, str]:
    """For each method that only repeats an earlier one, give that one's name.

    The first of `scores` are the published ones, and `refitted` count as theirs too.
    """
    published, *others = scores
    distinct = [(published, scores[published]), (published, refitted)]
    repeated = {}
    for method in others:
        alike = [name for name, earlier in distinct if _same_scores(table, earlier, scores[method])]
        if alike:
            repeated[method] = alike[0]
        else:
            distinct.append((method, scores[method]))
    return repeated


def _same_scores(table: RankedRows, first: Vector, second: Vector) -> bool:
    """Whether two sets of scores differ only in origin and unit, under each model."""
    ends = np.cumsum([len(rows.weights) for rows in table.by_model.values()])[:-1]
    for left, right in zip(np.split(first, ends), np.split(second, ends), strict=True):
        if not np.allclose(_standardized(left), _standardized(right), rtol=0, atol=_SAME_SCORE):
            return False
    return True


def _standardized(scores: Vector) -> Vector:
    standardized: Vector = (scores - scores.mean()) / (scores.std() or 1.0)
    return standardized


def _methods_table(comparisons: list[_Comparison], skipped: dict[str, str]) -> pl.DataFrame:
    """Give a row for each method that was compared, and then for each that was skipped."""
    # The columns: method, is_published, the three shifts, same_top, skipped and borrows_signs.
    rows: list[tuple[object, ...]] = [
        (
            comparison.name,
            comparison.is_published,
            *comparison.shifts,
            comparison.same_top,
            None,
            comparison.borrows_signs,
        )
        for comparison in comparisons
    ]
    rows += [(name, False, None, None, None, None, why, False) for name, why in skipped.items()]
    same_as = [comparison.same_as for comparison in comparisons] + [None] * len(skipped)
    return table_of("methods", rows).with_columns(same_as=pl.Series(same_as, dtype=pl.String))


def _ranks_table(table: RankedRows, comparisons: list[_Comparison]) -> pl.DataFrame:
    return pl.concat(
        table.keys.with_columns(
            method=pl.lit(comparison.name), score=comparison.scores, rank=comparison.ranks
        )
        for comparison in comparisons
    )


def _correlations_table(table: RankedRows, comparisons: list[_Comparison]) -> pl.DataFrame:
    """Give the rank correlation of every two methods. It is NULL for one whose rows all tie."""
    centred = [centred_ranks(comparison.ranks, table.period) for comparison in comparisons]
    with np.errstate(invalid="ignore"):
        matrix = np.atleast_2d(np.corrcoef(centred))
    rows = [
        (comparisons[first].name, comparisons[second].name, correlation)
        for (first, second), correlation in np.ndenumerate(matrix)
    ]
    return table_of("method_correlations", rows)


def _verdict_facts(table: RankedRows, comparisons: list[_Comparison], top: _Top) -> dict[str, Any]:
    """Give the facts of the notice `verdict`, which says how many other methods agree."""
    counted = [comparison for comparison in comparisons if comparison.is_second_opinion]
    facts = {
        "top": top.places,
        "borrowing": [comparison.name for comparison in comparisons if comparison.borrows_signs],
        "repeating": [
            comparison.name
            for comparison in comparisons
            if comparison.same_as and not comparison.borrows_signs
        ],
        "agreeing": sum(comparison.same_top for comparison in counted),
        "methods": len(counted),
        "lowest": min((comparison.shifts.correlation for comparison in counted), default=None),
        "panel": bool(table.period_names),
    }
    if table.period_names:
        facts["of_period"] = table.period_names[top.period]
    return facts
