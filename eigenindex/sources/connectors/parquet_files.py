"""Joining Parquet files into one table, and checking that they agree.

A folder like ``year=2020``, a Hive partition, gives a column to the files in it. We add those
columns ourselves. DuckDB would take them from the whole path, also above the source, and would let
them replace the columns that a file stores.
"""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import duckdb

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection, allow_for_parquet, first_value
from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.selection import MAGIC, Names
from eigenindex.sources.relations import Piece, Relation, columns_of, typed_columns

_EMPTY = msg("parquet.empty")
# More differing columns than this would only repeat that the files do not belong together.
_MOST_PROBLEMS = 20
# How Hive, Spark and DuckDB name the partition of the rows without a value.
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Older writers use this name. Among texts, it may be a text itself.
_NULL = "NULL"
# A partition's column has the first of these types that all its folders are written as, or is text.
# So the code 01 stays text.
_PARTITION_TYPES = {
    "BIGINT": re.compile(r"0|-?[1-9]\d*"),
    "DATE": re.compile(r"\d{4}-\d\d?-\d\d?"),
    "TIMESTAMP": re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+"),
}

# For one column, the files that have each kind of value in it.
_FilesByKind = dict[str, list[Path]]


@dataclass(frozen=True)
class Folder:
    """A folder like ``year=2020``, which gives a column one value for all the files in it.

    Attributes:
        column: The name before the = sign.
        written: The text after it, with any escapes such as ``%2F`` still in it.
    """

    column: str
    written: str

    @classmethod
    def named(cls, name: str) -> Self | None:
        """Give the partition that a folder of this name is, or None if it is a plain folder."""
        column, sign, written = name.partition("=")
        if not (column and sign):
            return None
        return cls(unquote(column), written)

    def value(self, sql_type: str) -> str | None:
        """Give its value as text for a column of some type, or None if it stands for NULL."""
        if self.written == _NO_VALUE or (self.written == _NULL and sql_type != "VARCHAR"):
            return None
        return unquote(self.written)


@dataclass(frozen=True)
class DataFile:
    """One Parquet file of the source.

    Attributes:
        path: Where it is on this machine. For a file on S3, that is its download.
        partitions: The partitions that it lies in, by the folded names of their columns.
    """

    path: Path
    partitions: dict[str, Folder]

    @classmethod
    def at(cls, path: Path, names: Names) -> Self:
        """Describe the file at a path, which has these names below the source's root."""
        partitions: dict[str, Folder] = {}
        for folder in filter(None, map(Folder.named, names[:-1])):
            outer = partitions.setdefault(fold(folder.column), folder)
            if outer.written != folder.written:
                raise refusal("parquet.partition_twice", file="/".join(names), name=folder.column)
        return cls(path, partitions)

    def partition_value(self, column: SourceColumn) -> str:
        """Give SQL for the text that its folders give a column, which is NULL if they give none."""
        folder = self.partitions.get(fold(column.name))
        if folder is None:
            return "NULL"
        return _literal(folder.value(column.type))

    @property
    def sql(self) -> str:
        """SQL for the columns that it stores."""
        return f"read_parquet({sql.path(self.path)}, hive_partitioning = false)"


@dataclass(frozen=True)
class ParquetFiles(Relation):
    """Files as one table, of which each file is a piece.

    Attributes:
        files: The files, in order.
        from_folders: The folded names of the columns whose values come from folders.
    """

    files: Sequence[DataFile]
    from_folders: Collection[str]

    row_number = "file_row_number"

    def pieces(self, connection: Connection, wanted: Sequence[SourceColumn]) -> list[Piece]:
        """Give one piece for each file, with its columns cast to the types of the whole."""
        pieces = []
        for file in self.files:
            select = ", ".join(f"{self._value(file, column)} AS {column.ref}" for column in wanted)
            piece = f"(SELECT {select}, {self.row_number} FROM {file.sql})"
            pieces.append(Piece(piece, first_value(connection, f"SELECT count(*) FROM {piece}")))
        return pieces

    def _value(self, file: DataFile, column: SourceColumn) -> str:
        value = column.ref
        if fold(column.name) in self.from_folders:
            value = file.partition_value(column)
        return f"CAST({value} AS {column.type})"

    def require_columns(self, connection: Connection, wanted: Collection[str]) -> None:
        """Raise if a column is absent from some file, or has another kind of value there.

        DuckDB would fill the one with NULL, and turn the other into text, without a word.
        """
        if len(self.files) == 1 and not self.files[0].partitions:
            return
        files_by_kind: dict[str, _FilesByKind] = {name: {} for name in wanted}
        for file in self.files:
            stored = columns_of(connection, file.sql)
            by_folded_name = {fold(name): column for name, column in stored.items()}
            for name, kinds in files_by_kind.items():
                kind = self._kind_in(connection, file, name, by_folded_name.get(fold(name)))
                kinds.setdefault(kind, []).append(file.path)
        problems = [
            _differing_kinds(name, kinds)
            for name, kinds in files_by_kind.items()
            if len(kinds.keys() - {_EMPTY}) > 1
        ]
        if problems:
            raise InputError(*problems[:_MOST_PROBLEMS])

    def _kind_in(
        self, connection: Connection, file: DataFile, name: str, stored: SourceColumn | None
    ) -> str:
        """Say what kind of value one file has in a column, from its contents or its folder.

        `stored` is the file's own column of that name, or None if it has none.
        """
        folder = file.partitions.get(fold(name))
        if stored and folder:
            _require_agreement(connection, file, stored, folder)
        if fold(name) not in self.from_folders:
            return _kind(stored)
        if folder:
            return _kind(self.columns[name])
        return msg("parquet.absent")


def read_as_one_table(connection: Connection, files: Sequence[DataFile]) -> ParquetFiles:
    """Join some files into one table, with a column for each level of partitions.

    Raises:
        InputError: If a file is gone, empty or cut short.
    """
    paths = [file.path for file in files]
    listed = ", ".join(map(sql.path, paths))
    relation = f"read_parquet([{listed}], union_by_name = true, hive_partitioning = false)"
    try:
        stored = columns_of(connection, relation)
    except duckdb.Error:
        # DuckDB's message is of little help, so look for the file at fault.
        for path in paths:
            _require_parquet(path)
        raise
    allow_for_parquet(connection, paths)
    partitions = _partition_columns(connection, files, stored)
    if not partitions:
        return ParquetFiles(relation, stored, files=files, from_folders=())

    # The stored columns are renamed, since one called file_index would hide DuckDB's own.
    aliases = {name: f"c{place}" for place, name in enumerate(stored)}
    kept = {name: column for name, column in stored.items() if fold(name) not in partitions}
    select = [f"{aliases[name]} AS {column.ref}" for name, column in kept.items()]
    for column in partitions.values():
        values = ", ".join(file.partition_value(column) for file in files)
        value_by_file = f"([{values}]::{column.type}[])"
        # DuckDB counts a row's `file_index` from 0, and the items of a list from 1.
        select.append(f"{value_by_file}[file_index::BIGINT + 1] AS {column.ref}")
    renamed = f"{relation} AS stored({', '.join(aliases.values())})"
    whole = f"(SELECT {', '.join(select)} FROM {renamed})"
    columns = kept | {column.name: column for column in partitions.values()}
    return ParquetFiles(whole, columns, files=files, from_folders=set(partitions))


def _partition_columns(
    connection: Connection, files: Sequence[DataFile], stored: dict[str, SourceColumn]
) -> dict[str, SourceColumn]:
    """Find the columns that are read from the names of folders, by their folded names.

    A column that the files store is read from them instead, unless every file has a folder for it.
    """
    folders: dict[str, list[Folder]] = {}
    for file in files:
        for folded, folder in file.partitions.items():
            folders.setdefault(folded, []).append(folder)
    stored_names = {fold(name): name for name in stored}
    types = []
    for folded, column_folders in folders.items():
        if len(column_folders) == len(files) or folded not in stored_names:
            name = stored_names.get(folded, column_folders[0].column)
            types.append((name, _partition_type(connection, column_folders)))
    return {fold(name): column for name, column in typed_columns(types).items()}


def _partition_type(connection: Connection, folders: Sequence[Folder]) -> str:
    """Give the first type whose form every folder has, and whose range holds them all."""
    texts = list({folder.written for folder in folders} - {_NO_VALUE, _NULL})
    for sql_type, form in _PARTITION_TYPES.items():
        if texts and all(map(form.fullmatch, texts)):
            fit = f"SELECT bool_and(TRY_CAST(text AS {sql_type}) NOT NULL) FROM unnest(?) t(text)"
            if first_value(connection, fit, texts):
                return sql_type
    return "VARCHAR"


def _require_agreement(
    connection: Connection, file: DataFile, column: SourceColumn, folder: Folder
) -> None:
    """Raise if a file stores its partition's column, as some do, with another value."""
    if disagrees_with_folder(connection, file.sql, column, folder):
        shown = f"{folder.column}={folder.written}"
        raise refusal("parquet.partition_conflict", file=file.path, name=column.name, folder=shown)


def disagrees_with_folder(
    connection: Connection, relation: str, column: SourceColumn, folder: Folder
) -> bool:
    """Whether any row of a relation has another value in a column than a partition gives it."""
    value = folder.value(column.type)
    agrees = f"{column.ref} = TRY_CAST({_literal(value)} AS {column.type})"
    if value is None or folder.written == _NULL:
        agrees += f" OR {column.ref} IS NULL"
    query = f"SELECT true FROM {relation} WHERE ({agrees}) IS NOT TRUE LIMIT 1"
    return bool(first_value(connection, query))


def _require_parquet(path: Path) -> None:
    """Raise if a file does not begin and end as Parquet does."""
    if not path.exists():
        raise refusal("parquet.gone", file=path)
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
        if not start:
            raise refusal("parquet.empty_file", file=path)
        file.seek(-len(start), os.SEEK_END)
        if start != MAGIC or file.read() != MAGIC:
            raise refusal("parquet.not_parquet", file=path)


def _literal(text: str | None) -> str:
    if text is None:
        return "NULL"
    return sql.text(text)


def _kind(column: SourceColumn | None) -> str:
    """Describe a column as coarsely as files must agree: an integer may meet a double."""
    if column is None:
        return msg("parquet.absent")
    if "NULL" in column.type:
        return _EMPTY
    if column.is_text:
        return msg("unfit.text")
    if column.can_be_number:
        return msg("parquet.numeric")
    return column.type


def _differing_kinds(name: str, files_by_kind: _FilesByKind) -> Message:
    """Word the problem of a column, as "numeric in a.parquet, but text in b.parquet"."""
    phrases = []
    for kind, (file, *others) in files_by_kind.items():
        phrase = msg("parquet.kind_in_file", kind=kind, file=file)
        if others:
            count = msg("count.others", n=len(others))
            phrase = msg("phrase.and_others", first=phrase, others=count)
        phrases.append(phrase)
    kinds = phrases[0]
    for phrase in phrases[1:]:
        kinds = msg("phrase.but", first=kinds, second=phrase)
    return msg("parquet.files_differ", name=name, kinds=kinds)
