"""How `explain` writes ranks, moments, amounts and the values of indicators."""

from eigenindex.messages import listed, msg, written
from eigenindex.messages.language import Number
from eigenindex.report.blocks import significant
from eigenindex.report.explain.entity_profile import EntityProfile, Value

# A part of a score, or a change of one, that is no larger than this is only rounding error.
NEGLIGIBLE = 1e-10
# A table lists this many indicators, which is about a screen, and adds up the rest in one row.
_MOST_INDICATORS = 30
_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


def ordinal(number: int) -> str:
    """A rank in a sentence.

    >>> ordinal(1), ordinal(12), ordinal(23)
    ('1st', '12th', '23rd')
    """
    ending = _ORDINAL_ENDINGS.get(number % 10, "th")
    if number % 100 in (11, 12, 13):
        ending = "th"
    return msg(f"ordinal.{ending}", number=number)


def moment(profile: EntityProfile, beside: EntityProfile | None = None) -> str:
    """A profile's period, or its run if it has none. Both, beside a profile from another run."""
    run_id = profile.stored.run.run_id
    if not profile.period:
        return msg("when.run", run=run_id)
    if beside and beside.stored.run.run_id != run_id:
        return msg("explain.period_in_run", period=profile.period, run=run_id)
    return profile.period


def amount(change: float) -> str:
    """The size of a change of score: two decimals or, if it is tiny, two significant digits.

    >>> amount(-1.234), amount(0.000456)
    ('1.23', '0.00046')
    """
    size = abs(change)
    if size >= 0.01:
        return Number(f"{size:,.2f}")
    return Number(significant(float(f"{size:.2g}")))


def bare_value(value: Value) -> str:
    """An indicator's value without a unit."""
    if value is None:
        return msg("explain.missing")
    if isinstance(value, float):
        return Number(written(value, ",.8g"))
    return value


def marked(profile: EntityProfile, indicator: str, text: str) -> str:
    """The text of a value, with a mark if that was filled in or capped."""
    marks = profile.marks[indicator]
    if not marks:
        return text
    return msg("naming.marked", value=text, mark=listed(marks))


def observed_value(profile: EntityProfile, indicator: str, value: Value) -> str:
    """An indicator's value after any division, with its unit and marks."""
    text = bare_value(value)
    unit = profile.names.unit(indicator)
    if unit and value is not None:
        text = msg("phrase.with_unit", value=text, unit=unit)
    return marked(profile, indicator, text)


def largest_parts(parts: dict[str, float]) -> list[tuple[str, float]]:
    """The indicators and their parts, largest in size first. If many, one row sums the rest."""
    by_size = sorted(parts, key=lambda name: -abs(parts[name]))
    rows = [(name, parts[name]) for name in by_size[:_MOST_INDICATORS]]
    rest = by_size[_MOST_INDICATORS:]
    if rest:
        total = sum(parts[name] for name in rest)
        rows.append((msg("explain.other_indicators", count=len(rest)), total))
    return rows
