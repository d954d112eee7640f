"""What the gates on columns know of a step, and the form in which they report a fault.

Each measure has one entry for each indicator, and is NaN where it cannot be known. A comparison
with NaN is false, so the gates write `~(x > limit)` where they mean "not known to be above it".
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenindex.gates.snapshot import Period
from eigenindex.gates.steps import Step, UsualChanges, median_of_columns
from eigenindex.gates.thresholds import FEWEST_FOR_SHARE, ROUNDING, STRONGLY_PERSISTENT, SURE_ERRORS
from eigenindex.messages import msg, written
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import fisher, inner_range
from eigenindex.schemas.definition.operation import Gates

# A column is nearly constant if under this share of its values differ from the commonest.
_NEARLY_CONSTANT = 0.5
# A weaker rank correlation between two columns is not worth watching: it may come and go.
_STRONG_CORRELATION = 0.3


class Leniency(Enum):
    """What a step is forgiven, because of where it comes."""

    NONE = auto()
    # In a new period under `carry_forward`, a column without any value is only late.
    LATE_COLUMNS = auto()
    # A past period may have a single wild value, or a slump in a series like a growth rate.
    PAST_SWINGS = auto()


class ColumnFault(NamedTuple):
    """What a check found in one column.

    Attributes:
        column: The indicator's position.
        text: The message.
        size: How bad it is, as in `Reason`.
        rising: Whether the change is upward, for a fault that has a direction.
        holds: False if the finding only explains the column, so that no later check blames it.
    """

    column: int
    text: str
    size: float = 1.0
    rising: bool = False
    holds: bool = True


class CorrelationChanges(NamedTuple):
    """What a step did to each column's strong rank correlations with the other columns.

    Attributes:
        remaining: The share of them that remains: 0 if they are lost, and -1 if they are reversed.
            It is NaN unless the loss of at least one is significant.
        most_surely_lost: The position of the other column in the most significant loss.
    """

    remaining: Vector
    most_surely_lost: list[int]


def columns_where(mask: Mask) -> list[int]:
    """List the positions of the columns that a mask marks."""
    positions: list[int] = np.flatnonzero(mask).tolist()
    return positions


@dataclass(frozen=True, kw_only=True)
class StepEvidence:
    """A step, with all that its columns are judged against.

    Attributes:
        step: The step on trial.
        usual: The changes that are usual for this index.
        names: The indicators' names.
        gates: The definition's limits.
        leniency: What this step is forgiven.
    """

    step: Step
    usual: UsualChanges
    names: tuple[str, ...]
    gates: Gates
    leniency: Leniency

    @cached_property
    def shift_error(self) -> Vector:
        """The standard error that a shift would have if each period drew its rows afresh."""
        old = self.step.before
        new = self.step.after
        return np.sqrt(1 / old.count + (new.sd / old.sd) ** 2 / new.count)

    @cached_property
    def is_rare_event(self) -> Mask:
        """Whether so few rows differ from the rest that, by chance, none may in some period."""
        old = self.step.before
        new = self.step.after
        nearly_constant = np.fmax(old.varied, new.varied) < _NEARLY_CONSTANT
        differing_rows = np.fmax(_differing_rows(old), _differing_rows(new))
        rare: Mask = nearly_constant & (differing_rows < FEWEST_FOR_SHARE)
        return rare

    @cached_property
    def bulk_stretch(self) -> Vector:
        """The logarithm of the later spread over the earlier, leaving out zeros and both tails."""
        old = self.step.before.sample
        new = self.step.after.sample
        if not (old and new):
            return np.full(len(self.names), np.nan)
        return np.log(_bulk_spread(new.values) / _bulk_spread(old.values))

    @cached_property
    def usual_persistence(self) -> Vector:
        """The usual persistence. Without a history, that of most columns now, if it is strong."""
        usual = self.usual.persistence
        of_most_columns = median_of_columns(self.step.move.persistence)
        if of_most_columns > STRONGLY_PERSISTENT:
            return np.where(np.isnan(usual), of_most_columns, usual)
        return usual

    @cached_property
    def correlations(self) -> CorrelationChanges:
        """What became of each column's correlations with the others."""
        before = self.step.before
        after = self.step.after
        if before.correlations is None or after.correlations is None:
            return CorrelationChanges(np.full(len(self.names), np.nan), most_surely_lost=[])
        # Correlations are kept only with the first few columns, the anchors.
        anchors = min(before.correlations.shape[1], after.correlations.shape[1])
        old = before.correlations[:, :anchors]
        new = after.correlations[:, :anchors]
        with_another = np.eye(len(old), anchors) == 0
        # A correlation is exactly 0 if one of its columns is empty or constant.
        watched = (np.abs(old) >= _STRONG_CORRELATION) & with_another & (new != 0)
        # This is the slope of the new correlations on the old, through the origin.
        remaining = (old * new * watched).sum(axis=1) / (old**2 * watched).sum(axis=1)

        error = np.sqrt(_fisher_variance(before, anchors) + _fisher_variance(after, anchors))
        loss_in_errors = (fisher(old) - fisher(new)) * np.sign(old) * watched / error
        return CorrelationChanges(
            remaining=np.where(loss_in_errors.max(axis=1) > SURE_ERRORS, remaining, np.nan),
            most_surely_lost=loss_in_errors.argmax(axis=1).tolist(),
        )

    @property
    def in_period_text(self) -> str:
        """The words " in period 2020" for a message, or none for a table without periods."""
        label = self.step.after.label
        if not label:
            return ""
        return msg("when.in_period", period=label)

    def change_text(self, old: float, new: float, number_format: str = ".4g") -> str:
        """Word a figure's change, as in "from 3 (period 2019) to 5 (period 2020)"."""
        return msg(
            "gate.from_to",
            old=written(old, number_format),
            new=written(new, number_format),
            **self.step.places,
        )

    def mean_change_text(self, column: int) -> str:
        """Word the change of a column's mean."""
        return self.change_text(self.step.before.mean[column], self.step.after.mean[column])


def _differing_rows(period: Period) -> Vector:
    """Estimate how many rows of each column differ from the commonest value.

    The sample may miss the few ones of a 0/1 column, but its mean counts them exactly. Such a
    column is known by its variance, which is m(1 - m) for a mean of m.
    """
    minority = np.minimum(period.mean, 1 - period.mean)
    variance = period.sd**2 * (period.count - 1) / period.count
    is_binary = np.abs(variance - minority * (1 - minority)) < ROUNDING
    return np.where(is_binary, minority, period.varied) * period.count


def _bulk_spread(values: Matrix) -> Vector:
    return inner_range(np.where(values == 0, np.nan, values))


def _fisher_variance(period: Period, anchors: int) -> Matrix:
    """Give the sampling variance of a period's (p, anchors) correlations, on Fisher's scale."""
    # As in `Step.informative_pairs`, a nearly constant column is worth twice its differing values.
    informative = np.fmin(period.sampled, 2 * period.sampled * period.varied)
    pairs = np.minimum(informative[:, None], informative[:anchors])
    variance: Matrix = 1 / np.maximum(pairs - 3, 0)
    return variance
