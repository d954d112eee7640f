"""Checking that a load names its entities as the ledger does.

A key that gains a trailing space would be published as a new entity, whose history is then split
in two. This runs on each load of a ledger, before any row is scored. Its cost must not grow with
the ledger, so it compares the load with the latest stored period, and reads all the periods only
to confirm a suspicion.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.database.connections import Connection, first_value
from eigenindex.model.batch import PERIOD, Key
from eigenindex.sources.source import Source
from eigenindex.sources.spelling_advice import Spellings, other_spelling
from eigenindex.sources.spellings import cleaned_text

# Keys are compared as bytes, since a collation would take two spellings for the same key.
_TEXT = "decode(key)"
_CLEANED = cleaned_text(_TEXT)
_FOLDED = f"lower({_CLEANED})"
_NEW_KEYS = "temp.main.eigenindex_new_keys"


@dataclass(frozen=True)
class StoredScores:
    """The scores that a ledger has stored, or one segment of it.

    Attributes:
        periods: The periods that have ranked rows, earliest first.
        relation: Gives SQL for the files that hold some of those periods, and maybe others.
    """

    periods: Sequence[str]
    relation: Callable[[Collection[str]], str]


def require_stored_entities(
    source: Source, stored_keys: Collection[Key], ledger: Sequence[StoredScores]
) -> None:
    """Refuse a load that spells the ledger's entities in another way.

    A new key is a respelling if it differs from a stored one only by outer spaces or invisible
    characters. It is one too if it differs only by case from a recent key that the load lacks,
    unless the ledger shows that case tells its keys apart.

    Raises:
        InputError: With the spellings side by side, for the first column that has any.
    """
    # A load is judged by its new periods, or by its last one if it only corrects.
    stored_periods = {period for segment in ledger for period in segment.periods}
    periods = set(source.layout.periods) - stored_periods
    if not periods:
        periods = set(source.layout.periods[-1:])
    stored_types = {(key.field, key.type) for key in stored_keys}
    for key, column in zip(source.layout.entity_keys, source.key_columns, strict=False):
        if not (column.is_text and (key.field, key.type) in stored_types):
            continue
        keys = _Keys(
            connection=source.connection,
            loaded=(
                f"(SELECT encode({column.as_key()}) AS key FROM {source.relation} "
                f"WHERE {sql.among(source.period_sql, periods)})"
            ),
            recent=_stored_keys(ledger, key.field, periods),
            stored=_stored_keys(ledger, key.field, stored_periods),
        )
        pairs = keys.respelled()
        if pairs:
            raise other_spelling(column, pairs)


def _stored_keys(ledger: Sequence[StoredScores], field: str, periods: set[str]) -> str:
    """Give SQL for the keys ranked in some periods and in the latest one of each segment."""
    queries = []
    for segment in ledger:
        chosen = periods.intersection(segment.periods).union(segment.periods[-1:])
        if chosen:
            queries.append(
                f"SELECT encode({field}) AS key FROM {segment.relation(chosen)} "
                f"WHERE {sql.among(PERIOD, chosen)}"
            )
    return f"({' UNION ALL '.join(queries) or 'SELECT NULL::BLOB AS key'})"


@dataclass(frozen=True, kw_only=True)
class _Keys:
    """The values of one key column, each as SQL for a table with the one column `key`.

    Attributes:
        connection: Where that SQL runs.
        loaded: Those of the load.
        recent: Those of the stored periods that the load continues or corrects.
        stored: Those of the whole ledger.
    """

    connection: Connection
    loaded: str
    recent: str
    stored: str

    def respelled(self) -> list[Spellings]:
        """Find the keys of the load that spell a stored key in another way."""
        self.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {_NEW_KEYS} AS "
            f"SELECT DISTINCT key FROM {self.loaded} ANTI JOIN {self.recent} USING (key)"
        )
        if not self._has_rows(f"FROM {_NEW_KEYS}"):
            return []
        gone = f"(FROM {self.recent} ANTI JOIN {self.loaded} USING (key))"
        pairs = self._pairs(gone, _FOLDED)
        case_twins = f"SELECT 1 FROM {self.recent} GROUP BY {_FOLDED} HAVING min(key) <> max(key)"
        if pairs and self._has_rows(case_twins):
            pairs = self._pairs(gone, _CLEANED)
        # An entity may also come back after some periods away, with a stray character.
        if not pairs and self._has_rows(f"FROM {_NEW_KEYS} WHERE {_CLEANED} <> {_TEXT}"):
            pairs = self._pairs(f"(SELECT DISTINCT key FROM {self.stored})", _CLEANED)
        return pairs

    def _pairs(self, old_keys: str, common_form: str) -> list[Spellings]:
        """Match the new keys with old ones that are equal to them in some form."""
        old = f"SELECT key AS old_key, {common_form} AS form FROM {old_keys}"
        new = f"SELECT key, {common_form} AS form FROM {_NEW_KEYS}"
        matches = f"SELECT DISTINCT old_key, key FROM ({old}) JOIN ({new}) USING (form)"
        if not self._has_rows(matches):
            return []
        # A spelling that the ledger has had before is not a new one.
        rows = self.connection.sql(
            f"SELECT decode(old_key), {_TEXT} FROM ({matches}) "
            f"ANTI JOIN {self.stored} USING (key) ORDER BY ALL"
        ).fetchall()
        return [Spellings(*row) for row in rows]

    def _has_rows(self, query: str) -> bool:
        return bool(first_value(self.connection, f"SELECT EXISTS ({query})"))
