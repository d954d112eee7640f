"""Suspect cells: values of a panel that jump away from the periods on both sides.

A slipped decimal point looks like that, and no bound on the column would catch it. The cells are
only pointed out, and are ranked as they are.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment, left_out
from eigenindex.messages import msg, written
from eigenindex.model.batch import Batch, Layout, row_label
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.statistics.ranks import in_groups
from eigenindex.schemas.definition.sections import Indicator
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.source import Source
from eigenindex.threads import in_threads

# The whole table is held in memory for this, at 8 bytes a cell.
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


def _has_neighbours(definition: Settings, source: Source) -> bool:
    """Whether any period lies between two others."""
    return source.layout.ordered and len(source.layout.periods) >= 3


def _is_small(source: Source) -> bool:
    return source.rows * len(source.layout.indicators) <= MOST_CELLS


def _look_for_spikes(ranking: RankedSegment) -> Output:
    if not _is_small(ranking.source):
        return left_out(skipping("suspect_cells", msg("skip.too_many_cells", most=MOST_CELLS)))
    return Output(findings=[suspect_cells(ranking.all_rows, ranking.definition, ranking.layout)])


def suspect_cells(table: Sequence[Batch], settings: Settings, layout: Layout) -> Findings:
    """Look through the batches of a whole table. The newest cells are listed first."""
    entity = np.concatenate([batch.entity_hash for batch in table])
    period = np.concatenate([batch.period for batch in table if batch.period is not None])
    by_period = in_groups(period)
    order = by_period[np.argsort(entity[by_period], kind="stable")]
    follows = np.diff(entity[order]) == 0
    observed = [batch.observed for batch in table]

    def spikes_of(column: int) -> Matrix:
        """For each spike: the column, the row, and the values before it, of it and after it."""
        values = np.concatenate([batch[column] for batch in observed])[order]
        at = _spikes(values, follows, settings.indicators[layout.indicators[column]])
        around = [values[at - 1], values[at], values[at + 1]]
        return np.column_stack([np.full(len(at), column), order[at], *around])

    spikes = np.vstack(list(in_threads(spikes_of, range(len(layout.indicators)), rows=len(order))))
    columns, rows = spikes[:, :2].astype(np.int64).T
    keys = pl.DataFrame(pa.Table.from_batches([batch.keys for batch in table]).take(rows))
    newest_first = [pl.lit(-period[rows]), pl.lit(columns), *keys.columns]
    listed = keys.select(pl.arg_sort_by(newest_first).head(_MOST_LISTED)).to_series()

    findings = Findings()
    named: list[tuple[str, str, list[float]]] = []
    for spike in listed:
        name = layout.indicators[columns[spike]]
        before, value, after = spikes[spike, 2:].tolist()
        note = ", ".join(written(number, ".4g") for number in (before, value, after))
        findings.figure("suspect_cell", f"{row_label(keys.row(spike))}: {name}", value, note)
        if len(named) < _MOST_NAMED:
            named.append((_name_of_row(table, rows[spike]), name, [before, value, after]))
    if named:
        findings.warn("suspect_cells", count=len(rows), cells=named)
    return findings


def _name_of_row(table: Sequence[Batch], place: int) -> str:
    starts = np.cumsum([0, *map(len, table)])
    batch = int(np.searchsorted(starts, place, side="right")) - 1
    return table[batch].label(int(place - starts[batch]))


def _spikes(values: Vector, follows: Mask, indicator: Indicator) -> Integers:
    """The places of the values that jump away from both neighbours, which agree with each other.

    They are in order of entity, then period. `follows` marks each step within one entity. A jump
    must stand out after the indicator's transform, and on a logarithmic scale too: the steps of
    a large firm dwarf the mean step, but are ordinary in proportion.
    """
    steps = _steps(values, follows)
    count = np.isfinite(steps).sum()
    if indicator.categorical or count < _FEWEST_STEPS:
        return np.empty(0, np.int64)
    matters = _jumps(steps) > np.nanstd(values)
    # With a target, the transform is of the distance from it, and not of the value.
    transform = None if indicator.target else indicator.transform
    if transform:
        transformed = TRANSFORMS[transform].apply(values)
        steps = _steps(transformed, follows)
        matters |= _jumps(steps) > np.nanstd(transformed)
    jumps = _jumps(steps)
    turns_back = steps[:-1] * steps[1:] < 0
    # A value returns if its two neighbours differ by less than a third of its jump.
    returns = turns_back & (np.abs(steps[:-1] + steps[1:]) < jumps / 3)
    spikes = matters & returns & (jumps > _JUMP * _usual_step(steps))
    if spikes.any():
        if transform != "log":
            steps = _steps(_in_proportion(values), follows)
        times = max(_JUMP, np.log(count) + _BEYOND_CHANCE)
        spikes &= _jumps(steps) > times * _usual_step(steps)
    places: Integers = np.flatnonzero(spikes) + 1
    return places


def _steps(values: Vector, follows: Mask) -> Vector:
    """The change from each value to the next, which is NaN where another entity begins."""
    return np.where(follows, np.diff(values), np.nan)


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


def _in_proportion(values: Vector) -> Vector:
    """A logarithm that also takes 0 and negative amounts."""
    size = np.abs(values)
    compressed: Vector = np.arcsinh(values / np.quantile(size[size > 0], _SMALL_AMOUNTS))
    return compressed


SUSPECT_CELLS = Analysis(
    name="suspect_cells", run=_look_for_spikes, applies=_has_neighbours, needs_all_rows=_is_small
)
