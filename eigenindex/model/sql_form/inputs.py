"""The first steps of the scoring SQL: reading each indicator, and validating it as a run does.

The conditions are derived from the pandera checks in `schemas.inputs`. Their error messages are in
English only, since DuckDB raises them long after the run, wherever the query is used.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.database.columns import category
from eigenindex.model.sql_form.checks import as_double, breaks_check
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import Bound, Fault, ValueRule, rules

# If a value is beyond several bounds, the error names the first of these.
_ORDER_OF_BOUNDS: tuple[Fault, ...] = ("positive", "min", "max", "domain")


@dataclass(frozen=True)
class Reading:
    """Two select lists, which together give the indicators r0, r1, … and the flag `valid`.

    Attributes:
        read: Selects from `new_rows` what is needed of each row.
        checked: Selects from the result of that. An indicator is then validated, and divided by
            any `per`.
    """

    read: list[str]
    checked: list[str]


@dataclass(frozen=True)
class _Refusal:
    """SQL that is true for a bad row, and what the error says."""

    condition: str
    message: str

    @property
    def error(self) -> str:
        return f"error({sql.text(self.message)})"


def read_indicators(
    settings: Settings, sources: Sequence[str], columns: Mapping[str, str]
) -> Reading:
    """Write the SQL that reads and validates the indicators of `new_rows`.

    A bad value or a failed check raises an error. Under `on_invalid: exclude` it makes its row not
    `valid` instead.

    Args:
        settings: They give the rules.
        sources: The indicators, in the model's order.
        columns: SQL for each column that the settings name.
    """
    excludes = settings.on_invalid == "exclude"
    read = []
    checked = []
    invalid_if = []
    indicator_rules = rules(settings, indicators=sources, side=())
    for place, (name, rule) in enumerate(zip(sources, indicator_rules, strict=True)):
        indicator = settings.indicators[name]
        if indicator.categorical:
            read.append(f"{category(columns[name])} AS r{place}")
            continue
        value = f"given{place}"
        read.append(f"{as_double(columns[name])} AS {value}")
        faults = []
        if indicator.per:
            denominator = f"per{place}"
            read.append(f"{as_double(columns[indicator.per])} AS {denominator}")
            # Both are checked as the source has them, and their quotient afterwards.
            operands = [name, indicator.per]
            numerator_rule, denominator_rule = rules(settings, indicators=(), side=operands)
            faults += _faults(name, value, numerator_rule)
            faults += _faults(indicator.per, denominator, denominator_rule)
            value = f"({value} / {denominator})"
        faults += _faults(name, value, rule)
        if excludes:
            cases = [f"WHEN {fault.condition} THEN NULL" for fault in faults]
            invalid_if += [fault.condition for fault in faults]
        else:
            cases = [f"WHEN {fault.condition} THEN {fault.error}" for fault in faults]
        checked.append(f"CASE {' '.join(cases)} ELSE {value} END AS r{place}")

    for place, check in enumerate(settings.row_checks()):
        fault = _Refusal(f"broken{place}", f"A row fails the check '{check.name}'")
        read.append(f"{breaks_check(check, settings, columns)} AS {fault.condition}")
        if excludes:
            invalid_if.append(fault.condition)
        else:
            invalid_if.append(f"CASE WHEN {fault.condition} THEN {fault.error} ELSE false END")

    # A list, since a chain of OR over hundreds of indicators would nest too deep.
    checked.append(f"NOT list_contains([{', '.join(['false', *invalid_if])}], true) AS valid")
    return Reading(read, checked)


def _faults(name: str, value: str, rule: ValueRule) -> list[_Refusal]:
    """Give each way in which a value, given as SQL, can break its rule."""
    subject = f"A value of '{name}' is"
    faults = [_Refusal(f"isinf({value})", f"{subject} infinite, or not a number")]
    if rule.required:
        faults.append(_Refusal(f"{value} IS NULL", f"{subject} missing"))
    bounds = {bound.fault: bound for bound in rule.bounds}
    for fault in _ORDER_OF_BOUNDS:
        if fault in bounds:
            bound = bounds[fault]
            faults.append(_Refusal(_is_beyond(value, bound), f"{subject} {_words(bound, rule)}"))
    return faults


def _is_beyond(value: str, bound: Bound) -> str:
    comparison = "<" if bound.is_lower else ">"
    if not bound.is_closed:
        comparison += "="
    # A user's limit must keep every bit. Ours are small whole numbers.
    if bound.fault in ("min", "max"):
        return f"{value} {comparison} {sql.number(bound.limit)}"
    return f"{value} {comparison} {bound.limit}"


def _words(bound: Bound, rule: ValueRule) -> str:
    return {
        "positive": "0 or less",
        "min": f"below its min of {bound.limit:g}",
        "max": f"above its max of {bound.limit:g}",
        "domain": f"outside the domain of {rule.transform}",
    }[bound.fault]
