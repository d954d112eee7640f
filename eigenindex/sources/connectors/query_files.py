"""Checking the files that a DuckDB query or view reads by itself.

`source.parquet` chooses and joins files by our rules. In a query DuckDB does that by its own: it
reads uncommitted files, lets a folder like ``year=2024`` replace a stored column, and casts every
file to the types of the first. We cannot change the user's SQL, so where that would give other
rows than the files hold, the run is refused with a call that reads them rightly.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import Connection, first_value
from eigenindex.errors import refusal
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.connectors.parquet import refuse_table_formats
from eigenindex.sources.connectors.parquet_files import Folder, disagrees_with_folder
from eigenindex.sources.connectors.query_reads import FileRead, file_reads
from eigenindex.sources.connectors.selection import is_hidden
from eigenindex.sources.relations import columns_of

_SEPARATOR = re.compile(r"[/\\]")
# In DuckDB's patterns, any name that is not hidden.
_VISIBLE = "[!_.]*"


def require_sound_reads(connection: Connection, query: str) -> None:
    """Raise an `InputError` if a query would take wrong rows or values from files.

    The working directory must be the one from which the query will run.
    """
    for read in file_reads(connection, query):
        files_by_pattern = {
            pattern: _matches(connection, pattern) for pattern in _patterns_of_files(read)
        }
        files = [file for matches in files_by_pattern.values() for file in matches]
        if not files:
            continue  # It was a table whose name looks like a file's.
        is_parquet = "parquet" in read.function
        if is_parquet:
            refuse_table_formats([Path(file).absolute() for file in files])
        _refuse_hidden_files(connection, read, files_by_pattern)
        _refuse_replaced_columns(connection, read, files)
        if is_parquet:
            _refuse_narrowed_types(connection, read, files)


def _patterns_of_files(read: FileRead) -> list[str]:
    """A call's patterns, with each folder written as the pattern that DuckDB takes it for."""
    ending = next(kind for kind in ("parquet", "csv", "json") if kind in read.function)
    patterns = []
    for pattern in map(os.path.expanduser, read.patterns):
        if Path(pattern).is_dir():
            patterns.append(f"{pattern.rstrip('/')}/**/*.{ending}")
        else:
            patterns.append(pattern)
    return patterns


def _matches(connection: Connection, pattern: str) -> list[str]:
    rows = connection.sql(f"FROM glob({sql.text(pattern)})").fetchall()
    return sorted(file for (file,) in rows)


def _refuse_hidden_files(
    connection: Connection, read: FileRead, files_by_pattern: dict[str, list[str]]
) -> None:
    """Raise if a wildcard has matched a name like `_temporary`."""
    hidden = []
    narrower = []
    for pattern, files in files_by_pattern.items():
        visible = [file for file in files if not _is_hidden_from(pattern, file)]
        if visible == files:
            narrower.append(pattern)
        else:
            hidden += sorted(set(files) - set(visible))
            narrower += _patterns_for(connection, pattern, visible)
    if hidden and not narrower:
        raise refusal("query_files.only_hidden", file=hidden[0])
    if hidden:
        raise refusal("query_files.hidden", file=hidden[0], call=read.call(_as_sql(narrower)))


def _is_hidden_from(pattern: str, file: str) -> bool:
    """Whether a path has a hidden name that no part of the pattern asks for by its own sign."""
    asked_for = list(filter(is_hidden, _SEPARATOR.split(pattern)))
    for name in filter(is_hidden, _SEPARATOR.split(file)):
        if not any(name == part or fnmatchcase(name, part) for part in asked_for):
            return True
    return False


def _patterns_for(connection: Connection, pattern: str, visible: list[str]) -> list[str]:
    """Narrow a pattern so that it matches just these files, or else list the files themselves."""
    parts = _SEPARATOR.split(pattern)
    narrower = []
    # `**` cannot leave out a folder, so each depth at which there are files gets its own pattern.
    for depth in sorted({len(_SEPARATOR.split(file)) for file in visible}):
        names = []
        for part in parts:
            if part == "**":
                names += [_VISIBLE] * (depth - len(parts) + 1)
            else:
                names.append(re.sub(r"^\*", _VISIBLE, part))
        narrower.append("/".join(names))
    matched = [file for candidate in narrower for file in _matches(connection, candidate)]
    if sorted(matched) == visible:
        return narrower
    return visible


def _refuse_replaced_columns(connection: Connection, read: FileRead, files: list[str]) -> None:
    """Raise if a folder anywhere in a file's path would replace a column with another value."""
    if not _is_on(connection, read, "hive_partitioning", default=True):
        return
    options = {name: value for name, value in read.options.items() if "hive" not in name}
    as_stored = replace(read, options=options | {"hive_partitioning": "false"})
    for file in files:
        folders = list(filter(None, map(Folder.named, _SEPARATOR.split(file)[:-1])))
        if not folders:
            continue
        relation = as_stored.call(sql.path(Path(file)))
        stored = {fold(name): column for name, column in columns_of(connection, relation).items()}
        for folder in folders:
            column = stored.get(fold(folder.column))
            if column and disagrees_with_folder(connection, relation, column, folder):
                raise refusal(
                    "query_files.replaced",
                    file=file,
                    name=column.name,
                    folder=f"{folder.column}={folder.written}",
                    call=as_stored.call(_as_sql(read.patterns)),
                )


def _refuse_narrowed_types(connection: Connection, read: FileRead, files: list[str]) -> None:
    """Raise if later files would be cast to a narrower type, as 1.4 is to the integer 1."""
    is_united = _is_on(connection, read, "union_by_name", default=False)
    if is_united or len(files) == 1 or "schema" in read.options:
        return
    patterns = _as_sql(read.patterns)
    united = read.call(patterns, union_by_name="true")
    widest = columns_of(connection, united)
    for name, column in columns_of(connection, read.call(patterns)).items():
        if name in widest and widest[name].type != column.type:
            raise refusal("query_files.narrowed", name=name, type=column.type, call=united)


def _is_on(connection: Connection, read: FileRead, option: str, *, default: bool) -> bool:
    if option not in read.options:
        return default
    return bool(first_value(connection, f"SELECT CAST({read.options[option]} AS BOOLEAN)"))


def _as_sql(patterns: Sequence[str]) -> str:
    if len(patterns) == 1:
        return sql.text(patterns[0])
    return f"[{', '.join(map(sql.text, patterns))}]"
