"""`by`: making the rows of each segment a relation of their own.

Each segment is ranked as a separate index, so it makes its own passes over the source. To keep
those cheap, a segment reads only the partitions that have some of its rows.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn, category
from eigenindex.database.connections import Connection
from eigenindex.errors import refusal
from eigenindex.sources.relations import Piece, Relation, Sliced, StoredTable, copy_to_scratch
from eigenindex.sources.scan.partitions import Partition, partitioned, row_hash

# More values than this suggest that `by` names the wrong column, such as the entity's.
MOST_SEGMENTS = 200
# Sorting the rows costs about as much as reading them for this many segments.
MOST_MIXED = 10
# A label that is a number, as DuckDB writes one.
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d{1,3})?")


class _SegmentRows(NamedTuple):
    """One segment's share of a partition.

    Attributes:
        label: The segment.
        values: The values of `by` that stand for it, as text, such as 'north' and 'north '.
        rows: How many rows have them.
    """

    label: str
    values: list[str]
    rows: int


def rows_by_segment(
    connection: Connection, relation: Relation, column_names: set[str], by_name: str
) -> dict[str, Sliced]:
    """Give each segment's rows, with some columns, in order of the segments' labels.

    Rows whose `by` is blank are in no segment.
    """
    by = relation.columns[by_name]
    columns = [relation.columns[name] for name in sorted(column_names)]
    pieces = defaultdict(list)
    values = defaultdict(set)
    for partition in partitioned(connection, relation, columns):
        for segment in _segments_in(connection, partition, by):
            values[segment.label].update(segment.values)
            segment_rows = partition.where(_is_among(by, segment.values))
            pieces[segment.label].append(Piece(f"(FROM {segment_rows.sql})", segment.rows))
        if len(pieces) > MOST_SEGMENTS:
            raise refusal("segments.too_many", name=by.name, most=MOST_SEGMENTS)
    segments = {}
    for label in sorted_labels(pieces):
        all_rows = f"(FROM {relation.sql} WHERE {_is_among(by, values[label])})"
        segments[label] = Sliced(all_rows, relation.columns, pieces[label])
    return segments


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Sort the labels of segments: by value if all are numbers, and otherwise as text.

    >>> sorted_labels(["10", "5", "0"]), sorted_labels(["10", "5", "x"])
    (['0', '5', '10'], ['10', '5', 'x'])
    """
    as_text = sorted(labels)
    if all(_NUMBER.fullmatch(label) for label in as_text):
        return sorted(as_text, key=Decimal)
    return as_text


def _segments_in(
    connection: Connection, partition: Partition, by: SourceColumn
) -> list[_SegmentRows]:
    # The values are made into labels after grouping, where there are few of them.
    counts = f"SELECT {by.as_key()} AS value, count(*) AS n FROM {partition.sql} GROUP BY 1"
    rows = connection.sql(
        f"SELECT {category('value')} AS label, list(CAST(value AS VARCHAR)), sum(n) "
        f"FROM ({counts}) GROUP BY label HAVING label IS NOT NULL LIMIT {MOST_SEGMENTS + 1}"
    ).fetchall()
    return [_SegmentRows(*row) for row in rows]


def _is_among(by: SourceColumn, values: Iterable[str]) -> str:
    return f"{by.as_key()} IN ({', '.join(map(sql.text, values))})"


def segment_of(by: SourceColumn) -> str:
    """Give SQL for the label of a row's segment, which is NULL where `by` is blank."""
    return category(by.as_key())


def rows_in_segments(segments: dict[str, Sliced]) -> int:
    """Count the rows that are in some segment."""
    pieces = chain.from_iterable(segment.slices for segment in segments.values())
    return sum(piece.rows for piece in pieces)


def are_mixed(segments: dict[str, Sliced], partitions: int) -> bool:
    """Whether so many segments share each partition that a sorted copy is quicker to read."""
    pieces = sum(len(segment.slices) for segment in segments.values())
    return pieces > MOST_MIXED * partitions


def in_order(
    connection: Connection,
    relation: Relation,
    column_names: set[str],
    by: SourceColumn,
    keys: Sequence[SourceColumn],
) -> StoredTable:
    """Make a scratch copy in which each segment's rows lie together.

    Within a segment the keys decide the order, so that sums are rounded alike in every run.
    """
    key_hash = row_hash([key.as_key() for key in keys])
    last_key = keys[-1]  # the period, if there is one
    order = f"{by.as_key()}, {last_key.as_key()}, {key_hash}"
    ordered = Relation(f"{relation.sql} ORDER BY {order}", relation.columns)
    return copy_to_scratch(connection, ordered, column_names, table_name="segments")
