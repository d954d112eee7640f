"""How much each rank depends on the estimated weights."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.analyses.sample import TOO_LARGE, Sample
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import FittedIndex
from eigenindex.model.fitting import recipe_of
from eigenindex.pca_ops.bootstrap import REPLICATES, rank_interval, replicate_weights
from eigenindex.pca_ops.pillars import with_counts
from eigenindex.schemas.definition.settings import Settings


def with_replicates(fitted: FittedIndex, sample: Sample, settings: Settings) -> FittedIndex:
    """Add each model's bootstrap weights, which a frozen model then keeps."""
    models = dict(fitted.models)
    for key, block in sample.blocks.items():
        model, rows = block.model, np.flatnonzero(block.weights)
        recipe = with_counts(
            recipe_of(settings, model.preparation), model.solution.kept, model.pillars
        )
        x = block.centred.take(rows, axis=1)
        replicates = replicate_weights(x, block.weights[rows], block.entity[rows], recipe)
        models[key] = replace(model, replicates=replicates)
    return replace(fitted, models=models)


def rank_intervals(
    fitted: FittedIndex, sample: Sample | None, found: Findings
) -> pl.DataFrame | None:
    """The keys with `rank_low` and `rank_high`, or None with the reason recorded."""
    if sample is None:
        found.skip("rank_intervals", TOO_LARGE)
        return None
    bounds = []
    for key, block in sample.blocks.items():
        replicates = fitted.models[key].replicates
        if replicates is None:
            found.skip("rank_intervals", "the frozen model was fitted without them; --refit.")
            return None
        if len(replicates) < REPLICATES / 2:
            found.skip("rank_intervals", "too few rows differ for most samples to be fitted.")
            return None
        bounds.append(rank_interval(replicates, block.centred, block.rank, block.period))
    low, high = np.concatenate(bounds, axis=1)
    width = float(np.median(high - low))
    found.figure("rank_interval_width", None, width, "median of rank_high - rank_low")
    found.inform(
        "rank_intervals",
        f"The median 90% rank interval is {width:g} place{'s' * (width != 1)} wide. It shows how "
        "much a rank depends on the estimated weights, not measurement error in the data.",
        width=width,
    )
    return sample.keys.with_columns(rank_low=low, rank_high=high)
