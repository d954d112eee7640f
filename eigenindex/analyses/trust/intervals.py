"""Rank intervals: how far each rank could move if the weights came from other entities.

A new model is refitted on entities drawn with replacement, and keeps the weights of those
replicates. Every run then ranks its rows under each set of weights. So a frozen model gives
intervals for new rows without being fitted again.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.refitting import RankedRows, why_not_resampled
from eigenindex.messages import Message, msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.composite.tree import with_counts
from eigenindex.pca_ops.statistics.bootstrap import REPLICATES, rank_interval, replicate_weights
from eigenindex.pca_ops.statistics.ranks import ranks

# A draw that cannot be fitted is left out. If under this share remain, they are not a fair sample.
_FEWEST_FITTED_SHARE = 0.5


def with_replicates(fitted: FittedIndex, table: RankedRows) -> FittedIndex:
    """Add the bootstrap's weights to each model that is linear and can be resampled."""
    models = dict(fitted.models)
    for key, rows in table.by_model.items():
        solution = rows.model.solution
        if why_not_resampled(rows) or solution.nonlinear:
            continue
        # Every replicate keeps as many components as the model did.
        recipe = with_counts(rows.recipe, solution.kept, solution.tree)
        in_fit = np.flatnonzero(rows.weights)
        x = rows.sample.x.take(in_fit, axis=1)
        sample = replace(rows.sample, x=x, weights=rows.weights[in_fit])
        replicates = replicate_weights(sample, rows.entity[in_fit], recipe)
        models[key] = replace(rows.model, replicates=replicates)
    return replace(fitted, models=models)


def rank_intervals(fitted: FittedIndex, table: RankedRows, scores: pl.DataFrame) -> Output:
    """Add the columns `rank_low` and `rank_high` to the scores, or say why there are none.

    Args:
        fitted: The models, with their replicates.
        table: The ranked rows.
        scores: The run's table of scores.
    """
    why_not = _why_no_intervals(fitted, table)
    if why_not:
        return Output(findings=[skipping("rank_intervals", why_not)])
    fewest_refits = REPLICATES
    bounds = []
    for key, rows in table.by_model.items():
        replicates = fitted.models[key].replicates
        assert replicates is not None
        fewest_refits = min(fewest_refits, len(replicates))
        published = ranks(rows.scores, rows.period)
        bounds.append(rank_interval(replicates, rows.centred, published, rows.period))
    low, high = np.concatenate(bounds, axis=1)

    position = scores.columns.index("percentile") + 1
    columns = [*scores.columns[:position], "rank_low", "rank_high", *scores.columns[position:]]
    intervals = table.keys.with_columns(rank_low=low, rank_high=high)
    scores = scores.join(intervals, on=table.keys.columns, how="left", maintain_order="left")

    width = float(np.median((high - low)[table.has_rivals]))
    findings = Findings()
    findings.figure("rank_interval_refits", None, fewest_refits)
    findings.figure("rank_interval_width", None, width, msg("intervals.width_note"))
    findings.inform("rank_intervals", width=width)
    return Output(frames={"scores": scores[columns]}, findings=[findings])


def _why_no_intervals(fitted: FittedIndex, table: RankedRows) -> Message | None:
    why_not = why_not_resampled(table.first_model)
    if why_not:
        return why_not
    if table.first_model.model.solution.nonlinear:
        return msg("skip.not_linear")
    for key in table.by_model:
        replicates = fitted.models[key].replicates
        if replicates is None:
            return msg("intervals.frozen_without")
        if len(replicates) < _FEWEST_FITTED_SHARE * REPLICATES:
            return msg("intervals.too_few_differ")
    return None
