"""Columns of numbers that keep the books and measure nothing: codes, weights, interview details.

This module puts the tests of `codes` and `survey` together, and gives each column its reason.
"""

from eigenindex.importing.drafting.columns import codes, survey
from eigenindex.importing.drafting.columns.layout import Layout
from eigenindex.importing.vocabulary import is_code_name
from eigenindex.messages import Message, msg


def bookkeeping_columns(layout: Layout) -> dict[str, Message]:
    """Find the candidates that are no measures, each with the reason."""
    reasons = {}
    for name in layout.candidates:
        reason = _reason_by_itself(layout, name)
        if reason:
            reasons[name] = reason
    if layout.is_survey and not layout.period:
        coded = [name for name, reason in reasons.items() if reason == msg("unfit.code")]
        design = survey.describing_strata(layout, coded) | survey.describing_clusters(layout)
        reasons = design | reasons
    return reasons | dict.fromkeys(survey.sampling_weights(layout), msg("unfit.weight"))


def _reason_by_itself(layout: Layout, name: str) -> Message | None:
    """Why a column of whole numbers is no measure, if it is none."""
    column = layout.frame[name]
    if not column.dtype.is_integer():
        return None
    if survey.is_interview_detail(layout, name):
        return msg("unfit.interview")
    if (
        is_code_name(layout.labels.get(name, ""))
        or codes.identifies_entities(layout, column)
        or codes.classifies_entities(layout, column)
    ):
        return msg("unfit.code")
    if layout.is_survey and survey.is_day_of_month(layout, name):
        return msg("unfit.day")
    return None
