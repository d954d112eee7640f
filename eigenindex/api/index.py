"""`Index`: a fitted index, which scores, ranks and describes tables in memory.

`eigenindex.fit` makes one from a table, and `load` from a model's file. It behaves as the model of
a frozen definition does: nothing that it is given changes it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from eigenindex.api import descriptions, stages
from eigenindex.api.frames import StandardizedValues, concatenated, find_column, input_frame
from eigenindex.api.paths import as_path
from eigenindex.api.segments import (
    SegmentRows,
    divide_frame,
    in_whole_frame,
    labels_of,
    whole_frame,
    with_label,
)
from eigenindex.api.settings import Settings, with_segments
from eigenindex.api.stages import FittedSegment, PlacedRows
from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex
from eigenindex.model.periods import ordered_together
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.composite.scoring import reconstruct
from eigenindex.pipeline.segments.naming import naming_segment
from eigenindex.results.exported import Exported, exported_text, read_exported
from eigenindex.sources.reshape.segments import sorted_labels

# Gives a table about one segment's rows, from those rows and that segment's models.
_TableOfRows = Callable[[pl.DataFrame, FittedIndex], PlacedRows]


def load(path: str | Path, segment: str | None = None) -> "Index":
    """Read the index in a file from `Index.save` or `eigenindex export`.

    Args:
        path: The model's JSON file.
        segment: Of an index with `by`, load only this segment's model. By default all are loaded.

    Raises:
        InputError: If the file is no model, has been edited, or has no such segment.
    """
    path = as_path(path, "path")
    if not path.is_file():
        raise refusal("exported.no_file", path=path)
    file = read_exported(path.read_bytes(), path)
    settings = with_segments(file.settings, file.by)
    segments = {label: FittedSegment(fitted, Findings()) for label, fitted in file.fitted.items()}
    if file.by:
        segments = {label: segments[label] for label in sorted_labels(map(str, segments))}
    if segment is None:
        return Index(settings, segments)
    if not file.by:
        raise refusal("segments.none")
    label = str(segment)
    if label not in segments:
        raise refusal("segments.unknown", name=label, segments=quoted(segments))
    return Index(settings, {label: segments[label]}, segment=label)


class Index:
    """A fitted index. It scores any table that has its key and indicator columns.

    Each method takes a polars, pandas or Arrow table, and gives polars data. It raises `InputError`
    for rows that a run would refuse, but puts no limit on how many may be left unranked.

    With `by`, each row is scored by its segment's model, and each table begins with that column.
    An index that was loaded for one `segment` is that segment's alone: it leaves the other rows
    out, scores all the rows of a table without the column `by`, and adds no such column.
    """

    # This is no dataclass, because Prefect would link tasks by its fields. See `tasks/links.py`.
    def __init__(
        self,
        settings: Settings,
        segments: Mapping[str | None, FittedSegment],
        segment: str | None = None,
        *,
        takes_standardized: bool = False,
    ) -> None:
        self._settings = settings
        self._segments = segments  # by label, which is None without `by`
        self._segment = segment
        self._takes_standardized = takes_standardized  # if it was fitted to `StandardizedValues`

    @property
    def settings(self) -> Settings:
        """What is ranked, and by which recipe."""
        return self._settings

    @property
    def segment(self) -> str | None:
        """The one segment that this index was loaded for, if it was."""
        return self._segment

    @property
    def by(self) -> str | None:
        """The column that divides the rows into segments, if there is one."""
        return self.settings.by

    @property
    def segments(self) -> list[str]:
        """The segments that have a model, as text. There are none without `by`."""
        return [label for label in self._segments if label is not None]

    @property
    def fitted(self) -> FittedIndex:
        """The fitted models of an index that has no segments, or only one."""
        if len(self._segments) > 1:
            raise refusal("api.segment", segments=quoted(self.segments))
        (segment,) = self._segments.values()
        return segment.fitted

    @property
    def notices(self) -> pl.DataFrame:
        """What there is to say about the fit, with the columns of the view `notices`."""
        by_segment = {
            label: descriptions.notices(segment, self.settings)
            for label, segment in self._segments.items()
        }
        return self._joined("notices", by_segment)

    def rank(self, frame: Any) -> pl.DataFrame:
        """The rows that can be ranked, with the columns of the view `scores`.

        They are in the order of their segments and periods, and within those best first.
        """

        def ranked(rows: pl.DataFrame, fitted: FittedIndex) -> PlacedRows:
            scores = stages.rank_rows(rows, self.settings, fitted, "scores")
            order = _reading_order(scores.table, self.settings)
            return PlacedRows(scores.table.drop("run_id")[order], scores.places.gather(order))

        return self._in_segments("scores", self._divide(self._input(frame)), ranked).table

    def score(self, frame: Any) -> pl.Series:
        """Each row's score, in the table's order. It is null where a row cannot be ranked."""
        frame = self._input(frame)
        scores = self._in_segments("scores", self._divide(frame), partial(self._view, "scores"))
        nulls = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
        return nulls.scatter(scores.places, scores.table["score"]).alias("score")

    def excluded(self, frame: Any) -> pl.DataFrame:
        """The rows that cannot be ranked, each with its reason."""
        frame = self._input(frame)
        segments = self._divide(frame)
        excluded = self._in_segments("excluded", segments, partial(self._view, "excluded")).table
        in_no_segment = pl.repeat(True, frame.height, eager=True)
        for segment in segments:
            in_no_segment.scatter(segment.places, False)
        if not in_no_segment.any():
            return excluded

        *keys, reason_column = excluded.columns
        if self.segment is None:
            by_column = keys[0]  # every table of an index with segments begins with it
            reason = msg("invalid.blank", name=by_column)
        else:
            reason = msg("api.other_segment", by=self.by, segment=self.segment)
        others = pl.DataFrame([frame[key].filter(in_no_segment) for key in keys])
        return pl.concat([excluded, others.with_columns(pl.lit(str(reason)).alias(reason_column))])

    def reconstruct(self, frame: Any, components: int | None = None) -> pl.DataFrame:
        """The indicators as the first few kept components describe them, by default all kept.

        The values are in each indicator's units after any transform.
        """
        frame = self._input(frame)
        fewest_kept = min(
            model.solution.kept
            for segment in self._segments.values()
            for model in segment.fitted.models.values()
        )
        if components is not None and components not in range(1, fewest_kept + 1):
            raise refusal("api.components", count=fewest_kept)

        def reconstructed(rows: pl.DataFrame, fitted: FittedIndex) -> PlacedRows:
            def from_components(model_key: str, prepared: Matrix) -> Matrix:
                solution = fitted.models[model_key].solution
                return reconstruct(solution, prepared, components or solution.kept)

            preparations = {key: model.preparation for key, model in fitted.models.items()}
            return stages.prepared_rows(rows, self.settings, preparations, from_components, fitted)

        return self._in_segments("scores", self._divide(frame), reconstructed).table

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table about the model, by the name of its view. Segments and periods are text."""
        by_view: dict[str, dict[str | None, pl.DataFrame]] = {}
        for label, segment in self._segments.items():
            for view, table in descriptions.tables(segment.fitted, self.settings).items():
                by_view.setdefault(view, {})[label] = table
        return {view: self._joined(view, by_segment) for view, by_segment in by_view.items()}

    def table(self, name: str) -> pl.DataFrame:
        """One of the `tables`, such as ``weights``, ``loadings`` or ``components``."""
        tables = self.tables()
        if name not in tables:
            raise refusal("api.no_table", name=name, names=", ".join(tables))
        return tables[name]

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `load` or for `frozen` in a definition."""
        models = {label: segment.fitted for label, segment in self._segments.items()}
        text = exported_text(Exported(self.settings, self.by, models))
        as_path(path, "path").write_bytes(text.encode())

    def __repr__(self) -> str:
        return descriptions.overview(self._segments, self.settings, self._shown_by).as_text()

    def _repr_html_(self) -> str:
        return descriptions.overview(self._segments, self.settings, self._shown_by).as_html()

    @property
    def _shown_by(self) -> str | None:
        """The segments' column, unless this index is one segment's alone."""
        if self.segment is not None:
            return None
        return self.by

    def _input(self, frame: Any) -> pl.DataFrame:
        if isinstance(frame, StandardizedValues) and not self._takes_standardized:
            raise refusal("api.standardized_values")
        return input_frame(frame, self.settings.for_scoring())

    def _view(self, view: str, rows: pl.DataFrame, fitted: FittedIndex) -> PlacedRows:
        return stages.rank_rows(rows, self.settings, fitted, view)

    def _joined(self, view: str, by_segment: Mapping[str | None, pl.DataFrame]) -> pl.DataFrame:
        """The segments' tables as one, with their labels in front."""
        by = self._shown_by
        if by is None:
            (table,) = by_segment.values()
            return table
        return concatenated(
            [with_label(view, table, by, label) for label, table in by_segment.items()]
        )

    def _divide(self, frame: pl.DataFrame) -> list[SegmentRows]:
        """The segments of a frame that this index is to score."""
        if self.segment is not None:
            return [self._own_segment(frame)]
        segments = divide_frame(frame, self.settings.for_scoring())
        if not segments:
            # No row has a segment. Any model will do to give a table its columns.
            return [SegmentRows(self.segments[0], frame, pl.Series(dtype=pl.UInt32))]
        unknown = [segment.label for segment in segments if segment.label not in self._segments]
        if unknown:
            raise refusal(
                "api.no_segment_model",
                by=self.by,
                unknown=quoted(unknown),
                segments=quoted(self.segments),
            )
        return segments

    def _own_segment(self, frame: pl.DataFrame) -> SegmentRows:
        """The rows in this index's one segment. Without the column `by`, all are."""
        by = find_column(frame, str(self.by))
        if by is None:
            return whole_frame(frame, self.segment)
        places = labels_of(by, self.settings).eq_missing(self.segment).arg_true()
        if places.is_empty():
            raise refusal("api.no_row_of_segment", by=self.by, segment=self.segment)
        return SegmentRows(self.segment, frame[places], places)

    def _in_segments(
        self, view: str, segments: list[SegmentRows], table_of: _TableOfRows
    ) -> PlacedRows:
        """Make a table about each segment's rows with that segment's models, and join them."""
        pieces = []
        for segment in segments:
            with naming_segment(self._shown_by, segment.label):
                rows = table_of(segment.rows, self._segments[segment.label].fitted)
            if segment.places.is_empty():  # none of the rows is really in it
                rows = PlacedRows(rows.table.clear(), rows.places.clear())
            pieces.append(in_whole_frame(view, rows, segment, self._shown_by))
        table = concatenated([piece.table for piece in pieces])
        return PlacedRows(table, pl.concat(piece.places for piece in pieces))


def _reading_order(scores: pl.DataFrame, settings: Settings) -> pl.Series:
    """The row numbers that sort one segment's scores by period, then by rank, then by key."""
    keys = scores.get_columns()[: len(settings.key_names)]
    sort_keys = [scores["rank"], *keys]
    if settings.period:
        *_entity, period = keys
        sort_keys.insert(0, _in_time_order(period))
    numbered = pl.DataFrame([key.alias(f"key{place}") for place, key in enumerate(sort_keys)])
    return numbered.select(pl.arg_sort_by(numbered.columns)).to_series()


def _in_time_order(periods: pl.Series) -> pl.Series:
    """Values that sort as the periods do in time, such as for ``Jan 2020``, where that is known."""
    if periods.dtype == pl.String:
        sql_type = "VARCHAR"
    elif periods.dtype.is_integer():
        sql_type = "BIGINT"
    else:
        return periods
    labels = periods.cast(pl.String)
    order = ordered_together(labels.unique(), sql_type)
    if not order:
        return periods
    return labels.cast(pl.Enum(order))
