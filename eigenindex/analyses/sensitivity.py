"""Would another method, one indicator fewer or one entity fewer give the same ranking?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eigenindex.analyses.sample import Block, Sample
from eigenindex.errors import InputError
from eigenindex.messages import counted, listed
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.findings import Findings
from eigenindex.model.fitting import recipe_of
from eigenindex.pca_ops import alternatives
from eigenindex.pca_ops.arrays import Integers, Mask, Vector
from eigenindex.pca_ops.bootstrap import moments_with
from eigenindex.pca_ops.composite import Recipe
from eigenindex.pca_ops.moments import Moments
from eigenindex.pca_ops.pillars import refit
from eigenindex.pca_ops.ranks import centred_ranks, rank_correlation, ranks
from eigenindex.pca_ops.scoring import snap, weighted_sum
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings

TOP = 5
# Up to this many entities, each is removed in turn. Beyond it, the likeliest are.
INFLUENCE_CANDIDATES = 60

PUBLISHED = "published"
_RECIPES = ("first_component", "variance_weighted", "varimax", "squared_loadings")
_SCHEMES = ("equal_weights", "entropy", "critic", "topsis")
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


def write_sensitivity(
    sample: Sample, settings: Settings, folder: RunFolder, found: Findings
) -> None:
    """Write the comparisons, and give the verdict."""
    try:
        fits = [
            _Fit(
                block,
                replace(recipe_of(settings, block.model.preparation), rough=True),
                moments_with(block.centred, block.weights),
            )
            for block in sample.blocks.values()
        ]
        baseline = _ranks(sample, fits, lambda fit: fit.scores(fit.moments, fit.recipe))
    except InputError as error:
        found.skip("sensitivity", f"these rows cannot be refitted: {error}")
        return
    _methods(sample, fits, folder, found)
    _leave_one_out(sample, fits, baseline, folder)
    _influence(sample, fits, baseline, folder, found)


def _ranks(sample: Sample, fits: list[_Fit], scores: Callable[[_Fit], Vector]) -> Integers:
    return ranks(np.concatenate([scores(fit) for fit in fits]), sample.period)


def _shifts(first: Integers, second: Integers, period: Integers | None) -> tuple[float, float, int]:
    moved = np.abs(first - second)
    return rank_correlation(first, second, period), float(moved.mean()), int(moved.max())


def _method_scores(method: str, fit: _Fit) -> Vector:
    """Raises an `InputError` with the reason where a method does not apply."""
    block, recipe = fit.block, replace(fit.recipe, pillars=(), rough=False)
    if method in _RECIPES:
        rotate = method in ("varimax", "squared_loadings")
        if rotate and (not recipe.standardize or np.ptp(recipe.importance)):
            raise InputError("it needs a correlation matrix and equal importance")
        if method == "squared_loadings" and not recipe.direction.all():
            raise InputError("it needs every direction declared")
        kind = "variance_weighted" if method == "varimax" else method
        orient = recipe.orient if rotate == recipe.rotate else ()
        unit = recipe.unit and not recipe.rotate
        recipe = replace(recipe, method=kind, rotate=rotate, unit=unit, orient=orient)  # type: ignore[arg-type]
        return fit.scores(fit.moments, recipe)
    # These need a direction, so a free indicator takes that of its published weight.
    sign = np.where(
        recipe.direction, recipe.direction, np.copysign(1, block.model.solution.weights)
    )
    varying, fitted = fit.moments.low < fit.moments.high, block.weights > 0
    x = block.centred[varying]
    if method == "equal_weights":
        return snap(weighted_sum(sign[varying] / fit.moments.sd()[varying], x) / len(x), 1.0)
    y = alternatives.min_max(x, sign[varying], fitted)
    if method == "critic":
        weights = alternatives.critic_weights(y[:, fitted]) if len(y) > 1 else np.array([np.nan])
        if np.isnan(weights).any():
            raise InputError("the indicators are perfectly correlated")
    else:
        weights = alternatives.entropy_weights(y[:, fitted])
    return snap(
        alternatives.topsis(y, weights) if method == "topsis" else weighted_sum(weights, y), 1.0
    )


def _methods(sample: Sample, fits: list[_Fit], folder: RunFolder, found: Findings) -> None:
    period, own = sample.period, fits[0].recipe
    scores = {PUBLISHED: np.concatenate([fit.block.scores for fit in fits])}
    skipped = {}
    same = "varimax" if own.rotate and own.method == "variance_weighted" else own.method
    for method in (m for m in (*_RECIPES, *_SCHEMES) if m != same or own.pillars):
        try:
            scores[method] = np.concatenate([_method_scores(method, fit) for fit in fits])
        except InputError as error:
            skipped[method] = str(error)
    if not own.pillars:
        scores = {same if name == PUBLISHED else name: values for name, values in scores.items()}
    ranked = {method: ranks(values, period) for method, values in scores.items()}
    published, *others = ranked
    latest: Mask = np.ones(len(sample.keys), bool) if period is None else period == period.max()
    top = min(TOP, max(int(latest.sum()) // 2, 1))
    leaders = {method: latest & (rank <= top) for method, rank in ranked.items()}
    agrees = {method: bool((rows == leaders[published]).all()) for method, rows in leaders.items()}

    borrowing = [] if own.direction.all() else [name for name in others if name in _SCHEMES]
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
    table = pl.DataFrame(rows, schema, orient="row").fill_nan(None)
    folder.write("methods", table)
    each = [
        sample.keys.with_columns(method=pl.lit(method), score=scores[method], rank=rank)
        for method, rank in ranked.items()
    ]
    folder.write("method_ranks", pl.concat(each))
    with np.errstate(invalid="ignore"):
        matrix = np.asarray(np.corrcoef([centred_ranks(rank, period) for rank in ranked.values()]))
    pairs = [(a, b, matrix[i, j]) for i, a in enumerate(ranked) for j, b in enumerate(ranked)]
    schema = {"method": pl.String, "other": pl.String, "rank_correlation": pl.Float64}
    folder.write("method_correlations", pl.DataFrame(pairs, schema, orient="row").fill_nan(None))

    independent = {
        method: (agrees[method], correlation)
        for method, correlation in zip(others, np.nan_to_num(matrix[0, 1:], nan=1.0), strict=True)
        if method not in borrowing
    }
    _verdict(top, period is not None, list(independent.values()), borrowing, found)


def _verdict(
    top: int, panel: bool, others: list[tuple[bool, float]], borrowing: list[str], found: Findings
) -> None:
    """`others` has, for each independent method, whether it agrees and its rank correlation."""
    agreeing = sum(agrees for agrees, _ in others)
    lowest = min((correlation for _, correlation in others), default=1.0)
    message = "No other method can confirm the ranking."
    if others:
        message = (
            f"The top {top}{' of the latest period' * panel} {'is' if top == 1 else 'are'} the "
            f"same under {agreeing} of {counted(len(others), 'other method')}; the lowest rank "
            f"correlation is {lowest:.2f}."
        )
    if borrowing:
        message += (
            f" Not counted, because they borrow this ranking's signs for the free indicators: "
            f"{listed(borrowing)}."
        )
    facts = {"agreeing": agreeing, "methods": len(others), "lowest": lowest}
    found.inform("verdict", message, top=top, borrowing=borrowing, **facts)


def _leave_one_out(sample: Sample, fits: list[_Fit], baseline: Integers, folder: RunFolder) -> None:
    def without(source: int, fit: _Fit) -> Vector:
        columns = np.flatnonzero(fit.block.model.preparation.origin != source)
        return fit.scores(fit.moments.select(columns), fit.recipe.select(columns), columns)

    rows: list[tuple[object, ...]] = []
    for source, name in enumerate(fits[0].block.model.preparation.sources):
        try:
            rank = _ranks(sample, fits, lambda fit: without(source, fit))  # noqa: B023
            rows.append((name, *_shifts(baseline, rank, sample.period), None))
        except InputError as error:
            rows.append((name, None, None, None, str(error)))
    schema = {"indicator": pl.String, **_SHIFTS, "skipped": pl.String}
    folder.write("leave_one_out", pl.DataFrame(rows, schema, orient="row").fill_nan(None))


def _candidates(sample: Sample, fits: list[_Fit]) -> Integers:
    """The fitted entities that can pull the weights most: those far out, or far out and high."""
    entity = sample.joined("entity")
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
    sample: Sample, fits: list[_Fit], baseline: Integers, folder: RunFolder, found: Findings
) -> None:
    def without(gone: int, fit: _Fit) -> Vector:
        weights = np.where(fit.block.entity == gone, 0.0, fit.block.weights)
        return fit.scores(moments_with(fit.block.centred, weights), fit.recipe)

    entity, period, rows = sample.joined("entity"), sample.period, []
    for gone in _candidates(sample, fits).tolist():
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
        found.skip("influence", "too few rows are left without any one entity.")
        return
    table = pl.DataFrame(rows, {"row": pl.Int64, **_SHIFTS}, orient="row").fill_nan(None)
    table = table.sort("mean_shift", descending=True, maintain_order=True)
    keys = sample.keys.drop(PERIOD, strict=False)[table["row"]]
    folder.write("influence", keys.hstack(table.drop("row")))
    name, (_, _, mean, largest) = row_label(keys.row(0)), table.row(0)
    if largest:
        found.inform(
            "influence",
            f"Removing '{name}' moves the others most: by {mean:.2g} places on average, and by "
            f"{largest:,} at most.",
            entity=name,
            mean=mean,
            largest=largest,
        )
