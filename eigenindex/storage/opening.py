"""Opening a definition's source, and finding in it all that the definition names."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from eigenindex.errors import InputError, counted, listed, quoted
from eigenindex.model.batch import PERIOD, Key, Layout, in_time_order
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.outputs import clashing_keys
from eigenindex.schemas.settings import Settings, fold, repeated
from eigenindex.storage import sql
from eigenindex.storage.columns import Column, match_names
from eigenindex.storage.connections import Connection, Notify, attach, limit_memory, one, workbench
from eigenindex.storage.relations import (
    SCRATCH,
    Relation,
    copied,
    describe,
    locate,
    parquet_files,
    users_sql,
)
from eigenindex.storage.reshaping import carry_forward, widen
from eigenindex.storage.scan import Scan
from eigenindex.storage.source import Source, file_watch, threads

MOST_CATEGORIES = 200
MOST_PERIODS = 10_000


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
    connection = workbench(scratch)
    try:
        catalog = ""
        if where.database:
            catalog = attach(connection, where.database, definition.lock_timeout, notify)
        relation = locate(connection, where, catalog, definition.path.parent)
        problems = [] if where.holds else _clashes(definition)
        needs_copy = not (relation.is_table or relation.files) or where.long
        if needs_copy and definition.dask:
            raise InputError(
                f"Dask workers read stretches of a table by rowid, which {where.describe()} does "
                "not allow. Name a stored table or Parquet files, or remove `dask`."
            )
        if needs_copy or definition.missing == "carry_forward":
            _attach_scratch(connection, scratch)
            with users_sql(where, definition.path.parent):
                relation = _settled(connection, relation, definition, problems)
        source = _source(connection, relation, definition, where.describe(), order, problems)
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
    connection = workbench(scratch)
    try:
        connection.register("frame", table)
        _attach_scratch(connection, scratch)
        relation, problems = describe(connection, "frame"), _clashes(settings)
        found = _required(relation, _wanted(settings), settings.keys, "the frame", problems)
        relation = copied(connection, relation, set(found.values()))
        return _source(connection, relation, settings, "the frame", order, problems)
    except BaseException:
        connection.close()
        raise


def _wanted(settings: Settings) -> list[str]:
    others = [*settings.side_columns(), *settings.label_columns()]
    return list(dict.fromkeys([*settings.keys, *settings.indicators, *others]))


def _clashes(settings: Settings) -> list[str]:
    return [
        f"The key column '{key}' is named like a column of the results. Rename it, for example "
        f"with `query: SELECT * RENAME ({sql.name(key)} AS {sql.name(key + '_id')}) FROM ...`."
        for key in clashing_keys(settings)
    ]


def _attach_scratch(connection: Connection, scratch: Path) -> None:
    file = scratch / "source.duckdb"
    for leftover in scratch.glob("source.duckdb*"):
        leftover.unlink()
    connection.execute("SET force_compression = 'uncompressed'")
    connection.execute(f"ATTACH {sql.text(file)} AS {SCRATCH}")


def _required(
    relation: Relation,
    wanted: Sequence[str],
    essential: Sequence[str],
    place: str,
    problems: list[str],
) -> dict[str, str]:
    """Match columns, adding to `problems`. Without the essential ones nothing can go on."""
    found, absent = match_names(wanted, relation.columns, "column", place)
    # A scratch copy is matched again, and has fewer columns to suggest.
    known = {problem.split(place)[0] for problem in problems}
    problems += [problem for problem in absent if problem.split(place)[0] not in known]
    if any(name not in found for name in essential):
        raise InputError(*problems)
    return found


def _settled(
    connection: Connection, relation: Relation, definition: Definition, problems: list[str]
) -> Relation:
    """A scratch table with a row per entity and period."""
    place, long = definition.source.describe(), definition.source.long
    if long is None:
        found = _required(relation, _wanted(definition), definition.keys, place, problems)
        limit_memory(connection, len(found), threads(), sorting=True)
        return copied(connection, relation, set(found.values()))
    # A side column may be a column of the table, or one more series.
    columns = {fold(name) for name in relation.columns}
    others = [name for name in _wanted(definition) if name not in definition.indicators]
    labels = [*definition.keys, *definition.label_columns()]
    by = [name for name in others if name in labels or fold(name) in columns]
    needed = [*by, long.indicator, long.value]
    found = _required(relation, needed, needed, place, problems)
    relation = copied(connection, relation, set(found.values()))
    *keys, series, value = (relation.columns[found[name]] for name in needed)
    wanted = [name for name in _wanted(definition) if name not in by]
    limit_memory(connection, len(wanted), threads(), sorting=True)
    return widen(connection, relation.sql, keys, series, value, wanted, place)


def _source(
    connection: Connection,
    relation: Relation,
    settings: Settings,
    place: str,
    order: Sequence[str] | None,
    problems: list[str],
) -> Source:
    found = _required(relation, _wanted(settings), settings.keys, place, problems)
    if twice := repeated(found[n] for n in [*settings.keys, *settings.indicators] if n in found):
        raise InputError(*problems, f"The definition names column {quoted(twice)} twice. Keep one.")
    columns = {name: relation.columns[actual] for name, actual in found.items()}
    categorical = {name for name, one in settings.indicators.items() if one.categorical}
    for name in dict.fromkeys([*settings.indicators, *settings.side_columns()]):
        if name in columns and name not in categorical and not columns[name].can_be_number:
            problems.append(
                f"Column '{name}' holds {columns.pop(name).type}, not numbers. Remove it, or "
                "turn it into a number in a `query`."
            )
    indicators = tuple(name for name in order or settings.indicators if name in columns)
    side = tuple(name for name in settings.side_columns() if name in columns)
    keys = tuple(columns[name] for name in settings.keys)
    limit_memory(connection, len(columns), threads())

    periods, ordered = {"": one(connection, f"SELECT count(*) FROM {relation.sql}")}, True
    if not periods[""]:
        problems.append(f"There are no rows in {place}. Load the data, or correct the source.")
    if not periods[""] or not indicators:
        raise InputError(*problems)
    if settings.period:
        periods, ordered = _periods(connection, relation, keys[-1], problems)
    carried: tuple[str, ...] = ()
    if settings.missing == "carry_forward":
        if not ordered:
            raise InputError(*problems, f"`carry_forward` needs an order. {unordered(periods)}")
        limit_memory(connection, len(columns), threads(), sorting=True)
        filled = [columns[name] for name in indicators]
        relation, carried = carry_forward(
            connection, relation, keys, list(periods), filled, settings.max_age
        )
        columns = {name: relation.columns[column.name] for name, column in columns.items()}

    levels = {
        name: _levels(connection, relation, name, columns[name], problems)
        for name in indicators
        if name in categorical
    }
    values = [
        _code(columns[name], levels[name]) if name in levels else columns[name].as_number()
        for name in [*indicators, *side]
    ]
    fields = [f"k{n}" for n in range(len(settings.entity))] + [PERIOD] * bool(settings.period)
    layout = Layout(
        tuple(Key(field, key.name, key.type) for field, key in zip(fields, keys, strict=True)),
        indicators,
        side,
        levels,
        tuple(periods) if settings.period else (),
        ordered,
    )
    labels = tuple(columns[name].ref for name in settings.label_columns() if name in columns)
    scan = Scan(layout, tuple(key.as_key() for key in keys), tuple(values), carried, labels)
    partitions = relation.partitions(connection)
    counts = tuple(periods.values())
    return Source(
        connection, place, relation.sql, columns, keys, scan, partitions, counts, problems
    )


def unordered(periods: Sequence[str] | dict[str, int]) -> str:
    """Why some periods have no order, and what to do."""
    return (
        f"The order of the periods {quoted(periods, 4)} cannot be told from their text. Make "
        "them numbers, dates, or text that starts with the year, such as 2020Q1."
    )


def _periods(
    connection: Connection, relation: Relation, period: Column, problems: list[str]
) -> tuple[dict[str, int], bool]:
    """The rows in each period, and whether the periods are in order of time."""
    rows = connection.sql(
        f"SELECT CAST({period.ref} AS VARCHAR), count(*) FROM {relation.sql} "
        f"WHERE NOT {period.is_blank()} GROUP BY {period.ref} ORDER BY {period.ref} "
        f"LIMIT {MOST_PERIODS + 1}"
    ).fetchall()
    if not 0 < len(rows) <= MOST_PERIODS:
        raise InputError(
            *problems,
            f"The period column '{period.name}' has {'too many' if rows else 'no'} values; it may "
            f"have from 1 to {MOST_PERIODS:,}. Name a column such as the year.",
        )
    counts = dict(rows)
    in_order = in_time_order(list(counts)) if period.type == "VARCHAR" else list(counts)
    return {label: counts[label] for label in in_order or counts}, in_order is not None


def _levels(
    connection: Connection, relation: Relation, name: str, column: Column, problems: list[str]
) -> tuple[str, ...]:
    rows = connection.sql(
        f"SELECT DISTINCT {_category(column)} AS level FROM {relation.sql} "
        f"WHERE level IS NOT NULL LIMIT {MOST_CATEGORIES + 1}"
    ).fetchall()
    levels = tuple(sorted(row[0] for row in rows))
    if len(levels) > MOST_CATEGORIES:
        problems.append(
            f"'{name}' has over {counted(MOST_CATEGORIES, 'value')} ({listed(levels, 3, 0)}, …), "
            "too many for categories. Group them, or remove it."
        )
    return levels


def _category(column: Column) -> str:
    return f"nullif({column.as_text()}, 'nan')" if not column.is_text else column.as_text()


def _code(column: Column, levels: tuple[str, ...]) -> str:
    known = ", ".join(map(sql.text, levels))
    return f"CAST(list_position([{known}]::VARCHAR[], {_category(column)}) - 1 AS DOUBLE)"
