"""An explanation in sentences and small tables."""

from collections.abc import Iterator
from typing import Any

from eigenindex.messages import joined, listed, msg, written
from eigenindex.messages.language import Number
from eigenindex.report.blocks import significant
from eigenindex.report.explanations import Explanation
from eigenindex.report.standing import Standing, Value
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
    names = after.settings.shown_names(after.fitted.sources)
    costs = sorted((gain, name) for name, gain in after.against_the_average.items())
    if worst := [(names[name], _amount(gain)) for gain, name in costs[:3] if gain < -_NOTHING]:
        each = (msg("phrase.with_figure", name=name, figure=cost) for name, cost in worst)
        yield msg("explain.costs", which=listed(each))
    if pillars := [
        ("  " * depth + name, score, rank) for name, depth, score, rank in after.pillars
    ]:
        yield SummaryTable(msg("explain.pillars"), headings("pillar", "score", "rank"), pillars)
    yield _parts(after, names)
    if found.note:
        yield found.note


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
    return joined(place, msg("explain.has_grade", grade=grade) if grade else None)


def _parts(after: Standing, names: dict[str, str]) -> SummaryTable:
    (parts, constant), values, ranks = after.contributions, after.values, after.ranks
    rows: list[tuple[Any, ...]] = []
    for name, part in _largest(parts or after.against_the_average):
        place = name in ranks and msg("explain.rank_of", rank=ranks[name][0], of=ranks[name][1])
        value = _value(after, name, values[name]) if name in values else ""
        rows.append((names.get(name, name), value, part, place or ""))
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
    wanted, name = after.score_for(goal)
    yield _place(found)
    if after.score >= wanted:
        yield msg("explain.there_already", goal=name)
        return
    yield msg("explain.takes_score", goal=name, score=significant(wanted))
    needs, sources, per = after.needs(wanted), after.fitted.sources, after.model.preparation.per
    names, values = after.settings.shown_names(sources), after.values
    divisors, rows = dict(zip(sources, after.row.divisors.tolist(), strict=True)), []
    for indicator, need in sorted(
        needs.items(), key=lambda one: (one[1].value is None, not one[1].seen)
    ):
        now, needed = values[indicator], need.value
        now = now * divisors[indicator] if isinstance(now, float) else now
        if isinstance(needed, float):
            needed = Number(written(needed, ",.15g"))
        seen = "" if needed is None else msg("trust.yes" if need.seen else "trust.no")
        unit = "" if indicator in per else after.settings.indicators[indicator].unit or ""
        shown = indicator if indicator in per else names[indicator]  # its label may say "per head"
        rows.append((shown, _plain(now), needed or msg("explain.never"), unit, seen))
    heads = headings("indicator", "now", "needed", "unit", "some_row_has_it")
    if not any(row[3] for row in rows):
        heads, rows = [*heads[:3], heads[4]], [(*row[:3], row[4]) for row in rows]  # type: ignore[misc]
    yield SummaryTable(msg("explain.needs"), heads, rows)
    if per:
        yield msg("explain.before_division")


def _change(
    found: Explanation, before: Standing, change: dict[str, Any], parts: dict[str, float]
) -> Told:
    after, names = found.after, found.after.settings.shown_names(parts)
    way = "stayed" if after.rank == before.rank else "fell" if after.rank > before.rank else "rose"
    ranks = {"before": ordinal(before.rank), "after": ordinal(after.rank)}
    when = {"since": _when(before, after), "until": _when(after, before)}
    own, median = change["score_change"], after.among[1] - before.among[1]
    # "But" marks a rank that went against the entity's own score.
    against = (own * (before.rank - after.rank) < 0 and abs(median) > abs(own)) or own * median < 0
    sentences = [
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
            sentences.append(
                msg(
                    "explain.gained" if gain > 0 else "explain.cost",
                    cause=cause,
                    amount=_amount(gain),
                )
            )
    yield joined(*sentences)
    causes = {
        "own": msg("explain.own"),
        "others": msg("explain.others"),
        "model": msg("explain.model"),
    }
    if steps := [
        msg(
            "explain.down" if places > 0 else "explain.up",
            places=msg("count.places", n=abs(places)),
            cause=cause,
        )
        for key, cause in causes.items()
        if (places := change[f"rank_from_{key}"])
    ]:
        yield msg("explain.went", steps=listed(steps))
    sides = [(one, one.values) for one in (before, after)]
    rows = [
        (
            names.get(name, name),
            *(_value(one, name, x[name]) if name in x else "" for one, x in sides),
            part,
        )
        for name, part in _largest(parts)
    ]
    if not parts:
        rows.append((msg("explain.all_indicators"), "", "", change["score_from_indicators"]))
    rows += [(msg("explain.model_row"), "", "", model), (msg("explain.total"), "", "", own)]
    yield SummaryTable(
        msg("explain.changes"), headings("indicator", "before", "after", "change"), rows
    )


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
    unit = standing.settings.indicators[name].unit
    return (
        msg("phrase.with_unit", value=_plain(value), unit=unit)
        if unit and value is not None
        else _plain(value)
    )


def _largest(parts: dict[str, float]) -> list[tuple[str, float]]:
    ordered = sorted(parts.items(), key=lambda part: -abs(part[1]))
    shown, rest = ordered[:_MOST_INDICATORS], ordered[_MOST_INDICATORS:]
    others = msg("explain.other_indicators", count=len(rest)), sum(part for _, part in rest)
    return [*shown, others] if rest else shown
