"""The fixed limits that a definition may set for a gate, in place of the rule.

A limit holds every step that passes it, whatever is usual for the index and however little harm it
does. Each is in the unit of one measure, and its fault is worded as that measure's.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenindex.gates.deciding.rule import Oddity, earlier_figures
from eigenindex.gates.measuring import MEASURES
from eigenindex.gates.measuring.readings import Figures, Reading
from eigenindex.gates.measuring.steps import Step
from eigenindex.pca_ops.arrays import Mask, Vector
from eigenindex.pca_ops.statistics.agreement import column_medians
from eigenindex.schemas.definition.operation import Gates

# Keeps rounding error from deciding a comparison whose sides are equal in exact arithmetic.
ROUNDING = 1e-9


class _Compared(NamedTuple):
    """A measure's figure for a step, beside the median of its earlier ones."""

    step: Step
    now: Vector
    typical: Vector


def _is_shifted(found: _Compared, limit: float) -> Mask:
    before = found.step.before
    return (np.abs(found.step.after.mean - before.mean) > limit * before.sd) & (before.sd > 0)


def _is_short(found: _Compared, limit: float) -> Mask:
    step = found.step
    return np.array(
        [not step.is_revision and step.after.rows < limit * step.before.rows - ROUNDING]
    )


def _has_fallen(found: _Compared, limit: float) -> Mask:
    """Whether the share of the rows that are no cases is under that much of the typical one."""
    return 1 - found.now < limit * (1 - found.typical)


def _has_risen(found: _Compared, limit: float) -> Mask:
    return found.now - found.typical > limit


# For each gate that takes a number, its measure and the test of whether the number is passed.
# `rows_gone` is in `ranking`, which counts those rows exactly.
_LIMITS: dict[str, tuple[str, Callable[[_Compared, float], Mask]]] = {
    "new_period_rows": ("fewer_rows", _is_short),
    "new_keys": ("new_entities", _has_fallen),
    "empty": ("gaps", _has_fallen),
    "zeros": ("zeros", _has_risen),
    "copied": ("repeats", lambda found, limit: (found.now >= limit) & (found.typical < limit)),
    "sd_ratio": ("spread_change", lambda found, limit: found.now + ROUNDING >= np.log(limit)),
    "shift": ("mean_shift", _is_shifted),
    "wrong_keys": ("lost_order", _has_risen),
}


def passed_limits(
    step: Step, readings: dict[str, Reading], history: Sequence[Figures], gates: Gates
) -> Iterator[tuple[str, list[Oddity]]]:
    """Give each gate whose fixed limit a step passes, with the readings that do."""
    for gate, (name, is_passed) in _LIMITS.items():
        limit = gates.fixed_limit(gate)
        if limit is None or name not in readings:
            continue
        reading = readings[name]
        earlier = earlier_figures(name, reading, history)
        highest = np.fmax.reduce(earlier, axis=0, initial=np.nan)
        found = _Compared(step, now=reading.figure, typical=column_medians(earlier.T))
        columns = np.flatnonzero(is_passed(found, limit)).tolist()
        if columns:
            yield gate, [Oddity(MEASURES[name], reading, at, usual=highest[at]) for at in columns]
