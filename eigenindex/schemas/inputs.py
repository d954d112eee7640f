"""The rules for the keys and values of a source, stated once, as pandera columns.

Everything else is derived from these columns: the schema that users get from `input_schema`, the
verdict of a run's first pass, the intervals by which `on_invalid: exclude` sets rows aside, and
the conditions in the scoring SQL.

pandera is imported inside the functions, so that a run which finds its input unchanged does
without it.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

import numpy as np
import polars as pl

from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.verdicts import errors_of

if TYPE_CHECKING:
    import pandera.polars as pa

# The ways in which a value can fail. Each but "present" is the `error` of a pandera check.
Fault = Literal["finite", "min", "max", "domain", "present", "positive"]

# pandera reads a name like `*` as a pattern, so a run never shows it the users' names.
_VALUE = "value"


class Interval(NamedTuple):
    """The lowest and the highest value that pass a rule."""

    lowest: float
    highest: float


@dataclass(frozen=True, kw_only=True)
class Bound:
    """One side of a pandera check, in a form that NumPy and SQL can apply.

    Attributes:
        fault: What is wrong with a value beyond it.
        limit: Where it lies.
        is_lower: Whether the values that pass lie above it.
        is_closed: Whether the limit itself passes.
    """

    fault: Fault
    limit: float
    is_lower: bool
    is_closed: bool

    @property
    def last_passing(self) -> float:
        """The value nearest to the limit that passes."""
        if self.is_closed:
            return self.limit
        if self.is_lower:
            return math.nextafter(self.limit, math.inf)
        return math.nextafter(self.limit, -math.inf)


@dataclass(frozen=True, kw_only=True)
class ValueRule:
    """What the values of one numeric column must satisfy. Every value must also be finite.

    >>> ValueRule(min=-5, max=100, transform="sqrt").interval
    Interval(lowest=0.0, highest=100.0)

    Attributes:
        min: The lowest value allowed, if there is one.
        max: The highest.
        transform: The transform in whose domain each value must lie.
        required: Whether a gap is a fault, as it is in a weight.
        positive: Whether each value must be above 0, as a denominator must.
        check: If the column marks the rows that break one of the `checks`, that check's name.
    """

    min: float | None = None
    max: float | None = None
    transform: str | None = None
    required: bool = False
    positive: bool = False
    check: str | None = None

    def column(self) -> "pa.Column":
        """State the rule as a pandera column."""
        return self._column(self.min, self.max)

    def _column(
        self, minimum: float | pl.Expr | None, maximum: float | pl.Expr | None
    ) -> "pa.Column":
        import pandera.polars as pa

        finite = pa.Check.in_range(
            -math.inf, math.inf, include_min=False, include_max=False, error="finite"
        )
        checks = [finite]
        if self.min is not None:
            checks.append(pa.Check.ge(minimum, error="min"))
        if self.max is not None:
            checks.append(pa.Check.le(maximum, error="max"))
        if self.transform:
            transform = TRANSFORMS[self.transform]
            above = pa.Check.ge if transform.closed else pa.Check.gt
            checks.append(above(transform.bound, error="domain"))
        if self.positive:
            checks.append(pa.Check.gt(0, error="positive"))
        return pa.Column(pl.Float64, checks, nullable=not self.required)

    @property
    def bounds(self) -> tuple[Bound, ...]:
        """The bounds that the pandera checks set."""
        return _bounds(self)

    @property
    def interval(self) -> Interval:
        """The values that pass the pandera checks."""
        return _interval(self)


@cache
def _bounds(rule: ValueRule) -> tuple[Bound, ...]:
    """Read the bounds off a rule's pandera checks. Thousands of columns may share one rule."""
    bounds = []
    for check in rule.column().checks:
        given = check.statistics
        is_closed = check.name.endswith("or_equal_to")
        for side in ("min", "max"):
            if f"{side}_value" in given:
                bound = Bound(
                    fault=check.error,
                    limit=given[f"{side}_value"],
                    is_lower=side == "min",
                    is_closed=given.get(f"include_{side}", is_closed),
                )
                bounds.append(bound)
    return tuple(bounds)


@cache
def _interval(rule: ValueRule) -> Interval:
    lowest = max(bound.last_passing for bound in rule.bounds if bound.is_lower)
    highest = min(bound.last_passing for bound in rule.bounds if not bound.is_lower)
    return Interval(float(lowest), float(highest))


def rules(settings: Settings, indicators: Sequence[str], side: Sequence[str]) -> list[ValueRule]:
    """Give the rule of each indicator, and then of each numeric side column.

    An indicator with `per` appears in both lists. Its `min` and `max` hold for the side column,
    which is as the source has it, and its transform for the quotient.
    """
    weights = settings.weight_columns()
    denominators = {indicator.per for indicator in settings.indicators.values()}
    check_names = {check.flag: check.name for check in settings.row_checks()}

    def as_in_source(name: str, transform: str | None = None) -> ValueRule:
        if name in check_names:
            return ValueRule(max=0, check=check_names[name])
        rule = ValueRule(transform=transform, positive=name in denominators)
        indicator = settings.indicators.get(name)
        if indicator and (indicator.min is not None or indicator.max is not None):
            rule = replace(rule, min=indicator.min, max=indicator.max)
        if name in weights:
            rule = replace(rule, min=rule.min or 0, required=True)
        return rule

    def as_indicator(name: str) -> ValueRule:
        indicator = settings.indicators[name]
        # A distance from a target is never negative, so any value can be transformed.
        transform = None if indicator.target else indicator.transform
        if indicator.per:
            return ValueRule(transform=transform)
        return as_in_source(name, transform)

    return [*map(as_indicator, indicators), *map(as_in_source, side)]


def key_schema(names: Sequence[str], not_text: Collection[str] = ()) -> "pa.DataFrameSchema":
    """State the rule for the columns that identify a row: none is blank, and no two rows agree.

    Args:
        names: The columns, which may be of any type.
        not_text: Those that are known to hold no text, which spares them a check.
    """
    import pandera.polars as pa

    columns = {name: pa.Column() for name in names}
    for name in set(names).difference(not_text):
        columns[name].checks.append(pa.Check(_is_not_blank, error="blank"))
    return pa.DataFrameSchema(columns, unique=list(names))


def _is_not_blank(data: "pa.PolarsData") -> pl.LazyFrame | bool:
    """Refuse empty text. pandera itself refuses NULL and NaN in a column that is not nullable."""
    if data.lazyframe.collect_schema()[data.key] not in (pl.String, pl.Categorical, pl.Enum):
        return True
    return data.lazyframe.select(pl.col(data.key).cast(pl.String) != "")


def failing_columns(column_rules: Sequence[ValueRule], cells: Matrix) -> list[int]:
    """Validate some cells of every column with pandera, and give the places of those that fail.

    pandera takes over a millisecond for a column, however short, and a table may have 50,000. So
    all columns whose rules have the same checks are stacked into one, with each cell's own `min`
    and `max` beside it.

    >>> cells = np.array([[1.0, 2.0], [1.0, 2.0], [1.0, np.nan]])
    >>> failing_columns([ValueRule(max=5), ValueRule(max=1), ValueRule(required=True)], cells)
    [1, 2]

    Args:
        column_rules: The rule of each of p columns.
        cells: A (p, n) array, in which NaN is a gap.
    """
    alike = defaultdict(list)
    for place, rule in enumerate(column_rules):
        has_limits = (rule.min is not None, rule.max is not None)
        alike[has_limits, rule.transform, rule.required, rule.positive].append(place)
    failing = []
    for places in alike.values():
        stacked = _failing_when_stacked([column_rules[place] for place in places], cells[places])
        failing += [places[position] for position in stacked]
    return sorted(failing)


def _failing_when_stacked(column_rules: Sequence[ValueRule], cells: Matrix) -> list[int]:
    """Do the work of `failing_columns` for rules that differ only in their `min` and `max`."""
    length = cells.shape[1]
    stacked = {_VALUE: cells.ravel()}
    for limit in ("min", "max"):
        if getattr(column_rules[0], limit) is not None:
            limits = np.array([getattr(rule, limit) for rule in column_rules], float)
            stacked[limit] = np.repeat(limits, length)
    column = column_rules[0]._column(pl.col("min"), pl.col("max"))
    cases = _failure_cases(column, stacked)
    if cases is None:
        return []
    return sorted(set(cases["index"] // length))


def failures(values: Vector, rule: ValueRule) -> Iterator[tuple[Fault, Integers]]:
    """Validate one column with pandera, and give each fault with the positions that have it.

    NaN is a gap. An infinity counts only as "finite", though it also lies beyond some bound.
    """
    cases = _failure_cases(rule.column(), {_VALUE: values})
    if cases is None:
        return
    for (error,), cases_of_check in cases.group_by("check", maintain_order=True):
        fault = cast(Fault, error)
        if error == "not_nullable":
            fault = "present"
        positions = cases_of_check["index"].to_numpy().astype(np.int64)
        if fault != "finite":
            positions = positions[~np.isinf(values[positions])]
        if len(positions):
            yield fault, positions


def _failure_cases(column: "pa.Column", arrays: Mapping[str, Vector]) -> pl.DataFrame | None:
    """Give pandera's table of the values that fail, with their `check` and `index`, if any do."""
    import pandera.polars as pa

    frame = pl.DataFrame(arrays, nan_to_null=True)
    errors = errors_of(pa.DataFrameSchema({_VALUE: column}), frame)
    if errors is None:
        return None
    cases: pl.DataFrame = errors.failure_cases
    return cases


class FaultText(NamedTuple):
    """What is wrong with a column, as the rest of a sentence about it, and what to do."""

    fault: Message
    way_out: Message


def fault_text(fault: Fault, rule: ValueRule) -> FaultText:
    """Put a fault of a column with this rule into words."""
    if fault == "finite":
        return FaultText(msg("values.infinite"), msg("values.make_null"))
    if fault == "domain":
        return FaultText(_outside_domain(str(rule.transform)), msg("values.change_transform"))
    if fault == "positive":
        return FaultText(msg("values.denominator"), msg("values.make_null"))
    if fault == "present":
        return FaultText(msg("values.weight_missing"), msg("values.give_weights"))
    if fault == "min" and rule.required and rule.min == 0:
        return FaultText(msg("values.weight_negative"), msg("values.give_weights"))
    way_out = msg("values.change_key", key=fault)
    if fault == "min":
        return FaultText(msg("values.below_min", bound=rule.min), way_out)
    return FaultText(msg("values.above_max", bound=rule.max), way_out)


def _outside_domain(name: str) -> Message:
    transform = TRANSFORMS[name]
    if transform.closed:
        domain = msg("values.from_bound", bound=transform.bound)
    else:
        domain = msg("values.above_bound", bound=transform.bound)
    return msg("values.outside_domain", name=name, domain=domain)
