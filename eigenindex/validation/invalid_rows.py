"""`max_invalid`: limiting how many rows of each period `on_invalid: exclude` may set aside.

The scan's `RowFilter` sets the rows aside. This module counts them afterwards, and stops a run
that has too many, since that points to a broken load and not to a few bad cells.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.model.batch import PERIOD, Batch
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.statistics.missing_codes import EXAMPLES
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source
from eigenindex.validation.faults import SHARE_MARGIN
from eigenindex.validation.totals import ColumnTotals


def invalid_share_problems(
    passes: Passes, settings: Settings, totals: ColumnTotals
) -> list[Message]:
    """Report a problem if more rows of some period were set aside than `max_invalid` allows."""
    invalid = invalid_by_period(passes.source, totals)
    over = periods_over_limit(passes.source, settings, invalid)
    if not over:
        return []
    places = [place for place, period in enumerate(invalid) if period in over]

    def first_examples(batches: Iterator[Batch], partition: int) -> list[Message]:
        examples = []
        for batch in batches:
            examples += _examples(batch, places)
        return examples[:EXAMPLES]

    examples = chain.from_iterable(passes.over_partitions(first_examples))
    total = sum(invalid[period] for period in over)
    return [too_many_invalid(settings, over, listed(examples, EXAMPLES, total))]


def invalid_by_period(source: Source, totals: ColumnTotals) -> dict[str, int]:
    """Count the rows that were set aside in each period. A table without periods has `WHOLE`."""
    return _by_period(source, totals.invalid_rows.tolist())


def periods_over_limit(
    source: Source, settings: Settings, invalid: Mapping[str, int]
) -> dict[str, Message]:
    """Give the periods that have too many invalid rows, each with its figures as a phrase."""
    over = {}
    for period, rows in _by_period(source, source.period_rows).items():
        count = invalid.get(period, 0)
        if count <= (settings.max_invalid + SHARE_MARGIN) * rows:
            continue
        when = ""
        if period != WHOLE:
            when = msg("when.in_period", period=period)
        over[period] = msg("invalid.share", count=count, rows=rows, share=count / rows, when=when)
    return over


def too_many_invalid(settings: Settings, over: Mapping[str, Message], examples: str) -> Message:
    """Word the problem of the periods that `periods_over_limit` found."""
    where = listed(over.values())
    return msg("invalid.too_many", where=where, most=settings.max_invalid, examples=examples)


def _by_period(source: Source, counts: Sequence[int]) -> dict[str, int]:
    """Label a scan's counts with their periods.

    A scan counts the rows that have no period with the first. They more likely came with the
    latest load, so they are moved to the last.
    """
    periods = source.layout.periods or (WHOLE,)
    by_period = dict(zip(periods, counts, strict=True))
    row_filter = source.scan.row_filter
    if row_filter:
        by_period[periods[0]] -= row_filter.rows_without_period
        by_period[periods[-1]] += row_filter.rows_without_period
    return by_period


def _examples(batch: Batch, periods: Sequence[int]) -> list[Message]:
    """Name the first invalid rows that are in these periods or in none, each with its reason."""
    if batch.invalid is None:
        return []
    rows = batch.set_aside
    if batch.period is not None:
        has_no_period = batch.keys[PERIOD].is_null().to_numpy(zero_copy_only=False)
        rows = rows[np.isin(batch.period[rows], periods) | has_no_period[rows]]
    return [
        msg("phrase.at_place", where=quoted([batch.label(row)]), problem=batch.invalid[row])
        for row in rows[:EXAMPLES]
    ]
