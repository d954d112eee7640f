"""Dividing indicators by a column such as the population, as `--per` and a sheet ask.

The division itself is a run's work. A draft only writes `per` for each indicator, and keeps the
denominator's own faults out of the index.
"""

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.vocabulary import is_rate
from eigenindex.messages import listed, msg
from eigenindex.pca_ops.statistics.missing_codes import code_as_typed

# No population grows and shrinks again by this factor from one period to the next. The messages
# and the manual give the number in words.
_LEAP = 3


def divide_by(draft: Draft, typed_name: str) -> None:
    """Give every column this denominator, except those that have one or are named like a rate.

    Raises:
        InputError: If the name is not that of a column of numbers, or is an indicator's.
    """
    columns = draft.frame.columns
    matches, problems = match_names(
        [typed_name], columns, msg("noun.column"), msg("noun.the_table")
    )
    if problems:
        raise InputError(*problems)
    denominator = matches[typed_name]
    if not draft.frame[denominator].dtype.is_numeric():
        raise refusal("init.per_text", name=denominator)
    if denominator in draft.indicators:
        raise refusal("init.per_indicator", name=denominator)
    others = [name for name in columns if name != denominator and not draft.detail(name, "per")]
    draft.undivided = {name for name in others if is_rate(f"{name} {draft.description(name)}")}
    draft.set_details("per", {name: denominator for name in others if name not in draft.undivided})


def blank_codes_of_denominators(draft: Draft) -> None:
    """Have the query make a denominator's gaps, since it has no `missing_codes` of its own.

    Raises:
        InputError: For a long table, in which the denominator is no column that the query has.
    """
    for name in sorted(draft.denominators & draft.column_codes.keys()):
        if draft.long:
            raise refusal("init.missing_per", name=name)
        column = sql.name(name)
        codes = ", ".join(map(code_as_typed, draft.column_codes[name]))
        draft.query.replaced.append(f"if({column} IN ({codes}), NULL, {column}) AS {column}")


def leave_out_leaps(draft: Draft) -> None:
    """Leave out the periods in which a denominator is far off its level before and after.

    A sample's head count leaps in a census year, and would shrink all that is divided by it.
    """
    if not draft.period:
        return
    for denominator in sorted(draft.denominators):
        periods = draft.frame[draft.period]
        leaps = _periods_that_leap(draft.frame[denominator], periods)
        if leaps:
            draft.query.leave_out(draft.period, leaps)
            draft.frame = draft.frame.filter(~periods.is_in(leaps))
            draft.source_notes.append(
                msg("draft.leaps", name=draft.period, periods=listed(leaps), per=denominator)
            )


def _periods_that_leap(column: pl.Series, periods: pl.Series) -> list[object]:
    rows = pl.DataFrame({"value": column.cast(pl.Float64), "period": periods}).drop_nulls()
    medians = rows.group_by("period").median().sort("period")
    over_previous = pl.col("value") / pl.col("value").shift(1)
    over_next = pl.col("value") / pl.col("value").shift(-1)
    is_peak = (over_previous > _LEAP) & (over_next > _LEAP)
    is_trough = (over_previous < 1 / _LEAP) & (over_next < 1 / _LEAP)
    return medians.filter(is_peak | is_trough)["period"].to_list()
