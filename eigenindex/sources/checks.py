"""Fitting the `checks` of a definition to an open source.

A scan reads each check as one more side column, which is 1 in a row that breaks it and 0 elsewhere.
Validation, `on_invalid`, filling in time and the reuse of periods then treat it as they treat any
other value with a rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import duckdb

from eigenindex.database.columns import SourceColumn
from eigenindex.database.connections import Connection
from eigenindex.messages import Message, msg, quoted
from eigenindex.model.sql_form.checks import breaks_check, checked_values
from eigenindex.schemas.definition.settings import RowCheck, Settings


@dataclass(frozen=True)
class BoundChecks:
    """What a scan reads for the checks.

    Attributes:
        flags: SQL for the side column of each check that can be applied, by its `RowCheck.flag`.
        hashes: SQL for a hash of each column that only the checks read. These go into the hash
            of a row, so that a change in such a column counts as a change of the source.
        problems: Why each of the other checks cannot be applied.
    """

    flags: dict[str, str] = field(default_factory=dict)
    hashes: list[str] = field(default_factory=list)
    problems: list[Message] = field(default_factory=list)


def bind_checks(
    connection: Connection, relation: str, settings: Settings, columns: Mapping[str, SourceColumn]
) -> BoundChecks:
    """Write each check over a relation's columns, given by their names in the settings."""
    bound = BoundChecks()
    references = {name: column.ref for name, column in columns.items()}
    for check in settings.row_checks():
        problem = _binding_problem(connection, relation, check, settings, references)
        if problem:
            bound.problems.append(problem)
        else:
            is_broken = breaks_check(check, settings, references)
            bound.flags[check.flag] = f"CAST({is_broken} AS DOUBLE)"
    for name in settings.check_only_columns():
        if name in references:
            bound.hashes.append(f"hash({references[name]})")
    return bound


def _binding_problem(
    connection: Connection,
    relation: str,
    check: RowCheck,
    settings: Settings,
    references: Mapping[str, str],
) -> Message | None:
    """Say why a check is no true-or-false condition on these columns. No row is read."""
    unusable = [name for name in check.columns if name not in references]
    if unusable:
        return msg("check.needs_columns", name=check.name, names=quoted(unusable))
    values = checked_values(check, settings, references)
    condition = check.condition.sql([values[name] for name in check.columns])
    try:
        result_type = str(connection.sql(f"SELECT {condition} FROM {relation}").types[0])
    except duckdb.Error as error:
        # The later lines quote our SQL, which the user never wrote.
        return msg("check.does_not_fit", name=check.name, why=str(error).splitlines()[0])
    if result_type != "BOOLEAN":
        return msg("check.not_boolean", name=check.name, type=result_type)
    return None
