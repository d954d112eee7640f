"""The JRC's uncertainty analysis: ranks under other fills, scales, methods and weights."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.refitting import Block, RankedRows
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.fit import recipe_of, require_directions_kept
from eigenindex.model.preparation.learning import learn_filling, learn_scaling, with_scalings
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.scoring import snap
from eigenindex.pca_ops.statistics.bootstrap import LEVEL, Sample
from eigenindex.pca_ops.statistics.ranks import ranks
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.definition.structure import unmet_needs

DRAWS = 360
NOISE = 0.25
# Each is tried beside the definition's own.
FILLS = ("mean", "median")
SCALES = ("zscore", "minmax", "percent_rank")
METHODS = ("first_component", "equal_weights")
# A typical range over this share of the rows leaves little of a ranking.
_WIDE = 1 / 3


def uncertainty(table: RankedRows, settings: Settings) -> Output:
    """Draw equally often from every combination that a run would accept."""
    blocks, generator = list(table.blocks.values()), np.random.default_rng(0)
    fills = _distinct_fills(blocks, settings)
    scales = dict.fromkeys([settings.normalization, *SCALES])
    drawn: list[Matrix] = []
    tried: dict[str, set[object]] = {"fills": set(), "scales": set(), "methods": set()}
    each = -(-DRAWS // (len(fills) * len(scales) * len(list(_methods(settings)))))
    for fill, scale in product(fills, scales):
        prepared = [_prepared(block, settings, fill, scale) for block in blocks]
        for variant in _methods(settings.model_copy(update={"normalize": scale})):
            with suppress(InputError):
                pairs = zip(blocks, prepared, strict=True)
                scores = np.hstack([_draws(b, *own, variant, each, generator) for b, own in pairs])
                drawn += [ranks(one, table.period).astype(np.int32) for one in scores]
                tried["fills"].add(fill)
                tried["scales"].add(scale)
                tried["methods"].add(variant.structure)
    if not drawn:
        return Output(findings=[skipping("uncertainty", msg("skip.no_variant"))])
    ordered, tail = np.sort(drawn, axis=0), int((len(drawn) - 1) * (1 - LEVEL) / 2)
    median, low, high = ordered[[(len(drawn) - 1) // 2, tail, -1 - tail]].astype(np.int64)
    ranges = table.keys.with_columns(rank_median=median, rank_low=low, rank_high=high)
    found = Findings()
    width = int(np.median((high - low)[table.has_rivals]))
    found.figure("uncertainty_draws", None, len(drawn))
    found.figure("uncertainty_width", None, width)
    found.each("uncertainty_choices", ((choice, len(ways)) for choice, ways in tried.items()))
    # Every draw moves the weights.
    varied = [*(choice for choice, ways in tried.items() if len(ways) > 1), "weights"]
    if width > max(_WIDE * np.bincount(table.period).max(), 2):
        found.warn("uncertain", n=width, varied=varied)
    else:
        found.inform("uncertainty", n=width, varied=varied)
    return Output(frames={"uncertainty": ranges}, findings=[found])


def _distinct_fills(blocks: list[Block], settings: Settings) -> list[str]:
    """The definition's fill, and each other one that gives some ranked row other values."""
    if not any(np.isnan(block.raw).any() for block in blocks):
        return [settings.missing]

    def filled(fill: str) -> Matrix:
        each = (_with_fill(b, settings, fill).filled(b.raw.copy(), b.groups) for b in blocks)
        return np.concatenate([values.ravel() for values in each])

    distinct: dict[str, Matrix] = {}
    for fill in dict.fromkeys([settings.missing, *FILLS]):
        values = filled(fill)
        if not any(np.allclose(values, other, rtol=1e-9, atol=0) for other in distinct.values()):
            distinct[fill] = values
    return list(distinct)


def _methods(settings: Settings) -> Iterator[Settings]:
    """The settings with their own method, and with each other one at every level."""
    yield settings
    plain: dict[str, object] = {"levels": (), "aggregate": "mean", "rotation": "none", "orient": {}}
    plain["divide_by_kept_share"] = False
    for method in METHODS:
        other = settings.model_copy(update=plain | {"method": method})
        if other.structure != settings.structure:
            yield other


def _with_fill(block: Block, settings: Settings, fill: str) -> Preparation:
    """A model's preparation with this way of filling gaps."""
    preparation = block.model.preparation
    if fill == settings.missing:
        return preparation
    fitted = block.weights > 0
    x = preparation.shape(block.raw[:, fitted])
    weights = block.weights[fitted]
    fills = np.zeros(len(x))
    for j, (_, category) in enumerate(preparation.columns):
        known = ~np.isnan(x[j])
        if known.any():
            how = fill if category is None else "mean"
            fills[j] = learn_filling(x[j, known], weights[known], None, None, how).fill
    return replace(preparation, fills=fills, group_fills=None, completion=None)


def _prepared(
    block: Block, settings: Settings, fill: str, scale: str
) -> tuple[Preparation, Matrix]:
    """A model's preparation with another fill and scale, and the values that it gives."""
    own, fitted = block.model.preparation, block.weights > 0
    if (fill, scale) == (settings.missing, settings.normalization):
        return own, own.apply(block.raw.copy(), block.groups)
    own = _with_fill(block, settings, fill)
    own = replace(own, treatments={}, normalization="zscore", scales=())
    x = own.filled(block.raw.copy(), block.groups)
    each = zip(x[:, fitted], own.columns, strict=True)
    learned = [learn_scaling(v, settings.indicators[s], scale, len(x)) for v, (s, _) in each]
    own = with_scalings(own, scale, learned)
    return own, own.scaled(x)


def _draws(
    block: Block,
    preparation: Preparation,
    x: Matrix,
    settings: Settings,
    count: int,
    generator: np.random.Generator,
) -> Matrix:
    """The (count, n) scores of one model's rows, each with its own noise on the weights."""
    if unmet := list(unmet_needs(settings)):
        raise InputError(*unmet)
    recipe = replace(recipe_of(settings, preparation), rough=True)
    entropy = any(method.needs_entropy for method in recipe.methods)
    correlation = block.sample.correlation
    if correlation is not None:  # a scale other than z-scores has turned the `lower` ones
        turn = block.model.signs * replace(block.model, preparation=preparation).signs
        correlation = correlation * np.outer(turn, turn)
    sample = Sample(x, block.weights, entropy, correlation)
    tree = sample.fit(recipe)
    if tree.linear:
        weights = sample.standard(tree) * sample.seen.moments.sd()
        require_directions_kept(recipe, block.model.directions, weights, tree)
    trees = [
        tree.shaken(lambda n: generator.uniform(1 - NOISE, 1 + NOISE, n)) for _ in range(count)
    ]
    if not tree.linear:
        return snap(np.array([one.score(x) for one in trees]), 1.0)
    centred = x - sample.seen.moments.mean[:, None]
    scores = np.array([one.coefficients(len(x)) for one in trees]) @ centred
    return snap(scores, 1e3 * float(scores.std()))
