"""Parquet files, which are read in place: which ones a source names, and whether they agree."""

import glob
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection, Notify, allow_for_parquet, one
from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin, same_file
from eigenindex.sources.relations import Relation, columns_of

# What marks a folder whose files include rows that a log has since deleted.
TABLE_FORMATS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}
_EMPTY = msg("parquet.empty")


class Parquet(Connector):
    """The source that `parquet` names: a file, a pattern, or a folder with partitions."""

    def __init__(self, definition: Definition) -> None:
        self.address, self.results = located(definition), definition.results
        self.pattern, self.stand_ins = self.address.path("parquet"), self.address.stand_ins

    def describe(self) -> Message:
        return msg("phrase.quoted", name=self.address.shown)

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        if not (files := self._named()):
            raise refusal("parquet.no_match", pattern=self.pattern)
        _refuse_table_formats(files)
        with self.reading():
            return read_files(connection, files)

    def reopen(self, connection: Connection) -> None:
        allow_for_parquet(connection, self.files())

    def files(self) -> list[Path]:
        return list(filter(Path.exists, self._named()))

    def _named(self) -> list[Path]:
        found = [self.pattern]
        if not self.pattern.exists():
            folder = next(parent for parent in self.pattern.parents if parent.is_dir())
            pattern = str(self.pattern.relative_to(folder))
            found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
        return sorted({file for path in found for file in _in_partitions(path)})

    def role_of(self, path: Path) -> Message | None:
        if same_file(path, self.pattern):
            return msg("source.itself")
        if _matches(path, self.pattern):  # even a new file: the next run would read it as data
            return msg("parquet.read_folder")
        return super().role_of(path)

    def origin(self) -> SourceOrigin:
        ways, name = self.address.stored_path(self.results)
        return SourceOrigin(ways, "", msg("phrase.quoted", name=name))


@dataclass(frozen=True)
class ParquetFiles(Relation):
    """Files as one table, each a piece of it."""

    files: Sequence[Path]

    row_number = "file_row_number"

    def pieces(self, connection: Connection, wanted: Sequence[Column]) -> list[tuple[str, int]]:
        select = ", ".join(f"CAST({own.ref} AS {own.type}) AS {own.ref}" for own in wanted)
        each = [f"(SELECT {select}, {self.row_number} FROM {_alone(file)})" for file in self.files]
        return [(file, one(connection, f"SELECT count(*) FROM {file}")) for file in each]

    def require_columns(self, connection: Connection, wanted: Collection[str]) -> None:
        kinds: dict[str, dict[str, list[Path]]] = {name: {} for name in wanted}
        for file in self.files if len(self.files) > 1 else ():
            read = connection.sql(f"FROM {_alone(file)}")
            types = dict(zip(map(fold, read.columns), map(str, read.types), strict=True))
            for name, seen in kinds.items():
                seen.setdefault(_kind(types.get(fold(name))), []).append(file)
        if mixed := [name for name, seen in kinds.items() if len(seen.keys() - {_EMPTY}) > 1]:
            raise InputError(*(_differing(name, kinds[name]) for name in mixed[:20]))


def read_files(connection: Connection, files: Sequence[Path]) -> ParquetFiles:
    """Some files as one table, with a column for each level of partitions."""
    relation = f"read_parquet([{', '.join(map(sql.path, files))}], union_by_name = true)"
    columns = columns_of(connection, relation)
    allow_for_parquet(connection, files)
    return ParquetFiles(relation, columns, files)


def table_format(folder: Path | str, kind: str) -> InputError:
    """The error for files that belong to a table in one of the `TABLE_FORMATS`."""
    if kind == "Delta":
        return refusal("parquet.delta_table", folder=folder)
    return refusal("parquet.table_format", folder=folder, format=kind)


def _in_partitions(path: Path) -> list[Path]:
    """A file, or the files in a folder and in its partitions like year=2020."""
    if not path.is_dir():
        return [path]
    own = [f for f in path.iterdir() if f.suffix.lower() == ".parquet" and f.name[0] != "."]
    inner = [*filter(Path.exists, own), *filter(Path.is_dir, path.glob("*=*"))]
    return [file for entry in inner for file in _in_partitions(entry)]


def _matches(path: Path, pattern: Path) -> bool:
    if pattern.is_dir():
        return path.suffix.lower() == ".parquet" and path.parent == pattern
    if "**" in pattern.parts:
        return fnmatch(path.as_posix(), pattern.as_posix().replace("**/", "*"))
    return len(path.parts) == len(pattern.parts) and all(
        part == wanted or fnmatch(part, wanted)
        for part, wanted in zip(path.parts, pattern.parts, strict=True)
    )


def _refuse_table_formats(files: Sequence[Path]) -> None:
    for folder in sorted({parent for file in files for parent in file.parents}):
        for kind, mark in TABLE_FORMATS.items():
            if any(folder.glob(mark)):
                raise table_format(folder, kind)


def _alone(file: Path) -> str:
    # Alone, the folder code=01 would be read as the number 1.
    return f"read_parquet({sql.path(file)}, hive_types_autocast = false)"


def _kind(sql_type: str | None) -> str:
    if sql_type is None:
        return msg("parquet.absent")
    if "NULL" in sql_type:
        return _EMPTY
    column = Column("", sql_type, "")
    return (
        msg("unfit.text")
        if column.is_text
        else msg("parquet.numeric")
        if column.can_be_number
        else sql_type
    )


def _differing(name: str, seen: dict[str, list[Path]]) -> Message:
    kinds = None
    for kind, (file, *others) in seen.items():
        part = msg("parquet.kind_in_file", kind=kind, file=file)
        if others:
            part = msg("phrase.and_others", first=part, others=msg("count.others", n=len(others)))
        kinds = msg("phrase.but", first=kinds, second=part) if kinds else part
    return msg("parquet.files_differ", name=name, kinds=kinds)
