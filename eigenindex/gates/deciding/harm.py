"""How far some suspect cells move a ranking. An oddity that hardly moves it is only a note.

The rows are scored twice: as they are, and with usual values in the suspect cells. A cell's usual
value is its entity's latest earlier one.
"""

from typing import NamedTuple

import numpy as np

from eigenindex.gates.deciding.closer_look import Look
from eigenindex.gates.measuring.steps import Step
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.composite.scoring import scores_of

# A move by a tenth of the ranking is harm. The usual values are only a guess at the right ones, so
# half of that is enough.
_HARMFUL_MOVE = 0.05
# A row at an end of the ranking cannot move further, and a fault in every row may move none. But a
# score that changes by this many standard deviations changes grades, and any later fit.
_HARMFUL_SHIFT = 0.5
# A value that was not updated is taken to be off by this many of its usual changes.
_MISSED_CHANGES = 2.0
# A column is constant if its standard deviation is under this share of the fitted one.
_ROUNDING = 1e-9


class Harm(NamedTuple):
    """What suspect cells do to the ranking.

    Attributes:
        moves: For each row, the share of the ranking by which it moves.
        shifts: For each row, the change of its score, in standard deviations of the scores.
    """

    moves: Vector
    shifts: Vector

    def is_serious(self, sensitivity: float) -> bool:
        """Whether it is enough to hold a run."""
        sizes = np.fmax(self.moves / _HARMFUL_MOVE, self.shifts / _HARMFUL_SHIFT)
        return bool((sizes * sensitivity >= 1).any())


def is_many_rows(share: float, rows: int, sensitivity: float) -> bool:
    """Whether this share of so many rows, by coming or going, moves the others too far."""
    # Half a row is not counted, so that one entity may leave a ranking of a dozen.
    return (share - 1 / (2 * rows)) * sensitivity >= _HARMFUL_MOVE


def weigh(
    look: Look, model: Model, suspects: Mask, sensitivity: float, *, is_refitted: bool
) -> Harm:
    """Score a period's rows with and without their (p, n) suspect cells.

    A model that `is_refitted` has learned from the fault, and may have taken the weight off a
    column that looks like noise. That is a harm in itself, so equal weights are tried as well.
    """
    usual = usual_values(look.step, look.inputs)
    mended = np.where(suspects & ~np.isnan(usual), usual, look.inputs)
    as_loaded = model.centred(look.inputs.copy(), look.groups)
    as_usual = model.centred(mended, look.groups)
    # Rows that were added to the sample for a closer look would crowd the ends of the ranking.
    in_sample = look.step.sample.draw < look.step.sample.share
    harms = [
        _harm(scores_of(model.solution, as_loaded), scores_of(model.solution, as_usual), in_sample)
    ]
    if is_refitted:
        sd = as_usual[:, in_sample].std(axis=1)
        weights = model.signs / np.where(sd > _ROUNDING * model.solution.sd, sd, np.inf)
        harms.append(_harm(weights @ as_loaded, weights @ as_usual, in_sample))
    serious = [harm for harm in harms if harm.is_serious(sensitivity)]
    return max(serious, key=lambda harm: harm.moves.max(), default=harms[0])


def _harm(scores: Vector, usual_scores: Vector, in_sample: Mask) -> Harm:
    moves = np.abs(_shares_below(scores, in_sample) - _shares_below(usual_scores, in_sample))
    shifts = np.abs(scores - usual_scores) / np.std(usual_scores[in_sample])
    # A row that cannot be scored one way or the other is taken to be harmed.
    return Harm(moves, np.nan_to_num(shifts, nan=_HARMFUL_SHIFT, posinf=_HARMFUL_SHIFT))


def usual_values(step: Step, inputs: Matrix) -> Matrix:
    """Guess what each of a step's (p, n) cells would hold if nothing were wrong with it."""
    usual = np.full(inputs.shape, np.nan)
    for earlier in step.past_values:
        usual = np.where(np.isnan(usual), earlier, usual)
    # If that is what the cell holds, it may be stale. Half of such cells go up, and half go down.
    directions = np.where(np.arange(inputs.shape[1]) % 2, 1.0, -1.0)
    missed = _MISSED_CHANGES * directions * step.usual_changes
    usual = np.where(usual == inputs, step.from_scale(step.to_scale(inputs) + missed), usual)
    # Without a past, the right value is put a standard deviation above or below the mean.
    for period in (step.before, step.after):
        anywhere = period.mean[:, None] + directions * period.sd[:, None]
        # A transform such as the logarithm could not take a guess below 0.
        anywhere = np.where(
            (anywhere <= 0) & (step.after.low >= 0)[:, None], period.mean[:, None] / 2, anywhere
        )
        usual = np.where(np.isnan(usual), anywhere, usual)
    return usual


def _shares_below(scores: Vector, in_sample: Mask) -> Vector:
    """Give for each score the share of the sample's that are lower."""
    ascending = np.sort(scores[in_sample])
    shares: Vector = ascending.searchsorted(scores) / max(len(ascending), 1)
    return shares
