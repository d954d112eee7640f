"""How an entity moved between two moments, in sentences and a table. `explain` begins with this.

Where a high score is bad, no word may praise a rise: the entity then "went to a worse place", and
an indicator "raised its score", where otherwise it "rose" and the indicator "gained it" something.
"""

from collections.abc import Iterator
from typing import Any

from eigenindex.messages import joined, listed, msg
from eigenindex.report.explain import phrases
from eigenindex.report.explain.entity_profile import EntityProfile, Value
from eigenindex.report.explain.explanation import Explanation
from eigenindex.report.explain.phrases import NEGLIGIBLE
from eigenindex.report.summary import SummaryTable, headings


def change_text(explanation: Explanation) -> Iterator[str | SummaryTable]:
    """The change of rank and score, and their causes. Nothing if there is no earlier moment."""
    before = explanation.before
    after = explanation.after
    change = explanation.change
    parts = explanation.parts
    if before is None or change is None or parts is None:
        return
    yield joined(
        _rank_sentence(explanation.entity, before, after),
        _score_sentence(before, after, change["score_change"]),
        *_cause_sentences(after, parts, change["score_from_model"]),
        _scale_caveat(before, after),
    )
    steps = list(_rank_steps(change, high_is_bad=after.high_is_bad))
    if steps:
        yield msg("explain.went", steps=listed(steps))
    yield _change_table(before, after, change, parts)


def _rank_sentence(entity: str, before: EntityProfile, after: EntityProfile) -> str:
    if after.rank == before.rank:
        way = "stayed"
    elif after.rank < before.rank:
        way = "worsened" if after.high_is_bad else "rose"
    else:
        way = "improved" if after.high_is_bad else "fell"
    return msg(
        f"moved.{way}",
        entity=entity,
        before=phrases.ordinal(before.rank),
        after=phrases.ordinal(after.rank),
        since=phrases.moment(before, beside=after),
        until=phrases.moment(after, beside=before),
    )


def _score_sentence(before: EntityProfile, after: EntityProfile, score_change: float) -> str:
    """Its change of score beside the median's, with "but" where that explains a surprise."""
    if before.among.ranked == after.among.ranked == 1:
        return msg("explain.score_alone", own=_moved(score_change))
    median_change = after.among.median - before.among.median
    places_gained = before.rank - after.rank
    was_outrun = score_change * places_gained < 0 and abs(median_change) > abs(score_change)
    went_the_other_way = score_change * median_change < 0
    if was_outrun or went_the_other_way:
        return msg("explain.but_median", own=_moved(score_change), median=_moved(median_change))
    return msg("explain.and_median", own=_moved(score_change), median=_moved(median_change))


def _moved(change: float) -> str:
    if abs(change) <= NEGLIGIBLE:
        return msg("explain.unmoved")
    if change > 0:
        return msg("explain.rose", amount=phrases.amount(change))
    return msg("explain.fell", amount=phrases.amount(change))


def _cause_sentences(
    after: EntityProfile, parts: dict[str, float], from_model: float
) -> Iterator[str]:
    """The indicator that lowered the score most, the one that raised it most, and the model."""
    high_is_bad = after.high_is_bad
    ascending = sorted(parts, key=lambda name: parts[name])
    if ascending and parts[ascending[0]] < -NEGLIGIBLE:
        name = ascending[0]
        yield _effect(after.names.observed(name), parts[name], high_is_bad=high_is_bad)
    if ascending and parts[ascending[-1]] > NEGLIGIBLE:
        name = ascending[-1]
        yield _effect(after.names.observed(name), parts[name], high_is_bad=high_is_bad)
    if abs(from_model) > NEGLIGIBLE:
        yield _effect(msg("explain.the_model"), from_model, high_is_bad=high_is_bad)


def _effect(cause: str, change: float, *, high_is_bad: bool) -> str:
    """What a cause did to the score."""
    amount = phrases.amount(change)
    if high_is_bad:
        if change > 0:
            return msg("explain.added", cause=cause, amount=amount)
        return msg("explain.took", cause=cause, amount=amount)
    if change > 0:
        return msg("explain.gained", cause=cause, amount=amount)
    return msg("explain.cost", cause=cause, amount=amount)


def _scale_caveat(before: EntityProfile, after: EntityProfile) -> str:
    """A caveat if the two scores come from the models of different periods. Else empty."""
    if after.fitted.per_period and before.period != after.period:
        return msg("explain.own_models")
    return ""


def _rank_steps(change: dict[str, Any], *, high_is_bad: bool) -> Iterator[str]:
    """The places that it moved through each cause. A positive step leads away from rank 1."""
    causes = {
        "rank_from_own": msg("explain.own"),
        "rank_from_others": msg("explain.others"),
        "rank_from_model": msg("explain.model"),
    }
    for column, cause in causes.items():
        step = change[column]
        if not step:
            continue
        places = msg("count.places", n=abs(step))
        if high_is_bad and step > 0:
            yield msg("explain.away", places=places, cause=cause)
        elif high_is_bad:
            yield msg("explain.towards", places=places, cause=cause)
        elif step > 0:
            yield msg("explain.down", places=places, cause=cause)
        else:
            yield msg("explain.up", places=places, cause=cause)


def _change_table(
    before: EntityProfile, after: EntityProfile, change: dict[str, Any], parts: dict[str, float]
) -> SummaryTable:
    """Each indicator's two values and its part of the change. The parts add up to the total."""
    earlier_values = before.values
    later_values = after.values
    rows: list[tuple[Any, ...]] = []
    for name, part in phrases.largest_parts(parts):
        was = ""
        now = ""
        if name in earlier_values:
            was = _earlier_value(before, after, name, earlier_values[name])
        if name in later_values:
            now = phrases.observed_value(after, name, later_values[name])
        rows.append((after.names.observed(name), was, now, part))
    if not parts:
        rows.append((msg("explain.all_indicators"), "", "", change["score_from_indicators"]))
    rows.append((msg("explain.model_row"), "", "", change["score_from_model"]))
    rows.append((msg("explain.total"), "", "", change["score_change"]))
    headers = headings("indicator", "before", "after", "change")
    return SummaryTable(msg("explain.changes"), headers, rows)


def _earlier_value(before: EntityProfile, after: EntityProfile, name: str, value: Value) -> str:
    """An earlier value, with its own name if the later run divides it by something else."""
    text = phrases.observed_value(before, name, value)
    if before.model.preparation.per.get(name) == after.model.preparation.per.get(name):
        return text
    return msg("naming.marked", value=text, mark=before.names.observed(name))
