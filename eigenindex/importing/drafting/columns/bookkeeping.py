"""Columns of numbers that keep the books and measure nothing: codes, weights, interview details.

This module puts the tests of `codes` and `survey` together, and gives each column its reason.
"""

from itertools import product

from eigenindex.importing.drafting.columns import codes, survey
from eigenindex.importing.drafting.columns.fitness import is_coordinate
from eigenindex.importing.drafting.columns.layout import KeyedTable, as_floats, correlation
from eigenindex.importing.vocabulary import (
    ends_like_code,
    is_code_name,
    is_period_name,
    is_rate,
    words,
)
from eigenindex.messages import Message, msg, quoted

# A projection bends the axes only slightly. Even temperature follows latitude less closely.
_SAME_AXIS = 0.995


def bookkeeping_columns(layout: KeyedTable) -> dict[str, Message]:
    """Find the candidates that are no measures, each with the reason."""
    reasons = {}
    for name in layout.candidates:
        reason = _reason_by_itself(layout, name)
        if reason:
            reasons[name] = reason
    reasons |= dict.fromkeys(codes.regression_dummies(layout), msg("unfit.dummy"))
    if layout.is_survey and not layout.period:
        coded = [name for name, reason in reasons.items() if reason == msg("unfit.code")]
        design = survey.describing_strata(layout, coded) | survey.describing_clusters(layout)
        reasons = design | reasons
    reasons |= dict.fromkeys(survey.sampling_weights(layout), msg("unfit.weight"))
    if layout.is_survey:
        strays = survey.among_the_design(layout, list(reasons))
        reasons |= dict.fromkeys(filter(ends_like_code, strays), msg("unfit.code"))
    return reasons | dict.fromkeys(_projected_coordinates(layout), msg("unfit.coordinate"))


def _projected_coordinates(layout: KeyedTable) -> list[str]:
    """The candidates that are a latitude or a longitude in other units, as a map's X and Y are."""
    numbers = (column for column in layout.opening if column.dtype.is_numeric())
    coordinates = [as_floats(column) for column in numbers if is_coordinate(column.name)]
    projected = []
    for coordinate, name in product(coordinates, layout.candidates):
        if abs(correlation(coordinate, as_floats(layout.opening[name]))) > _SAME_AXIS:
            projected.append(name)
    return projected


def _reason_by_itself(layout: KeyedTable, name: str) -> Message | None:
    """Why a column of whole numbers is no measure, if it is none."""
    column = layout.frame[name]
    if not column.dtype.is_integer():
        return None
    if survey.is_interview_detail(layout, name):
        return msg("unfit.interview")
    if (
        is_code_name(layout.labels.get(name, ""))
        or codes.identifies_entities(layout, column)
        or codes.is_part_of_key(layout, column)
        or codes.classifies_entities(layout, column)
        or codes.stands_before_the_name(layout, column)
    ):
        return msg("unfit.code")
    # Hours per year may lie in the range of years too.
    is_called_year = any(map(is_period_name, words(name))) and not is_rate(name)
    if is_called_year and codes.may_be_years(column):
        return msg("unfit.years")
    if codes.counts_up(layout, name):
        return msg("unfit.counter")
    finer = codes.banded_column(layout, name)
    # Where the finer column may be a code, `doubtful` asks about both.
    if finer and not codes.coarser_classes(layout, finer):
        return msg("unfit.combination", names=quoted([finer]))
    if layout.is_survey and survey.is_day_of_month(layout, name):
        return msg("unfit.day")
    return None
