"""The one rule: a reading is odd if it is surely well above the highest of its own history.

The rule treats every measure alike, and all of its numbers are here. They were set on the drill in
tests/reference/test_drill.py, to hold as many broken loads as they can at one false alarm in a
hundred real updates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenindex.gates.measuring import MEASURES
from eigenindex.gates.measuring.readings import Figures, Measure, Reading
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_quantiles, count_known

# What is usual is told by this many steps: two years of months, and one more.
MOST_REMEMBERED_STEPS = 25

# Real data set new records. After a long history, a reading may be this many times the highest.
_MARGIN = 1.5
# The same for an erratic measure.
_ERRATIC_MARGIN = 3.0
# One wild step must not blind a measure for years. So what goes beyond the first margin is taken of
# this quantile of the history, and not of its highest figure.
_OFTEN = 0.9
# A share has no room for such a margin near 1. It may go this much of the remaining way.
_ROOM = 0.6
# A short history has had less chance to show its extremes. The margin grows by this share of
# itself, divided by one more than the number of earlier readings.
_SHORT_HISTORY = 0.6
# A reading must pass its limit by this many standard errors, so that chance does not explain it.
_SURE_ERRORS = 1.6
# That holds for a table of up to so many indicators.
_FEW_COLUMNS = 8


@dataclass(frozen=True)
class Oddity:
    """A reading that is unlike its history in one column, or in the rows as a whole.

    Attributes:
        measure: What was read.
        reading: Its reading of all the columns.
        column: The odd one among them. It is 0 for a measure that has a single figure.
        usual: The highest earlier figure there, or NaN if there is none.
    """

    measure: Measure
    reading: Reading
    column: int
    usual: float

    @property
    def figure(self) -> float:
        """The odd figure."""
        return float(self.reading.figure[self.column])


def oddities(
    readings: dict[str, Reading], history: Sequence[Figures], sensitivity: float
) -> list[Oddity]:
    """Compare a step's readings with the figures that their measures gave for other steps.

    Args:
        readings: Those of the step on trial, by the names of their measures.
        history: The figures of the steps that show what is usual.
        sensitivity: How far each limit lies above the highest figure is divided by this.
    """
    found = []
    for name, reading in readings.items():
        measure = MEASURES[name]
        figures = earlier_figures(name, reading, history)
        highest = np.fmax.reduce(figures, axis=0, initial=np.nan)
        known = (~np.isnan(figures)).sum(axis=0)
        limit = _limit(measure, reading, figures, sensitivity)
        is_odd = reading.errors_above(limit) > _sure_errors(len(limit))
        if measure.needs_history:
            is_odd &= known > 0
        for column in np.flatnonzero(is_odd).tolist():
            found.append(Oddity(measure, reading, column, usual=highest[column]))
    return found


def earlier_figures(name: str, reading: Reading, history: Sequence[Figures]) -> Matrix:
    """Give the figures that a measure has in a history, with a row for each step."""
    earlier = [figures[name] for figures in history if name in figures]
    return np.reshape(earlier, (len(earlier), len(reading.figure)))


def _sure_errors(columns: int) -> float:
    """Give the standard errors that rule out chance, which has more tries in a wider table."""
    more_tries = max(columns / _FEW_COLUMNS, 1)
    return float(np.sqrt(_SURE_ERRORS**2 + 2 * np.log(more_tries)))


def _limit(measure: Measure, reading: Reading, figures: Matrix, sensitivity: float) -> Vector:
    """Give the most that a reading may be, after the (steps, columns) earlier figures."""
    known = count_known(figures.T)
    # This is 1 without any earlier figure, and falls toward 0.
    ignorance = 1 / (1 + known)
    # What has never been counted may yet be as common as one case in all the rows seen so far.
    least = reading.resolution * ignorance
    highest, often = column_quantiles(figures.T, 1, _OFTEN)
    usual = np.fmax(highest, least)
    margin = _ERRATIC_MARGIN if measure.is_erratic else _MARGIN
    widened_margin = margin * (1 + _SHORT_HISTORY * ignorance)
    assumed = measure.assumed * ignorance
    if measure.is_exact:
        # What no row has ever had, such as a gap, is odd in however few rows.
        assumed = np.where(highest == 0, 0, assumed)
    with_margin = np.fmax(widened_margin * np.fmax(often, least), _MARGIN * usual)
    allowance = with_margin - usual + assumed
    room = (reading.ceiling - usual) * (_ROOM + assumed)
    limit: Vector = usual + np.fmin(allowance, room) / sensitivity
    return limit
