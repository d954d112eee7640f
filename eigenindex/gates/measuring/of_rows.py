"""The measures of whole rows: which entities there are, and rows that are odd in many columns."""

from typing import NamedTuple

import numpy as np

from eigenindex.gates.measuring.of_changes import largest_of
from eigenindex.gates.measuring.readings import Count, Estimate, count_of_cells, measure
from eigenindex.gates.measuring.steps import Step
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.statistics.agreement import column_medians

# The chance that an entity leaves on its own is kept within these. Without the lower bound, a group
# of one could not leave a stable panel. Without the upper, no group could be missed in a survey.
_LOWEST_CHURN = 0.05
_HIGHEST_CHURN = np.exp(-1)
# A group is lost, and has not just dwindled away, if its going by chance is less likely than this.
_UNLIKELY = 0.001
# `other_row` tries so many rows.
_FURTHEST_MOVERS = 6
# No row is expected to come nearer to a past than by this share of the usual change.
_NEAREST = 0.5
# This is about the standard error of the logarithm of a distance in a single column.
_ROW_ERROR = 0.7


class LostGroup(NamedTuple):
    """A value of a grouping column that no row has any more, and how many rows had it."""

    column: str
    name: str
    rows: int


@measure("entities", assumed=0.2, is_erratic=True)
def fewer_rows(step: Step) -> Estimate:
    """Give the share of its rows by which the period falls short of the two before it."""
    # Rows that came only in the last period may have been a fault, which this one mends.
    rows_before = min((period.rows for period in step.earlier[:2] if period.rows), default=0)
    lost = np.array([max(rows_before - step.after.rows, 0)])
    return Estimate(lost / rows_before)


@measure("entities", assumed=0.2, needs_history=True)
def gone_entities(step: Step) -> Count:
    """Count the entities of the period before that are gone."""
    # The two samples may be of different shares, and only the smaller is known of both.
    looked_at = step.sample_before.draw < step.sample.share
    gone = count_of_cells(step.is_gone[None], looked_at[None])
    return Count(gone.cases, gone.total)


@measure("entities", assumed=0.5, needs_history=True)
def new_entities(step: Step) -> Count:
    """Count the entities that none of the latest periods had."""
    looked_at = step.sample.draw < step.sample_before.share
    return count_of_cells(step.is_new[None], looked_at[None])


@measure("entities", assumed=0.0)
def gone_groups(step: Step) -> Estimate:
    """Count the groups, such as regions, that have gone whole."""
    return Estimate(np.array([len(lost_groups(step)) if step.before.groups else np.nan]))


def lost_groups(step: Step) -> list[LostGroup]:
    """List the groups that are gone, and were too large for all their entities to go by chance."""
    lost = []
    for column in step.before.groups.keys() & step.after.groups.keys():
        old_sizes = step.before.groups[column]
        gone = old_sizes.keys() - step.after.groups[column]
        if not gone:
            continue
        # In a table that shrinks, only the entities that were replaced count as ordinary churn.
        churn = np.minimum(gone_entities(step).figure[0], new_entities(step).figure[0])
        churn = np.clip(np.nan_to_num(churn, nan=1.0), _LOWEST_CHURN, _HIGHEST_CHURN)
        # A group of n goes by chance with probability churn ** n, and any of them might.
        fewest_rows = np.log(_UNLIKELY / len(old_sizes)) / np.log(churn)
        lost += [
            LostGroup(column, name, old_sizes[name])
            for name in gone
            if old_sizes[name] >= fewest_rows
        ]
    return sorted(lost)


@measure("rows", assumed=0.02, needs_history=True)
def twin_rows(step: Step) -> Count:
    """Count the rows that have the very same values as another."""
    # Equal rows have equal sums under any weights, and under these no others are likely to.
    weights = np.sqrt(np.arange(2, step.width + 2))
    sums = (np.nan_to_num(step.scaled, nan=np.pi) * weights[:, None]).sum(axis=0)
    _, group, sizes = np.unique(sums, return_inverse=True, return_counts=True)
    return count_of_cells(sizes[group][None] > 1, np.logical_or.reduce(step.is_known)[None])


@measure("rows", assumed=0.5)
def stale_rows(step: Step) -> Count:
    """Count the rows that have all the values which they had in an earlier period."""
    if step.is_correction:
        return Count(np.zeros(1), 0)
    if (step.copied_columns | (step.after.count == 0)).all(axis=1).any():
        return Count(np.array([float(step.after.rows)]), step.after.rows)
    is_same = (step.past_values == step.values) | ~step.is_known
    is_stale = is_same.all(axis=1).any(axis=0, keepdims=True)
    return count_of_cells(is_stale, np.logical_or.reduce(step.is_followed)[None])


@measure("rows", assumed=5.0, is_indirect=True)
def row_jump(step: Step) -> Estimate:
    """Give the jump of the row that jumps furthest in most of its columns."""
    return largest_of(column_medians(step.jump_sizes.T)[None])


@measure("rows", assumed=1.0, is_logarithm=True)
def other_row(step: Step) -> Estimate:
    """Give how many times nearer two rows are to other rows' earlier values than to their own.

    Some row's past is always near by chance. So only the rows that have moved furthest are tried
    against each other, as those would be whose keys were mixed up.
    """
    usual = column_medians(step.usual_changes)[:, None]
    now = (step.scaled - step.common_change[:, None]) / usual
    before = step.to_scale(step.past_values[0]) / usual
    own = _mean_size(now - before)
    movers = np.argsort(-np.nan_to_num(own))[:_FURTHEST_MOVERS]
    if len(movers) < 2 or step.width < 2:
        return Estimate(np.full(1, np.nan))
    to_others = _mean_size(now[:, movers, None] - before[:, None, movers])
    nearest = np.maximum(np.fmin.reduce(to_others, axis=1), _NEAREST)
    nearer = np.log(np.maximum(own[movers] / nearest, 1))
    second_highest = -np.sort(-nearer)[1:2]
    suspects = np.zeros((1, len(own)), bool)
    suspects[0, movers] = nearer >= second_highest
    return Estimate(second_highest, _ROW_ERROR / np.sqrt(step.width), suspects)


def _mean_size(differences: Matrix) -> Matrix:
    """Give the mean size of some differences over the columns, which are the first axis."""
    sizes: Matrix = np.nansum(np.abs(differences), axis=0) / (~np.isnan(differences)).sum(axis=0)
    return sizes
