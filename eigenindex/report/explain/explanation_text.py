"""An explanation in sentences and small tables: the second half of the command `explain`.

`account` is what the command prints by default, and `advice` what it prints with `--reach`. Both
give messages, which the caller words in its language.
"""

import math
from collections.abc import Iterator
from typing import Any

from eigenindex.messages import joined, listed, msg, quoted, written
from eigenindex.messages.language import Number
from eigenindex.report.blocks import significant
from eigenindex.report.explain import phrases
from eigenindex.report.explain.change_text import change_text
from eigenindex.report.explain.entity_profile import EntityProfile
from eigenindex.report.explain.explanation import Explanation
from eigenindex.report.explain.goals import Goal, Need, find_goal, find_needs, has_reached
from eigenindex.report.explain.treated_cells import reshaped_note
from eigenindex.report.summary import SummaryTable, headings

# One sentence names this many of the indicators that count against an entity.
_MOST_DRAWBACKS = 3


def account(explanation: Explanation) -> Iterator[str | SummaryTable]:
    """How an entity moved, where it stands, and what holds it back."""
    profile = explanation.after
    yield from change_text(explanation)
    yield _place_in_ranking(explanation)
    drawbacks = _zero_factors(profile) or _drawbacks(profile)
    if drawbacks:
        yield drawbacks
    pillar_rows = [
        ("  " * pillar.depth + pillar.name, pillar.score, pillar.rank) for pillar in profile.pillars
    ]
    if pillar_rows:
        yield SummaryTable(msg("explain.pillars"), headings("pillar", "score", "rank"), pillar_rows)
    yield _parts_table(profile)
    reshaped = reshaped_note(profile.names, profile.fitted.sources)
    if reshaped:
        yield reshaped
    if explanation.note:
        yield explanation.note


def advice(explanation: Explanation, goal_text: str) -> Iterator[str | SummaryTable]:
    """What each indicator alone would have to be for a rank or a grade.

    Raises:
        InputError: If `goal_text` is neither a rank nor one of the index's grades.
    """
    profile = explanation.after
    goal = find_goal(profile, goal_text)
    yield _place_in_ranking(explanation)
    if has_reached(profile, goal):
        if profile.high_is_bad:
            yield msg("explain.no_worse_already", goal=goal.name)
        else:
            yield msg("explain.there_already", goal=goal.name)
        return
    if profile.high_is_bad:
        # The goal is the float just under the score that has to be passed.
        to_pass = math.nextafter(goal.score, math.inf)
        yield msg("explain.takes_less", goal=goal.name, score=significant(to_pass))
    else:
        yield msg("explain.takes_score", goal=goal.name, score=significant(goal.score))
    yield _needs_table(profile, goal)
    if profile.model.preparation.per:
        yield msg("explain.before_division")


def _place_in_ranking(explanation: Explanation) -> str:
    """Say what the entity's rank, score and grade are."""
    profile = explanation.after
    facts = {
        "entity": explanation.entity,
        "when": phrases.moment(profile),
        "score": significant(profile.score),
    }
    place = msg("explain.place_alone", **facts)
    if profile.among.ranked > 1:
        place = msg(
            "explain.place",
            rank=phrases.ordinal(profile.rank),
            ranked=profile.among.ranked,
            median=significant(profile.among.median),
            **facts,
        )
    sentences = [place]
    grade = profile.score_row.get("grade")
    if grade:
        sentences.append(msg("explain.has_grade", grade=grade))
    if profile.high_is_bad:
        sentences.append(msg("methods.high_is_bad"))
    return joined(*sentences)


def _zero_factors(profile: EntityProfile) -> str:
    """Name the indicators that make a geometric mean 0, or give "" if there are none.

    While one does, no other indicator matters.
    """
    parts = profile.contributions.parts
    at_zero = [profile.names.observed(name) for name in parts if parts[name] == -math.inf]
    if not at_zero:
        return ""
    return msg("explain.zero_factors", names=quoted(at_zero))


def _drawbacks(profile: EntityProfile) -> str:
    """Name the indicators that count most against the entity, or give "" if none does.

    Each is judged by comparison with the average of the fitted rows.
    """
    harms = profile.against_the_average
    if not profile.high_is_bad:
        harms = {name: -gain for name, gain in harms.items()}
    worst_first = sorted(harms, key=lambda name: (-harms[name], name))
    drawbacks = []
    for name in worst_first[:_MOST_DRAWBACKS]:
        if harms[name] > phrases.NEGLIGIBLE:
            shown = profile.names.observed(name)
            figure = phrases.amount(harms[name])
            drawbacks.append(msg("phrase.with_figure", name=shown, figure=figure))
    if not drawbacks:
        return ""
    if profile.high_is_bad:
        return msg("explain.raises", average=_average(profile), which=listed(drawbacks))
    return msg("explain.costs", average=_average(profile), which=listed(drawbacks))


def _average(profile: EntityProfile) -> str:
    """Words for the model's center, which is "the average" only if it was fitted on these rows."""
    is_fitted_now = profile.fitted.run_id == profile.stored.run.run_id
    if is_fitted_now and profile.model.rows == profile.among.ranked:
        return msg("explain.the_average")
    return msg("explain.the_fitted_average")


def _parts_table(profile: EntityProfile) -> SummaryTable:
    """Each indicator's value, its part of the score, and the entity's rank on it."""
    parts, constant = profile.contributions
    tree = profile.model.solution.tree
    title = msg("explain.parts")
    headers = headings("indicator", "value", "contribution", "rank")
    if not parts:
        parts = profile.against_the_average
        title = msg("explain.no_parts")
        headers = headings("indicator", "value", "against_average", "rank")
    elif tree and tree.aggregate == "geometric":
        title = msg("explain.log_parts")

    values = profile.values
    ranks = profile.ranks
    rows: list[tuple[Any, ...]] = []
    for name, part in phrases.largest_parts(parts):
        value = ""
        rank = ""
        if name in values:
            value = phrases.observed_value(profile, name, values[name])
        if name in ranks:
            rank = msg("explain.rank_of", rank=ranks[name].rank, of=ranks[name].among)
        # The logarithm of 0 is no figure, and a sentence above the table explains it.
        figure = part if math.isfinite(part) else None
        rows.append((profile.names.observed(name), value, figure, rank))
    if constant:
        rows.append((msg("page.constant"), "", constant, ""))
    return SummaryTable(title, headers, rows)


def _needs_table(profile: EntityProfile, goal: Goal) -> SummaryTable:
    """Each indicator's present and needed value, with those that are within reach first.

    The values are the source's, since those are what a reader can look up or change.
    """
    needs = find_needs(profile, goal)
    values = profile.values
    divisors = dict(zip(profile.fitted.sources, profile.row.divisors.tolist(), strict=True))
    has_units = any(profile.names.source_unit(name) for name in needs)
    rows = []
    for name in sorted(needs, key=lambda name: _remoteness(needs[name])):
        now = values[name]
        if isinstance(now, float):
            now *= divisors[name]
        cells = [
            profile.names.in_source(name),
            phrases.marked(profile, name, phrases.bare_value(now)),
            _needed_value(needs[name]),
        ]
        if has_units:
            cells.append(profile.names.source_unit(name))
        rows.append((*cells, _in_range(needs[name])))
    columns = ["indicator", "now", "needed"]
    if has_units:
        columns.append("unit")
    return SummaryTable(msg("explain.needs"), headings(*columns, "some_row_has_it"), rows)


def _remoteness(need: Need) -> int:
    """Sorts values within the rows' range first, then those beyond it, then the impossible."""
    if need.value is None:
        return 2
    return int(not need.is_in_range)


def _needed_value(need: Need) -> str:
    if need.value is None:
        return msg("explain.never")
    if isinstance(need.value, float):
        # It is rounded already, and rounding it further could make it fall short.
        return Number(written(need.value, ",.15g"))
    return need.value


def _in_range(need: Need) -> str:
    if need.value is None:
        return ""
    if need.is_in_range:
        return msg("trust.yes")
    return msg("trust.no")
