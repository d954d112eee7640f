"""Making an index's views show one run.

A view reads a copy of the run's table inside the database, which is quick to query and needs no
other file. Only a large table is read from its files beside the database.
"""

import re
from collections.abc import Sequence
from functools import cache

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.database.disk import identity
from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import Run
from eigenindex.results.tables import RunTables, read_parquet_sql
from eigenindex.results.views.all_runs import write_history, write_runs
from eigenindex.results.views.catalog import count_views, create_view, drop_views
from eigenindex.results.views.side_paths import database_folder, side_pattern
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import beside_keys

# Every publication copies the results database, so a larger table than this stays out of it.
COPY_IN_MOST_BYTES = 32 * 2**20

_OF_ALL_RUNS = ("runs", "history")


def lacks_views(connection: Connection, run: Run, tables: RunTables) -> bool:
    """Whether someone has dropped a view of the current run."""
    return count_views(connection, run.index_name) < len(_queries(tables)) + len(_OF_ALL_RUNS)


def write_views(
    edit: Edit, index_name: str, run: Run, tables: RunTables, runs: Sequence[Run]
) -> None:
    """Make the views show `run`, and mark it as the current one among all the stored `runs`."""
    connection = edit.connection
    queries = _queries(tables)
    old_copies = drop_views(edit, index_name, [*queries, *_OF_ALL_RUNS])
    previous_tables = _current_side_tables(edit, runs)

    # For each table, this is the SQL that reads it: from its files if large, or else from a copy.
    relations = {}
    for table in _tables_in(" ".join(queries.values())):
        if edit.own_file and run.folder and tables.size(table) > COPY_IN_MOST_BYTES:
            paths = f"{database_folder(edit.path)} || {side_pattern(run.folder, table)}"
            relations[table] = read_parquet_sql(paths, columns_differ=tables.has("segments"))
            continue
        copy = f"_eigenindex.{sql.name(f'{run.index_name}/{table}')}"
        copied_from = previous_tables if copy in old_copies else RunTables()
        _copy_in(connection, copy, table, run, tables, copied_from)
        relations[table] = copy
    for copy in old_copies.difference(relations.values()):
        connection.execute(f"DROP TABLE {copy}")

    # A file that runs share has the id of the run that wrote it.
    run_id = f"{run.run_id}::BIGINT AS run_id"
    relations["scores"] = f"(SELECT * REPLACE ({run_id}) FROM {relations['scores']})"
    keys = run.keys
    for view, query in queries.items():
        _create_declared(connection, index_name, view, query.format(**relations), keys)
    write_runs(connection, index_name)
    write_history(edit, index_name, runs)
    connection.execute(
        "UPDATE _eigenindex.runs SET is_current = (run_id = $1), home = $2 WHERE index_name = $3",
        [run.run_id, str(edit.path), run.index_name],
    )


def _queries(tables: RunTables) -> dict[str, str]:
    """Give the SQL of each view for which a run has the tables.

    In that SQL a table is a placeholder, such as ``{scores}``, for `str.format` to fill.
    """
    columns = cache(tables.columns)
    queries = {}
    for view, spec in VIEWS.items():
        query = spec.query(columns) if spec.query else f"FROM {{{view}}}"
        if query and all(map(tables.has, _tables_in(query))):
            queries[view] = query
    return queries


def _tables_in(query: str) -> list[str]:
    """List the tables that some SQL names in braces, each once."""
    return list(dict.fromkeys(re.findall(r"\{(\w+)\}", query)))


def _current_side_tables(edit: Edit, runs: Sequence[Run]) -> RunTables:
    """The tables of the run that the views have shown so far, if it is stored beside."""
    for run in runs:
        if run.is_current and run.folder:
            return RunTables.in_folder(edit.path.parent / run.folder)
    return RunTables()


def _copy_in(
    connection: Connection,
    copy: str,
    table: str,
    run: Run,
    tables: RunTables,
    copied_from: RunTables,
) -> None:
    """Copy one of a run's tables into the database, under the SQL name `copy`.

    If the copy exists, `copied_from` has the files that it was made from. Periods whose files the
    new run shares with those are left in place, and only the others are replaced.
    """
    rows = f"FROM {tables.relation(table)}"
    if table == "scores" and tables.size(table) <= COPY_IN_MOST_BYTES:
        # A query without ORDER BY then shows the ranking from the top.
        rows += f" ORDER BY {_reading_order(run.keys)}"
        unchanged = set()
    else:
        unchanged = _unchanged_periods(table, tables, copied_from)
    if not unchanged:
        connection.execute(f"CREATE OR REPLACE TABLE {copy} AS {rows}")
        return
    is_unchanged = sql.among(PERIOD, sorted(unchanged))
    changed_tables = tables.within(tables.span_of_period().keys() - unchanged)
    connection.execute(f"DELETE FROM {copy} WHERE NOT {is_unchanged}")
    connection.execute(
        f"INSERT INTO {copy} FROM {changed_tables.relation(table)} WHERE NOT {is_unchanged}"
    )


def _reading_order(keys: Sequence[Key]) -> str:
    fields = [key.field for key in keys]
    groups = [field for field in fields if field in (SEGMENT, PERIOD)]
    return ", ".join([*groups, "rank", *fields])


def _unchanged_periods(table: str, tables: RunTables, earlier: RunTables) -> set[str]:
    """The periods for which a table has the very files that an earlier run has."""
    if tables.has("segments"):
        return set()
    earlier_files = set(map(identity, earlier.files(table)))
    shared_spans = {
        span
        for span, files in tables.by_span(table).items()
        if all(identity(file.path) in earlier_files for file in files)
    }
    return {period for period, span in tables.span_of_period().items() if span in shared_spans}


def _create_declared(
    connection: Connection, index_name: str, view: str, query: str, keys: Sequence[Key]
) -> None:
    """Create a view, in which the keys have the user's names and types again."""
    spec = VIEWS[view]
    columns = spec.shown(connection.sql(query).columns)
    names = {key.field: key.name for key in keys if key.field in columns}
    other_columns = [column for column in columns if column not in names]
    names |= beside_keys(view, other_columns, names.values())
    types = {key.field: key.type for key in keys}
    if PERIOD in types:
        types["previous_period"] = types[PERIOD]

    select = []
    for column in columns:
        value = f"part.{sql.name(column)}"
        if column in types:
            value = f"CAST({value} AS {types[column]})"
        select.append(f"{value} AS {sql.name(names[column])}")
    create_view(
        connection,
        index_name,
        view,
        f"SELECT {', '.join(select)} FROM ({query}) AS part",
        comment=spec.view,
        column_comments={names[column]: text for column, text in spec.comments(columns).items()},
    )
