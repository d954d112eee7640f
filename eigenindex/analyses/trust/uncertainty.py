"""Uncertainty analysis: the range of each rank under other fills, scales, methods and weights.

It follows the practice of the European Commission's Joint Research Centre, and runs after the
scoring under `sensitivity: true`. The index is built again for every combination of those choices
that a run would accept, and each time its weights are shaken at random. A row's range is the
central part of the ranks that it gets. The seed is fixed, so the same rows give the same ranges.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.refitting import ModelRows, RankedRows, needs_entropy
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.fit import recipe_of, require_directions_kept
from eigenindex.model.preparation.learning import learn_filling, learn_scaling, with_scalings
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.scoring import round_scores
from eigenindex.pca_ops.statistics.bootstrap import LEVEL, Sample
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.definition.structure import unmet_needs

# About this many rankings are drawn, equally many for each combination of choices. Some 18 of them
# then lie beyond each end of a range, so that no single draw decides it.
DRAWS = 360
# Each weight is multiplied by a number drawn evenly from within this distance of 1.
NOISE = 0.25
# These choices are tried beside the definition's own.
FILLS = ("mean", "median")
SCALES = ("zscore", "minmax", "percent_rank")
METHODS = ("first_component", "equal_weights")

# A typical range that is wider than this share of a period's rows leaves little of a ranking, and
# gets a warning. In a very short table, it must also be wider than this many places.
_WIDE_SHARE = 1 / 3
_WIDE_PLACES = 2
# Filled values that differ by less than this share are the same, but for rounding.
_SAME_VALUES = 1e-9
# Scores from a matrix product are rounded this many times more coarsely than published ones, since
# its rounding error may differ between equal rows, which must still tie.
_COARSER_ROUNDING = 1e3


class _Prepared(NamedTuple):
    """One model's rows under some fill and scale: that preparation, and the (p, n) values."""

    rows: ModelRows
    preparation: Preparation
    x: Matrix


class _Combination(NamedTuple):
    """A combination of choices that could be fitted, and its (draws, rows) ranks."""

    fill: str
    scale: str
    settings: Settings
    ranks: NDArray[np.int32]


def uncertainty(table: RankedRows, settings: Settings) -> Output:
    """Give the table `uncertainty`, with each row's median rank and its range, or say why not."""
    combinations = list(_draw_combinations(table, settings))
    if not combinations:
        return Output(findings=[skipping("uncertainty", msg("skip.no_variant"))])
    sorted_ranks = np.concatenate([combination.ranks for combination in combinations])
    sorted_ranks.sort(axis=0)
    last = len(sorted_ranks) - 1
    beyond_each_end = int(last * (1 - LEVEL) / 2)
    median = sorted_ranks[last // 2].astype(np.int64)
    low = sorted_ranks[beyond_each_end].astype(np.int64)
    high = sorted_ranks[last - beyond_each_end].astype(np.int64)
    ranges = table.keys.with_columns(rank_median=median, rank_low=low, rank_high=high)

    # A row that is alone in its period always ranks first, so its range says nothing.
    width = int(np.median((high - low)[table.has_rivals]))
    choice_counts = {
        "fills": len({combination.fill for combination in combinations}),
        "scales": len({combination.scale for combination in combinations}),
        "methods": len({combination.settings.structure for combination in combinations}),
    }
    varied = [choice for choice, count in choice_counts.items() if count > 1]
    varied.append("weights")  # every draw moves those
    findings = Findings()
    findings.figure("uncertainty_draws", None, len(sorted_ranks))
    findings.figure("uncertainty_width", None, width)
    findings.each("uncertainty_choices", choice_counts.items())
    longest_period = np.bincount(table.period).max()
    if width > max(_WIDE_SHARE * longest_period, _WIDE_PLACES):
        findings.warn("uncertain", n=width, varied=varied)
    else:
        findings.inform("uncertainty", n=width, varied=varied)
    return Output(frames={"uncertainty": ranges}, findings=[findings])


def _draw_combinations(table: RankedRows, settings: Settings) -> Iterator[_Combination]:
    """Draw rankings for each combination of a fill, a scale and a method that can be fitted."""
    generator = np.random.default_rng(0)
    fills = _distinct_fills(table, settings)
    scales = list(dict.fromkeys([settings.normalization, *SCALES]))
    combination_count = len(fills) * len(scales) * len(_with_each_method(settings))
    draws = math.ceil(DRAWS / combination_count)
    for fill, scale in product(fills, scales):
        models = [_prepare(rows, settings, fill, scale) for rows in table.by_model.values()]
        for variant in _with_each_method(settings.model_copy(update={"normalize": scale})):
            try:
                by_model = [_draw_scores(model, variant, draws, generator) for model in models]
            except InputError:
                continue
            ranks = np.array([table.rank(scores) for scores in np.hstack(by_model)], np.int32)
            yield _Combination(fill=fill, scale=scale, settings=variant, ranks=ranks)


def _distinct_fills(table: RankedRows, settings: Settings) -> list[str]:
    """List the definition's fill, and each other one that gives some ranked row other values."""
    if not any(np.isnan(rows.raw).any() for rows in table.by_model.values()):
        return [settings.missing]

    def filled_values(fill: str) -> Vector:
        return table.gather(
            lambda rows: (
                _with_fill(rows, settings, fill).filled(rows.raw.copy(), rows.groups).ravel()
            )
        )

    values_by_fill: dict[str, Vector] = {}
    for fill in dict.fromkeys([settings.missing, *FILLS]):
        values = filled_values(fill)
        is_repeat = any(
            np.allclose(values, earlier, rtol=_SAME_VALUES, atol=0)
            for earlier in values_by_fill.values()
        )
        if not is_repeat:
            values_by_fill[fill] = values
    return list(values_by_fill)


def _with_each_method(settings: Settings) -> list[Settings]:
    """List the settings as they are, and with each of the other methods at every level."""
    variants = [settings]
    for method in METHODS:
        plain_method = {
            "method": method,
            "levels": (),
            "aggregate": "mean",
            "rotation": "none",
            "orient": {},
            "divide_by_kept_share": False,
        }
        variant = settings.model_copy(update=plain_method)
        if variant.structure != settings.structure:
            variants.append(variant)
    return variants


def _with_fill(rows: ModelRows, settings: Settings, fill: str) -> Preparation:
    """Give a model's preparation with another way of filling gaps, learned from its fitted rows."""
    preparation = rows.model.preparation
    if fill == settings.missing:
        return preparation
    in_fit = rows.weights > 0
    x = preparation.shape(rows.raw[:, in_fit])
    weights = rows.weights[in_fit]
    fills = np.zeros(len(x))
    for position, (_, category) in enumerate(preparation.columns):
        has_value = ~np.isnan(x[position])
        if not has_value.any():
            continue
        how = fill
        if category is not None:
            how = "mean"  # a dummy is always filled with its category's share
        values = x[position, has_value]
        filling = learn_filling(values, weights[has_value], groups=None, tail=None, how=how)
        fills[position] = filling.fill
    return replace(preparation, fills=fills, group_fills=None, completion=None)


def _prepare(rows: ModelRows, settings: Settings, fill: str, scale: str) -> _Prepared:
    """Prepare a model's rows with this fill and this scale."""
    if fill == settings.missing and scale == settings.normalization:
        published = rows.model.preparation
        return _Prepared(rows, published, published.apply(rows.raw.copy(), rows.groups))
    # This preparation stops after the fills. The treatments of skew and the scales are then
    # learned again from the filled values.
    unscaled = replace(
        _with_fill(rows, settings, fill), treatments={}, normalization="zscore", scales=()
    )
    filled = unscaled.filled(rows.raw.copy(), rows.groups)
    in_fit = filled[:, rows.weights > 0]
    scalings = [
        learn_scaling(values, settings.indicators[name], scale, len(filled))
        for values, (name, _) in zip(in_fit, unscaled.columns, strict=True)
    ]
    preparation = with_scalings(unscaled, scale, scalings)
    return _Prepared(rows, preparation, preparation.scaled(filled))


def _draw_scores(
    prepared: _Prepared, settings: Settings, draws: int, generator: np.random.Generator
) -> Matrix:
    """Fit one model, and give (draws, n) scores, each under its own noise on the weights.

    Raises:
        InputError: If a run would refuse these settings, or the weights that they give.
    """
    unmet = list(unmet_needs(settings))
    if unmet:
        raise InputError(*unmet)
    x = prepared.x
    # Only ranks are needed, so a rotation may stop early.
    recipe = replace(recipe_of(settings, prepared.preparation), rough=True)
    sample = Sample(
        x,
        prepared.rows.weights,
        entropy=needs_entropy(recipe),
        correlation=_polychoric_matrix(prepared),
    )
    tree = sample.fit(recipe)
    if tree.linear:
        weights = sample.unit_variance_multipliers(tree) * sample.statistics.moments.sd()
        require_directions_kept(recipe, prepared.rows.model.directions, weights, tree)

    def noise(count: int) -> Vector:
        return generator.uniform(1 - NOISE, 1 + NOISE, count)

    # Each draw is the fitted tree with every weight multiplied by its own noise.
    shaken_trees = [tree.shaken(noise) for _ in range(draws)]
    if not tree.linear:
        return round_scores(np.array([shaken.score(x) for shaken in shaken_trees]), sd=1.0)
    centred = x - sample.statistics.moments.mean[:, None]
    scores = np.array([shaken.coefficients(len(x)) for shaken in shaken_trees]) @ centred
    return round_scores(scores, sd=_COARSER_ROUNDING * float(scores.std()))


def _polychoric_matrix(prepared: _Prepared) -> Matrix | None:
    """Give the model's polychoric correlations as they are under another scale, if it has any.

    Every scale but z-scores turns round the indicators of which less is better.
    """
    correlation = prepared.rows.sample.correlation
    if correlation is None:
        return None
    model = prepared.rows.model
    turned = model.signs * replace(model, preparation=prepared.preparation).signs
    return correlation * np.outer(turned, turned)
