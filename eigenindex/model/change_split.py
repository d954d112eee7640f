"""Splitting a change of score, and a change of rank, into their causes.

Between two periods or two runs, both the data and the model may have changed. Scoring the new data
under the old model tells the two apart: the step to that score is due to the indicators, and the
rest to the model. The views of changes and the explanations are built on this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenindex.model.index import Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import scores_of, steps_of
from eigenindex.pca_ops.statistics.ranks import count_above

_DROPPED = -1  # in place of the new position of an indicator that has none


class UnderOldModel(NamedTuple):
    """New data as the old model sees it.

    Attributes:
        scores: The (n,) scores that it gives the new data.
        parts: Each new source indicator's part of the step from the old scores to those, in the
            shape of the new data. They are zeros if the old score has no additive parts.
    """

    scores: Vector
    parts: Matrix


class RankSteps(NamedTuple):
    """The ranks of some rows, as one cause of change after another is let in.

    Attributes:
        before: Their old ranks.
        after_own_data: The rank that each would have if only its own data had changed.
        after_all_data: Their ranks with everyone's new data, still under the old model.
        after_model: Their new ranks.
    """

    before: Integers
    after_own_data: Integers
    after_all_data: Integers
    after_model: Integers


def under_old_model(
    old: Model,
    new: Model,
    before: Matrix,
    after: Matrix,
    groups: Sequence[pa.Array | None] = (None, None),
) -> UnderOldModel:
    """Score new data under the old model, and share the change out among the indicators.

    A value that the old model needs but cannot have, say because the indicator was dropped, stays
    as it was. Its effect therefore counts as a change of model.

    Args:
        old: The earlier model.
        new: The later model.
        before: The rows' earlier source values, in the old model's columns. NaN for a new row.
        after: The same rows' later source values, in the new model's columns.
        groups: The rows' earlier and later values of `fill_by`, where a model has that.
    """
    groups_before, groups_after = groups
    new_position = _new_positions(old.preparation, new.preparation)
    still_there = new_position != _DROPPED
    raw = before.copy()
    raw[still_there] = after[new_position[still_there]]
    old.preparation.recode(raw, old.preparation.levels | new.preparation.levels)

    with np.errstate(all="ignore"):
        # A row without an earlier value starts from the center.
        start = np.nan_to_num(old.centred(before.copy(), groups_before), posinf=0.0, neginf=0.0)
        end = old.centred(raw, groups_after or groups_before)
    end = np.where(np.isfinite(end), end, start)
    # A filled cell of a dropped indicator can move with the others. That, too, is the model's.
    source_of_column = old.preparation.origin
    counted = still_there[source_of_column]
    end[~counted] = start[~counted]

    parts = np.zeros(after.shape)
    if old.solution.additive:
        steps = steps_of(old.solution, start, end)
        # The dummies of a categorical indicator all add to its one part.
        np.add.at(parts, new_position[source_of_column][counted], steps[counted])
    return UnderOldModel(scores_of(old.solution, end), parts)


def split_ranks(before: Vector, as_before: Vector, after: Vector) -> RankSteps:
    """Trace the rank of each row that is in both rankings from the old to the new.

    The three arguments cover all the rows of either ranking, with NaN where a row is absent.

    Args:
        before: The old scores.
        as_before: The scores of the new data under the old model.
        after: The new scores.

    Example:
        The last row improves enough to pass the second, but the second improves as well.

        >>> scores = np.array([3.0, 2.8, 2.5])
        >>> steps = split_ranks(np.array([3.0, 2.0, 1.0]), as_before=scores, after=scores)
        >>> [int(ranks[-1]) for ranks in steps]
        [3, 2, 3, 3]
    """
    in_old = ~np.isnan(before)
    in_new = ~np.isnan(after)
    in_both = in_old & in_new
    # A row's new score is placed among the old scores of the others, so its own must not count.
    own_old_score_above = before[in_both] > as_before[in_both]
    return RankSteps(
        before=1 + count_above(before[in_both], before[in_old]),
        after_own_data=1 + count_above(as_before[in_both], before[in_old]) - own_old_score_above,
        after_all_data=1 + count_above(as_before[in_both], as_before[in_new]),
        after_model=1 + count_above(after[in_both], after[in_new]),
    )


def _new_positions(old: Preparation, new: Preparation) -> Integers:
    """Find each old source indicator among the new ones.

    One that has become categorical, or has ceased to be, counts as dropped.
    """
    position_of = {
        source: position
        for position, source in enumerate(new.sources)
        if (source in old.levels) == (source in new.levels)
    }
    return np.array([position_of.get(source, _DROPPED) for source in old.sources])
