"""Sorts a draft's columns into those it proposes as indicators and those it leaves out.

`propose_indicators` runs once the keys are known and the totals are gone. `settle_gaps` runs after
the user has chosen among the proposals, since only the chosen columns' gaps matter.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenindex.errors import InputError, argument, refusal
from eigenindex.importing import doubts
from eigenindex.importing.drafting.columns.bookkeeping import bookkeeping_columns
from eigenindex.importing.drafting.columns.combinations import (
    OVERALL_SCORES,
    redundant_columns,
    traced_to_kept_columns,
)
from eigenindex.importing.drafting.columns.coverage import Coverage, best_coverage
from eigenindex.importing.drafting.columns.doubtful import doubtful_columns, harmless_yes_or_no
from eigenindex.importing.drafting.columns.fitness import margins_of_error, varies, why_unfit
from eigenindex.importing.drafting.columns.layout import KeyedTable
from eigenindex.importing.drafting.columns.products import products_among
from eigenindex.importing.drafting.columns.settling import ColumnDoubts, ColumnRulings, options_for
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.shaping.roles import role_of
from eigenindex.importing.table import require_columns
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.pca_ops.arrays import Mask
from eigenindex.schemas.definition.settings import Settings

# An index needs this many indicators.
FEWEST_INDICATORS = 2


def propose_indicators(draft: Draft, reserved: list[str], rulings: ColumnRulings) -> None:
    """Fill in the draft's `proposed` and `left_out` columns.

    The `reserved` columns, such as the keys, are neither. Nor are those that the user has named,
    which are in `draft.indicators` already. The `rulings` overrule the evidence.

    Raises:
        InputError: If a ruling cannot be followed, or its judge cannot settle a doubt.
    """
    taken = {*reserved, *draft.indicators}
    free = [name for name in draft.frame.columns if name not in taken]
    dropped = require_columns(rulings.drop, draft.frame.columns, "--drop-column")
    kept = require_columns(rulings.keep, draft.frame.columns, "--keep-column")
    _check_rulings(draft, dropped, kept, reserved)
    undecided = [name for name in free if name not in kept]
    reasons = _unfit_columns(draft, undecided)
    layout = KeyedTable(
        frame=draft.frame,
        entity=draft.entity,
        period=draft.period,
        # Those that are ruled on stay among them, so that an answer raises no new question.
        candidates=[name for name in free if name not in reasons],
        labels={name: draft.detail(name, "label") for name in free},
    )
    bookkeeping = bookkeeping_columns(layout)
    yes_or_no = harmless_yes_or_no(layout, list(bookkeeping))
    doubtful = doubtful_columns(layout, list(bookkeeping))
    reasons |= bookkeeping
    reasons |= dict.fromkeys(dropped, msg("unfit.not_chosen"))
    measures = [name for name in undecided if name not in reasons]
    sorting = _sorted(draft, measures, [name for name in free if name in kept])
    # A column that is too empty to be used is not worth a question.
    unsettled = {
        name: doubtful[name] for name in measures if name in doubtful and name not in sorting.empty
    }
    # With fewer columns no answer gives an index, and that is said instead.
    if unsettled and len([*draft.indicators, *kept, *measures]) >= FEWEST_INDICATORS:
        undoubted = set(measures) - {*unsettled, *sorting.empty, *sorting.redundant}
        are_needed = len({*draft.indicators, *kept, *undoubted}) < FEWEST_INDICATORS
        refused = rulings.judge(ColumnDoubts(reasons=unsettled, are_needed=are_needed))
        reasons |= dict.fromkeys(refused, msg("unfit.not_chosen"))
        # From here on, the answers count as if they had been given as options.
        kept += [name for name in unsettled if name not in refused]
        measures = [name for name in measures if name not in unsettled]
        sorting = _sorted(draft, measures, [name for name in free if name in kept])
    reasons |= sorting.empty | sorting.redundant
    draft.left_out = {name: reasons[name] for name in undecided if name in reasons}
    draft.proposed = [name for name in free if name not in draft.left_out]
    draft.yes_or_no = [name for name in yes_or_no if name in measures]
    _note_how_to_keep(draft)


def _note_how_to_keep(draft: Draft) -> None:
    """Name the real measures that were left out without a question, and say how to have them."""
    products = [name for name, why in draft.left_out.items() if why.code == "unfit.product"]
    if products:
        options = options_for("keep", products)
        draft.key_notes.append(msg("draft.products", names=quoted(products), options=options))
    gappy = [name for name, why in draft.left_out.items() if why.code == "unfit.gaps"]
    if gappy:
        draft.gap_notes.append(msg("draft.fill_columns", names=quoted(gappy)))


@dataclass(frozen=True, kw_only=True)
class _Sorting:
    """What is wrong with some measures when they are taken together, by column.

    Attributes:
        empty: Those that have too few values to be used.
        redundant: Those that follow from the others.
    """

    empty: dict[str, Message] = field(default_factory=dict)
    redundant: dict[str, Message] = field(default_factory=dict)


def _sorted(draft: Draft, measures: list[str], kept: list[str]) -> _Sorting:
    """Judge the `measures` beside the columns that the user has named or `kept`."""
    usable = [*draft.indicators, *kept, *measures]
    if not measures or len(usable) < FEWEST_INDICATORS:
        return _Sorting()
    coverage = _coverage(draft, usable, FEWEST_INDICATORS)
    unused = _too_empty(draft, measures, coverage)
    candidates = [name for name in measures if name not in unused]
    others = [name for name in usable if name not in measures]
    redundant = redundant_columns(draft.frame, draft.period, candidates, others)
    # A published score may follow from the others in any way. Without them, it is a measure.
    if len(usable) - len(unused) - len(redundant) > FEWEST_INDICATORS:
        scores = [name for name in measures if name in OVERALL_SCORES]
        redundant = {name: [] for name in scores} | redundant
    products = {
        name: factors
        for name, factors in products_among(draft.frame, coverage.columns).items()
        if name in candidates and name not in redundant
    }
    if len(usable) - len({*unused, *redundant, *products}) >= FEWEST_INDICATORS:
        # Products come first, so that a population stays though it is the sum of its groups.
        redundant = products | redundant
    reasons = {
        name: _why_redundant(sources, is_product=sources == products.get(name))
        for name, sources in traced_to_kept_columns(redundant).items()
    }
    return _Sorting(empty=unused, redundant=reasons)


def _why_redundant(sources: list[str], *, is_product: bool) -> Message:
    if not sources:
        return msg("unfit.total")
    if is_product:
        return msg("unfit.product", names=quoted(sources))
    return msg("unfit.combination", names=quoted(sources, 3))


def _check_rulings(draft: Draft, dropped: list[str], kept: list[str], reserved: list[str]) -> None:
    """Refuse a ruling on a key, against another option, or for a column that cannot be scored."""
    for name in [*dropped, *kept]:
        if name in reserved:
            raise refusal("doubtful.key", name=name)
    for name in dropped:
        if name in kept or name in draft.indicators:
            raise refusal("doubtful.both", name=name)
    unusable = [name for name in kept if not varies(draft.frame[name])]
    if unusable:
        raise InputError(msg("init.unusable", names=quoted(unusable)))


def require_enough_indicators(draft: Draft, names: list[str]) -> None:
    """Refuse an index of fewer than two indicators, and say why the other columns are none."""
    if len(names) >= FEWEST_INDICATORS:
        return
    sentences = [msg("init.too_few_indicators", names=quoted(names) or msg("phrase.none"))]
    if draft.left_out:
        sentences.append(msg("init.left_out", columns=listed(draft.left_out_with_reasons())))
    if len(names) == 1 and _may_hold_series(draft):
        raise doubts.DoubtError(joined(*sentences), [doubts.as_series(*draft.entity)])
    if set(draft.proposed) - set(names):
        sentences.append(msg("init.choose_more"))
    else:
        sentences.append(msg("init.add_more"))
    ranks = [name for name, reason in draft.left_out.items() if reason == msg("unfit.rank")]
    if names and ranks:
        sentences.append(msg("init.use_a_rank", name=ranks[-1], option=argument(ranks[-1])))
    raise InputError(joined(*sentences))


def _may_hold_series(draft: Draft) -> bool:
    """Whether the few entities of a lone measure could be series, on which periods are ranked."""
    if draft.long or not draft.period or len(draft.entity) > 1 or len(draft.proposed) > 1:
        return False
    key = draft.frame[draft.entity[0]]
    if key.dtype != pl.String or role_of(key.name) == "entity":
        return False
    # A key like `1_95` numbers things, while the name of a series has letters.
    is_named = bool(key.str.contains(r"\p{L}").all())
    return is_named and key.n_unique() < draft.frame[draft.period].n_unique()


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
    _note_min_observed(draft, coverage)
    draft.max_excluded = coverage.max_excluded
    if draft.max_excluded:
        draft.gap_notes.append(msg("draft.max_excluded", share=draft.max_excluded))
    if draft.period and not coverage.in_kept_period.all():
        dropped = draft.frame[draft.period].filter(~coverage.in_kept_period)
        labels = dropped.unique().sort().to_list()
        draft.query.leave_out(draft.period, labels)
        draft.source_notes.append(msg("draft.periods", name=draft.period, periods=listed(labels)))
        _note_periods_to_fill(draft, labels)
    rows = int(coverage.in_kept_period.sum())
    unranked = rows - int(coverage.complete.sum())
    if unranked:
        draft.gap_notes.append(msg("draft.unranked", n=unranked, rows=msg("count.rows", n=rows)))
    if (_has_values_enough(draft, names) & coverage.in_kept_period & ~coverage.complete).any():
        draft.gap_notes.append(msg("draft.fill"))


def _note_min_observed(draft: Draft, coverage: Coverage) -> None:
    """Give the `min_observed` under which the columns with many gaps would cost no ranked row."""
    gappy = [name for name, why in draft.left_out.items() if why.code == "unfit.gaps"]
    if not gappy:
        return
    lost = coverage.complete & ~_has_values_enough(draft, [*draft.indicators, *gappy])
    if lost.any():
        least_share = len(draft.indicators) / (len(draft.indicators) + len(gappy))
        # The share is rounded down, so that a row with just the present indicators reaches it.
        decimals = 1 - math.floor(math.log10(least_share))
        setting = math.floor(least_share * 10**decimals) / 10**decimals
        rows = msg("count.rows", n=int(lost.sum()))
        draft.gap_notes.append(msg("draft.min_observed", rows=rows, setting=str(setting)))


def _note_periods_to_fill(draft: Draft, left_out: list[object]) -> None:
    """Name those of the periods `left_out` that a run would accept once their gaps are filled."""
    allowance = draft.max_excluded or Settings.model_fields["max_excluded"].default
    is_lost = ~_has_values_enough(draft, list(draft.indicators))
    rows = pl.DataFrame({"period": _periods(draft), "is_lost": is_lost})
    lost_shares = dict(rows.group_by("period").mean().iter_rows())
    fillable = [label for label in left_out if lost_shares[label] <= allowance]
    if fillable:
        advice = msg("draft.fill_periods", periods=listed(fillable))
        draft.source_notes.append(joined(advice, msg("draft.edit_is_held")))


def _has_values_enough(draft: Draft, names: list[str]) -> Mask:
    """Mark the rows that have enough of these columns for a run to fill the rest."""
    present = [draft.frame[name].is_not_null().to_numpy() for name in names]
    return np.asarray(np.mean(present, axis=0) >= Settings.model_fields["min_observed"].default)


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
