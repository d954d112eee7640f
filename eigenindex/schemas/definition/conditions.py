"""Parsing the SQL conditions of `checks`, and refusing any that reach beyond the row.

A definition is parsed here when it is loaded, before any source is opened. DuckDB's own parser
turns the text into a tree. The tree is inspected, and the SQL that a run later executes is written
from that tree, so nothing that the inspection did not see can reach a database.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from eigenindex.messages import msg

if TYPE_CHECKING:
    import duckdb

# A node of the tree that DuckDB's `json_serialize_sql` gives.
Node = dict[str, Any]

# The kinds of node that compute a value from one row. Any other kind is refused, such as a
# subquery, a window, a star, a parameter or a lambda.
_ROW_NODES = frozenset({
    "BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT",
    "FUNCTION", "OPERATOR", "TYPE",
})  # fmt: skip

# DuckDB lists these as consistent, though they look at the catalogue, at files or at the build.
_LOOKS_OUTSIDE = frozenset({"index_key", "json_serialize_plan", "version"})


@dataclass(frozen=True)
class Condition:
    """A condition on one row, which is known to read nothing else.

    Attributes:
        columns: The names that it reads, as they were written, each once.
        pieces: Its SQL, in which a number stands for the column at that place in `columns`.
    """

    columns: tuple[str, ...]
    pieces: tuple[str | int, ...]

    def sql(self, columns: Sequence[str]) -> str:
        """Write the condition with the given SQL in place of each of its `columns`.

        >>> parse_condition("urban <= total -- people").sql(["c0", "c1"])
        '((c0) <= (c1))'
        """
        parts = []
        for piece in self.pieces:
            if isinstance(piece, int):
                parts.append(f"({columns[piece]})")
            else:
                parts.append(piece)
        return "".join(parts)

    def is_broken(self, columns: Sequence[str]) -> str:
        """Write SQL that is true for a row that breaks the condition, and never NULL.

        As in SQL's CHECK, a row passes where the condition is unknown. A row for which it cannot
        be computed, as when a cast fails, breaks it. DuckDB's own error would stop at the first
        such row, and quote its value.
        """
        return f"(NOT coalesce(TRY(({self.sql(columns)}) IS NOT FALSE), false))"


@cache
def parse_condition(text: str) -> Condition:
    """Parse one deterministic SQL expression over the columns of a row.

    Whether it gives true or false depends on the columns' types, and is tested on the source.

    >>> parse_condition('"Urban people" <= total OR total IS NULL').columns
    ('Urban people', 'total')

    Raises:
        ValueError: With a message that says what is not allowed.
    """
    try:
        tree = _parse_expression(text)
        _require_only_the_row(tree)
        return _with_open_columns(tree, text)
    except RecursionError:
        raise ValueError(msg("check.too_deep")) from None


def _with_open_columns(tree: Node, text: str) -> Condition:
    """Write a tree as SQL again, with a gap for each column. The tree is overwritten."""
    references = _column_references(tree)
    columns = tuple(dict.fromkeys(node["column_names"][0] for node in references))
    if not columns:
        raise ValueError(msg("check.no_column"))

    # No text holds its own hash, so this marker cannot be in one of the condition's strings.
    marker = f"c{hashlib.sha256(text.encode()).hexdigest()}_"
    for node in references:
        node["column_names"] = [f"{marker}{columns.index(node['column_names'][0])}"]
    written = _ask("SELECT json_deserialize_sql(?)", json.dumps(tree))[0][0]
    parts = re.split(rf"{marker}(\d+)", written.removeprefix("SELECT "))
    pieces: list[str | int] = list(parts)
    pieces[1::2] = [int(place) for place in parts[1::2]]
    return Condition(columns, tuple(pieces))


def _parse_expression(text: str) -> Node:
    """Give the tree of ``SELECT text``, if that has one expression and no other clause."""
    tree = _parse_select(text)
    if tree["error"] and tree["error_type"] == "parser":
        raise ValueError(msg("check.syntax", why=tree["error_message"]))
    if tree["error"] or _outline(tree) != _outline(_parse_select("1")):
        raise ValueError(msg("check.not_one_condition"))
    expressions = tree["statements"][0]["node"]["select_list"]
    if len(expressions) != 1 or expressions[0].get("alias"):
        raise ValueError(msg("check.not_one_condition"))
    return tree


def _parse_select(text: str) -> Node:
    tree: Node = json.loads(_ask("SELECT json_serialize_sql(?)", f"SELECT {text}")[0][0])
    return tree


def _outline(tree: Node) -> list[Node]:
    """Give all of each statement but its select list: FROM, WHERE, ORDER BY and the like."""
    return [statement["node"] | {"select_list": None} for statement in tree["statements"]]


def _nodes(tree: Any) -> Iterator[Node]:
    """Walk every expression in a tree, at any depth, from left to right."""
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _column_references(tree: Node) -> list[Node]:
    return [node for node in _nodes(tree) if node["class"] == "COLUMN_REF"]


def _require_only_the_row(tree: Node) -> None:
    """Raise a `ValueError` if any part of an expression may depend on more than the row."""
    for node in _nodes(tree):
        if node["class"] not in _ROW_NODES:
            raise ValueError(msg("check.beyond_the_row"))
        if node["class"] == "COLUMN_REF" and len(node["column_names"]) > 1:
            raise ValueError(msg("check.dotted_name", name=".".join(node["column_names"])))
        if node["class"] == "FUNCTION" and not _is_pure_call(node):
            name = ".".join(node["qualified_name"]["path"])
            if node.get("is_operator"):
                raise ValueError(msg("check.operator", name=name))
            raise ValueError(msg("check.function", name=name))


def _is_pure_call(call: Node) -> bool:
    """Tell whether a call's result depends on its arguments alone."""
    # A macro in the source's database could do anything, so no schema may be named.
    if call.get("schema") not in (None, "", "main") or call.get("catalog"):
        return False
    name = call["function_name"].lower()
    if name == "age" and len(call["arguments"]) == 1:  # the time from then until now
        return False
    return _is_pure_function(name)


@cache
def _is_pure_function(name: str) -> bool:
    """Tell whether DuckDB has a deterministic scalar function of this name.

    A built-in macro, such as `nullif`, is judged by what it stands for.
    """
    if name in _LOOKS_OUTSIDE or name.startswith("__"):
        return False
    overloads = _ask(
        "SELECT stability, macro_definition, parameters FROM duckdb_functions() "
        "WHERE lower(function_name) = ? AND function_type IN ('scalar', 'macro')",
        name,
    )
    if any(stability == "CONSISTENT" for stability, _, _ in overloads):
        return True
    # Some macros only pass on to the function of the same name, which is then not consistent.
    if not overloads or any(body is None for _, body, _ in overloads):
        return False
    return all(_is_pure_macro(body, parameters) for _, body, parameters in overloads)


def _is_pure_macro(body: str, parameters: Sequence[str]) -> bool:
    try:
        tree = _parse_expression(body)
        _require_only_the_row(tree)
    except ValueError:
        return False
    # A word like current_timestamp is parsed as a column.
    return all(node["column_names"][0] in parameters for node in _column_references(tree))


def _ask(query: str, parameter: str) -> list[tuple[Any, ...]]:
    with sealed_database().cursor() as cursor:
        return cursor.sql(query, params=[parameter]).fetchall()


@cache
def sealed_database() -> "duckdb.DuckDBPyConnection":
    """Give an empty database that can open no file. Each use takes a cursor of its own."""
    # Imported here, so that a definition without checks loads without DuckDB.
    import duckdb

    settings: dict[str, Any] = {
        "enable_external_access": False,
        "python_enable_replacements": False,
        "autoload_known_extensions": False,
        "autoinstall_known_extensions": False,
        "threads": 1,
    }
    return duckdb.connect(":memory:", config=settings)
