"""Applying a pandera schema to a frame, with its failures as our own errors.

pandera's errors quote the failing values in their text. As messages, the values can be left out of
what a Prefect server is told.
"""

from typing import TYPE_CHECKING

import polars as pl

from eigenindex.errors import InputError
from eigenindex.messages import Message, listed, msg

if TYPE_CHECKING:
    from pandera.polars import DataFrameSchema

# How many of the cases that fail a check are quoted, as in the errors of a run.
_EXAMPLES = 5


def apply_schema(frame: pl.DataFrame, schema: "DataFrameSchema") -> None:
    """Raise an `InputError` with a problem for each of a schema's checks that a frame fails."""
    from pandera.errors import SchemaErrors

    try:
        schema.validate(frame, lazy=True)
    except SchemaErrors as errors:
        failures = errors.failure_cases.group_by("column", "check", maintain_order=True)
        problems = [_problem(column, check, cases) for (column, check), cases in failures]
        raise InputError(*problems) from None


def _problem(column: str | None, check: str, cases: pl.DataFrame) -> Message:
    """One failed check. It has no column if it is about the table as a whole."""
    examples = listed(cases["failure_case"].head(_EXAMPLES), _EXAMPLES, cases.height)
    subject = msg("source.the_frame")
    if column:
        subject = msg("phrase.quoted", name=column)
    return msg("api.fails_schema", n=cases.height, column=subject, name=check, examples=examples)
