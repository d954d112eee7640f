"""`source.long`: a row for each entity and period, from a row for each value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import Column, category, match_names, travel_type
from eigenindex.database.connections import Connection, budget
from eigenindex.errors import InputError
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.model.batch import row_label
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.definition.source import Long
from eigenindex.sources.relations import (
    Relation,
    copied,
    in_arrow,
    required_columns,
    snapshot,
    wanted_columns,
)
from eigenindex.sources.spellings import spelling_problems


def widen(
    connection: Connection,
    relation: Relation,
    settings: Settings,
    long: Long,
    place: Message,
    problems: list[str],
    scratch: Path,
) -> Relation:
    """A table with a row per entity and period, from one with a row per value."""
    # A side column may be a column of the table, or one more series.
    columns = {fold(name) for name in relation.columns}
    others = [name for name in wanted_columns(settings) if name not in settings.indicators]
    numeric = set(settings.side_columns()).difference(settings.row_keys, settings.label_columns())
    numeric.update(settings.check_only_columns())
    by = [name for name in others if name not in numeric or fold(name) in columns]
    needed = [*by, long.indicator, long.value]
    found = required_columns(relation, needed, needed, place, problems)
    relation.require_columns(connection, found.values())
    if not relation.can_be_split:
        relation = copied(connection, relation, set(found.values()))
    *keys, series, value = (relation.columns[found[name]] for name in needed)
    count = len(settings.row_keys)
    groups = [*keys[count:], series]
    if misspelt := spelling_problems(connection, relation.sql, keys[:count], groups, place):
        raise InputError(*problems, *misspelt)
    wanted = [name for name in wanted_columns(settings) if name not in by]
    budget(connection, len(wanted))
    table = _LongTable(connection, relation.sql, keys, series, value, scratch)
    matched, absent = match_names(
        wanted,
        table.series_names(),
        msg("noun.series"),
        msg("source.column_of", name=series.name, place=place),
    )
    names = list(dict.fromkeys(matched.values()))
    if absent:
        raise InputError(*absent, *table.repeats(names, place))
    categorical = {matched[name] for name, one in settings.indicators.items() if one.categorical}
    return table.wide(names, categorical if value.can_be_number else set(names), count, place)


@dataclass(frozen=True)
class _LongTable:
    """DuckDB numbers the rows and the series, and NumPy puts each value in its place.

    A PIVOT takes ten times as long, and more once it has to spill.
    """

    connection: Connection
    relation: str
    by: Sequence[Column]
    series: Column
    value: Column
    scratch: Path

    @property
    def _label(self) -> str:
        return f"CAST({self.series.ref} AS VARCHAR)"

    def series_names(self) -> list[str]:
        query = f"SELECT DISTINCT {self._label} FROM {self.relation}"
        return sorted(name for (name,) in self.connection.sql(query).fetchall() if name is not None)

    def repeats(self, names: Sequence[str], place: Message) -> list[Message]:
        """A problem if a cell has more than one row."""
        cell = ", ".join([*(column.ref for column in self.by), self._label])
        twice = self.connection.sql(
            f"SELECT {cell}, count(*) OVER () FROM {self.relation} "
            f"WHERE {sql.among(self.series.ref, names)} GROUP BY {cell} HAVING count(*) > 1 "
            "ORDER BY ALL LIMIT 8"
        ).fetchall()
        shown = listed(
            (quoted([row_label(row[:-1])]) for row in twice), total=twice[0][-1] if twice else 0
        )
        return [msg("source.repeated_value", place=place, shown=shown)] if twice else []

    def wide(self, names: Sequence[str], texts: set[str], keys: int, place: Message) -> Relation:
        """A row for each value of `by`, of which the first are the `keys`. `texts` stay text."""
        fields = [f"c{n}" for n in range(len(self.by))]
        own = ", ".join(f"{one.ref} AS {field}" for one, field in zip(self.by, fields, strict=True))
        rows = snapshot(
            self.connection,
            "rows",
            f"SELECT *, row_number() OVER (ORDER BY {', '.join(reversed(fields[:keys]))}) - 1 AS "
            f"row FROM (SELECT DISTINCT {own} FROM {self.relation})",
            {},
        ).sql
        by = [replace(one, ref=field) for one, field in zip(self.by, fields, strict=True)]
        travelling = ", ".join(f"{one.as_key()} AS {one.ref}" for one in by)
        table = self.connection.sql(
            f"SELECT {travelling} FROM {rows} ORDER BY row"
        ).to_arrow_table()
        x, words = self._cells(rows, len(table), names, texts, place)
        # Text that is no number is an error, whose message quotes it.
        if self.value.is_text and (
            bad := {n for n, v in zip(names, x, strict=True) if np.isinf(v).any()}
        ):
            x, words = self._cells(rows, len(table), names, texts := texts | bad, place)
        by = [one if travel_type(one.type) == one.type else _cast(one) for one in by]
        for j, name in enumerate(names):
            values, kind = pa.array(x[j]), "FLOAT" if self.value.type == "FLOAT" else "DOUBLE"
            column = _cast(Column(name, kind, f"v{j}"))
            if name in texts:
                values = words.take(pa.array(x[j], from_pandas=True).cast(pa.int64()))
                column = Column(
                    name, "VARCHAR" if self.value.can_be_number else self.value.type, f"v{j}"
                )
            table, by = table.append_column(f"v{j}", values), [column, *by]
        return in_arrow(self.connection, table, {column.name: column for column in by})

    def _cells(
        self, rows: str, count: int, names: Sequence[str], texts: Collection[str], place: Message
    ) -> tuple[Matrix, pa.ChunkedArray]:
        """The (series, rows) values, in a mapped file. Text is its place among some words."""
        connection, value = self.connection, self.value
        own = ", ".join(f"{one.ref} AS b{n}" for n, one in enumerate(self.by))
        same = " AND ".join(f"b{n} IS NOT DISTINCT FROM c{n}" for n in range(len(self.by)))
        textual = f"CASE WHEN {sql.among(self.series.ref, texts)} THEN {value.ref} END"
        number = value.as_number() if value.can_be_number else "NULL"
        cells = (
            f"(SELECT {own}, {self._label} AS series, {textual} AS text, {number} AS number FROM "
            f"{self.relation}) JOIN (SELECT unnest([{', '.join(map(sql.text, names))}]) AS series, "
            f"unnest(range({len(names)})) AS j) USING (series) JOIN {rows} ON {same}"
        )
        words, cell = pa.chunked_array([], pa.string()), "number"
        if texts:
            distinct = f"SELECT DISTINCT {textual} AS text FROM {self.relation}"
            numbered = f"SELECT text, row_number() OVER () - 1 AS word FROM ({distinct})"
            known = snapshot(connection, f"words{len(texts)}", numbered, {}).sql
            query = f"SELECT {category('text')} FROM {known} ORDER BY word"
            words, cells = (
                connection.sql(query).to_arrow_table()[0],
                f"{cells} LEFT JOIN {known} USING (text)",
            )
            cell = "CASE WHEN text IS NULL THEN number ELSE word END"
        size = len(names) * count
        # Written and not just sized, so that a full disk is an error and no crash.
        with TemporaryFile(dir=self.scratch) as file:
            gaps = np.full(2**17, np.nan)
            for start in range(0, size, len(gaps)):
                file.write(gaps[: size - start].data)
            file.flush()
            x = np.asarray(np.memmap(file, np.float64, "r+", shape=size))
        query = f"SELECT j * {count} + row, coalesce({cell}, 'nan'::DOUBLE) FROM {cells}"
        seen, total = np.zeros(size, bool), 0
        for batch in connection.sql(query).to_arrow_reader(2**16):
            at, total = batch.column(0).to_numpy(), total + len(batch)
            x[at], seen[at] = batch.column(1).to_numpy(), True
        if total > np.count_nonzero(seen):
            raise InputError(*self.repeats(names, place))
        return x.reshape(len(names), count), words


def _cast(column: Column) -> Column:
    return replace(column, ref=f"CAST({column.ref} AS {column.type})")
