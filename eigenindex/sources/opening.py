"""Opening a definition's source, or a table in memory."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import clash
from eigenindex.database.connections import Connection, Notify, attach, budget, scratch_database
from eigenindex.errors import InputError
from eigenindex.model.batch import Key
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables.reserved import clashing_keys
from eigenindex.sources.parquet import parquet_files
from eigenindex.sources.relations import (
    SCRATCH,
    Relation,
    copied,
    describe,
    locate,
    users_sql,
)
from eigenindex.sources.reshaping import widen
from eigenindex.sources.resolving import required_columns, resolve, wanted_columns
from eigenindex.sources.source import Source, changed_meanwhile, file_watch
from eigenindex.sources.spellings import spelling_problems


def require_source(definition: Definition) -> None:
    """Raise if the source's database is not there, before anything is created."""
    database = definition.source.database
    if database and not database.is_file():
        raise InputError(
            f"There is no database '{database}'. Correct `source.database`; a relative path "
            "starts at the definition's folder."
        )


def open_source(
    definition: Definition, scratch: Path, notify: Notify, order: Sequence[str] | None = None
) -> Source:
    """Open the source read-only. `order` is that of the indicators, if not the definition's."""
    where = definition.source
    pattern = where.parquet
    unchanged = file_watch(
        lambda: parquet_files(pattern) if pattern else [Path(str(where.database))]
    )
    connection = scratch_database(scratch)
    try:
        catalog = ""
        if where.database:
            catalog = attach(connection, where.database, definition.lock_timeout, notify)
        relation = locate(connection, where, catalog, definition.path.parent)
        problems = [] if where.holds else _clashes(definition)
        needs_copy = not relation.can_be_split or where.long
        if needs_copy and definition.dask:
            raise InputError(
                f"Dask workers read stretches of a table by rowid, which {where.describe()} does "
                "not allow. Name a stored table or Parquet files, or remove `dask`."
            )
        if needs_copy or definition.missing == "carry_forward":
            _attach_scratch(connection, scratch)
            with users_sql(where, definition.path.parent):
                relation = _settled(connection, relation, definition, problems)
            if pattern and not unchanged():
                raise changed_meanwhile(where.describe())
        reopen = partial(_reopen, where.database, definition.lock_timeout)
        source = resolve(
            connection, relation, definition, where.describe(), order, problems, reopen
        )
    except BaseException:
        connection.close()
        raise
    # A worker opens the database anew, so it could find another file under the same name.
    source.unchanged = unchanged if relation.files or definition.dask else None
    return source


def open_table(
    table: pa.Table, settings: Settings, scratch: Path, order: Sequence[str] | None = None
) -> Source:
    """Open a table in memory as a source."""
    connection = scratch_database(scratch)
    try:
        connection.register("frame", table)
        _attach_scratch(connection, scratch)
        relation, problems = describe(connection, "frame"), _clashes(settings)
        found = required_columns(
            relation, wanted_columns(settings), settings.keys, "the frame", problems
        )
        relation = copied(connection, relation, set(found.values()))
        return resolve(
            connection, relation, settings, "the frame", order, problems, partial(_reopen, None, 0)
        )
    except BaseException:
        connection.close()
        raise


def travelling_keys(table: pa.Table, keys: Sequence[Key], scratch: Path) -> pa.Table:
    """The keys of a table in memory as a scan gives them, in the table's order."""
    with closing(scratch_database(scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        connection.register("frame", table)
        columns = describe(connection, "frame").columns
        select = ", ".join(f"{columns[key.name].as_key()} AS {key.field}" for key in keys)
        return connection.sql(f"SELECT {select} FROM frame").to_arrow_table()


def _reopen(database: Path | None, wait: float, connection: Connection) -> None:
    if database:
        attach(connection, database, wait)


def _clashes(settings: Settings) -> list[str]:
    return list(map(clash, clashing_keys(settings)))


def _attach_scratch(connection: Connection, scratch: Path) -> None:
    file = scratch / "source.duckdb"
    for leftover in scratch.glob("source.duckdb*"):
        leftover.unlink()
    connection.execute("SET force_compression = 'uncompressed'")
    connection.execute(f"ATTACH {sql.text(file)} AS {SCRATCH}")


def _settled(
    connection: Connection, relation: Relation, definition: Definition, problems: list[str]
) -> Relation:
    """A scratch table with a row per entity and period."""
    place, long = definition.source.describe(), definition.source.long
    if long is None:
        found = required_columns(
            relation, wanted_columns(definition), definition.keys, place, problems
        )
        budget(connection, len(found))
        return copied(connection, relation, set(found.values()))
    # A side column may be a column of the table, or one more series.
    columns = {fold(name) for name in relation.columns}
    others = [name for name in wanted_columns(definition) if name not in definition.indicators]
    labels = [*definition.keys, *definition.label_columns()]
    by = [name for name in others if name in labels or fold(name) in columns]
    needed = [*by, long.indicator, long.value]
    found = required_columns(relation, needed, needed, place, problems)
    relation = copied(connection, relation, set(found.values()))
    *keys, series, value = (relation.columns[found[name]] for name in needed)
    count = len(definition.keys)
    groups = [*keys[count:], series]
    if misspelt := spelling_problems(connection, relation.sql, keys[:count], groups, place):
        raise InputError(*problems, *misspelt)
    wanted = [name for name in wanted_columns(definition) if name not in by]
    budget(connection, len(wanted))
    return widen(connection, relation.sql, keys, series, value, wanted, place)
