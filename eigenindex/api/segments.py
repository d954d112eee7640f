"""`by` in the Python API: dividing a frame among its segments, and joining their tables.

Each segment is an index of its own. The stages see one segment's rows at a time, and an index
without `by` is one segment, whose label is None.
"""

from dataclasses import dataclass

import polars as pl

from eigenindex.api import stages
from eigenindex.api.frames import arrow_for_duckdb, find_column
from eigenindex.api.settings import Settings
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.results.store.locks import private_scratch
from eigenindex.schemas.tables.reserved import beside_keys
from eigenindex.sources.opening import segment_labels
from eigenindex.sources.reshape.segments import MOST_SEGMENTS, sorted_labels


@dataclass(frozen=True)
class SegmentRows:
    """The rows of a frame that are in one segment."""

    label: str | None  # the value of `by` as text, or None without `by`
    rows: pl.DataFrame
    places: pl.Series  # the number of each of these rows in the whole frame


def whole_frame(frame: pl.DataFrame, label: str | None = None) -> SegmentRows:
    """All of a frame's rows as one segment."""
    return SegmentRows(label, frame, pl.int_range(frame.height, dtype=pl.UInt32, eager=True))


def labels_of(by: pl.Series, settings: Settings) -> pl.Series:
    """The label of each row's segment, as a run reads it from the column `by`; null if blank."""
    with private_scratch() as scratch:
        return pl.Series(
            "label", segment_labels(arrow_for_duckdb(by.to_frame(), settings), scratch)
        )


def divide_frame(frame: pl.DataFrame, settings: Settings) -> list[SegmentRows]:
    """The segments of a frame, in the order of their labels. Rows with a blank `by` are in none.

    Raises:
        InputError: If the segments cannot be told apart or are too many, or if `by` is blank in a
            row and `on_invalid` does not allow that.
    """
    if not settings.by:
        return [whole_frame(frame)]
    stages.validate_whole(frame, settings)
    by = find_column(frame, settings.by)
    assert by is not None  # `validate_whole` has refused a frame without it
    labels = labels_of(by, settings)

    groups = labels.to_frame().with_row_index("place").drop_nulls().group_by("label").agg("place")
    if groups.height > MOST_SEGMENTS:
        raise refusal("segments.too_many", name=by.name, most=MOST_SEGMENTS)
    blank_rows = labels.null_count()
    if blank_rows and settings.on_invalid != "exclude":
        raise refusal("segments.blank", name=by.name, rows=msg("count.rows", n=blank_rows))

    places = dict(zip(groups["label"], groups["place"], strict=True))
    return [
        SegmentRows(label, frame[places[label]], places[label]) for label in sorted_labels(places)
    ]


def divide_for_fitting(frame: pl.DataFrame, settings: Settings) -> list[SegmentRows]:
    """Do as `divide_frame`, and also count the rows without a segment towards `max_invalid`."""
    segments = divide_frame(frame, settings)
    if not segments:
        raise refusal("segments.blank", name=settings.by, rows=msg("count.rows", n=frame.height))
    if sum(segment.rows.height for segment in segments) < frame.height:
        stages.limit_blank_segments(frame, settings, (segment.rows for segment in segments))
    return segments


def with_key(view: str, table: pl.DataFrame, key: pl.Series) -> pl.DataFrame:
    """Put a key column in front of a view's table, and rename any column that has its name."""
    renamed = table.rename(beside_keys(view, table.columns, [key.name]))
    return key.to_frame().hstack(renamed)


def with_label(view: str, table: pl.DataFrame, name: str, label: str | None) -> pl.DataFrame:
    """A view's table with a segment's or a period's label in front of each row, as text."""
    labels = pl.repeat(label, table.height, dtype=pl.String, eager=True)
    return with_key(view, table, labels.alias(name))


def in_whole_frame(
    view: str, rows: stages.PlacedRows, segment: SegmentRows, by: str | None
) -> stages.PlacedRows:
    """A table about a segment's rows as one about the whole frame's, with `by` in front."""
    table = rows.table
    column = find_column(segment.rows, by) if by else None
    if column is not None:
        table = with_key(view, table, column.gather(rows.places))
    return stages.PlacedRows(table, segment.places.gather(rows.places))
