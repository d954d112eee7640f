"""Applying a pandera schema to a frame, with its failures as our own errors.

pandera's errors quote the failing values in their text. As messages, the values can be left out of
what a Prefect server is told, while the names of columns and types stay in.
"""

from typing import TYPE_CHECKING

import polars as pl

from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, joined, listed, msg, quoted

if TYPE_CHECKING:
    from pandera.polars import DataFrameSchema

# How many of the cases that fail a check are quoted, as in the errors of a run.
_EXAMPLES = 5


def as_schema(schema: object) -> "DataFrameSchema":
    """Check what a user has passed as a schema. A `DataFrameModel` class will do as well."""
    from pandera.polars import DataFrameModel, DataFrameSchema

    if isinstance(schema, type) and issubclass(schema, DataFrameModel):
        return schema.to_schema()
    if not isinstance(schema, DataFrameSchema):
        raise refusal("api.not_a_schema", kind=type(schema).__name__)
    return schema


def apply_schema(frame: pl.DataFrame, schema: "DataFrameSchema", advice: Message) -> None:
    """Raise an `InputError` with a problem for each of a schema's checks that a frame fails.

    The last problem ends with the `advice`.
    """
    from pandera.errors import SchemaErrors

    from eigenindex.schemas.frame_schema import FrameSchema, for_columns

    if not isinstance(schema, FrameSchema):  # which does this itself, once it has matched names
        schema = for_columns(schema, frame.columns)
    try:
        schema.validate(frame, lazy=True)
    except SchemaErrors as errors:
        failures = errors.failure_cases.group_by("column", "check", maintain_order=True)
        problems = [_problem(column, check, cases) for (column, check), cases in failures]
        problems[-1] = joined(problems[-1], advice)
        raise InputError(*problems) from None


def _problem(column: str | None, check: str, cases: pl.DataFrame) -> Message:
    """One failed check. It has no column if it is about the table as a whole."""
    failing = cases["failure_case"]
    # The cases of these checks are no values of rows, but names of columns or of types.
    if check == "column_in_dataframe":
        return msg("api.schema_column_absent", names=quoted(failing))
    if check == "column_in_schema":
        return msg("api.schema_column_extra", names=quoted(failing))
    if check == "column_ordered":
        return msg("api.schema_column_order", names=quoted(failing))
    if check.startswith("dtype("):
        return msg("api.schema_type", column=column, type=failing[0], name=check)

    examples = listed(failing.head(_EXAMPLES), _EXAMPLES, cases.height)
    subject = msg("source.the_frame")
    if column:
        subject = msg("phrase.quoted", name=column)
    return msg("api.fails_schema", n=cases.height, column=subject, name=check, examples=examples)
