"""Asking pandera for its verdict in the course of a run."""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import pandera.polars as pa
    from pandera.errors import SchemaErrors


def errors_of(
    schema: "pa.DataFrameSchema | pa.Column", frame: pl.DataFrame
) -> "SchemaErrors | None":
    """Validate a frame, and give all that pandera finds wrong with it, or None if it passes.

    pandera can be switched off for a whole process, by variables such as
    PANDERA_VALIDATION_ENABLED. A run's rules hold regardless.
    """
    # Imported here, so that a run which finds its input unchanged does without pandera.
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            return errors
    return None
