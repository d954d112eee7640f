"""Would another method, one indicator fewer or one entity fewer give the same ranking?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from eigenindex.analyses.refitting import Block, RankedRows
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitting import recipe_of
from eigenindex.pca_ops.aggregations import weighted_sum
from eigenindex.pca_ops.arrays import Integers, Mask, Vector
from eigenindex.pca_ops.bootstrap import moments_with
from eigenindex.pca_ops.composite import Recipe
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.ranks import centred_ranks, rank_correlation, ranks
from eigenindex.pca_ops.scoring import snap
from eigenindex.pca_ops.tree import refit
from eigenindex.pca_ops.weightings import WEIGHTINGS, Evidence
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings

TOP = 5
# Up to this many entities, each is removed in turn. Beyond it, the likeliest are.
INFLUENCE_CANDIDATES = 60

PUBLISHED = "published"
# The name under which a method that may be rotated is also tried so.
_ROTATED = "varimax"
_SHIFTS = {"rank_correlation": pl.Float64, "mean_shift": pl.Float64, "largest_shift": pl.Int64}


@dataclass(frozen=True)
class _Fit:
    """A block with what every refit of it starts from."""

    block: Block
    recipe: Recipe
    moments: Moments

    def scores(self, moments: Moments, recipe: Recipe, columns: Integers | None = None) -> Vector:
        x = self.block.centred if columns is None else self.block.centred[columns]
        return snap(weighted_sum(refit(moments, recipe), x), 1.0)


def write_sensitivity(table: RankedRows, settings: Settings, folder: RunFolder) -> Findings:
    """Write the comparisons, and give the verdict."""
    try:
        fits = [
            _Fit(
                block,
                replace(recipe_of(settings, block.model.preparation), rough=True),
                moments_with(block.centred, block.weights),
            )
            for block in table.blocks.values()
        ]
        baseline = _ranks(table, fits, lambda fit: fit.scores(fit.moments, fit.recipe))
    except InputError as error:
        return skipping("sensitivity", msg("skip.cannot_refit", why=error.problems[0]))
    found = _methods(table, fits, folder) + _leave_one_out(table, fits, baseline, folder)
    return found + _influence(table, fits, baseline, folder)


def _ranks(table: RankedRows, fits: list[_Fit], scores: Callable[[_Fit], Vector]) -> Integers:
    return ranks(np.concatenate([scores(fit) for fit in fits]), table.period)


def _shifts(first: Integers, second: Integers, period: Integers | None) -> tuple[float, float, int]:
    moved = np.abs(first - second)
    return rank_correlation(first, second, period), float(moved.mean()), int(moved.max())


def _variants() -> Iterator[tuple[str, str, bool]]:
    """Each ranking to compare: its name, its method, and whether that is rotated."""
    for method, entry in WEIGHTINGS.items():
        yield method, method, entry.rotation == "always"
        if entry.rotation == "optional":
            yield _ROTATED, method, True


def _method_scores(method: str, rotate: bool, fit: _Fit) -> Vector:
    """Raises an `InputError` with the reason where a method does not apply."""
    entry, block, recipe = (
        WEIGHTINGS[method],
        fit.block,
        replace(fit.recipe, pillars=(), rough=False),
    )
    if entry.components:
        if rotate and (not recipe.standardize or np.ptp(recipe.importance)):
            raise refusal("skip.needs_correlations")
        if entry.needs_directions and not recipe.direction.all():
            raise refusal("skip.needs_directions")
        orient = recipe.orient if rotate == recipe.rotate else ()
        unit = recipe.unit and not recipe.rotate
        return fit.scores(
            fit.moments, replace(recipe, method=method, rotate=rotate, unit=unit, orient=orient)
        )
    # These need a direction, so a free indicator takes that of its published weight.
    varying, fitted = fit.moments.low < fit.moments.high, block.weights > 0
    borrowed = np.copysign(1, block.model.solution.weights)
    signs = np.where(recipe.direction, recipe.direction, borrowed)[varying]
    y = block.centred[varying] * (signs / fit.moments.sd()[varying])[:, None]
    if scale := NORMALIZATIONS[entry.normalization]:
        y = np.array(
            [scale.apply(x, scale.learn(x[fitted], block.weights[fitted], 1.0)) for x in y]
        )
    seen = Evidence(
        np.ones(len(y)), moments_with(y, block.weights), block.model.solution, y[:, fitted]
    )
    return snap(entry.aggregation.apply(entry.weigh(seen), y), 1.0)


def _methods(table: RankedRows, fits: list[_Fit], folder: RunFolder) -> Findings:
    period, own = table.period, fits[0].recipe
    scores = {PUBLISHED: np.concatenate([fit.block.scores for fit in fits])}
    skipped = {}
    same = next(name for name, *variant in _variants() if variant == [own.method, own.rotate])
    for name, method, rotate in (one for one in _variants() if one[0] != same or own.pillars):
        try:
            scores[name] = np.concatenate([_method_scores(method, rotate, fit) for fit in fits])
        except InputError as error:
            skipped[name] = error.problems[0]
    if not own.pillars:
        scores = {same if name == PUBLISHED else name: values for name, values in scores.items()}
    ranked = {method: ranks(values, period) for method, values in scores.items()}
    published, *others = ranked
    latest: Mask = np.ones(len(table.keys), bool) if period is None else period == period.max()
    top = min(TOP, max(int(latest.sum()) // 2, 1))
    leaders = {method: latest & (rank <= top) for method, rank in ranked.items()}
    agrees = {method: bool((rows == leaders[published]).all()) for method, rows in leaders.items()}

    borrowing = (
        []
        if own.direction.all()
        else [name for name in others if name in WEIGHTINGS and not WEIGHTINGS[name].components]
    )
    rows = [
        (
            method,
            method == published,
            *_shifts(ranked[published], rank, period),
            agrees[method],
            None,
            method in borrowing,
        )
        for method, rank in ranked.items()
    ] + [(method, False, None, None, None, None, why, False) for method, why in skipped.items()]
    schema = {"method": pl.String, "is_published": pl.Boolean, **_SHIFTS}
    schema |= {"same_top": pl.Boolean, "skipped": pl.String, "borrows_signs": pl.Boolean}
    folder.write("methods", pl.DataFrame(rows, schema, orient="row").fill_nan(None))
    each = [
        table.keys.with_columns(method=pl.lit(method), score=scores[method], rank=rank)
        for method, rank in ranked.items()
    ]
    folder.write("method_ranks", pl.concat(each))
    with np.errstate(invalid="ignore"):
        matrix = np.asarray(np.corrcoef([centred_ranks(rank, period) for rank in ranked.values()]))
    pairs = [(a, b, matrix[i, j]) for i, a in enumerate(ranked) for j, b in enumerate(ranked)]
    schema = {"method": pl.String, "other": pl.String, "rank_correlation": pl.Float64}
    folder.write("method_correlations", pl.DataFrame(pairs, schema, orient="row").fill_nan(None))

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
        panel=period is not None,
    )
    return found


def _leave_one_out(
    table: RankedRows, fits: list[_Fit], baseline: Integers, folder: RunFolder
) -> Findings:
    def without(source: int, fit: _Fit) -> Vector:
        columns = np.flatnonzero(fit.block.model.preparation.origin != source)
        return fit.scores(fit.moments.select(columns), fit.recipe.select(columns), columns)

    rows: list[tuple[Any, ...]] = []
    for source, name in enumerate(fits[0].block.model.preparation.sources):
        try:
            rank = _ranks(table, fits, lambda fit: without(source, fit))  # noqa: B023
            rows.append((name, *_shifts(baseline, rank, table.period), None))
        except InputError as error:
            rows.append((name, None, None, None, error.problems[0]))
    schema = {"indicator": pl.String, **_SHIFTS, "skipped": pl.String}
    folder.write("leave_one_out", pl.DataFrame(rows, schema, orient="row").fill_nan(None))
    return Findings(texts=[row[-1] for row in rows if row[-1]])


def _candidates(table: RankedRows, fits: list[_Fit]) -> Integers:
    """The fitted entities that can pull the weights most: those far out, or far out and high."""
    entity = table.joined("entity")
    far, high = [], []
    for fit in fits:
        block, solution = fit.block, fit.block.model.solution
        share = block.weights / block.weights.sum()
        length = np.square(block.centred * (solution.importance / solution.scale)[:, None]).sum(0)
        far.append(share * length)
        high.append(share * np.sqrt(length) * np.abs(block.scores - solution.constant))
    pulls = [np.bincount(entity, np.concatenate(measure)) for measure in (far, high)]
    fitted = np.unique(entity[np.concatenate([fit.block.weights for fit in fits]) > 0])
    if len(fitted) <= INFLUENCE_CANDIDATES:
        return fitted
    return np.union1d(*(np.argsort(-pull)[: INFLUENCE_CANDIDATES // 3] for pull in pulls))


def _influence(
    table: RankedRows, fits: list[_Fit], baseline: Integers, folder: RunFolder
) -> Findings:
    def without(gone: int, fit: _Fit) -> Vector:
        weights = np.where(fit.block.entity == gone, 0.0, fit.block.weights)
        return fit.scores(moments_with(fit.block.centred, weights), fit.recipe)

    entity, period, rows = table.joined("entity"), table.period, []
    for gone in _candidates(table, fits).tolist():
        try:
            scores = np.concatenate([without(gone, fit) for fit in fits])
        except InputError:
            continue
        # Both rankings are of the others alone, so that merely closing the gap is no move.
        rest = entity != gone
        groups = None if period is None else period[rest]
        moved = _shifts(ranks(-1.0 * baseline[rest], groups), ranks(scores[rest], groups), groups)
        rows.append((int(rest.argmin()), *moved))
    if not rows:
        return skipping("influence", msg("skip.too_few_left"))
    shifts = pl.DataFrame(rows, {"row": pl.Int64, **_SHIFTS}, orient="row").fill_nan(None)
    shifts = shifts.sort("mean_shift", descending=True, maintain_order=True)
    keys = table.keys.drop(PERIOD, strict=False)[shifts["row"]]
    folder.write("influence", keys.hstack(shifts.drop("row")))
    found, (_, _, mean, largest) = Findings(), shifts.row(0)
    if largest:
        found.inform("influence", entity=row_label(keys.row(0)), mean=mean, largest=largest)
    return found
