"""Creating and dropping an index's views, without touching anyone else's objects.

The results may be in the user's own database. A view is known to be ours by the mark with which
its comment ends.
"""

from collections.abc import Mapping, Sequence

from eigenindex.database import sql
from eigenindex.database.connections import Connection, first_value
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import index_key
from eigenindex.schemas.tables import VIEWS

_OBJECTS = """
SELECT schema_name, table_name, kind, comment
FROM (
    SELECT database_name, schema_name, table_name, 'table' AS kind, comment FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, 'view', comment FROM duckdb_views()
    WHERE NOT internal
)
WHERE database_name = current_database()
"""


def ownership_mark(index_name: str) -> str:
    """What the comment of each of an index's views ends with."""
    return f" (eigenindex: {index_key(index_name)})"


def create_view(
    connection: Connection,
    index_name: str,
    view: str,
    query: str,
    *,
    comment: str,
    column_comments: Mapping[str, str] | None = None,
) -> None:
    """Create or replace the view ``<index_name>_<view>``."""
    target = f"main.{sql.name(f'{index_name}_{view}')}"
    statements = [
        f"CREATE OR REPLACE VIEW {target} AS {query}",
        f"COMMENT ON VIEW {target} IS {sql.text(comment + ownership_mark(index_name))}",
    ]
    for column, text in (column_comments or {}).items():
        statements.append(f"COMMENT ON COLUMN {target}.{sql.name(column)} IS {sql.text(text)}")
    connection.execute(";".join(statements))


def count_views(connection: Connection, index_name: str) -> int:
    """How many views an index has, not counting that of its attempts."""
    query = (
        "SELECT count(*) FROM duckdb_views() "
        "WHERE ends_with(comment, ?) AND NOT ends_with(view_name, '_attempts')"
    )
    return int(first_value(connection, query, ownership_mark(index_name)))


def drop_views(edit: Edit, index_name: str, to_create: Sequence[str]) -> set[str]:
    """Drop an index's views, to make room for the views `to_create`.

    Returns:
        The SQL names of the tables that the dropped views read. Those are not dropped here.

    Raises:
        InputError: If someone else's object has the name of a view that is to be created.
    """
    new_names = {index_key(f"{index_name}_{view}") for view in to_create}
    possible_names = new_names | {index_key(f"{index_name}_{view}") for view in VIEWS}
    tables = set()
    problems = []
    for schema, name, kind, comment in edit.connection.sql(_OBJECTS).fetchall():
        # The copies that the views read are named <index>/<table>.
        if schema == "_eigenindex" and name.rpartition("/")[0] == index_key(index_name):
            tables.add(f"_eigenindex.{sql.name(name)}")
        if schema != "main" or index_key(name) not in possible_names:
            continue
        if kind == "view" and (comment or "").endswith(ownership_mark(index_name)):
            edit.connection.execute(f"DROP VIEW main.{sql.name(name)}")
        elif index_key(name) in new_names:
            noun = msg("noun.view") if kind == "view" else msg("noun.table")
            problems.append(msg("results.name_taken", path=edit.path, kind=noun, name=name))
    if problems:
        raise InputError(*problems)
    return tables


def write_attempts(connection: Connection, index_name: str, query: str) -> None:
    """Write the view of attempts, unless someone else's object has its name."""
    others = (
        "SELECT count(*) FROM information_schema.tables WHERE table_catalog = current_database() "
        "AND table_schema = 'main' AND lower(table_name) = lower(?) "
        "AND NOT coalesce(ends_with(table_comment, ?), false)"
    )
    if not first_value(connection, others, f"{index_name}_attempts", ownership_mark(index_name)):
        comment = "One row per attempt to publish, oldest first."
        create_view(connection, index_name, "attempts", query, comment=comment)
