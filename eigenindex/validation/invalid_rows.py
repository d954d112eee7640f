"""`max_invalid`: how many rows of each period `on_invalid: exclude` may set aside."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.statistics.missing_codes import EXAMPLES
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source
from eigenindex.validation.totals import ColumnTotals


def invalid_by_period(source: Source, totals: ColumnTotals) -> dict[str, int]:
    """The number of rows that were set aside in each period, or in the whole table."""
    return _by_period(source, totals.invalid_rows.tolist())


def _by_period(source: Source, counts: Sequence[int]) -> dict[str, int]:
    """A scan counts rows without a period with the first. They more likely came with the latest."""
    periods = source.layout.periods or (WHOLE,)
    by_period = dict(zip(periods, counts, strict=True))
    if source.scan.vetting:
        by_period[periods[0]] -= source.scan.vetting.rows_without_period
        by_period[periods[-1]] += source.scan.vetting.rows_without_period
    return by_period


def periods_over_limit(
    source: Source, settings: Settings, invalid: Mapping[str, int]
) -> dict[str, Message]:
    """The periods with too many invalid rows, each with its figures as a phrase."""
    over = {}
    for period, rows in _by_period(source, source.period_rows).items():
        count = invalid.get(period, 0)
        # The margin keeps 7 rows of 100 within 0.07, whatever the rounding.
        if count > (settings.max_invalid + 1e-12) * rows:
            when = period and msg("when.in_period", period=period)
            over[period] = msg(
                "invalid.share", count=count, rows=rows, share=count / rows, when=when
            )
    return over


def too_many_invalid(settings: Settings, over: Mapping[str, Message], examples: str) -> Message:
    """The problem of the periods that `periods_over_limit` found."""
    where = listed(over.values())
    return msg("invalid.too_many", where=where, most=settings.max_invalid, examples=examples)


def of_invalid_rows(passes: Passes, settings: Settings, totals: ColumnTotals) -> list[Message]:
    """A problem if more rows of some period were set aside than `max_invalid` allows."""
    invalid = invalid_by_period(passes.source, totals)
    over = periods_over_limit(passes.source, settings, invalid)
    if not over:
        return []
    places = [place for place, period in enumerate(invalid) if period in over]

    def first_examples(batches: Iterator[Batch], partition: int) -> list[Message]:
        examples = [example for batch in batches for example in _examples(batch, places)]
        return examples[:EXAMPLES]

    examples = chain.from_iterable(passes.over_partitions(first_examples))
    total = sum(invalid[period] for period in over)
    return [too_many_invalid(settings, over, listed(examples, EXAMPLES, total))]


def _examples(batch: Batch, periods: Sequence[int]) -> Iterator[Message]:
    """The first invalid rows that are in some periods or in none, each with its reason."""
    if batch.invalid is None:
        return
    rows = batch.set_aside
    if batch.period is not None:
        no_period = batch.keys.columns[-1].is_null().to_numpy(zero_copy_only=False)
        rows = rows[np.isin(batch.period[rows], periods) | no_period[rows]]
    for row in rows[:EXAMPLES]:
        yield msg("phrase.at_place", where=quoted([batch.label(row)]), problem=batch.invalid[row])
