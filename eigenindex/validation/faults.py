"""Faults of a table as a whole: constant columns, and too many rows that cannot be ranked."""

from itertools import compress

import numpy as np

from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.pca_ops.arrays import Integers
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.source import Source
from eigenindex.validation.totals import ColumnTotals

# With two rows, every correlation is 1 or -1.
_FEWEST_ROWS = 3
# Added to a limit on a share, so that 7 rows of 100 are within 0.07 whatever the rounding.
SHARE_MARGIN = 1e-12
# How many of the indicators with the most gaps a message names.
_NAMED_INDICATORS = 6


def constant_problems(source: Source, totals: ColumnTotals) -> list[Message]:
    """Report a table that cannot be standardized: too few rows, or columns that do not vary."""
    if source.rows < _FEWEST_ROWS:
        return [msg("data.too_few_rows", n=source.rows)]
    indicators = source.layout.indicators
    names_by_fault = {
        msg("data.constant"): list(compress(indicators, totals.low == totals.high)),
        msg("data.no_value"): list(compress(indicators, np.isnan(totals.low))),
    }
    return [
        msg("data.cannot_standardize", names=quoted(names), fault=fault)
        for fault, names in names_by_fault.items()
        if names
    ]


def exclusion_problems(
    source: Source, settings: Settings, ranked: Integers, totals: ColumnTotals
) -> list[Message]:
    """Report a problem if any period would lose more of its rows than `max_excluded` allows.

    Args:
        source: The rows.
        settings: They give the limit.
        ranked: How many rows of each period are ranked. After scoring, that can be fewer than the
            rankable rows, since a frozen model cannot score a category that is new to it.
        totals: They tell which indicators have the gaps.
    """
    losses = _losses_over_limit(source, settings, ranked)
    if not losses:
        return []
    problem = joined(
        msg("data.too_many_unranked", where=listed(losses), most=settings.max_excluded),
        _where_the_gaps_are(source, totals),
        _new_categories(source, int(totals.rankable.sum() - ranked.sum())),
        msg("data.mend_gaps"),
    )
    return [problem]


def _losses_over_limit(source: Source, settings: Settings, ranked: Integers) -> list[Message]:
    periods = source.layout.periods
    rows = np.array(source.period_rows)
    lost = np.maximum(rows - ranked, 0)
    losses = []
    for place in np.flatnonzero(lost > (settings.max_excluded + SHARE_MARGIN) * rows):
        when = ""
        if periods:
            when = msg("when.in_period", period=periods[place])
        share = lost[place] / rows[place]
        losses.append(
            msg("data.lost_rows", lost=lost[place], rows=rows[place], share=share, when=when)
        )
    return losses


def _where_the_gaps_are(source: Source, totals: ColumnTotals) -> Message | None:
    indicators = source.layout.indicators
    gaps = totals.gaps[: len(indicators)]
    most_first = [
        msg("phrase.name_and_count", name=indicators[column], count=gaps[column])
        for column in np.argsort(-gaps)
        if gaps[column]
    ]
    if not most_first:
        return None
    return msg("data.gaps_in", names=listed(most_first, _NAMED_INDICATORS))


def _new_categories(source: Source, rows: int) -> Message | None:
    if rows <= 0:
        return None
    names = quoted(source.layout.levels)
    return msg("data.new_categories", rows=msg("count.rows", n=rows), names=names)
