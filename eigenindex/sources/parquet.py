"""A source of Parquet files: which files it names, and whether they make one table."""

import glob
from collections.abc import Collection, Sequence
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.columns import Column
from eigenindex.database.connections import Connection
from eigenindex.errors import InputError
from eigenindex.messages import counted
from eigenindex.schemas.definition.settings import fold

ROW_NUMBER = "file_row_number"

# What marks a folder whose files include rows that a log has since deleted.
_LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}


def parquet_files(pattern: Path) -> tuple[Path, ...]:
    """The files that a file, a pattern or a folder names, with its partitions like year=2020."""
    if pattern.is_file():
        files = [pattern]
    elif pattern.is_dir():
        files = _in_partitions(pattern)
    else:
        folder = next(parent for parent in pattern.parents if parent.is_dir())
        names = glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
        found = [folder / name for name in names]
        files = [f for one in found for f in (_in_partitions(one) if one.is_dir() else [one])]
    if not files:
        raise InputError(
            f"No file matches '{pattern}'. Correct `source.parquet`; a pattern such as "
            "data/**/*.parquet reads every subfolder."
        )
    return tuple(sorted(set(files)))


def _in_partitions(folder: Path) -> list[Path]:
    own = [file for file in folder.glob("*.parquet") if not file.name.startswith(".")]
    inner = [one for one in [*own, *folder.glob("*=*")] if one.is_dir()]
    return [*filter(Path.is_file, own), *(file for one in inner for file in _in_partitions(one))]


def refuse_table_formats(files: Sequence[Path]) -> None:
    """Raise for the files of a table that keeps deleted and replaced rows on disk."""
    for folder in sorted({parent for file in files for parent in file.parents}):
        for kind, mark in _LOGS.items():
            if any(folder.glob(mark)):
                raise InputError(
                    f"'{folder}' is a table in the {kind} format, whose Parquet files also hold "
                    "deleted and replaced rows. Export its current rows to Parquet or DuckDB, and "
                    "name that as the source."
                )


def read_one(file: Path, columns: Sequence[Column]) -> str:
    """SQL for one file with its row numbers, and these columns typed as in the whole source."""
    select = ", ".join(f"CAST({one.ref} AS {one.type}) AS {one.ref}" for one in columns)
    return f"(SELECT {select}, {ROW_NUMBER} FROM {_alone(file)})"


def _alone(file: Path) -> str:
    # Alone, the folder code=01 would be read as the number 1.
    return f"read_parquet({sql.path(file)}, hive_types_autocast = false)"


def require_one_table(
    connection: Connection, files: Sequence[Path], wanted: Collection[str]
) -> None:
    """Raise if a wanted column is not in every file, or holds different kinds of value."""
    kinds: dict[str, dict[str, list[Path]]] = {name: {} for name in wanted}
    for file in files if len(files) > 1 else ():
        read = connection.sql(f"FROM {_alone(file)}")
        types = dict(zip(map(fold, read.columns), map(str, read.types), strict=True))
        for name, seen in kinds.items():
            seen.setdefault(_kind(types.get(fold(name))), []).append(file)
    problems = [
        f"The files differ in the column '{name}': it is "
        + ", but ".join(f"{kind} in {_some(which)}" for kind, which in seen.items())
        + ". Write them alike, or narrow `source.parquet`."
        for name, seen in kinds.items()
        if len(seen.keys() - {"empty"}) > 1
    ]
    if problems:
        raise InputError(*problems[:20])


def _kind(sql_type: str | None) -> str:
    if sql_type is None:
        return "absent"
    if "NULL" in sql_type:
        return "empty"
    column = Column("", sql_type, "")
    return "text" if column.is_text else "numeric" if column.can_be_number else sql_type


def _some(files: list[Path]) -> str:
    return f"'{files[0]}'" + (f" and {counted(len(files) - 1, 'other')}" if files[1:] else "")
