"""How much each rank depends on the estimated weights."""

from dataclasses import replace

import numpy as np

from eigenindex.analyses.refitting import RankedRows
from eigenindex.messages import msg
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitted import FittedIndex
from eigenindex.model.fitting import recipe_of
from eigenindex.pca_ops.bootstrap import REPLICATES, rank_interval, replicate_weights
from eigenindex.pca_ops.tree import with_counts
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings


def with_replicates(fitted: FittedIndex, ranked: RankedRows, settings: Settings) -> FittedIndex:
    """Add each model's bootstrap weights, which a frozen model then keeps."""
    models = dict(fitted.models)
    for key, block in ranked.blocks.items():
        model, rows = block.model, np.flatnonzero(block.weights)
        recipe = with_counts(
            recipe_of(settings, model.preparation), model.solution.kept, model.tree
        )
        x = block.centred.take(rows, axis=1)
        replicates = replicate_weights(x, block.weights[rows], block.entity[rows], recipe)
        models[key] = replace(model, replicates=replicates)
    return replace(fitted, models=models)


def add_intervals(fitted: FittedIndex, ranked: RankedRows, folder: RunFolder) -> Findings:
    """Add `rank_low` and `rank_high` to the scores, or say why not."""
    bounds = []
    for key, block in ranked.blocks.items():
        replicates = fitted.models[key].replicates
        if replicates is None:
            return skipping("rank_intervals", msg("intervals.frozen_without"))
        if len(replicates) < REPLICATES / 2:
            return skipping("rank_intervals", msg("intervals.too_few_differ"))
        bounds.append(rank_interval(replicates, block.centred, block.rank, block.period))
    low, high = np.concatenate(bounds, axis=1)
    scores, intervals = (
        folder.read("scores"),
        ranked.keys.with_columns(rank_low=low, rank_high=high),
    )
    after = scores.columns.index("percentile") + 1
    columns = [*scores.columns[:after], "rank_low", "rank_high", *scores.columns[after:]]
    scores = scores.join(intervals, ranked.keys.columns, "left", maintain_order="left")
    for file in folder.files("scores"):
        file.unlink()
    folder.write("scores", scores[columns])
    found, width = Findings(), float(np.median(high - low))
    found.figure("rank_interval_width", None, width, msg("intervals.width_note"))
    found.inform("rank_intervals", width=width)
    return found
