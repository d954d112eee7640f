"""`by`: the rows of each segment as a relation of their own."""

from collections import defaultdict
from collections.abc import Sequence

from eigenindex.database import sql
from eigenindex.database.columns import Column, category
from eigenindex.database.connections import Connection
from eigenindex.errors import refusal
from eigenindex.sources.relations import Relation, Sliced, StoredTable, copied
from eigenindex.sources.scan.reader import partitioned, row_hash

MOST_SEGMENTS = 200
# Sorting the rows costs about as much as reading them for this many segments.
MOST_MIXED = 10


def divided(
    connection: Connection, relation: Relation, names: set[str], name: str
) -> dict[str, Sliced]:
    """Each segment's rows. It reads only the partitions that have some of them.

    Rows whose `by` is blank are in no segment.
    """
    slices = defaultdict(list)
    spellings = defaultdict(set)
    by = relation.columns[name]
    for part in partitioned(connection, relation, [relation.columns[n] for n in sorted(names)]):
        # Made into text after grouping, where there are few.
        groups = f"SELECT {by.as_key()} AS own, count(*) AS n FROM {part.sql} GROUP BY 1"
        rows = connection.sql(
            f"SELECT {category('own')} AS label, list(CAST(own AS VARCHAR)), sum(n) "
            f"FROM ({groups}) GROUP BY label HAVING label IS NOT NULL LIMIT {MOST_SEGMENTS + 1}"
        ).fetchall()
        for label, texts, count in rows:
            spellings[label].update(texts)
            slices[label].append((f"(FROM {part.where(_among(by, texts)).sql})", count))
        if len(slices) > MOST_SEGMENTS:
            raise refusal("segments.too_many", name=by.name, most=MOST_SEGMENTS)
    return {
        label: Sliced(
            f"(FROM {relation.sql} WHERE {_among(by, spellings[label])})", relation.columns, own
        )
        for label, own in sorted(slices.items())
    }


def segment_of(by: Column) -> str:
    """SQL for the label of a row's segment, which is NULL where `by` is blank."""
    return category(by.as_key())


def rows_in_segments(segments: dict[str, Sliced]) -> int:
    """How many rows are in some segment."""
    return sum(count for segment in segments.values() for _, count in segment.slices)


def are_mixed(segments: dict[str, Sliced], partitions: int) -> bool:
    """Whether so many segments share each partition that a sorted copy is quicker to read."""
    return sum(len(own.slices) for own in segments.values()) > MOST_MIXED * partitions


def in_order(
    connection: Connection, relation: Relation, names: set[str], by: Column, keys: Sequence[Column]
) -> StoredTable:
    """A scratch copy with each segment's rows together, in an order that their keys decide."""
    order = f"{by.as_key()}, {keys[-1].as_key()}, {row_hash([key.as_key() for key in keys])}"
    ordered = Relation(f"{relation.sql} ORDER BY {order}", relation.columns)
    return copied(connection, ordered, names, "segments")


def _among(by: Column, texts: Sequence[str] | set[str]) -> str:
    return f"{by.as_key()} IN ({', '.join(map(sql.text, texts))})"
