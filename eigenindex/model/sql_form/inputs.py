"""The first steps of the scoring SQL: reading each indicator, and checking it as a run does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.database.columns import category
from eigenindex.model.sql_form.checks import as_double, breaks_check
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import ValueRule, rules


@dataclass(frozen=True)
class Reading:
    """Two select lists. `read` is over `new_rows`, and `checked` is over the result of that.

    Together they give the indicators as r0, r1, …, after any division, and the flag `valid`.
    """

    read: list[str]
    checked: list[str]


@dataclass(frozen=True)
class _Fault:
    condition: str
    message: str


def read_indicators(
    settings: Settings, sources: Sequence[str], columns: Mapping[str, str]
) -> Reading:
    """A bad value raises an error or, under `on_invalid: exclude`, makes its row not `valid`."""
    read = []
    checked = []
    conditions = []
    for n, (name, rule) in enumerate(zip(sources, rules(settings, sources, ()), strict=True)):
        indicator = settings.indicators[name]
        if indicator.categorical:
            read.append(f"{category(columns[name])} AS r{n}")
            continue
        value = f"given{n}"
        read.append(f"{as_double(columns[name])} AS {value}")
        faults: list[_Fault] = []
        if indicator.per:
            read.append(f"{as_double(columns[indicator.per])} AS per{n}")
            above, below = rules(settings, (), [name, indicator.per])
            faults += _faults(name, value, above)
            faults += _faults(indicator.per, f"per{n}", below)
            value = f"({value} / per{n})"
        faults += _faults(name, value, rule)
        cases = []
        for fault in faults:
            if settings.on_invalid == "exclude":
                cases.append(f"WHEN {fault.condition} THEN NULL")
                conditions.append(fault.condition)
            else:
                cases.append(f"WHEN {fault.condition} THEN error({sql.text(fault.message)})")
        checked.append(f"CASE {' '.join(cases)} ELSE {value} END AS r{n}")
    for n, check in enumerate(settings.row_checks()):
        read.append(f"{breaks_check(check, settings, columns)} AS broken{n}")
        if settings.on_invalid == "exclude":
            conditions.append(f"broken{n}")
        else:
            message = sql.text(f"A row fails the check '{check.name}'")
            conditions.append(f"CASE WHEN broken{n} THEN error({message}) ELSE false END")
    # A list, since a chain of OR over hundreds of indicators would nest too deep.
    checked.append(f"NOT list_contains([{', '.join(['false', *conditions])}], true) AS valid")
    return Reading(read, checked)


def _faults(name: str, value: str, rule: ValueRule) -> Iterator[_Fault]:
    def fault(condition: str, what: str) -> _Fault:
        return _Fault(condition, f"A value of '{name}' is {what}")

    yield fault(f"isinf({value})", "infinite, or not a number")
    if rule.required:
        yield fault(f"{value} IS NULL", "missing")
    if rule.positive:
        yield fault(f"{value} <= 0", "0 or less")
    if rule.min is not None:
        yield fault(f"{value} < {sql.number(rule.min)}", f"below its min of {rule.min:g}")
    if rule.max is not None:
        yield fault(f"{value} > {sql.number(rule.max)}", f"above its max of {rule.max:g}")
    if rule.transform:
        transform = TRANSFORMS[rule.transform]
        outside = "<" if transform.closed else "<="
        condition = f"{value} {outside} {transform.bound}"
        yield fault(condition, f"outside the domain of {rule.transform}")
