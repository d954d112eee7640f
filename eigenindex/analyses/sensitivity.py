"""Would another method, one indicator fewer or one entity fewer give the same ranking?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.refitting import Block, RankedRows
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.tables import table_of
from eigenindex.pca_ops.aggregations import weighted_sum
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.bootstrap import moments_with
from eigenindex.pca_ops.composite import Recipe
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.ranks import centred_ranks, rank_correlation, ranks
from eigenindex.pca_ops.scoring import snap
from eigenindex.pca_ops.tree import refit
from eigenindex.pca_ops.weightings import WEIGHTINGS, Evidence
from eigenindex.results.run_folder import RunFolder

TOP = 5
# Up to this many entities, each is removed in turn. Beyond it, the likeliest are.
INFLUENCE_CANDIDATES = 60

PUBLISHED = "published"
# The name under which a method that may be rotated is also tried so.
_ROTATED = "varimax"


def write_sensitivity(table: RankedRows, folder: RunFolder) -> Findings:
    """Write the comparisons, and give the verdict."""
    try:
        scores = table.each(lambda block: _refitted(block.centred, block.moments, block.recipe))
    except InputError as error:
        why = msg("skip.cannot_refit", why=error.problems[0])
        return skipping("sensitivity", why)
    baseline = ranks(scores, table.period)
    found = _methods(table, folder) + _leave_one_out(table, baseline, folder)
    return found + _influence(table, baseline, folder)


def _refitted(centred: Matrix, moments: Moments, recipe: Recipe) -> Vector:
    return snap(weighted_sum(refit(moments, recipe), centred), 1.0)


def _shifts(first: Integers, second: Integers, period: Integers) -> tuple[float, float, int]:
    moved = np.abs(first - second)
    return rank_correlation(first, second, period), float(moved.mean()), int(moved.max())


def _variants() -> Iterator[tuple[str, str, bool]]:
    """Each ranking to compare: its name, its method, and whether that is rotated."""
    for method, entry in WEIGHTINGS.items():
        yield method, method, entry.rotation == "always"
        if entry.rotation == "optional":
            yield _ROTATED, method, True


def _method_scores(method: str, rotate: bool, block: Block) -> Vector:
    """Raises an `InputError` with the reason where a method does not apply."""
    entry, recipe = WEIGHTINGS[method], replace(block.recipe, pillars=(), rough=False)
    if entry.components:
        if rotate and (not recipe.standardize or np.ptp(recipe.importance)):
            raise refusal("skip.needs_correlations")
        if entry.needs_directions and not recipe.direction.all():
            raise refusal("skip.needs_directions")
        orient = recipe.orient if rotate == recipe.rotate else ()
        unit = recipe.unit and not recipe.rotate
        recipe = replace(recipe, method=method, rotate=rotate, unit=unit, orient=orient)
        return _refitted(block.centred, block.moments, recipe)
    # These need a direction, so a free indicator takes that of its published weight.
    varying, fitted = block.moments.low < block.moments.high, block.weights > 0
    borrowed = np.copysign(1, block.model.solution.weights)
    signs = np.where(recipe.direction, recipe.direction, borrowed)[varying]
    y = block.centred[varying] * (signs / block.moments.sd()[varying])[:, None]
    if scale := NORMALIZATIONS[entry.normalization]:
        for x in y:
            x[:] = scale.apply(x, scale.learn(x[fitted], block.weights[fitted], 1.0))
    moments = moments_with(y, block.weights)
    seen = Evidence(np.ones(len(y)), moments, block.model.solution, y[:, fitted])
    return snap(entry.aggregation.apply(entry.weigh(seen), y), 1.0)


def _methods(table: RankedRows, folder: RunFolder) -> Findings:
    period, own = table.period, next(iter(table.blocks.values())).recipe
    same = next(name for name, *variant in _variants() if variant == [own.method, own.rotate])
    published = PUBLISHED if own.pillars else same
    scores, skipped = {published: table.each(lambda block: block.scores)}, {}
    for name, method, rotate in (one for one in _variants() if one[0] != published):
        try:
            scores[name] = table.each(partial(_method_scores, method, rotate))
        except InputError as error:
            skipped[name] = error.problems[0]
    ranked = {method: ranks(values, period) for method, values in scores.items()}
    others, latest = list(ranked)[1:], period == period.max()
    top = min(TOP, max(int(latest.sum()) // 2, 1))
    leaders = {method: latest & (rank <= top) for method, rank in ranked.items()}
    agrees = {method: bool((rows == leaders[published]).all()) for method, rows in leaders.items()}
    plain = [name for name in others if name in WEIGHTINGS and not WEIGHTINGS[name].components]
    borrowing = [] if own.direction.all() else plain

    shifts = {method: _shifts(ranked[published], rank, period) for method, rank in ranked.items()}
    rows = [(m, m == published, *shifts[m], agrees[m], None, m in borrowing) for m in ranked]
    unranked = [(m, False, None, None, None, None, why, False) for m, why in skipped.items()]
    folder.write("methods", table_of("methods", [*rows, *unranked]))
    each = [
        table.keys.with_columns(method=pl.lit(method), score=scores[method], rank=rank)
        for method, rank in ranked.items()
    ]
    folder.write("method_ranks", pl.concat(each))
    with np.errstate(invalid="ignore"):
        matrix = np.asarray(np.corrcoef([centred_ranks(rank, period) for rank in ranked.values()]))
    pairs = [(a, b, matrix[i, j]) for i, a in enumerate(ranked) for j, b in enumerate(ranked)]
    folder.write("method_correlations", table_of("method_correlations", pairs))

    correlations = dict(zip(others, np.nan_to_num(matrix[0, 1:], nan=1.0), strict=True))
    independent = [method for method in others if method not in borrowing]
    found = Findings(texts=list(skipped.values()))
    found.inform(
        "verdict",
        top=top,
        borrowing=borrowing,
        agreeing=sum(agrees[method] for method in independent),
        methods=len(independent),
        lowest=min((correlations[method] for method in independent), default=1.0),
        panel=PERIOD in table.keys.columns,
    )
    return found


def _leave_one_out(table: RankedRows, baseline: Integers, folder: RunFolder) -> Findings:
    def without(source: int, block: Block) -> Vector:
        kept = np.flatnonzero(block.model.preparation.origin != source)
        return _refitted(block.centred[kept], block.moments.select(kept), block.recipe.select(kept))

    rows: list[tuple[Any, ...]] = []
    for source, name in enumerate(next(iter(table.blocks.values())).model.preparation.sources):
        try:
            rank = ranks(table.each(partial(without, source)), table.period)
            rows.append((name, *_shifts(baseline, rank, table.period), None))
        except InputError as error:
            rows.append((name, None, None, None, error.problems[0]))
    folder.write("leave_one_out", table_of("leave_one_out", rows))
    return Findings(texts=[row[-1] for row in rows if row[-1]])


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
        high.append(share * np.sqrt(length) * np.abs(block.scores - solution.constant))
    pulls = [np.bincount(table.entity, np.concatenate(measure)) for measure in (far, high)]
    return np.union1d(*(np.argsort(-pull)[: INFLUENCE_CANDIDATES // 3] for pull in pulls))


def _influence(table: RankedRows, baseline: Integers, folder: RunFolder) -> Findings:
    def without(gone: int, block: Block) -> Vector:
        weights = np.where(block.entity == gone, 0.0, block.weights)
        return _refitted(block.centred, moments_with(block.centred, weights), block.recipe)

    moves = {}
    for gone in _candidates(table).tolist():
        # Both rankings are of the others alone, so that merely closing the gap is no move.
        rest = table.entity != gone
        with suppress(InputError):
            scores, period = table.each(partial(without, gone))[rest], table.period[rest]
            before = ranks(-1.0 * baseline[rest], period)
            moves[int(rest.argmin())] = _shifts(before, ranks(scores, period), period)
    if not moves:
        return skipping("influence", msg("skip.too_few_left"))
    rows = sorted(moves, key=lambda row: -moves[row][1])
    keys = table.keys.drop(PERIOD, strict=False)[rows]
    folder.write("influence", keys.hstack(table_of("influence", map(moves.__getitem__, rows))))
    found, (_, mean, largest) = Findings(), moves[rows[0]]
    if largest:
        found.inform("influence", entity=row_label(keys.row(0)), mean=mean, largest=largest)
    return found
