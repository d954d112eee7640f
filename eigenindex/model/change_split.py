"""Splitting a change of score into indicators and model, and a change of rank into its causes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import scores_of, steps_of
from eigenindex.pca_ops.statistics.ranks import count_above


def under_old_model(
    old: Model,
    new: Model,
    before: Matrix,
    after: Matrix,
    groups: Sequence[pa.Array | None] = (None, None),
) -> tuple[Vector, Matrix]:
    """New data's scores under the old model, and each new indicator's part of the change.

    `before` and `after` are source values in each model's own columns; `before` is NaN for a
    row that is new. A value that the old model needs but cannot have (the indicator was
    dropped, say) stays as it was, so its effect counts as a change of model. `groups` are each
    side's `fill_by`. A score without additive parts has zeros for them.
    """
    place = {source: j for j, source in enumerate(new.preparation.sources)}
    theirs = np.array([place.get(source, -1) for source in old.preparation.sources])
    was_categorical, is_categorical = old.preparation.levels, new.preparation.levels
    for j, source in enumerate(old.preparation.sources):
        if (source in was_categorical) != (source in is_categorical):
            theirs[j] = -1
    shared = theirs >= 0
    raw = before.copy()
    raw[shared] = after[theirs[shared]]
    old.preparation.recode(raw, was_categorical | is_categorical)
    with np.errstate(all="ignore"):
        start = np.nan_to_num(old.centred(before.copy(), groups[0]), posinf=0.0, neginf=0.0)
        end = old.centred(raw, groups[1] or groups[0])
    end = np.where(np.isfinite(end), end, start)
    # A filled cell of a dropped indicator can move with the others; that, too, is the model's.
    counted = shared[old.preparation.origin]
    end[~counted] = start[~counted]
    parts = np.zeros(after.shape)
    if old.solution.additive:
        steps = steps_of(old.solution, start, end)
        np.add.at(parts, theirs[old.preparation.origin][counted], steps[counted])
    return scores_of(old.solution, end), parts


def split_ranks(before: Vector, as_before: Vector, after: Vector) -> list[Integers]:
    """The ranks of the rows in both: before, then after own data, others' data and the model.

    The scores are over all rows of either ranking, NaN where a row is absent. `as_before` is
    the new data under the old model.
    """
    was, now = ~np.isnan(before), ~np.isnan(after)
    both = was & now
    own_old_score_above = before[both] > as_before[both]
    return [
        1 + count_above(before[both], before[was]),
        1 + count_above(as_before[both], before[was]) - own_old_score_above,
        1 + count_above(as_before[both], as_before[now]),
        1 + count_above(after[both], after[now]),
    ]
