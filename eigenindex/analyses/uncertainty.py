"""The JRC's uncertainty analysis: ranks under other fills, scales, methods and weights."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from eigenindex.analyses.refitting import Block, RankedRows
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitting import recipe_of, require_directions_kept
from eigenindex.model.learning import learn_filling, learn_scaling, with_scalings
from eigenindex.model.preparation import Preparation
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.bootstrap import LEVEL, Sample
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import snap
from eigenindex.results.run_folder import RunFolder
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


def write_uncertainty(table: RankedRows, settings: Settings, folder: RunFolder) -> Findings:
    """Draw equally often from every combination that a run would accept."""
    blocks, generator = list(table.blocks.values()), np.random.default_rng(0)
    gaps = any(np.isnan(block.raw).any() for block in blocks)
    fills = dict.fromkeys([settings.missing, *(FILLS if gaps else ())])
    scales = dict.fromkeys([settings.normalization, *SCALES])
    drawn: list[Matrix] = []
    each = -(-DRAWS // (len(fills) * len(scales) * len(list(_methods(settings)))))
    for fill, scale in product(fills, scales):
        prepared = [_prepared(block, settings, fill, scale) for block in blocks]
        for variant in _methods(settings.model_copy(update={"normalize": scale})):
            with suppress(InputError):
                pairs = zip(blocks, prepared, strict=True)
                scores = np.hstack([_draws(b, *own, variant, each, generator) for b, own in pairs])
                drawn += [ranks(one, table.period).astype(np.int32) for one in scores]
    if not drawn:
        return skipping("uncertainty", msg("skip.no_variant"))
    ordered, tail = np.sort(drawn, axis=0), int((len(drawn) - 1) * (1 - LEVEL) / 2)
    median, low, high = ordered[[(len(drawn) - 1) // 2, tail, -1 - tail]].astype(np.int64)
    folder.write(
        "uncertainty", table.keys.with_columns(rank_median=median, rank_low=low, rank_high=high)
    )
    found, width = Findings(), int(np.median(high - low))
    found.figure("uncertainty_draws", None, len(drawn))
    found.figure("uncertainty_width", None, width)
    if width > max(_WIDE * np.bincount(table.period).max(), 2):
        found.warn("uncertain", n=width)
    else:
        found.inform("uncertainty", n=width)
    return found


def _methods(settings: Settings) -> Iterator[Settings]:
    """The settings with their own method, and with each other one at every level."""
    yield settings
    plain: dict[str, object] = {"levels": (), "aggregate": "mean", "rotation": "none", "orient": {}}
    plain["divide_by_kept_share"] = False
    for method in METHODS:
        other = settings.model_copy(update=plain | {"method": method})
        if other.structure != settings.structure:
            yield other


def _prepared(
    block: Block, settings: Settings, fill: str, scale: str
) -> tuple[Preparation, Matrix]:
    """A model's preparation with another fill and scale, and the values that it gives."""
    own, fitted = block.model.preparation, block.weights > 0
    if (fill, scale) == (settings.missing, settings.normalization):
        return own, own.apply(block.raw.copy(), block.groups)
    own = replace(own, treatments={}, normalization="zscore", scales=())
    if fill != settings.missing:
        x, weights, fills = own.shape(block.raw[:, fitted]), block.weights[fitted], []
        for column, known, (_, level) in zip(x, ~np.isnan(x), own.columns, strict=True):
            how = fill if level is None else "mean"
            fills.append(
                learn_filling(column[known], weights[known], None, None, how).fill
                if known.any()
                else 0.0
            )
        own = replace(own, fills=np.array(fills), group_fills=None, completion=None)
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
        require_directions_kept(recipe, sample.standard(tree) * sample.seen.moments.sd(), tree)
    trees = [
        tree.shaken(lambda n: generator.uniform(1 - NOISE, 1 + NOISE, n)) for _ in range(count)
    ]
    if not tree.linear:
        return snap(np.array([one.score(x) for one in trees]), 1.0)
    centred = x - sample.seen.moments.mean[:, None]
    scores = np.array([one.coefficients(len(x)) for one in trees]) @ centred
    return snap(scores, 1e3 * float(scores.std()))
