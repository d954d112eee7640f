"""Finding where a DuckDB query or view reads files by itself, as in ``FROM 'data/*.parquet'``.

DuckDB does not tell which files a plan reads. So this follows the query's syntax tree, through the
views and macros that it uses. `query_files` then checks what is found.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import duckdb

from eigenindex.database import sql
from eigenindex.database.connections import Connection, first_value
from eigenindex.errors import refusal

# A part of DuckDB's syntax tree.
_Node = dict[str, Any]

# The table functions that take patterns and partitions.
_READER = re.compile(r"read_parquet|parquet_scan|read_(csv|json|ndjson)(_objects)?(_auto)?")
# The function that DuckDB calls for a file in the place of a table, by the file's ending.
_READER_BY_ENDING = {
    "read_parquet": re.compile(r".*\.parquet(\?.*)?", re.IGNORECASE),
    "read_csv": re.compile(r".*\.[ct]sv(\.gz|\.zst)?(\?.*)?", re.IGNORECASE),
    "read_json": re.compile(r".*\.(json|jsonl|ndjson)(\.gz|\.zst)?(\?.*)?", re.IGNORECASE),
}
# A view's statement up to its query. An AS within a quoted name does not end it.
_VIEW_HEAD = re.compile(r'CREATE (?:"[^"]*"|[^"])*? AS ')


@dataclass(frozen=True)
class FileRead:
    """One call that reads files.

    Attributes:
        function: DuckDB's function, such as `read_parquet`.
        patterns: The files, folders or patterns, as the query gives them.
        options: The SQL of each named argument's value, by its name in lower case.
    """

    function: str
    patterns: list[str]
    options: dict[str, str]

    def call(self, files: str, **changed_options: str) -> str:
        """Write the same call for other files, which are given as SQL.

        >>> FileRead("read_csv", ["*.csv"], {"sep": "';'"}).call("'a.csv'", header="true")
        "read_csv('a.csv', sep = ';', header = true)"
        """
        options = [f"{name} = {value}" for name, value in (self.options | changed_options).items()]
        return f"{self.function}({', '.join([files, *options])})"


class _Stored(NamedTuple):
    """A view or a macro in an attached database, with its body as a query."""

    database: str
    schema: str
    name: str
    query: str


def file_reads(connection: Connection, query: str) -> list[FileRead]:
    """List the calls by which a query, or any view or macro that it uses, reads files.

    Raises:
        InputError: If the files of some call cannot be known without running the query.
    """
    views = _views(connection)
    macros = _macros(connection)
    database = first_value(connection, "SELECT current_database()").lower()
    outermost = _Stored(database, "main", "", query)
    reads = []
    seen = {outermost}
    waiting = [outermost]
    while waiting:
        user = waiting.pop()
        used = []
        for node in _nodes(_parsed(connection, user.query)):
            if node.get("type") == "BASE_TABLE":
                used += _named(node, node["table_name"], views, [user, outermost])
                reads += _read_in_place_of_table(node)
            elif node.get("class") == "FUNCTION":
                used += _named(node, node["function_name"], macros, [user, outermost])
            elif node.get("type") == "TABLE_FUNCTION":
                reads += _read_by_function(connection, node["function"])
                inner = _inner_queries(connection, node["function"])
                used += [user._replace(query=text) for text in inner]
        waiting += [stored for stored in used if stored not in seen]
        seen.update(used)
    return reads


def _views(connection: Connection) -> list[_Stored]:
    rows = connection.sql(
        "SELECT lower(database_name), lower(schema_name), lower(view_name), sql "
        "FROM duckdb_views() WHERE NOT internal"
    ).fetchall()
    return [
        _Stored(database, schema, name, _VIEW_HEAD.sub("", statement, count=1))
        for database, schema, name, statement in rows
    ]


def _macros(connection: Connection) -> list[_Stored]:
    rows = connection.sql(
        "SELECT lower(database_name), lower(schema_name), lower(function_name), "
        "if(function_type = 'macro', 'SELECT ', '') || macro_definition "
        "FROM duckdb_functions() WHERE NOT internal AND macro_definition NOT NULL"
    ).fetchall()
    return list(map(_Stored._make, rows))


def _named(node: _Node, name: str, stored: list[_Stored], users: list[_Stored]) -> list[_Stored]:
    """The views or macros that a name may mean. A bare name is looked for beside its `users`."""
    qualifiers = {part.lower() for part in node["qualified_name"]["path"][:-1]}
    namesakes = [entry for entry in stored if entry.name == name.lower()]
    if qualifiers:
        return [entry for entry in namesakes if qualifiers <= {entry.database, entry.schema}]
    places = {(user.database, schema) for user in users for schema in (user.schema, "main")}
    return [entry for entry in namesakes if (entry.database, entry.schema) in places]


def _parsed(connection: Connection, query: str) -> _Node:
    tree: _Node = json.loads(first_value(connection, "SELECT json_serialize_sql(?)", query))
    if tree["error"]:
        raise refusal("query_files.unknown")
    return tree


def _nodes(tree: Any) -> Iterator[_Node]:
    waiting = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def _read_in_place_of_table(table: _Node) -> list[FileRead]:
    # Without quotes, `FROM data.parquet` parses as a schema and a table.
    path = ".".join(table["qualified_name"]["path"])
    return [
        FileRead(function, [path], {})
        for function, ending in _READER_BY_ENDING.items()
        if ending.fullmatch(path)
    ]


def _read_by_function(connection: Connection, call: _Node) -> list[FileRead]:
    function = call["function_name"].lower()
    if not _READER.fullmatch(function):
        return []
    files, *named = call["arguments"]
    options = {}
    for argument in named:
        value = argument["expression"]
        name = argument.get("name")
        if not name:  # `name = value` parses as a comparison, unlike `name := value`
            name = value["left"]["column_names"][-1]
            value = value["right"]
        options[name.lower()] = _as_sql(connection, value)
    return [FileRead(function, _texts(connection, files["expression"]), options)]


def _inner_queries(connection: Connection, call: _Node) -> list[str]:
    """The queries that a call of `query` or `query_table` is given as text."""
    function = call["function_name"].lower()
    if function not in ("query", "query_table"):
        return []
    texts = _texts(connection, call["arguments"][0]["expression"])
    if function == "query":
        return texts
    return [f"FROM {'.'.join(map(sql.name, table.split('.')))}" for table in texts]


def _texts(connection: Connection, expression: _Node) -> list[str]:
    """The value of an argument that is a text or a list of texts."""
    if expression["class"] == "COLUMN_REF" and re.search("[./]", expression["column_names"][0]):
        return list(expression["column_names"])  # a path in double quotes
    try:
        value = first_value(connection, f"SELECT {_as_sql(connection, expression)}")
    except duckdb.BinderException:
        # It depends on a parameter of a macro.
        raise refusal("query_files.unknown") from None
    if isinstance(value, str):
        return [value]
    return list(value)


def _as_sql(connection: Connection, expression: _Node) -> str:
    tree = _parsed(connection, "SELECT 1")
    tree["statements"][0]["node"]["select_list"] = [expression | {"alias": ""}]
    query: str = first_value(connection, "SELECT json_deserialize_sql(?)", json.dumps(tree))
    return query.removeprefix("SELECT ")
