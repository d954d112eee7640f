"""Reading a period's rows again, once some of its readings are odd.

The first pass keeps no keys, and its sample may lack the few rows that are wrong. This pass reads
the sampled rows as the model takes them, and adds the likeliest suspects from all the others. A run
in which nothing is odd never makes it.
"""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenindex.gates.measuring.snapshot import Sampled
from eigenindex.gates.measuring.steps import Step
from eigenindex.model.batch import PERIOD, Batch, Layout
from eigenindex.model.index import rankable_rows
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.sources.scan.passes import Accumulator, Passes
from eigenindex.validation.tally import draws_of

# Beside the sample, so many rows are kept of each kind: a column's lowest, highest, zeros and gaps.
_SUSPECTS_OF_A_KIND = 5
# They are looked for in no more columns than this, which are enough to weigh a fault by.
_MOST_COLUMNS = 20


@dataclass(frozen=True, kw_only=True)
class Look:
    """A step with more of its rows, and with all that is needed to score and to name them.

    Attributes:
        step: The step. Its sample now also has the added rows, whose draws are beyond its share.
        inputs: The (p, n) values of that sample as the model takes them.
        groups: Each row's value of `fill_by`, if the definition has that.
        names: What a message calls each row.
    """

    step: Step
    inputs: Matrix
    groups: pa.Array | None
    names: list[str]


class _Wanted(NamedTuple):
    """Which rows to keep: of the period at a position, the sample and some columns' suspects."""

    layout: Layout
    preparation: Preparation
    position: int
    share: float
    columns: Sequence[int]


def look_closer(
    passes: Passes, step: Step, columns: Sequence[int], preparation: Preparation
) -> Look | None:
    """Read the period on trial again, for the odd columns. Gives None if it has no sample."""
    layout = passes.source.layout
    label = step.after.label
    if not len(step.sample.draw):
        return None
    position = layout.periods.index(label) if label else 0
    wanted = _Wanted(layout, preparation, position, step.sample.share, columns[:_MOST_COLUMNS])
    if label:
        passes = passes.within(layout.spans_of([label]))
    accumulator = Accumulator(partial(_wanted_rows, wanted), operator.iadd)
    batches: list[Batch] = passes.gather({"rows": accumulator})["rows"].get("", [])
    if not batches:
        return None

    draws = np.concatenate([draws_of(batch) for batch in batches])
    values = np.hstack([batch.observed for batch in batches])
    values[[name in layout.levels for name in layout.indicators]] = np.nan
    kept = np.flatnonzero(_is_wanted(draws, values, wanted))
    kept = kept[np.argsort(draws[kept])]
    sample = Sampled(step.sample.share, draws[kept], values[:, kept])
    groups = None
    if batches[0].groups is not None:
        groups = pa.concat_arrays([batch.groups for batch in batches]).take(kept)
    places = [(batch, row) for batch in batches for row in range(len(batch))]
    return Look(
        step=replace(step, after=replace(step.after, sample=sample)),
        inputs=np.hstack([batch.raw for batch in batches])[:, kept],
        groups=groups,
        names=[_entity_name(*places[place]) for place in kept],
    )


def _wanted_rows(wanted: _Wanted, batch: Batch) -> Iterator[tuple[str, list[Batch]]]:
    if batch.period is not None:
        batch = batch.take(np.flatnonzero(batch.period == wanted.position))
    batch = rankable_rows(batch, wanted.preparation, wanted.layout)
    rows = np.flatnonzero(_is_wanted(draws_of(batch), batch.observed, wanted))
    if len(rows):
        yield "", [batch.take(rows).copy()]


def _is_wanted(draws: Vector, values: Matrix, wanted: _Wanted) -> Mask:
    """Mark the sampled rows and the suspects. Which they are does not depend on the batches."""
    is_wanted = draws < wanted.share
    if is_wanted.all():
        return is_wanted
    for column in wanted.columns:
        value = values[column]
        if_zero = np.where(value == 0, 0, np.nan)
        if_gap = np.where(np.isnan(value), 0, np.nan)
        for order in (value, -value, if_zero, if_gap):
            is_wanted[_first_rows(order, draws)] = True
    return is_wanted


def _first_rows(order: Vector, draws: Vector) -> Integers:
    """Find the few rows that come first by some key, and among equals by their draws."""
    candidates = np.flatnonzero(~np.isnan(order))
    if len(candidates) > _SUSPECTS_OF_A_KIND:
        last = np.partition(order[candidates], _SUSPECTS_OF_A_KIND)[_SUSPECTS_OF_A_KIND]
        candidates = np.flatnonzero(order <= last)
    return candidates[np.lexsort((draws[candidates], order[candidates]))[:_SUSPECTS_OF_A_KIND]]


def _entity_name(batch: Batch, row: int) -> str:
    """Name a row without its period, which the message gives once."""
    entity_keys = [name for name in batch.keys.schema.names if name != PERIOD]
    return replace(batch, keys=batch.keys.select(entity_keys)).label(row)
