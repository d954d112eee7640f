"""The pandera schemas that input values must pass, built from the definition."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Integers, Mask, Vector
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.schemas.definition.settings import Settings

if TYPE_CHECKING:
    import pandera.polars as pa

CheckName = Literal["finite", "min", "max", "domain", "present", "positive"]


@dataclass(frozen=True)
class ValueRule:
    """What the values of a numeric column must satisfy."""

    min: float | None = None
    max: float | None = None
    transform: str | None = None
    required: bool = False
    positive: bool = False
    check: str | None = None  # for the flag of one of the `checks`, its name

    @property
    def interval(self) -> tuple[float, float]:
        """The lowest and the highest value that pass."""
        lows = [-sys.float_info.max if self.min is None else self.min]
        if entry := TRANSFORMS.get(self.transform or ""):
            lows.append(entry.bound if entry.closed else math.nextafter(entry.bound, 1))
        lows += [math.ulp(0)] if self.positive else []
        return max(lows), sys.float_info.max if self.max is None else self.max

    def column(self) -> "pa.Column":
        """The rule as a pandera column. A check's error is its `CheckName`."""
        import pandera.polars as pa

        checks = [pa.Check.in_range(-math.inf, math.inf, False, False, error="finite")]
        if self.min is not None:
            checks.append(pa.Check.ge(self.min, error="min"))
        if self.max is not None:
            checks.append(pa.Check.le(self.max, error="max"))
        if self.transform:
            entry = TRANSFORMS[self.transform]
            above = pa.Check.ge if entry.closed else pa.Check.gt
            checks.append(above(entry.bound, error="domain"))
        if self.positive:
            checks.append(pa.Check.gt(0, error="positive"))
        return pa.Column(pl.Float64, checks, nullable=not self.required)


def rules(settings: Settings, indicators: Sequence[str], side: Sequence[str]) -> list[ValueRule]:
    """The rule of each indicator, and then of each numeric side column.

    An indicator that is divided is also a side column, and its bounds hold for that.
    """
    weights, declared = settings.weight_columns(), settings.indicators
    denominators = {one.per for one in declared.values()}

    checks = {check.flag: check.name for check in settings.row_checks()}

    def rule(name: str, as_indicator: bool) -> ValueRule:
        if name in checks:
            return ValueRule(max=0, check=checks[name])
        one = declared.get(name)
        # A distance from a target is never negative, so any value can be transformed.
        transform = one.transform if one and as_indicator and not one.target else None
        if one and one.per and as_indicator:
            return ValueRule(transform=transform)
        own = ValueRule(
            *((one.min, one.max) if one else (None, None)), transform, positive=name in denominators
        )
        return replace(own, min=own.min or 0, required=True) if name in weights else own

    return [rule(name, True) for name in indicators] + [rule(name, False) for name in side]


def failures(values: Vector, rule: ValueRule) -> Iterator[tuple[CheckName, Integers]]:
    """Each failed check with the positions that fail it. NaN counts as missing."""
    import pandera.polars as pa
    from pandera.errors import SchemaErrors

    # pandera reads a name like `*` as a pattern, so it never sees users' names.
    frame = pl.DataFrame({"value": values}, nan_to_null=True)
    try:
        pa.DataFrameSchema({"value": rule.column()}).validate(frame, lazy=True)
    except SchemaErrors as errors:
        for (check,), cases in errors.failure_cases.group_by("check", maintain_order=True):
            positions = cases["index"].to_numpy().astype(np.int64)
            if check != "finite":
                positions = positions[~np.isinf(values[positions])]
            if len(positions):
                yield "present" if check == "not_nullable" else check, positions


def suspects(column_rules: Sequence[ValueRule], low: Vector, high: Vector, gaps: Mask) -> list[int]:
    """The columns that `failures` finds fault with, from their extremes and whether they have gaps.

    Every check is a bound, so a column passes exactly when its extremes do.
    """
    lowest, highest = np.array([rule.interval for rule in column_rules]).T
    required = [rule.required for rule in column_rules]
    return np.flatnonzero((low < lowest) | (high > highest) | (gaps & required)).tolist()


def wording(check: CheckName, rule: ValueRule) -> tuple[Message, Message]:
    """What is wrong with a column that fails a check, and the way out."""
    if check == "finite":
        return msg("values.infinite"), msg("values.make_null")
    if check == "domain":
        entry = TRANSFORMS[str(rule.transform)]
        closed = msg("values.from_bound", bound=entry.bound)
        fault = msg(
            "values.outside_domain",
            name=rule.transform,
            domain=closed if entry.closed else msg("values.above_bound", bound=entry.bound),
        )
        return fault, msg("values.change_transform")
    if check == "positive":
        return msg("values.denominator"), msg("values.make_null")
    way_out = msg("values.give_weights")
    if check == "present":
        return msg("values.weight_missing"), way_out
    if rule.required and check == "min" and rule.min == 0:
        return msg("values.weight_negative"), way_out
    way_out = msg("values.change_key", key=check)
    if check == "min":
        return msg("values.below_min", bound=rule.min), way_out
    return msg("values.above_max", bound=rule.max), way_out
