"""Sorts a draft's columns into those it proposes as indicators and those it leaves out.

`propose_indicators` runs once the keys are known and the totals are gone. `settle_gaps` runs after
the user has chosen among the proposals, since only the chosen columns' gaps matter.
"""

import polars as pl

from eigenindex.errors import InputError
from eigenindex.importing.drafting.columns.bookkeeping import bookkeeping_columns
from eigenindex.importing.drafting.columns.combinations import redundant_columns
from eigenindex.importing.drafting.columns.coverage import Coverage, best_coverage
from eigenindex.importing.drafting.columns.fitness import margins_of_error, why_unfit
from eigenindex.importing.drafting.columns.layout import KeyedTable
from eigenindex.importing.drafting.draft import Draft
from eigenindex.messages import Message, joined, listed, msg, quoted

# An index needs this many indicators.
FEWEST_INDICATORS = 2


def propose_indicators(draft: Draft, reserved: list[str]) -> None:
    """Fill in the draft's `proposed` and `left_out` columns.

    The `reserved` columns, such as the keys, are neither. Nor are those that the user has named,
    which are in `draft.indicators` already.
    """
    named = list(draft.indicators)
    taken = {*reserved, *named}
    undecided = [name for name in draft.frame.columns if name not in taken]
    reasons = _unfit_columns(draft, undecided)

    def remaining() -> list[str]:
        return [name for name in undecided if name not in reasons]

    layout = KeyedTable(
        frame=draft.frame,
        entity=draft.entity,
        period=draft.period,
        candidates=remaining(),
        labels={name: draft.detail(name, "label") for name in undecided},
    )
    reasons |= bookkeeping_columns(layout)
    usable = [*named, *remaining()]
    if remaining() and len(usable) >= FEWEST_INDICATORS:
        coverage = _coverage(draft, usable, FEWEST_INDICATORS)
        reasons |= _too_empty(draft, usable, coverage)
        if len(coverage.columns) < len(usable):
            draft.gap_notes.append(msg("draft.fill"))
        candidates = remaining()
        others = [name for name in usable if name not in candidates]
        reasons |= redundant_columns(draft.frame, draft.period, candidates, others)
    draft.left_out = {name: reasons[name] for name in undecided if name in reasons}
    draft.proposed = remaining()


def require_enough_indicators(draft: Draft, names: list[str]) -> None:
    """Refuse an index of fewer than two indicators, and say why the other columns are none."""
    if len(names) >= FEWEST_INDICATORS:
        return
    sentences = [msg("init.too_few_indicators", names=quoted(names) or msg("phrase.none"))]
    if draft.left_out:
        sentences.append(msg("init.left_out", columns=listed(draft.left_out_with_reasons())))
    if set(draft.proposed) - set(names):
        sentences.append(msg("init.choose_more"))
    else:
        sentences.append(msg("init.add_more"))
    raise InputError(joined(*sentences))


def _unfit_columns(draft: Draft, names: list[str]) -> dict[str, Message]:
    """The columns that are no indicators by themselves, or by what the user has said."""
    periods = _periods(draft)
    reasons = {}
    for name in names:
        reason = why_unfit(draft.frame[name], draft.description(name), periods)
        if reason:
            reasons[name] = reason
        elif draft.outline:
            reasons[name] = msg("unfit.not_in_sheet")
    reasons |= dict.fromkeys(margins_of_error(draft.frame.columns), msg("unfit.uncertainty"))
    return reasons | dict.fromkeys(draft.denominators, msg("unfit.denominator"))


def _too_empty(draft: Draft, names: list[str], coverage: Coverage) -> dict[str, Message]:
    """The columns that have too many gaps, or that vary only in rows which are not ranked."""
    reasons = {}
    for name in names:
        column = draft.frame[name]
        if name not in coverage.columns:
            rows = msg("count.rows", n=len(column))
            reasons[name] = msg("unfit.gaps", n=column.null_count(), rows=rows)
        elif column.filter(coverage.complete).n_unique() == 1:
            reasons[name] = msg("unfit.constant_when_complete")
    return reasons


def settle_gaps(draft: Draft) -> None:
    """Leave out periods, or allow more unranked rows, until the chosen indicators can be ranked."""
    names = list(draft.indicators)
    coverage = _coverage(draft, names, fewest_columns=len(names))
    draft.max_excluded = coverage.max_excluded
    if draft.max_excluded:
        draft.gap_notes.append(msg("draft.max_excluded", share=draft.max_excluded))
    if draft.period and not coverage.in_kept_period.all():
        dropped = draft.frame[draft.period].filter(~coverage.in_kept_period)
        labels = dropped.unique().sort().to_list()
        draft.query.leave_out(draft.period, labels)
        draft.source_notes.append(msg("draft.periods", name=draft.period, periods=listed(labels)))
    rows = int(coverage.in_kept_period.sum())
    unranked = rows - int(coverage.complete.sum())
    if unranked:
        draft.gap_notes.append(msg("draft.unranked", n=unranked, rows=msg("count.rows", n=rows)))
    if not coverage.complete.all() and msg("draft.fill") not in draft.gap_notes:
        draft.gap_notes.append(msg("draft.fill"))


def _coverage(draft: Draft, names: list[str], fewest_columns: int) -> Coverage:
    """The best coverage of these columns, where a gap in a denominator is a gap in its column."""
    frame = draft.frame
    for name in names:
        denominator = draft.detail(name, "per")
        if denominator:
            # Arithmetic with a null gives a null.
            frame = frame.with_columns(frame[name].cast(pl.Float64) + 0 * draft.frame[denominator])
    return best_coverage(frame, names, _periods(draft), fewest_columns)


def _periods(draft: Draft) -> pl.Series:
    """Each row's period. A table without periods has one throughout."""
    if draft.period:
        return draft.frame[draft.period]
    return pl.zeros(draft.frame.height, eager=True)
