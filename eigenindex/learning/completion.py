"""Learning the low-rank model that fills gaps under `missing: pca`.

The model is fitted by iteration, which needs the rows in memory. So one pass collects them, or a
sample of them if the table is large. It comes after the caps are learned, and before the scales.
"""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenindex.errors import InputError, refusal
from eigenindex.learning.row_statistics import Preparations, Rows, Split, for_each_model
from eigenindex.messages import msg, quoted
from eigenindex.model.preparation.selection import Selection, in_period
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.decomposition.completion import fit_completion
from eigenindex.sources.scan.passes import Passes

# Every iteration decomposes a (p, p) matrix, so a wider table is refused for the time it takes.
MOST_INDICATORS = 300
# A table with more cells is sampled down to about this many, by the rows' keys.
SAMPLE_CELLS = 1_000_000
# Two rows lie on a line whatever their values, so they say nothing of how the columns are related.
_FEWEST_ROWS = 3


class _SampledRows(NamedTuple):
    """The (p, n) values of some rows, with NaN for gaps, their weights and their keys' hashes."""

    x: Matrix
    weights: Vector
    key_hashes: NDArray[np.uint64]


def with_completions(
    preparations: Preparations, split: Split, passes: Passes, selection: Selection
) -> Preparations:
    """Add a completion to each model's preparation. It takes a pass.

    Args:
        preparations: The preparations so far, which have their caps and categories.
        split: Gives each model's fitted rows, with their gaps still open.
        passes: The way to the source's rows.
        selection: Says which periods are fitted.

    Raises:
        InputError: If the table is too wide, or a model has too few rows or an empty column.
    """
    width = max(len(preparation.names) for preparation in preparations.values())
    if width > MOST_INDICATORS:
        raise refusal("fill.pca_too_wide", most=MOST_INDICATORS, count=width)
    source = passes.source
    rows_by_period = dict(zip(source.layout.periods, source.period_rows, strict=False))
    pooled_rows = source.rows
    if selection.base:
        pooled_rows = sum(source.period_rows[period] for period in set(selection.base))

    def sample(rows: Rows) -> Iterator[tuple[str, list[_SampledRows]]]:
        # A model's key is its period, unless it is the one model of all the periods.
        model_rows = rows_by_period.get(rows.key, pooled_rows)
        chosen = rows.batch.drawn(share=SAMPLE_CELLS / (model_rows * width))
        sampled = _SampledRows(
            x=rows.x[:, chosen],
            weights=rows.weights_or_ones[chosen],
            key_hashes=rows.batch.key_hash[chosen],
        )
        yield "sample", [sampled]

    accumulator = for_each_model(split, sample, operator.iadd, rows_for="`missing: pca`")
    totals = passes.gather({"completion": accumulator})["completion"]
    return {
        key: _with_completion(key, preparation, totals[key]["sample"])
        for key, preparation in preparations.items()
    }


def _with_completion(key: str, preparation: Preparation, sample: list[_SampledRows]) -> Preparation:
    """Fit one model's completion on its sampled rows."""
    x = np.concatenate([part.x for part in sample], axis=1)
    weights = np.concatenate([part.weights for part in sample])
    key_hashes = np.concatenate([part.key_hashes for part in sample])
    if len(weights) < _FEWEST_ROWS:
        raise InputError(in_period(key, msg("fill.pca_too_few_rows")))
    empty = np.isnan(x).all(axis=1)
    if empty.any():
        names = quoted(np.array(preparation.names)[empty])
        raise InputError(in_period(key, msg("fill.too_few_values", names=names)))

    # Rows go by key and columns by name, so that their order in the source changes nothing.
    row_order = np.argsort(key_hashes)
    column_order = np.argsort(preparation.names)
    completion = fit_completion(x[column_order][:, row_order], weights[row_order])
    original_order = np.argsort(column_order)
    completion = replace(
        completion,
        mean=completion.mean[original_order],
        sd=completion.sd[original_order],
        vectors=completion.vectors[original_order],
    )
    return replace(preparation, completion=completion)
