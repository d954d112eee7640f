"""Cells of a panel that jump away from the periods on both sides."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import msg, written
from eigenindex.model.batch import Batch, Layout, row_label
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.schemas.definition.sections import Indicator
from eigenindex.schemas.definition.settings import Settings
from eigenindex.threads import in_threads

MOST_CELLS = 5_000_000
_MOST_LISTED = 200
_MOST_NAMED = 8
# With fewer steps than this, there is no telling what a usual one is.
_FEWEST_STEPS = 10
# A jump is this many usual steps. Of normal steps, that is over six standard deviations.
_JUMP = 8
# Logarithms of amounts have tails like exp(-step), so the largest of n steps is about ln(n) usual
# ones. A jump must be this many more, which chance gives in under one column in twenty.
_BEYOND_CHANCE = 3
# Once this many steps are not 0, they are how the column moves, and not typing errors.
_MANY_MOVES = 20
# Amounts under this quantile are not told apart, so that one near 0 is not infinitely far away.
_SMALL_AMOUNTS = 0.05


def has_neighbours(layout: Layout) -> bool:
    """Whether any period lies between two others."""
    return layout.ordered and len(layout.periods) >= 3


def suspect_cells(
    table: Sequence[Batch], settings: Settings, layout: Layout, rows: int
) -> Findings:
    """Look through the batches of a whole table."""
    if rows * len(layout.indicators) > MOST_CELLS:
        return skipping("suspect_cells", msg("skip.too_many_cells", most=MOST_CELLS))
    entity = np.concatenate([batch.entity_hash for batch in table])
    period = np.concatenate([batch.period for batch in table if batch.period is not None])
    order = in_groups(period)
    order = order[np.argsort(entity[order], kind="stable")]
    observed, follows = [batch.observed for batch in table], np.diff(entity[order]) == 0

    def spikes(j: int) -> Matrix:
        """For each spike of a column: the column, the row, and the three values."""
        x = np.concatenate([own[j] for own in observed])[order]
        at = _spikes(x, follows, settings.indicators[layout.indicators[j]])
        return np.column_stack([np.full(len(at), j), order[at], x[at - 1], x[at], x[at + 1]])

    every = np.vstack(list(in_threads(spikes, range(len(layout.indicators)), rows=rows)))
    columns, places = every[:, :2].astype(np.int64).T
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in table]).take(places))
    # The newest first: older ones have been reported before.
    by = [pl.lit(-period[places]), pl.lit(columns), *keys.columns]
    first = keys.select(pl.arg_sort_by(by).head(_MOST_LISTED)).to_series()
    found = Findings()
    cells: list[tuple[str, str, list[float]]] = []
    for n in first:
        name = layout.indicators[columns[n]]
        around = every[n, 2:].tolist()
        note = ", ".join(written(value, ".4g") for value in around)
        found.figure("suspect_cell", f"{row_label(keys.row(n))}: {name}", around[1], note)
        if len(cells) < _MOST_NAMED:
            cells.append((_name_of_row(table, places[n]), name, around))
    if cells:
        found.warn("suspect_cells", count=len(places), cells=cells)
    return found


def _name_of_row(table: Sequence[Batch], place: int) -> str:
    starts = np.cumsum([0, *map(len, table)])
    batch = int(np.searchsorted(starts, place, side="right")) - 1
    return table[batch].label(int(place - starts[batch]))


def _spikes(x: Vector, follows: Mask, indicator: Indicator) -> Integers:
    """The places of the values that jump away from both neighbours, which agree with each other.

    They are in order of entity, then period. `follows` marks each step within one entity. A jump
    must stand out after the indicator's transform, and on a logarithmic scale too: the steps of
    a large firm dwarf the mean step, but are ordinary in proportion.
    """
    steps = _steps(x, follows)
    count = np.isfinite(steps).sum()
    if indicator.categorical or count < _FEWEST_STEPS:
        return np.empty(0, np.int64)
    matters = _jumps(steps) > np.nanstd(x)
    # With a target, the transform is of the distance from it, and not of the value.
    transform = None if indicator.target else indicator.transform
    if transform:
        transformed = TRANSFORMS[transform].apply(x)
        steps = _steps(transformed, follows)
        matters |= _jumps(steps) > np.nanstd(transformed)
    jumps = _jumps(steps)
    returns = (steps[:-1] * steps[1:] < 0) & (np.abs(steps[:-1] + steps[1:]) < jumps / 3)
    spikes = matters & returns & (jumps > _JUMP * _usual_step(steps))
    if spikes.any():
        if transform != "log":
            steps = _steps(_in_proportion(x), follows)
        times = max(_JUMP, np.log(count) + _BEYOND_CHANCE)
        spikes &= _jumps(steps) > times * _usual_step(steps)
    found: Integers = np.flatnonzero(spikes) + 1
    return found


def _steps(x: Vector, follows: Mask) -> Vector:
    return np.where(follows, np.diff(x), np.nan)


def _jumps(steps: Vector) -> Vector:
    """For each value but the first and last, the smaller of the steps into it and out of it."""
    size = np.abs(steps)
    return np.minimum(size[:-1], size[1:])


def _usual_step(steps: Vector) -> float:
    """The mean size of a step. A column that is mostly still is judged by its moves."""
    size = np.abs(steps[np.isfinite(steps)])
    moves = size[size > 0]
    if len(moves) >= _MANY_MOVES:
        return float(moves.mean())
    return float(size.mean())


def _in_proportion(x: Vector) -> Vector:
    """A logarithm that also takes 0 and negative amounts."""
    size = np.abs(x)
    compressed: Vector = np.arcsinh(x / np.quantile(size[size > 0], _SMALL_AMOUNTS))
    return compressed
