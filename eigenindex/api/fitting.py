"""From a table in memory to a fitted `Index`, in one call or step by step.

`fit` does it all. `validate_table`, `standardize` and `fit_components` are its steps, and
`rank_entities` follows them. `eigenindex.tasks` offers those four as Prefect tasks.
"""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenindex.api import stages
from eigenindex.api.frames import StandardizedValues, concatenated, input_frame
from eigenindex.api.index import Index
from eigenindex.api.schema_faults import apply_schema, as_schema
from eigenindex.api.segments import divide_for_fitting, divide_frame, in_whole_frame
from eigenindex.api.settings import Settings, as_settings
from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pipeline.segments.naming import naming_segment
from eigenindex.schemas.definition.given_settings import AnySettings

if TYPE_CHECKING:
    from pandera.polars import DataFrameModel, DataFrameSchema


def fit(frame: Any, settings: AnySettings | None = None, **keys: Any) -> Index:
    """Fit an index to a polars, pandas or Arrow table, with the checks and statistics of a run.

    Give a `Settings`, a dict of its keys, or those keys as keywords: `entity`, `indicators`, the
    other statistical keys of a definition, and `by`.

    >>> towns = pl.DataFrame(
    ...     {"town": ["Ayr", "Bute", "Cork"], "income": [31, 24, 40], "crime": [5.1, 7.4, 3.9]}
    ... )
    >>> index = fit(towns, entity="town", indicators={"income": "higher", "crime": "lower"})
    >>> index.rank(towns)["town"].to_list()
    ['Cork', 'Ayr', 'Bute']

    Raises:
        InputError: With every problem of the settings or the data.
    """
    if settings is None:
        return fit_index(frame, Settings(**keys))
    if keys:
        raise refusal("api.settings_twice", names=quoted(keys))
    return fit_index(frame, as_settings(settings))


def fit_index(table: Any, settings: Settings) -> Index:
    """Fit an index to a table, given settings that have been checked."""
    segments = {}
    for segment in divide_for_fitting(input_frame(table, settings), settings):
        with naming_segment(settings.by, segment.label):
            segments[segment.label] = stages.fit_rows(segment.rows, settings)
    return Index(settings, segments, takes_standardized=isinstance(table, StandardizedValues))


def validate_table(
    table: Any,
    settings: AnySettings,
    schema: "DataFrameSchema | type[DataFrameModel] | None" = None,
) -> pl.DataFrame:
    """Check a table as a run does before it fits, and give it back as a polars frame.

    No row is removed. Those that `on_invalid: exclude` sets aside are left out by each later step.

    Args:
        table: A polars, pandas or Arrow table.
        settings: What is to be ranked.
        schema: A pandera schema or model that all the rows must pass too, such as an extension of
            `eigenindex.schemas.input_schema(settings)`.

    Raises:
        InputError: With every problem of the data.
    """
    settings = as_settings(settings)
    if schema is not None:
        schema = as_schema(schema)
    frame = input_frame(table, settings, also=schema.columns if schema else ())
    for segment in divide_for_fitting(frame, settings):
        with naming_segment(settings.by, segment.label):
            stages.validate_rows(segment.rows, settings)
    if schema is not None:
        apply_schema(frame, schema, msg("api.mend_table"))
    # A new object on the same memory, or Prefect would take this step for the maker of `table`.
    return frame.clone()


class StandardizedTable:
    """A table with its caps, fills, scales, means and covariances: all that a fit starts from."""

    # This is no dataclass, because Prefect would link tasks by its fields. See `tasks/links.py`.
    def __init__(
        self,
        settings: Settings,
        table: pl.DataFrame,
        by_segment: Mapping[str | None, stages.Standardization],
    ) -> None:
        self._settings = settings
        self._table = table
        self._by_segment = by_segment

    @property
    def settings(self) -> Settings:
        """What is ranked, and by which recipe."""
        return self._settings

    @property
    def table(self) -> pl.DataFrame:
        """The table as it was given, in its original units. Grades and clusters need it again."""
        return self._table

    @cached_property
    def values(self) -> pl.DataFrame:
        """The keys and the standardized indicators of the rows that can be ranked, in their order.

        These are z-scores, taken after any transform, cap and fill, and not reversed for `lower`.
        Under `matrix: covariance` the values are only centred. Under another `normalize`, they are
        on that scale. A category has a column for each of its values.

        They are for looking at. `rank_entities` takes the table in its original units.
        """
        pieces = []
        for segment in divide_frame(self.table, self.settings):
            standardization = self._by_segment[segment.label]
            finish = partial(self._on_common_scale, standardization)
            rows = stages.prepared_rows(
                segment.rows, self.settings, standardization.preparations, finish
            )
            pieces.append(in_whole_frame("scores", rows, segment, self.settings.by))
        places = pl.concat(piece.places for piece in pieces)
        values = concatenated([piece.table for piece in pieces])[places.arg_sort()]
        return StandardizedValues(values.get_columns())

    def _on_common_scale(
        self, standardization: stages.Standardization, model_key: str, prepared: Matrix
    ) -> Matrix:
        """Standardize (p, n) prepared values, unless their normalization has done that."""
        if self.settings.normalization != "zscore":
            return prepared
        moments = standardization.moments(model_key)
        centred = prepared - moments.mean[:, None]
        if self.settings.matrix == "covariance":
            return centred
        # An indicator may be constant in one segment or period, and is then left out there.
        is_constant = moments.low == moments.high
        z_scores: Matrix = centred / np.where(is_constant, np.inf, moments.sd())[:, None]
        return z_scores

    def __repr__(self) -> str:
        return f"Standardized({self.table.height} rows, {len(self.settings.indicators)} indicators)"


def standardize(table: Any, settings: AnySettings) -> StandardizedTable:
    """Learn how to put a table's indicators on one scale. The result's `values` shows them so.

    Raises:
        InputError: With every problem of the data. A table is never standardized unchecked.
    """
    settings = as_settings(settings)
    frame = input_frame(table, settings)
    by_segment = {}
    for segment in divide_for_fitting(frame, settings):
        with naming_segment(settings.by, segment.label):
            by_segment[segment.label] = stages.standardize_rows(segment.rows, settings)
    # A clone shares the columns' memory, but not later changes that the caller makes in place.
    return StandardizedTable(settings, frame.clone(), by_segment)


def fit_components(standardized: StandardizedTable) -> Index:
    """Fit the components and weights, and any grades and clusters, to a standardized table.

    Raises:
        InputError: If no model fits the settings, as when a weight goes against its direction.
    """
    if not isinstance(standardized, StandardizedTable):
        raise refusal("api.not_from", kind=type(standardized).__name__, name="standardize")
    settings = standardized.settings
    segments = {}
    for segment in divide_frame(standardized.table, settings):
        standardization = standardized._by_segment[segment.label]
        with naming_segment(settings.by, segment.label):
            segments[segment.label] = stages.fit_rows(segment.rows, settings, standardization)
    takes_standardized = isinstance(standardized.table, StandardizedValues)
    return Index(settings, segments, takes_standardized=takes_standardized)


def rank_entities(index: Index, table: Any) -> pl.DataFrame:
    """Score and rank a table's rows, best first, with the columns of the view `scores`.

    The table is in its original units, since the index standardizes it. It need not be the one
    that the index was fitted to. `index.excluded(table)` lists the rows that cannot be ranked.

    Raises:
        InputError: With every problem of the data.
    """
    if not isinstance(index, Index):
        raise refusal("api.not_from", kind=type(index).__name__, name="fit_components")
    return index.rank(table)
