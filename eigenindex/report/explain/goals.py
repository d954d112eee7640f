"""The goal of `explain --reach`, and what each indicator would have to be for it.

This reads what the search in `model/reach.py` needs from a stored run: the other rows' scores, and
the values that each indicator has among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.model import reach
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.report.explain.entity_profile import EntityProfile, Value, is_entity, rows_of
from eigenindex.report.explain.treated_cells import filled_cells

# A stored ratio times its denominator misses the source's value by a few roundings of 1e-16.
_DIVISION_ERROR = 1e-14


@dataclass(frozen=True)
class Goal:
    """A rank or a grade. It takes at least `score` or, if a high score is bad, at most."""

    name: str
    score: float


@dataclass(frozen=True)
class Need:
    """What one indicator alone would have to be.

    Attributes:
        value: A number in the source's units or a category, or None if nothing is enough.
        is_in_range: Whether that lies within the values that the period's rows have in the source.
    """

    value: Value
    is_in_range: bool


def find_goal(profile: EntityProfile, text: str) -> Goal:
    """What a rank or a grade takes, with the other rows as they are.

    A goal is also met by going past it: towards rank 1 or, if a high score is bad, away from it.

    Raises:
        InputError: If the text is neither a rank nor one of the index's grades.
    """
    if text.isdecimal() and int(text) >= 1:
        return _rank_goal(profile, int(text))
    return _grade_goal(profile, text)


def _rank_goal(profile: EntityProfile, rank: int) -> Goal:
    ranked = profile.among.ranked
    if profile.high_is_bad and rank > ranked:
        raise refusal("explain.no_such_rank", rank=rank, ranked=ranked)
    scores = rows_of(profile.stored.tables, "scores", profile.period)
    others = scores.filter(~is_entity(profile.keys))
    highest = others.select(pl.col("score").top_k(rank)).collect().to_series().to_numpy()
    score = reach.score_for_rank(rank, highest, high_is_bad=profile.high_is_bad)
    return Goal(msg("explain.rank", rank=rank), score)


def _grade_goal(profile: EntityProfile, text: str) -> Goal:
    """The goal of a grade. Letter case counts only where two grades differ by nothing else."""
    grades: tuple[str, ...] = ()
    other_goals = ""
    if profile.settings.grades:
        grades = tuple(profile.settings.grades.names)
        other_goals = msg("explain.or_grade", grades=quoted(grades))
    matching = [grade for grade in grades if grade.casefold() == text.casefold()]
    cuts = profile.model.cuts
    if cuts is None or not matching:
        raise refusal("explain.bad_goal", goal=text, grades=other_goals)
    grade = matching[0]
    if text in matching:
        grade = text
    score = reach.score_for_grade(grades.index(grade), cuts, high_is_bad=profile.high_is_bad)
    return Goal(msg("explain.grade", grade=grade), score)


def has_reached(profile: EntityProfile, goal: Goal) -> bool:
    """Whether an entity's score meets a goal already."""
    return bool(reach.reaches(profile.score, goal.score, high_is_bad=profile.high_is_bad))


def find_needs(profile: EntityProfile, goal: Goal) -> dict[str, Need]:
    """What each indicator alone would have to be for a goal, in the order of the definition."""
    row = profile.row
    high_is_bad = profile.high_is_bad
    categorical = profile.model.preparation.levels
    varied = [profile.fitted.sources[position] for position in profile.weightiest]
    domains = _domains(profile)
    numeric = {name: domains[name] for name in varied if name not in categorical}
    numbers = reach.needed_values(row, goal.score, numeric, high_is_bad=high_is_bad)

    needs = {}
    for name in varied:
        if name in categorical:
            category = reach.needed_category(row, goal.score, name, high_is_bad=high_is_bad)
            needs[name] = Need(category, is_in_range=category is not None)
        else:
            number = numbers[name]
            is_in_range = number is not None and domains[name].has_in_range(number)
            needs[name] = Need(number, is_in_range=is_in_range)
    return needs


def _domains(profile: EntityProfile) -> dict[str, reach.Domain]:
    """What the period's rows and the definition say of each indicator's possible values."""
    sources = profile.fitted.sources
    lowest = np.full(len(sources), np.nan)
    highest = np.full(len(sources), np.nan)
    has_fractions = np.zeros(len(sources), bool)
    for values in _source_values(profile):
        lowest = np.fmin(lowest, np.fmin.reduce(values, axis=1))
        highest = np.fmax(highest, np.fmax.reduce(values, axis=1))
        fractions = np.abs(values - np.round(values))
        has_fractions |= (fractions > _DIVISION_ERROR * np.abs(values)).any(axis=1)
    lowest = np.where(has_fractions, lowest, np.round(lowest))
    highest = np.where(has_fractions, highest, np.round(highest))

    domains = {}
    for position, name in enumerate(sources):
        indicator = profile.settings.indicators[name]
        domains[name] = reach.Domain(
            lowest=float(lowest[position]),
            highest=float(highest[position]),
            is_whole=not has_fractions[position],
            min=indicator.min,
            max=indicator.max,
        )
    return domains


def _source_values(profile: EntityProfile) -> Iterator[Matrix]:
    """The values of the period's ranked rows as the source has them, in (p, n) batches.

    The stored values are divided by `per`, and some may come from other periods. Both are undone.
    """
    preparation = profile.model.preparation
    columns = []
    if preparation.per:
        columns.append("denominators")
    if profile.settings.fills_in_time:
        columns.append("gaps")
    # These columns are small beside the values, and so are read whole.
    inputs = rows_of(profile.inputs.tables, "inputs", profile.period).select(columns).collect()

    start = 0
    for values in profile.period_values():
        rows = inputs.slice(start, values.shape[1])
        start += values.shape[1]
        for name, per in preparation.per.items():
            denominators = rows["denominators"].list.get(preparation.denominators.index(per))
            values[preparation.sources.index(name)] *= denominators.to_numpy()
        values[filled_cells(preparation, values, rows)] = np.nan
        yield values
