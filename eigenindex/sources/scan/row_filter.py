"""`on_invalid: exclude`: setting aside the rows that break a rule, each with its reason.

Every pass applies the same filter to each batch that it reads, so no later stage ever sees an
invalid value. The rows stay in the batch, without their values, and so are listed as excluded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.messages import Message, msg
from eigenindex.model.batch import Batch
from eigenindex.pca_ops.arrays import Mask, Matrix, Vector
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.pca_ops.statistics.spread import extremes
from eigenindex.schemas.inputs import Fault, ValueRule, failures, fault_text

# How much of a cell's text a reason quotes: enough to recognize it, and to fit on a line.
_QUOTED_CHARACTERS = 40


@dataclass(frozen=True)
class RowFilter:
    """All that is needed to find the invalid rows of any batch. It can be sent to a worker.

    Attributes:
        names: The columns that are read as numbers: the indicators, and then the side columns.
        rules: The rule of each.
        known: The reason for each row that only SQL could find fault with, by the hash of its
            keys. `faults_in_sql` gives these.
        shows_values: Whether a reason may quote the bad value.
        rows_without_period: How many rows have a blank period. A scan counts them with the first.
    """

    names: tuple[str, ...]
    rules: tuple[ValueRule, ...]
    known: dict[int, str]
    shows_values: bool
    rows_without_period: int

    def invalid(self, values: Matrix, key_hash: Hashes) -> Mask:
        """Tell which of n rows to set aside, given their values with a row for each of `names`."""
        is_invalid: Mask = np.isin(key_hash, np.fromiter(self.known, np.uint64))
        for column in self._columns_in_doubt(values):
            rule = self.rules[column]
            is_invalid |= values[column] < rule.interval.lowest
            is_invalid |= values[column] > rule.interval.highest
            if rule.required:
                is_invalid |= np.isnan(values[column])
        return is_invalid

    def vetted(self, batch: Batch, values: Matrix) -> Batch:
        """Give a batch in which each invalid row has a reason, and no values.

        Args:
            batch: The rows as they were read.
            values: The array of which the batch's `raw` and `side` are parts. It is overwritten,
                since a copy would double the memory that each pass goes through.
        """
        rows = np.flatnonzero(self.invalid(values, batch.key_hash))
        if not len(rows):
            return batch
        reasons = np.full(len(batch), None, object)
        reasons[rows] = self._reasons(values[:, rows], batch.key_hash[rows])
        values[:, rows] = np.nan
        # A weight may have no gap, so it gets a value that passes. Its row is never fitted.
        side_rules = self.rules[len(batch.raw) :]
        for side_values, rule in zip(batch.side.values(), side_rules, strict=True):
            if rule.required:
                side_values[rows] = np.clip(1.0, *rule.interval)
        return replace(batch, invalid=reasons)

    @cached_property
    def _intervals(self) -> Matrix:
        """The (2, columns) lowest and highest values that pass the pandera checks."""
        return np.array([rule.interval for rule in self.rules]).T

    @cached_property
    def _required(self) -> Mask:
        return np.array([rule.required for rule in self.rules])

    def _columns_in_doubt(self, values: Matrix) -> list[int]:
        """Give the columns whose extremes fail, and those that must be searched for gaps."""
        low, high = extremes(values)
        lowest, highest = self._intervals
        return np.flatnonzero((low < lowest) | (high > highest) | self._required).tolist()

    def _reasons(self, values: Matrix, key_hash: Hashes) -> NDArray[np.object_]:
        """Give one reason for each of some invalid rows: a fault of its keys, or its first."""
        reasons = np.full(len(key_hash), None, object)
        # The last column comes first, so that a row's first fault overwrites its others.
        for column in reversed(self._columns_in_doubt(values)):
            cells: Vector = values[column]
            for fault, rows in failures(cells, self.rules[column]):
                for row, value in zip(rows, cells[rows].tolist(), strict=True):
                    reasons[row] = self._reason(column, fault, value)
        for row, row_hash in enumerate(key_hash.tolist()):
            reasons[row] = self.known.get(row_hash, reasons[row])
        return reasons

    def _reason(self, column: int, fault: Fault, value: float) -> Message:
        rule = self.rules[column]
        if rule.check:
            return msg("invalid.check", name=rule.check)
        words = fault_text(fault, rule).fault
        if self.shows_values and fault != "present":
            return msg("invalid.value", value=value, name=self.names[column], fault=words)
        return msg("invalid.withheld", name=self.names[column], fault=words)


def faults_in_sql(
    connection: Connection,
    relation: str,
    keys: Sequence[SourceColumn],
    key_hash: str,
    texts: dict[str, SourceColumn],
    most: int,
    shows_values: bool,
) -> dict[int, str]:
    """Find the faults that no single batch shows: blank or repeated keys, and unreadable text.

    Args:
        connection: Where the relation can be read.
        relation: SQL for the rows.
        keys: The columns that identify a row.
        key_hash: SQL for the hash of those keys, as a scan computes it.
        texts: The text columns that are read as numbers, by their names in the definition.
        most: How many rows to find of each fault. With more, the run is refused anyway.
        shows_values: Whether a reason may quote the text.

    Returns:
        The reason for each such row, by the hash of its keys. A blank key goes before a repeated
        one, and that before the first column with unreadable text.
    """

    def select(detail: str, clause: str) -> list[tuple[int, str]]:
        query = f"SELECT {key_hash}, {detail} FROM {relation} {clause} LIMIT {most}"
        return connection.sql(query).fetchall()

    reasons: dict[int, str] = {}
    fault = msg("values.not_numbers")
    for name, column in reversed(texts.items()):
        start = f"left({column.as_text()}, {_QUOTED_CHARACTERS})"
        for row_hash, text in select(start, f"WHERE isinf({column.as_number()})"):
            if shows_values:
                reasons[row_hash] = msg("invalid.text", text=text, name=name, fault=fault)
            else:
                reasons[row_hash] = msg("invalid.withheld", name=name, fault=fault)
    for row_hash, copies in select("count(*)", "GROUP BY 1 HAVING count(*) > 1"):
        reasons[row_hash] = msg("invalid.repeated", n=copies)
    for key in keys:
        for row_hash, _ in select("NULL", f"WHERE {key.is_blank()}"):
            reasons[row_hash] = msg("invalid.blank", name=key.name)
    return reasons
