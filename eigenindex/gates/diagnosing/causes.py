"""Sorting a step's odd readings into faults, each with its likeliest cause.

One fault raises many measures: a swapped column has also shifted, jumped and lost its order. Every
odd reading ends up in some fault here, so a wrong guess changes only the wording and the key that
turns the fault off.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eigenindex.gates.deciding.rule import Oddity
from eigenindex.gates.measuring import of_changes, of_rows, of_values
from eigenindex.gates.measuring.steps import Step

# A column's order is reversed if this much of it is lost, on a scale on which a shuffle loses 1.
_REVERSED = 1.4
# It is shuffled, wholly or in large part, if this much is lost.
_SHUFFLED = 0.15
# Another column's past is like a column's present if it is this many times nearer than its own.
_NEARER = 1.5
# Swaps are looked for among no more odd columns than this.
_MOST_SWAPS = 20
# A new unit changes the spread by at least this logarithm of a factor.
_NEW_UNIT = 0.3
# These describe a column as a whole, and so change when rows are lost or come twice.
_OF_THE_DISTRIBUTION = {"commonest_value", "tied_values", "mean_shift", "spread_change"}
# These show values that no row had, which a mere change of rows cannot bring.
_OF_STRANGE_VALUES = {"negatives", "out_of_range", "far_above", "far_below", "extra_decimals"}
# A column has one sign if no more than this share of its values have the other.
_FEW_OF_OTHER_SIGN = 0.1


class Cause(NamedTuple):
    """A likely cause.

    Attributes:
        gate: The key under `gates` that turns it off.
        name: Its entry under `[cause]` in the catalogue.
        witnesses: The measures that show it best, the best first.
    """

    gate: str
    name: str
    witnesses: tuple[str, ...] = ()


GROUP_GONE = Cause("group_gone", "group_gone", ("gone_groups",))
ROWS_GONE = Cause("rows_gone", "rows_gone", ("gone_entities", "fewer_rows"))
SHORT_PERIOD = Cause("new_period_rows", "new_period_rows", ("gone_entities", "fewer_rows"))
NEW_KEYS = Cause("new_keys", "new_keys", ("new_entities", "gone_entities"))
EXTRA_ROWS = Cause("extra_rows", "extra_rows", ("twin_rows", "new_entities"))
COPIED = Cause("copied", "copied", ("stale_rows", "repeats"))
EMPTY = Cause("empty", "empty", ("gaps",))
ZEROS = Cause("zeros", "zeros", ("zeros",))
SWAPPED = Cause("swapped", "swapped", ("other_column", "mean_shift"))
NEGATED = Cause("negated", "negated", ("negatives", "lost_order", "lost_correlation"))
NEW_UNIT = Cause("sd_ratio", "sd_ratio", ("spread_change", "mean_shift"))
SHIFT = Cause("shift", "shift", ("mean_shift",))
WRONG_KEYS = Cause("wrong_keys", "wrong_keys", ("jumps", "lost_order", "other_row"))
DEFAULT = Cause("values", "default", ("commonest_value", "tied_values"))
WILD_VALUES = Cause(
    "values",
    "wild_values",
    (
        "negatives",
        "jumps",
        "long_jumps",
        "largest_jump",
        "largest_change",
        "out_of_range",
        "far_above",
        "far_below",
    ),
)
WILD_ROWS = Cause("values", "wild_rows", ("long_leaps",))


@dataclass(frozen=True)
class Fault:
    """The odd readings that one cause explains.

    Attributes:
        cause: The cause.
        oddities: The readings that show it.
        echoes: Others that it probably brought about, elsewhere than where it lies.
        is_past_limit: Whether a fixed limit has found it, and not the rule.
    """

    cause: Cause
    oddities: Sequence[Oddity]
    echoes: Sequence[Oddity] = ()
    is_past_limit: bool = False

    @property
    def columns(self) -> list[int]:
        """The positions of the indicators at fault. There are none if whole rows are."""
        return sorted({oddity.column for oddity in self.oddities if oddity.measure.is_by_column})

    @property
    def witness(self) -> Oddity:
        """The reading that shows it best."""
        for name in self.cause.witnesses:
            of_measure = [oddity for oddity in self.oddities if oddity.measure.name == name]
            if of_measure:
                return max(of_measure, key=lambda oddity: oddity.figure)
        return self.oddities[0]


def diagnose(step: Step, oddities: Sequence[Oddity]) -> list[Fault]:
    """Sort all the odd readings of a step into faults, those of whole rows first."""
    if not oddities:
        return []
    direct = [oddity for oddity in oddities if not oddity.measure.is_indirect]
    echoes = [oddity for oddity in oddities if oddity.measure.is_indirect]
    if not direct:
        # The strongest of the indirect signs is taken to be where the fault is.
        echoes.sort(key=lambda oddity: (oddity.measure.is_by_column, oddity.figure))
        direct = echoes[-1:]
        echoes = echoes[:-1]

    by_cause: dict[Cause, list[Oddity]] = defaultdict(list)
    by_column: dict[int, list[Oddity]] = defaultdict(list)
    of_whole_rows = {oddity.measure.name for oddity in direct if not oddity.measure.is_by_column}
    for oddity in direct:
        if oddity.measure.is_by_column:
            by_column[oddity.column].append(oddity)
        else:
            by_cause[_cause_in_rows(step, oddity.measure.name, of_whole_rows)].append(oddity)

    swapped = _swapped_columns(step, list(by_column)[:_MOST_SWAPS])
    has_other_rows = bool(by_cause.keys() - {COPIED, ZEROS, WILD_ROWS, WRONG_KEYS})
    for column, of_column in by_column.items():
        odd = {oddity.measure.name for oddity in of_column}
        if has_other_rows and odd <= _OF_THE_DISTRIBUTION:
            echoes += of_column
        elif column in swapped:
            by_cause[SWAPPED] += of_column
        else:
            by_cause[_cause_in_column(step, column, odd)] += of_column

    faults = [Fault(cause, shown) for cause, shown in by_cause.items()]
    return [replace(fault, echoes=echoes) for fault in faults[:1]] + faults[1:]


def _cause_in_rows(step: Step, measure: str, all_odd: set[str]) -> Cause:
    """Guess why a measure of whole rows is odd, given the names of all such that are."""
    if measure == "stale_rows":
        return COPIED
    if measure == "other_row":
        return WRONG_KEYS
    if measure == "twin_rows":
        return _cause_of_twins(step)
    if measure in ("fewer_rows", "gone_entities", "new_entities", "gone_groups"):
        return _cause_of_other_entities(step, measure, all_odd)
    return WILD_ROWS


def _cause_of_twins(step: Step) -> Cause:
    twins = of_rows.twin_rows(step).suspects
    assert twins is not None
    if (step.values[:, twins[0]] == 0).mean() > 1 / 2:
        return ZEROS
    # Of rows that were loaded twice, half are under new keys.
    are_often_new = step.is_new[twins[0]].mean() > 1 / 4
    if are_often_new and 0 < step.before.rows < step.after.rows:
        return EXTRA_ROWS
    return WILD_ROWS


def _cause_of_other_entities(step: Step, measure: str, all_odd: set[str]) -> Cause:
    lost = step.before.rows - step.after.rows
    gone = of_rows.gone_entities(step).figure[0] * step.before.rows
    were_replaced = abs(lost) < gone / 2
    if were_replaced and {"gone_entities", "new_entities"} & all_odd:
        return NEW_KEYS
    if measure == "gone_groups":
        return GROUP_GONE
    if measure == "new_entities" or lost < 0:
        return EXTRA_ROWS
    rows_of_groups = sum(group.rows for group in of_rows.lost_groups(step))
    if "gone_groups" in all_odd and rows_of_groups >= lost / 2:
        return GROUP_GONE
    return ROWS_GONE if step.is_revision else SHORT_PERIOD


def _cause_in_column(step: Step, column: int, odd: set[str]) -> Cause:
    """Guess what happened to a column, given the names of its odd measures."""
    lost_order = of_changes.lost_order(step).figure[column]
    if np.isnan(lost_order) or "lost_correlation" in odd:
        lost_order = of_values.lost_correlation(step).figure[column]
    if "gaps" in odd:
        return EMPTY
    if lost_order > _REVERSED or _has_changed_sign(step, column):
        return NEGATED
    if "zeros" in odd:
        return ZEROS
    if "repeats" in odd:
        return COPIED
    if odd & {"commonest_value", "tied_values"} and _has_one_value_often(step, column):
        return DEFAULT
    if "lost_order" not in odd and odd & {"common_change", "mean_shift", "spread_change"}:
        whole_column = _cause_of_new_level(step, column)
        if whole_column:
            return whole_column
    has_same_values = not odd & _OF_STRANGE_VALUES
    if lost_order > _SHUFFLED and has_same_values and _has_kept_its_level(step, column):
        return WRONG_KEYS
    return WILD_VALUES


def _has_changed_sign(step: Step, column: int) -> bool:
    """Whether the mean has the other sign, and nearly all the values have that sign too."""
    after = step.after
    share_negative = after.negatives[column] / after.count[column]
    changed = step.before.mean[column] * after.mean[column] < 0
    return bool(changed and min(share_negative, 1 - share_negative) < _FEW_OF_OTHER_SIGN)


def _has_one_value_often(step: Step, column: int) -> bool:
    """Whether the ties are more than the single one that a slipped column has."""
    return bool(of_values.tied_values(step).cases[column] > 1)


def _has_kept_its_level(step: Step, column: int) -> bool:
    return not of_values.spread_change(step).figure[column] > _NEW_UNIT


def _cause_of_new_level(step: Step, column: int) -> Cause | None:
    """Tell a new unit from a new base. It is neither if most entities stayed as they were."""
    has_moved = step.whole_jump_sizes > of_changes.JUMP
    if step.is_followed[column].any():
        is_whole = 2 * has_moved[column].sum() > step.is_followed[column].sum()
    else:
        # One wild value changes the spread far more than the mean, and a new unit both alike.
        mean_change = abs(np.log(step.after.mean[column] / step.before.mean[column]))
        is_whole = not mean_change < of_values.spread_change(step).figure[column] / 2
    if not is_whole:
        return None
    return SHIFT if _has_kept_its_level(step, column) else NEW_UNIT


def _swapped_columns(step: Step, columns: Sequence[int]) -> set[int]:
    """Find the odd columns that have changed places with some other."""
    swapped = set()
    every_column = np.arange(step.width)
    own = step.distances(every_column, every_column)
    for column in columns:
        from_pasts = step.distances(column, every_column)
        from_presents = step.distances(every_column, column)
        is_partner = _NEARER * (from_pasts + from_presents) < own[column] + own
        is_partner &= (from_pasts < own[column]) & (from_presents < own)
        if is_partner.any():
            swapped |= {column, *np.flatnonzero(is_partner).tolist()}
    return swapped
