"""Partitions, the stretches of rows that one thread reads at a time, and the SQL for a row.

These have nothing to do with a Parquet source's folders, which are also called partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.sources.relations import Relation, stretches


@dataclass(frozen=True, kw_only=True)
class Fields:
    """The SQL for each thing that is read of a row.

    Attributes:
        keys: The entity's columns, and then any period.
        values: The indicators as doubles, and then the side columns, such as weights.
        labels: Columns that a scan does not hand over. They are part of a row's hash, so that a
            change in them counts as a change of the source.
        texts: The columns that a batch has as text, such as the peer group.
        carried: For each indicator, whether its value was filled in from another period.
    """

    keys: tuple[str, ...]
    values: tuple[str, ...]
    labels: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()

    @property
    def period(self) -> str:
        """The SQL for the period. Ask for it only if the source has periods."""
        return self.keys[-1]


@dataclass(frozen=True, kw_only=True)
class Partition:
    """A stretch of the source's rows.

    Attributes:
        number: Its place among the partitions of the source.
        relation: SQL for the table or file that it is a part of.
        rows: At most how many rows it has.
        conditions: What selects its rows from `relation`.
        fields: Set if it is read from the scratch table of rows that were filled in time, whose
            columns are not the source's.
    """

    number: int
    relation: str
    rows: int
    conditions: tuple[str, ...] = ()
    fields: Fields | None = None

    @property
    def is_filled(self) -> bool:
        """Whether its gaps were filled from other periods, so that its rows say which were."""
        return self.fields is not None

    @property
    def sql(self) -> str:
        """What follows FROM in a query of its rows."""
        return f"{self.relation} WHERE {' AND '.join(self.conditions) or 'true'}"

    def where(self, condition: str) -> "Partition":
        """Narrow it to the rows that meet one more condition."""
        return replace(self, conditions=(*self.conditions, condition))


def partitioned(
    connection: Connection,
    relation: Relation,
    columns: Sequence[SourceColumn],
    first_number: int = 0,
) -> list[Partition]:
    """Cut a relation into partitions that have these columns, and hold each row exactly once."""
    partitions: list[Partition] = []
    row_number = relation.row_number
    for piece in relation.pieces(connection, columns):
        for start, stop in stretches(piece.rows):
            partition = Partition(
                number=first_number + len(partitions), relation=piece.sql, rows=stop - start
            )
            if partition.rows < piece.rows:
                partition = partition.where(f"{row_number} >= {start}")
                partition = partition.where(f"{row_number} < {stop}")
            partitions.append(partition)
    return partitions


def row_hash(fields: Sequence[str]) -> str:
    """Give SQL for a hash of some fields. Stored fingerprints depend on it, so it cannot change."""
    # One round alone would let two rows swap their last values unseen in a sum.
    return f"hash(hash({', '.join(fields)}))"
