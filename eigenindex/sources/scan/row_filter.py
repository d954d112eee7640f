"""`on_invalid: exclude`: every pass sets aside the rows that break a rule, with the reason."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection
from eigenindex.messages import msg
from eigenindex.model.batch import Batch
from eigenindex.pca_ops.arrays import Mask, Matrix
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.pca_ops.statistics.spread import extremes
from eigenindex.schemas.inputs import ValueRule, failures, suspects, wording


@dataclass(frozen=True)
class RowFilter:
    """The rule of each value that is read, and the rows that only SQL could find fault with."""

    names: tuple[str, ...]
    rules: tuple[ValueRule, ...]
    known: dict[int, str]  # by the hash of their keys
    shows_values: bool
    rows_without_period: int  # a scan counts them with the first period

    def invalid(self, values: Matrix, key_hash: Hashes) -> Mask:
        """The rows to set aside."""
        bad: Mask = np.isin(key_hash, np.fromiter(self.known, np.uint64))
        for j in self._failing(values):
            low, high = self.rules[j].interval
            bad |= (values[j] < low) | (values[j] > high)
            bad |= np.isnan(values[j]) & self.rules[j].required
        return bad

    def _failing(self, values: Matrix) -> list[int]:
        return suspects(self.rules, *extremes(values), np.ones(len(values), bool))

    def vetted(self, batch: Batch, values: Matrix) -> Batch:
        """A batch whose invalid rows have a reason, and no values. `values` has all of its own."""
        if not len(rows := np.flatnonzero(self.invalid(values, batch.key_hash))):
            return batch
        reasons = np.full(len(batch), None, object)
        some = values[:, rows]
        # The last comes first, so that the first fault of a row is the one that stays.
        for j in reversed(self._failing(some)):
            if self.rules[j].check:
                reasons[rows[some[j] > 0]] = msg("invalid.check", name=self.rules[j].check)
                continue
            for check, places in failures(some[j], self.rules[j]):
                facts = {"name": self.names[j], "fault": wording(check, self.rules[j])[0]}
                for row, value in zip(rows[places], some[j, places].tolist(), strict=True):
                    shown = self.shows_values and check != "present"
                    reasons[row] = (
                        msg("invalid.value", value=value, **facts)
                        if shown
                        else msg("invalid.withheld", **facts)
                    )
        for row in rows:
            reasons[row] = self.known.get(int(batch.key_hash[row]), reasons[row])
        values[:, rows] = np.nan
        for name, own in batch.side.items():  # a weight may have no gap
            rule = self.rules[-1 - self.names[::-1].index(name)]
            own[rows] = np.clip(1.0, *rule.interval) if rule.required else np.nan
        return replace(batch, invalid=reasons)


def faults_in_sql(
    connection: Connection,
    relation: str,
    keys: Sequence[Column],
    key_hash: str,
    texts: dict[str, Column],
    most: int,
    shows_values: bool,
) -> dict[int, str]:
    """Blank and repeated keys, and text that is no number. Past `most`, a run is refused anyway."""
    found: dict[int, str] = {}

    def rows(select: str, rest: str) -> list[tuple[int, str]]:
        return connection.sql(
            f"SELECT {key_hash}, {select} FROM {relation} {rest} LIMIT {most}"
        ).fetchall()

    for name, column in reversed(texts.items()):
        facts = {"name": name, "fault": msg("values.not_numbers")}
        for row, text in rows(
            f"left({column.as_text()}, 40)", f"WHERE isinf({column.as_number()})"
        ):
            found[row] = (
                msg("invalid.text", text=text, **facts)
                if shows_values
                else msg("invalid.withheld", **facts)
            )
    found |= {
        row: msg("invalid.repeated", n=n)
        for row, n in rows("count(*)", "GROUP BY 1 HAVING count(*) > 1")
    }
    for key in keys:
        found |= {
            row: msg("invalid.blank", name=key.name)
            for row, _ in rows("NULL", f"WHERE {key.is_blank()}")
        }
    return found
