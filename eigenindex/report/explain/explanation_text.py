"""An explanation in sentences and small tables."""

import math
from collections.abc import Iterator
from typing import Any

from eigenindex.messages import joined, listed, msg, written
from eigenindex.messages.language import Number
from eigenindex.report.blocks import significant
from eigenindex.report.explain.entity_profile import Goal, Standing, Value
from eigenindex.report.explain.explanation import Explanation
from eigenindex.report.explain.treated_cells import reshaped_note
from eigenindex.report.summary import SummaryTable, headings

Told = Iterator[str | SummaryTable]
_MOST_INDICATORS = 30
_NOTHING = 1e-10


def account(found: Explanation) -> Told:
    """How an entity moved, where it stands, and what holds it back."""
    after = found.after
    if found.before and found.change and found.parts is not None:
        yield from _change(found, found.before, found.change, found.parts)
    yield _place(found)
    yield from _drawbacks(after)
    if pillars := [
        ("  " * depth + name, score, rank) for name, depth, score, rank in after.pillars
    ]:
        yield SummaryTable(msg("explain.pillars"), headings("pillar", "score", "rank"), pillars)
    yield _parts(after)
    reshaped = reshaped_note(after.names, after.fitted.sources)
    if reshaped:
        yield reshaped
    if found.note:
        yield found.note


def _drawbacks(standing: Standing) -> Told:
    """The indicators that count against an entity most, beside the average fitted row."""
    sign = 1 if standing.high_is_bad else -1
    harms = [(sign * gain, name) for name, gain in standing.against_the_average.items()]
    harms.sort(key=lambda harm: (-harm[0], harm[1]))
    largest = [
        msg("phrase.with_figure", name=standing.names.observed(name), figure=_amount(harm))
        for harm, name in harms[:3]
        if harm > _NOTHING
    ]
    if not largest:
        return
    average = msg("explain.the_average")
    if (
        standing.model.rows != standing.among[0]
        or standing.fitted.run_id != standing.stored.run.run_id
    ):
        average = msg("explain.the_fitted_average")
    if standing.high_is_bad:
        yield msg("explain.raises", average=average, which=listed(largest))
    else:
        yield msg("explain.costs", average=average, which=listed(largest))


def _place(found: Explanation) -> str:
    after, (ranked, median) = found.after, found.after.among
    place = msg(
        "explain.place",
        entity=found.entity,
        rank=ordinal(after.rank),
        ranked=ranked,
        when=_when(after),
        score=significant(after.score),
        median=significant(median),
    )
    grade = after.own.get("grade")
    return joined(
        place,
        msg("explain.has_grade", grade=grade) if grade else None,
        msg("methods.high_is_bad") if after.high_is_bad else None,
    )


def _parts(after: Standing) -> SummaryTable:
    (parts, constant), values, ranks = after.contributions, after.values, after.ranks
    rows: list[tuple[Any, ...]] = []
    for name, part in _largest(parts or after.against_the_average):
        place = name in ranks and msg("explain.rank_of", rank=ranks[name][0], of=ranks[name][1])
        value = _value(after, name, values[name]) if name in values else ""
        rows.append((after.names.observed(name), value, part, place or ""))
    if constant:
        rows.append((msg("page.constant"), "", constant, ""))
    tree, title, last = after.model.solution.tree, msg("explain.parts"), "contribution"
    if not parts:
        title, last = msg("explain.no_parts"), "against_average"
    elif tree and tree.aggregate == "geometric":
        title = msg("explain.log_parts")
    return SummaryTable(title, headings("indicator", "value", last, "rank"), rows)


def advice(found: Explanation, goal: str) -> Told:
    """What each indicator alone would have to be for a rank or a grade."""
    after = found.after
    target = after.goal(goal)
    yield _place(found)
    if after.has_reached(target):
        if after.high_is_bad:
            yield msg("explain.no_worse_already", goal=target.name)
        else:
            yield msg("explain.there_already", goal=target.name)
        return
    if after.high_is_bad:
        # The goal is the float just under the score that has to be passed.
        to_pass = math.nextafter(target.score, math.inf)
        yield msg("explain.takes_less", goal=target.name, score=significant(to_pass))
    else:
        yield msg("explain.takes_score", goal=target.name, score=significant(target.score))
    yield _needs(after, target)
    if after.model.preparation.per:
        yield msg("explain.before_division")


def _needs(standing: Standing, goal: Goal) -> SummaryTable:
    """The values are the source's, since those are what a reader can look up or change."""
    needs = standing.needs(goal.score)
    values = standing.values
    divisors = dict(zip(standing.fitted.sources, standing.row.divisors.tolist(), strict=True))
    units = {name: standing.names.source_unit(name) for name in needs}
    has_units = any(units.values())
    rows = []
    for name in sorted(needs, key=lambda name: (needs[name].value is None, not needs[name].seen)):
        now = values[name]
        if isinstance(now, float):
            now *= divisors[name]
        needed = needs[name].value
        seen: str = msg("trust.yes" if needs[name].seen else "trust.no")
        if needed is None:
            needed = msg("explain.never")
            seen = ""
        elif isinstance(needed, float):
            needed = Number(written(needed, ",.15g"))
        row = [standing.names.in_source(name), _marked(standing, name, _plain(now)), needed]
        if has_units:
            row.append(units[name])
        rows.append((*row, seen))
    columns = ["indicator", "now", "needed"]
    if has_units:
        columns.append("unit")
    return SummaryTable(msg("explain.needs"), headings(*columns, "some_row_has_it"), rows)


def _change(
    found: Explanation, before: Standing, change: dict[str, Any], parts: dict[str, float]
) -> Told:
    after = found.after
    names = {name: after.names.observed(name) for name in parts}
    way = "stayed" if after.rank == before.rank else "fell" if after.rank > before.rank else "rose"
    if after.high_is_bad:
        way = {"rose": "worsened", "fell": "improved"}.get(way, way)
    ranks = {"before": ordinal(before.rank), "after": ordinal(after.rank)}
    when = {"since": _when(before, after), "until": _when(after, before)}
    own, median = change["score_change"], after.among[1] - before.among[1]
    # "But" marks a rank that went against the entity's own score.
    against = (own * (before.rank - after.rank) < 0 and abs(median) > abs(own)) or own * median < 0
    sentences: list[str] = [
        msg(f"moved.{way}", entity=found.entity, **ranks, **when),
        msg(
            "explain.but_median" if against else "explain.and_median",
            own=_moved(own),
            median=_moved(median),
        ),
    ]
    ends = sorted(parts.items(), key=lambda part: part[1])
    gains = [
        (names[n], pick(x, 0))
        for (n, x), pick in zip(ends[:1] + ends[-1:], (min, max), strict=False)
    ]
    for cause, gain in [*gains, (msg("explain.the_model"), model := change["score_from_model"])]:
        if abs(gain) > _NOTHING:
            sentences.append(_effect(cause, gain, after.high_is_bad))
    yield joined(*sentences)
    causes = {
        "own": msg("explain.own"),
        "others": msg("explain.others"),
        "model": msg("explain.model"),
    }
    steps = [
        _places_moved(change[f"rank_from_{key}"], cause, after.high_is_bad)
        for key, cause in causes.items()
        if change[f"rank_from_{key}"]
    ]
    if steps:
        yield msg("explain.went", steps=listed(steps))
    earlier = before.values
    later = after.values
    rows: list[tuple[Any, ...]] = []
    for name, part in _largest(parts):
        was = now = ""
        if name in earlier:
            was = _earlier_value(before, after, name, earlier[name])
        if name in later:
            now = _value(after, name, later[name])
        rows.append((names.get(name, name), was, now, part))
    if not parts:
        rows.append((msg("explain.all_indicators"), "", "", change["score_from_indicators"]))
    rows += [(msg("explain.model_row"), "", "", model), (msg("explain.total"), "", "", own)]
    yield SummaryTable(
        msg("explain.changes"), headings("indicator", "before", "after", "change"), rows
    )


def _effect(cause: str, gain: float, high_is_bad: bool) -> str:
    """What a cause did to the score. More of a bad score is no gain."""
    amount = _amount(gain)
    if high_is_bad:
        return msg("explain.added" if gain > 0 else "explain.took", cause=cause, amount=amount)
    return msg("explain.gained" if gain > 0 else "explain.cost", cause=cause, amount=amount)


def _places_moved(change: int, cause: str, high_is_bad: bool) -> str:
    """A change of rank, which is positive away from rank 1."""
    places = msg("count.places", n=abs(change))
    if high_is_bad:
        return msg("explain.away" if change > 0 else "explain.towards", places=places, cause=cause)
    return msg("explain.down" if change > 0 else "explain.up", places=places, cause=cause)


def ordinal(number: int) -> str:
    """1st, 2nd, 11th."""
    ending = None if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return msg(f"ordinal.{ending}", number=number)


def _when(standing: Standing, other: Standing | None = None) -> str:
    run = standing.stored.run.run_id
    if not standing.period:
        return msg("when.run", run=run)
    two_runs = other is not None and other.stored.run.run_id != run
    return (
        msg("explain.period_in_run", period=standing.period, run=run)
        if two_runs
        else standing.period
    )


def _amount(value: float) -> str:
    return Number(
        f"{abs(value):,.2f}" if abs(value) >= 0.01 else significant(float(f"{abs(value):.2g}"))
    )


def _moved(value: float) -> str:
    if abs(value) <= _NOTHING:
        return msg("explain.unmoved")
    return msg("explain.rose" if value > 0 else "explain.fell", amount=_amount(value))


def _plain(value: Value) -> str:
    if isinstance(value, float):
        return Number(written(value, ",.8g"))
    return msg("explain.missing") if value is None else value


def _value(standing: Standing, name: str, value: Value) -> str:
    """An observed value with its unit."""
    text = _plain(value)
    unit = standing.names.unit(name)
    if unit and value is not None:
        text = msg("phrase.with_unit", value=text, unit=unit)
    return _marked(standing, name, text)


def _earlier_value(before: Standing, after: Standing, name: str, value: Value) -> str:
    """A value that stands under the later run's name, which may divide it by something else."""
    text = _value(before, name, value)
    if before.model.preparation.per.get(name) == after.model.preparation.per.get(name):
        return text
    return msg("naming.marked", value=text, mark=before.names.observed(name))


def _marked(standing: Standing, name: str, value: str) -> str:
    marks = standing.marks[name]
    if not marks:
        return value
    return msg("naming.marked", value=value, mark=listed(marks))


def _largest(parts: dict[str, float]) -> list[tuple[str, float]]:
    ordered = sorted(parts.items(), key=lambda part: -abs(part[1]))
    shown, rest = ordered[:_MOST_INDICATORS], ordered[_MOST_INDICATORS:]
    others = msg("explain.other_indicators", count=len(rest)), sum(part for _, part in rest)
    return [*shown, others] if rest else shown
