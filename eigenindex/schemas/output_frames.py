"""`output_schema`: the pandera schema of a view of the results, for a user's own frame.

The columns and their checks are those that a run applies before it stores a table. A view differs
from the stored table in its keys, which have the user's names and types.
"""

import pandera.polars as pa
import polars as pl

from eigenindex.errors import refusal
from eigenindex.messages import listed
from eigenindex.schemas.definition.given_settings import AnySettings, checked_settings
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.frame_schema import FrameSchema, schema_name
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.checks import pandera_schema, widest_type
from eigenindex.schemas.tables.reserved import beside_keys


class OutputSchema(FrameSchema):
    """The schema of a view. A declared type stands for every width of it."""

    def read(self, column: pl.Series) -> pl.Series:
        """Widen a column to the declared type, and give a time in UTC. Keys stay as they are."""
        declared = self.columns.get(column.name)
        is_key = declared is not None and declared.dtype is None  # a key may be of any type
        if is_key:
            return column
        if declared is None and not column.dtype.is_float():  # only floats match a pattern
            return column
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            return column.dt.convert_time_zone("UTC")
        return column.cast(widest_type(column.dtype))


def output_schema(view: str, settings: AnySettings | None = None) -> pa.DataFrameSchema:
    """Give the pandera schema of a view, such as "scores", "weights" or "excluded".

    It accepts the view as it is read from the results, and the frames of `Index.rank` and
    `Index.table`. Columns that it does not know are allowed.

    >>> ranking = pl.DataFrame({"id": [7], "score": [0.3], "rank": [1], "percentile": [100.0]})
    >>> output_schema("scores").validate(ranking).shape
    (1, 4)

    Args:
        view: The view's name, without that of the index.
        settings: With them, the schema also has the key columns, under their own names. In
            "scores" they must be unique. Without them, keys pass as unknown columns.

    Raises:
        InputError: If no view has this name.
    """
    if not isinstance(view, str):
        raise refusal("api.no_table", name=type(view).__name__, names=listed(VIEWS, len(VIEWS)))
    if view not in VIEWS:
        raise refusal("api.no_table", name=view, names=listed(VIEWS, len(VIEWS)))
    stored = pandera_schema(VIEWS[view]).columns
    columns = {name: stored[name] for name in VIEWS[view].shown(list(stored))}
    if "run_id" in columns:  # an `Index` has no runs
        columns["run_id"].required = False
    if "previous_period" in columns:  # stored as text, and shown with the type of the period
        columns["previous_period"] = pa.Column(required=False)
    if settings is None:
        return OutputSchema(columns, name=view)

    keys = _key_columns(view, checked_settings(settings))
    shown_as = beside_keys(view, list(columns), keys)
    columns = {shown_as[name]: column for name, column in columns.items()}
    unique = list(keys) if view == "scores" else None
    return OutputSchema(keys | columns, unique=unique, name=view)


def _key_columns(view: str, settings: Settings) -> dict[str, pa.Column]:
    """Give the keys that stand before a view's own columns. They may be of any type."""
    grain = VIEWS[view].grain
    names: list[str] = []
    if grain in ("row", "entity"):
        names += settings.entity
    has_period = grain in ("row", "period") or (grain == "model" and settings.fit == "per_period")
    if settings.period and has_period:
        names.append(settings.period)
    # A row may be excluded for its very keys, and some figures are of all periods together.
    nullable = view == "excluded" or grain not in ("row", "entity")
    keys = {schema_name(name): pa.Column(nullable=nullable) for name in names}
    # The index of one segment gives its frames without the column `by`.
    for name in settings.segment_keys:
        keys[schema_name(name)] = pa.Column(nullable=nullable, required=False)
    return keys
