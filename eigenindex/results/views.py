"""Writing the public views. `schemas.tables` declares those of the current run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import Connection, one
from eigenindex.database.disk import identity
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.results.run_folder import RunFolder, read_files
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import Run, history_table, index_key
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import beside_keys, declared_name

# A larger part of the current run is read from its side file instead of being copied in.
COPY_IN_MOST_BYTES = 32 * 2**20


_RUNS = """SELECT run_id, finished_at, is_current, rows_read, rows_ranked, rows_excluded,
scores_revised, ranks_revised, model_run_id, accepted, fingerprint, version, flow_run_id,
definition FROM _eigenindex.runs WHERE index_name = {index}"""


def _queries(folder: RunFolder) -> dict[str, str]:
    """The views for which a run has the parts."""
    columns = cache(folder.columns)
    queries = {
        view: table.query(columns) if table.query else f"FROM {{{view}}}"
        for view, table in VIEWS.items()
    }
    present = folder.parts()
    return {
        view: query
        for view, query in queries.items()
        if query and present.issuperset(_parts(query))
    }


def _parts(query: str) -> list[str]:
    return re.findall(r"\{(\w+)\}", query)


def lacks_views(connection: Connection, run: Run, folder: RunFolder) -> bool:
    """Whether someone has dropped a view of the current run."""
    own = "SELECT count(*) FROM duckdb_views() WHERE ends_with(comment, ?)"
    own += " AND NOT ends_with(view_name, '_attempts')"
    return bool(one(connection, own, _mark(run.index_name)) < len(_queries(folder)) + 2)


def write_views(edit: Edit, name: str, run: Run, folder: RunFolder, runs: Sequence[Run]) -> None:
    """Make the views show `run`, whose files are in `folder`."""
    connection, index, shown = edit.connection, run.index_name, _queries(folder)
    tables = _clear(edit, name, index, [*shown, "runs", "history"])
    was = [edit.path.parent / one.folder for one in runs if one.is_current and one.folder]

    relations = {}
    for part in dict.fromkeys(part for query in shown.values() for part in _parts(query)):
        large = folder.size(part) > COPY_IN_MOST_BYTES
        if edit.own_file and run.folder and large:
            pattern = sql.text(f"{sql.literally(run.folder)}/{part}.*.parquet")
            relations[part] = read_files(
                f"{_home(edit.path)} || {pattern}", unlike=folder.has("segments")
            )
            continue
        relations[part] = table = f"_eigenindex.{sql.name(f'{index}/{part}')}"
        order = f"ORDER BY {_reading_order(run.keys)}" if part == "scores" and not large else ""
        if (
            table in tables
            and was
            and not order
            and (kept := _shared(folder, RunFolder(was[0]), part))
        ):
            _update(connection, table, folder, part, kept)
        else:
            connection.execute(
                f"CREATE OR REPLACE TABLE {table} AS FROM {folder.relation(part)} {order}"
            )
    for table in tables.difference(relations.values()):
        connection.execute(f"DROP TABLE {table}")
    relations["scores"] = (
        f"(SELECT * REPLACE ({run.run_id}::BIGINT AS run_id) FROM {relations['scores']})"
    )
    for view, query in shown.items():
        _create_declared(connection, name, view, query.format(**relations), run.keys)
    runs_query = _RUNS.format(index=sql.text(index))
    _create(connection, name, "runs", runs_query, "One row per stored run.")
    _write_history(edit, name, runs)
    connection.execute(
        "UPDATE _eigenindex.runs SET is_current = (run_id = $1), home = $2 WHERE index_name = $3",
        [run.run_id, str(edit.path), index],
    )


def _reading_order(keys: Sequence[Key]) -> str:
    fields = [key.field for key in keys]
    return ", ".join([*(field for field in fields if field in (SEGMENT, PERIOD)), "rank", *fields])


def _shared(folder: RunFolder, earlier: RunFolder, part: str) -> set[int]:
    """The spans whose files of a part are the very files of an earlier run."""
    if not (folder.has("spans") and earlier.path.is_dir()) or folder.has("segments"):
        return set()
    theirs = set(map(identity, earlier.files(part)))
    return {
        span for span, own in folder.by_span(part).items() if theirs.issuperset(map(identity, own))
    }


def _update(
    connection: Connection, table: str, folder: RunFolder, part: str, kept: set[int]
) -> None:
    """Replace the rows of a table but for those of some spans."""
    spans = dict(folder.read("spans")["period", "span"].rows())
    stays = sql.among(PERIOD, (period for period, span in spans.items() if span in kept))
    fresh = folder.within(period for period, span in spans.items() if span not in kept)
    connection.execute(f"DELETE FROM {table} WHERE NOT {stays}")
    connection.execute(f"INSERT INTO {table} FROM {fresh.relation(part)} WHERE NOT {stays}")


def _create_declared(
    connection: Connection, name: str, view: str, query: str, keys: Sequence[Key]
) -> None:
    """Create a view, in which the keys have the user's names and types again."""
    table = VIEWS[view]
    columns = table.shown(connection.sql(query).columns)
    names = {key.field: key.name for key in keys if key.field in columns}
    others = [column for column in columns if column not in names]
    names |= beside_keys(view, others, names.values())
    types = {key.field: key.type for key in keys}
    if PERIOD in types:
        types["previous_period"] = types[PERIOD]
    select = []
    for column in columns:
        value = f"part.{sql.name(column)}"
        if column in types:
            value = f"CAST({value} AS {types[column]})"
        select.append(f"{value} AS {sql.name(names[column])}")
    query = f"SELECT {', '.join(select)} FROM ({query}) AS part"
    comments = [(names[column], text) for column, text in table.comments(columns).items()]
    _create(connection, name, view, query, table.view, comments)


def stored_names(
    view: str, columns: Sequence[str], keys: Sequence[Key], per_period: bool
) -> dict[str, str]:
    """For each column of a view, the name that it has inside the program.

    A key gets its field. Not every view has every key, so a column of the same name may be the
    view's own. `per_period` says whether each period has a model.
    """
    grain = VIEWS[view].grain if view in VIEWS else "row"
    has_entities = grain in ("row", "entity")
    has_periods = grain in ("row", "period") or (grain == "model" and per_period)
    has_key = {PERIOD: has_periods, SEGMENT: True}
    fields = {key.name: key.field for key in keys if has_key.get(key.field, has_entities)}
    return {column: fields.get(column) or declared_name(view, column) for column in columns}


def _write_history(edit: Edit, name: str, runs: Sequence[Run]) -> None:
    """Write the history view over all stored runs, whatever keys each of them had."""
    sources: dict[tuple[Key, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    types = defaultdict(set)
    for run in runs:
        where = "beside" if run.folder else history_table(run)
        sources[run.keys][where].append(run.folder or "")
        for key in run.keys:
            types[key.name.lower()].add(key.type)
    selects = []
    for keys, places in reversed(sources.items()):
        columns = ", ".join(
            f"CAST(part.{key.field} AS {_common_type(key.type, types[key.name.lower()])}) "
            f"AS {sql.name(key.name)}"
            for key in keys
        )
        for relation, folders in places.items():
            if relation == "beside":
                relation = _side_scores(edit.path, folders)
            selects.append(f"SELECT run_id, {columns}, score, rank FROM {relation} AS part")
    query = " UNION ALL BY NAME ".join(selects)
    comments = VIEWS["scores"].comments(["score", "rank"])
    comment = "One row per stored run and ranked row."
    _create(edit.connection, name, "history", query, comment, comments.items())


def write_attempts(connection: Connection, name: str, query: str) -> None:
    """Write the view of attempts, unless someone else's object has its name."""
    others = (
        "SELECT count(*) FROM information_schema.tables WHERE table_catalog = current_database() "
        "AND table_schema = 'main' AND lower(table_name) = lower(?) "
        "AND NOT coalesce(ends_with(table_comment, ?), false)"
    )
    if not one(connection, others, f"{name}_attempts", _mark(name)):
        comment = "One row per attempt to publish, oldest first."
        _create(connection, name, "attempts", query, comment)


def _common_type(own: str, used: set[str]) -> str:
    return own if len(used) == 1 or all("INT" in kind[-7:] for kind in used) else "VARCHAR"


def _home(path: Path) -> str:
    """SQL for the folder that the database is in now, as a pattern that ends in a slash.

    A view cannot ask for its own file's path. But when a file is opened directly, DuckDB's
    default temp_directory is that path plus ``.tmp``, so a moved folder keeps working.
    """
    temp, ending = "current_setting('temp_directory')", f"{path.name}.tmp"
    folder = (
        f"coalesce(getvariable('eigenindex_folder') || '/', "
        f"CASE WHEN parse_filename({temp}) = {sql.text(ending)} "
        f"THEN left({temp}, -{len(ending)}) ELSE {sql.text(f'{path.parent}/')} END)"
    )
    return rf"regexp_replace({folder}, '[\[*?]', '[\0]', 'g')"


def _side_scores(path: Path, folders: list[str]) -> str:
    """The folder's name gives the run, since runs share files."""
    patterns = ", ".join(sql.text(f"{sql.literally(f)}/scores.*.parquet") for f in folders)
    files = read_files(
        f"list_transform([{patterns}], lambda pattern: {_home(path)} || pattern)", True
    )
    run = r"CAST(regexp_extract(filename, '-(\d+)-\w+.scores[^/]*$', 1) AS BIGINT)"
    return f"(SELECT * REPLACE ({run} AS run_id) FROM {files})"


def _mark(name: str) -> str:
    return f" (eigenindex: {index_key(name)})"


def _clear(edit: Edit, name: str, index: str, wanted: Sequence[str]) -> set[str]:
    """Drop this index's views, and give its current tables. Anyone else's object stays."""
    objects = edit.connection.sql(
        "SELECT * FROM (SELECT database_name, schema_name, table_name, 'table', comment "
        "FROM duckdb_tables() UNION ALL SELECT database_name, schema_name, view_name, 'view', "
        "comment FROM duckdb_views() WHERE NOT internal) WHERE database_name = current_database()"
    ).fetchall()
    needed = {f"{name}_{view}".encode().lower() for view in wanted}
    known = {f"{name}_{view}".encode().lower() for view in [*VIEWS, *wanted]}
    in_the_way, tables = [], set()
    for _, schema, found, kind, comment in objects:
        if schema == "_eigenindex" and found.rpartition("/")[0] == index:
            tables.add(f"_eigenindex.{sql.name(found)}")
        elif schema == "main" and found.encode().lower() in known:
            if kind == "view" and (comment or "").endswith(_mark(index)):
                edit.connection.execute(f"DROP VIEW main.{sql.name(found)}")
            elif found.encode().lower() in needed:
                in_the_way.append(
                    msg(
                        "results.name_taken",
                        path=edit.path,
                        kind=msg("noun.view") if kind == "view" else msg("noun.table"),
                        name=found,
                    )
                )
    if in_the_way:
        raise InputError(*in_the_way)
    return tables


def _create(
    connection: Connection,
    name: str,
    view: str,
    query: str,
    comment: str,
    of_columns: Iterable[tuple[str, str]] = (),
) -> None:
    target = f"main.{sql.name(f'{name}_{view}')}"
    statements = [
        f"CREATE OR REPLACE VIEW {target} AS {query}",
        f"COMMENT ON VIEW {target} IS {sql.text(comment + _mark(name))}",
        *(f"COMMENT ON COLUMN {target}.{sql.name(c)} IS {sql.text(t)}" for c, t in of_columns),
    ]
    connection.execute(";".join(statements))
