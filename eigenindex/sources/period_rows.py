"""Finding which periods a source has, in what order, and how many rows are in each.

This is read once when the source is opened, since the spans and every batch refer to a period by
its place in that order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.model.periods import in_time_order, period_meant
from eigenindex.sources.spelling_advice import two_spellings
from eigenindex.sources.spellings import respelled

# Room for 27 years of days. More suggest that `period` names the time of each event.
MOST_PERIODS = 10_000


@dataclass(frozen=True)
class PeriodRows:
    """The periods of a source.

    Attributes:
        counts: The number of rows in each period, by its label. A source without periods has the
            one label "".
        keys: The periods in the same order, as a scan reads them, or None if there are none.
        ordered: Whether that is the order of time. If not, it is that of the column's type.
    """

    counts: dict[str, int]
    keys: pa.Array | None = None
    ordered: bool = True


def read_periods(
    connection: Connection,
    relation: str,
    period: SourceColumn,
    place: Message,
    problems: Sequence[str],
) -> PeriodRows:
    """Count the rows of each period that is not blank.

    Raises:
        InputError: If there are no periods or too many, or one is written in two ways. It also
            lists the `problems` that were found earlier.
    """
    table = connection.sql(
        f"SELECT CAST({period.as_key()} AS VARCHAR), count(*), {period.as_key()} "
        f"FROM {relation} WHERE NOT {period.is_blank()} GROUP BY {period.ref} "
        f"ORDER BY {period.ref} LIMIT {MOST_PERIODS + 1}"
    ).to_arrow_table()
    if not len(table):
        raise InputError(*problems, _bad_count(period, msg("unfit.no_values")))
    if len(table) > MOST_PERIODS:
        raise InputError(*problems, _bad_count(period, msg("period.too_many")))
    labels, row_counts, keys = table.columns
    counts = dict(zip(labels.to_pylist(), row_counts.to_pylist(), strict=True))
    if period.is_text or sql.is_integer_type(period.type):
        pairs = respelled(counts, period_meant)
        if pairs:
            raise InputError(*problems, two_spellings(period, place, pairs, len(pairs)))
    time_order = in_time_order(list(counts), period.type)
    order = time_order or list(counts)
    return PeriodRows(
        counts={label: counts[label] for label in order},
        keys=keys.take(pc.index_in(order, labels)).combine_chunks(),
        ordered=time_order is not None,
    )


def _bad_count(period: SourceColumn, amount: Message) -> Message:
    return msg("period.bad_count", name=period.name, amount=amount, most=MOST_PERIODS)
