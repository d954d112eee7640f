"""`source.long`: making a row for each entity and period out of a row for each value.

A long table names a *series* in one column and has its value in another. Opening it gives a wide
table with a column for each series in use, which the rest of a run reads like any other source.

DuckDB numbers the wide rows and the series, and NumPy puts each value in its place. A PIVOT takes
ten times as long, and more once it has to spill.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn, category, match_names, travel_type
from eigenindex.database.connections import Connection, limit_memory
from eigenindex.errors import InputError
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.model.batch import row_label
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.definition.source import Long
from eigenindex.sources.relations import (
    Relation,
    copy_to_scratch,
    in_arrow,
    match_columns,
    snapshot,
    wanted_columns,
)
from eigenindex.sources.spellings import spelling_problems

_SHOWN_REPEATS = 8
# The cells that are handled at a time, which take about a megabyte.
_CELLS_WRITTEN = 2**17
_CELLS_READ = 2**16


def widen(
    connection: Connection,
    relation: Relation,
    settings: Settings,
    long: Long,
    *,
    place: Message,
    problems: Sequence[str],
    scratch: Path,
) -> Relation:
    """Turn a long table into a wide one, with the columns that the settings name.

    Args:
        connection: Where the relation can be read. It must have a scratch database attached.
        relation: The long table.
        settings: Says which columns and series are wanted.
        long: Names the column of the series and that of the values.
        place: The source as messages name it.
        problems: Faults found earlier, to be reported with any that are found here.
        scratch: A folder for the wide table's values.

    Raises:
        InputError: If a column or a series is absent, or a cell has more than one row.
    """
    row_columns = _row_columns(settings, relation)
    needed = [*row_columns, long.indicator, long.value]
    source_names = match_columns(relation, needed, needed, place, problems).source_names
    relation.require_columns(connection, source_names.values())
    if not relation.can_be_split:
        # It is read several times, and must answer alike each time.
        relation = copy_to_scratch(connection, relation, set(source_names.values()))
    *columns, series, value = (relation.columns[source_names[name]] for name in needed)
    keys = columns[: len(settings.row_keys)]
    others = columns[len(settings.row_keys) :]
    misspelt = spelling_problems(connection, relation.sql, keys, [*others, series], place)
    if misspelt:
        raise InputError(*problems, *misspelt)

    wanted_series = [name for name in wanted_columns(settings) if name not in row_columns]
    limit_memory(connection, len(wanted_series))
    table = _LongTable(
        connection=connection,
        relation=relation.sql,
        keys=keys,
        others=others,
        series=series,
        value=value,
        place=place,
        scratch=scratch,
    )
    series_place = msg("source.column_of", name=series.name, place=place)
    matches, absent = match_names(
        wanted_series, table.series_names(), msg("noun.series"), series_place
    )
    names = list(dict.fromkeys(matches.values()))
    if absent:
        raise InputError(*absent, *table.repeated_cells(names))
    if not value.can_be_number:
        return table.wide(names, text_series=set(names))
    categorical = [name for name, indicator in settings.indicators.items() if indicator.categorical]
    return table.wide(names, text_series={matches[name] for name in categorical})


def _row_columns(settings: Settings, relation: Relation) -> list[str]:
    """List the wanted names that are columns of the long table, and not series. Keys come first.

    A numeric side column, such as a weight, may be either. It is a column if there is one.
    """
    present = {fold(name) for name in relation.columns}
    may_be_series = set(settings.side_columns())
    may_be_series.difference_update(settings.row_keys, settings.label_columns())
    may_be_series.update(settings.check_only_columns())
    names = [name for name in wanted_columns(settings) if name not in settings.indicators]
    return [name for name in names if name not in may_be_series or fold(name) in present]


class _Cells(NamedTuple):
    """The values of the wide table.

    Attributes:
        values: A (series, rows) array, with NaN for a gap. A text is given as its place in `texts`.
        texts: The distinct values of the series that stay text.
    """

    values: Matrix
    texts: pa.ChunkedArray


@dataclass(frozen=True, kw_only=True)
class _LongTable:
    """A long table that is being widened.

    Attributes:
        connection: Where it can be read.
        relation: SQL for it.
        keys: The columns that identify a wide row.
        others: Further columns that a wide row has once, such as a label.
        series: The column that names the series.
        value: The column of the values.
        place: The source as messages name it.
        scratch: A folder for the values.
    """

    connection: Connection
    relation: str
    keys: Sequence[SourceColumn]
    others: Sequence[SourceColumn]
    series: SourceColumn
    value: SourceColumn
    place: Message
    scratch: Path

    @property
    def _row_columns(self) -> list[SourceColumn]:
        return [*self.keys, *self.others]

    @property
    def _series_text(self) -> str:
        return f"CAST({self.series.ref} AS VARCHAR)"

    def series_names(self) -> list[str]:
        """List all the series that the table has."""
        query = f"SELECT DISTINCT {self._series_text} FROM {self.relation}"
        return sorted(name for (name,) in self.connection.sql(query).fetchall() if name is not None)

    def repeated_cells(self, names: Sequence[str]) -> list[Message]:
        """Give a problem if one of these series has several values for one wide row."""
        cell = ", ".join([*(column.ref for column in self._row_columns), self._series_text])
        repeats = self.connection.sql(
            f"SELECT {cell}, count(*) OVER () FROM {self.relation} "
            f"WHERE {sql.among(self.series.ref, names)} GROUP BY {cell} HAVING count(*) > 1 "
            f"ORDER BY ALL LIMIT {_SHOWN_REPEATS}"
        ).fetchall()
        if not repeats:
            return []
        examples = [quoted([row_label(row[:-1])]) for row in repeats]
        shown = listed(examples, total=repeats[0][-1])
        return [msg("source.repeated_value", place=self.place, shown=shown)]

    def wide(self, names: Sequence[str], text_series: set[str]) -> Relation:
        """Make the wide table of some series, of which the `text_series` are not made numbers."""
        row_columns = [
            replace(column, ref=f"c{place}") for place, column in enumerate(self._row_columns)
        ]
        selected = ", ".join(f"{column.as_key()} AS {column.ref}" for column in row_columns)
        query = f"SELECT {selected} FROM {self._numbered_rows} ORDER BY row"
        table = self.connection.sql(query).to_arrow_table()

        cells = self._cells(names, text_series, len(table))
        unreadable = self._unreadable_series(names, cells)
        if unreadable:
            # They stay text, so that validation can quote the cells that are no numbers.
            text_series = text_series | unreadable
            cells = self._cells(names, text_series, len(table))

        series_columns = []
        for place, name in enumerate(names):
            ref = f"v{place}"
            if name in text_series:
                text_places = pa.array(cells.values[place], from_pandas=True).cast(pa.int64())
                table = table.append_column(ref, cells.texts.take(text_places))
                series_columns.append(self._text_column(name, ref))
            else:
                table = table.append_column(ref, pa.array(cells.values[place]))
                series_columns.append(self._number_column(name, ref))
        # A series that is named like one of the row's columns gives way to it.
        columns = [*reversed(series_columns), *map(_in_its_own_type, row_columns)]
        return in_arrow(self.connection, table, {column.name: column for column in columns})

    @cached_property
    def _numbered_rows(self) -> str:
        """A scratch table of the wide rows: the columns c0, c1 and so on, and their number `row`.

        They are sorted by the last key first, which keeps the rows of a period together.
        """
        selected = ", ".join(
            f"{column.ref} AS c{place}" for place, column in enumerate(self._row_columns)
        )
        order = ", ".join(f"c{place}" for place in reversed(range(len(self.keys))))
        query = (
            f"SELECT *, row_number() OVER (ORDER BY {order}) - 1 AS row "
            f"FROM (SELECT DISTINCT {selected} FROM {self.relation})"
        )
        return snapshot(self.connection, "rows", query, {}).sql

    def _unreadable_series(self, names: Sequence[str], cells: _Cells) -> set[str]:
        """Find the series with text that is no number, which `Column.as_number` makes infinite."""
        if not self.value.is_text:
            return set()
        series = zip(names, cells.values, strict=True)
        return {name for name, values in series if np.isinf(values).any()}

    def _text_column(self, name: str, ref: str) -> SourceColumn:
        if self.value.can_be_number:
            return SourceColumn(name, "VARCHAR", ref)
        return SourceColumn(name, self.value.type, ref)

    def _number_column(self, name: str, ref: str) -> SourceColumn:
        # A FLOAT stays one, since `missing_codes` are compared in the column's own precision.
        if self.value.type == "FLOAT":
            return SourceColumn(name, "FLOAT", f"CAST({ref} AS FLOAT)")
        return SourceColumn(name, "DOUBLE", f"CAST({ref} AS DOUBLE)")

    def _cells(self, names: Sequence[str], text_series: Collection[str], rows: int) -> _Cells:
        """Put each value of some series in its place among the wide table's `rows`."""
        text = f"CASE WHEN {sql.among(self.series.ref, text_series)} THEN {self.value.ref} END"
        cells = self._placed_values(names, text)
        texts = pa.chunked_array([], pa.string())
        cell = "number"
        if text_series:
            distinct = f"SELECT DISTINCT {text} AS text FROM {self.relation}"
            numbered = f"SELECT text, row_number() OVER () - 1 AS word FROM ({distinct})"
            # A second attempt has more text series, and so another name for its table.
            words = snapshot(self.connection, f"words{len(text_series)}", numbered, {}).sql
            in_order = f"SELECT {category('text')} FROM {words} ORDER BY word"
            texts = self.connection.sql(in_order).to_arrow_table()[0]
            cells = f"{cells} LEFT JOIN {words} USING (text)"
            cell = "CASE WHEN text IS NULL THEN number ELSE word END"

        values = _gaps_on_disk(len(names) * rows, self.scratch)
        is_filled = np.zeros(len(values), bool)
        long_rows = 0
        query = f"SELECT series_number * {rows} + row, coalesce({cell}, 'nan'::DOUBLE) FROM {cells}"
        for batch in self.connection.sql(query).to_arrow_reader(_CELLS_READ):
            places = batch.column(0).to_numpy()
            values[places] = batch.column(1).to_numpy()
            is_filled[places] = True
            long_rows += len(batch)
        if long_rows > np.count_nonzero(is_filled):
            raise InputError(*self.repeated_cells(names))
        return _Cells(values.reshape(len(names), rows), texts)

    def _placed_values(self, names: Sequence[str], text: str) -> str:
        """Give SQL for the long rows, with `text`, `number`, `series_number` and the wide `row`."""
        number = "NULL"
        if self.value.can_be_number:
            number = self.value.as_number()
        selected = []
        same_row = []
        for place, column in enumerate(self._row_columns):
            selected.append(f"{column.ref} AS b{place}")
            same_row.append(f"b{place} IS NOT DISTINCT FROM c{place}")
        long_rows = (
            f"SELECT {', '.join(selected)}, {self._series_text} AS series, {text} AS text, "
            f"{number} AS number FROM {self.relation}"
        )
        numbered_series = (
            f"SELECT unnest([{', '.join(map(sql.text, names))}]) AS series, "
            f"unnest(range({len(names)})) AS series_number"
        )
        return (
            f"({long_rows}) JOIN ({numbered_series}) USING (series) "
            f"JOIN {self._numbered_rows} ON {' AND '.join(same_row)}"
        )


def _gaps_on_disk(size: int, scratch: Path) -> Vector:
    """Make an array of NaN that is mapped from a temporary file, so that it need not fit memory."""
    # The file is written and not just sized, so that a full disk is an error and no crash.
    with TemporaryFile(dir=scratch) as file:
        gaps = np.full(_CELLS_WRITTEN, np.nan)
        for start in range(0, size, len(gaps)):
            file.write(gaps[: size - start].data)
        file.flush()
        return np.asarray(np.memmap(file, np.float64, "r+", shape=size))


def _in_its_own_type(column: SourceColumn) -> SourceColumn:
    """Cast a column back if it has passed through Arrow as text."""
    if travel_type(column.type) == column.type:
        return column
    return replace(column, ref=f"CAST({column.ref} AS {column.type})")
