"""The measures of how the same entities changed, column by column.

Most broken loads touch a minority of the rows and leave the totals plausible. They show when each
entity is set beside its own past. An entity's *own change* is its change less the common one, and
its *jump* is that as a multiple of its usual change. `steps` works both out.
"""

from dataclasses import replace

import numpy as np

from eigenindex.gates.measuring.readings import Count, Estimate, count_of_cells, measure
from eigenindex.gates.measuring.steps import Step
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_quantiles, count_known, rank_agreement

# The multiples of its usual change from which a cell is counted by `jumps` and by `long_jumps`.
JUMP = 4.0
_LONG_JUMP = 8.0
# The quantiles that `own_change` and `upper_jump` read.
_MOST_ENTITIES = 0.75
_NEARLY_ALL_ENTITIES = 0.92
# `other_column` tries so many, and counts none as more than so many times nearer.
_MOST_OTHER_COLUMNS = 8
_NEAREST = 1000
# Two series may cross, however many entities there are. That adds this much to its error.
_CROSSING = 0.3


@measure("cells", assumed=0.1)
def jumps(step: Step) -> Count:
    """Count the entities that jump."""
    return count_of_cells(step.jump_sizes > JUMP, step.is_followed)


@measure("cells", assumed=0.03)
def long_jumps(step: Step) -> Count:
    """Count those that jump twice as far, for columns in which short jumps are common."""
    return count_of_cells(step.jump_sizes > _LONG_JUMP, step.is_followed)


@measure("cells", assumed=5.0)
def upper_jump(step: Step) -> Estimate:
    """Give the jump that one entity in twelve exceeds, which tells more than a count among few."""
    size = column_quantiles(step.jump_sizes, _NEARLY_ALL_ENTITIES)[0]
    error = size / np.sqrt(4 * count_known(step.jump_sizes))
    return Estimate(size, error, suspects=step.jump_sizes >= size[:, None] / 2)


@measure("cells", assumed=25.0, is_erratic=True)
def largest_jump(step: Step) -> Estimate:
    """Give the largest jump of any entity."""
    return largest_of(step.jump_sizes)


@measure("cells", assumed=7.0)
def largest_change(step: Step) -> Estimate:
    """Give the largest own change, which shows a wild value also in a restless entity."""
    return replace(largest_of(step.own_changes), error=np.nan_to_num(step.resolution))


def largest_of(sizes: Matrix) -> Estimate:
    """Give each column's largest size, and suspect the cells that come to half of it."""
    largest = np.fmax.reduce(sizes, axis=1, initial=np.nan)
    return Estimate(largest, suspects=sizes >= largest[:, None] / 2)


@measure("cells", assumed=1.0)
def repeats(step: Step) -> Count:
    """Count the values that their entity has had before."""
    if step.is_correction:
        return Count(np.zeros(step.width), 0)
    is_repeated = (step.past_values == step.values).any(axis=0)
    in_sample = count_of_cells(is_repeated, step.is_followed)
    # The totals show the copy of a whole column without any sample, and from further back.
    is_copy = np.logical_or.reduce(step.copied_columns)
    # Without a sample, other totals show that it is no copy, unless rows have come or gone.
    has_only_totals = (in_sample.total == 0) & (step.before.count == step.after.count)
    has_only_totals &= ~np.isnan(step.before.signature)
    return Count(
        cases=np.where(is_copy, step.after.count, in_sample.cases),
        total=np.where(is_copy | has_only_totals, step.after.count, in_sample.total),
        suspects=is_repeated | is_copy[:, None],
    )


@measure("column", assumed=1.7)
def common_change(step: Step) -> Estimate:
    """Give the change of the median entity, which is about the logarithm of its factor."""
    return Estimate(np.abs(step.common_change), _most_entities(step.own_changes).error)


@measure("column", assumed=1.0)
def own_change(step: Step) -> Estimate:
    """Give the own change that a quarter of the changed values exceed, in the column's spread."""
    # A correction picks its few values because they are wrong, so the others must count too.
    stood_still = (step.past_values[0] == step.values) & (not step.is_correction)
    of_changed = np.where(stood_still, np.nan, step.own_changes)
    return _most_entities(of_changed / step.spread[:, None])


@measure("column", assumed=0.3, is_logarithm=True)
def other_column(step: Step) -> Estimate:
    """Give how many times nearer a column is to another's earlier values than to its own."""
    columns = np.arange(step.width)
    if not step.is_followed.any():
        return Estimate(np.full(step.width, np.nan))
    # A column that goes back to its own level of two periods ago has mended a fault.
    own = np.fmin(step.distances(columns, columns), step.distances(columns, columns, back=2))
    # In a wide table, each column is tried only against those that have moved furthest.
    others = np.argsort(-np.nan_to_num(own / step.before.sd))[:_MOST_OTHER_COLUMNS]
    nearest = np.fmin.reduce(step.distances(columns[:, None], others), axis=1)
    nearer = np.log(np.fmax(own / np.fmax(nearest, own / _NEAREST), 1))
    return Estimate(nearer, _CROSSING + 1 / np.sqrt(count_known(step.own_changes)))


def _most_entities(sizes: Matrix) -> Estimate:
    size = column_quantiles(sizes, _MOST_ENTITIES)[0]
    # This is about the standard error of that quantile, if the changes are normal.
    return Estimate(size, size * np.sqrt(1.5 / count_known(sizes)))


@measure("column", assumed=1.2, is_loss=True)
def lost_order(step: Step) -> Estimate:
    """Give 1 less the rank correlation of the entities' values with their values before."""
    correlation = rank_agreement(step.past_values[0], step.values)
    pairs: Vector = count_known(step.own_changes)
    return Estimate(1 - correlation, np.fmax(1 - correlation**2, 1 / pairs) / np.sqrt(pairs))
