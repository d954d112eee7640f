"""What an `Index` says about itself: its model's tables, its notices, and a notebook's overview."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import polars as pl

from eigenindex.analyses import review
from eigenindex.api.frames import concatenated
from eigenindex.api.segments import with_label
from eigenindex.api.settings import Settings
from eigenindex.api.stages import FittedSegment
from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.messages.message import term
from eigenindex.messages.notices import worded_notice
from eigenindex.model.description.labelling import labelled
from eigenindex.model.description.tables import model_tables, notices_table
from eigenindex.model.index import FittedIndex
from eigenindex.model.preparation.selection import in_period
from eigenindex.pipeline.segments.naming import in_segment
from eigenindex.schemas.tables import VIEWS

# An overview shows this many weights, which fill about one screen.
_SHOWN_ROWS = 30
_SHOWN_COLUMNS = ["indicator", "direction", "weight", "weight_share"]


def tables(fitted: FittedIndex, settings: Settings) -> dict[str, pl.DataFrame]:
    """The tables about one segment's models, with the names and columns of their views."""
    by_view: dict[str, list[pl.DataFrame]] = {}
    for period, model in fitted.models.items():
        stored = model_tables(model)
        for view, spec in VIEWS.items():
            if not (spec.of_model and view in stored):
                continue
            table = stored[view].select(spec.shown(stored[view].columns))
            if fitted.per_period:
                table = with_label(view, table, str(settings.period), period)
            by_view.setdefault(view, []).append(table)
    return {view: concatenated(pieces) for view, pieces in by_view.items()}


def notices(segment: FittedSegment, settings: Settings) -> pl.DataFrame:
    """The notices about one segment's fit, with the columns of their view."""
    findings = [segment.findings]
    for period, model in segment.fitted.models.items():
        findings.append(review.of_model(period, model, settings.high_is_bad) + model.findings)
    return notices_table([labelled(finding, settings) for finding in findings])


@dataclass(frozen=True)
class Overview:
    """What a console or a notebook shows of an index, in the user's language."""

    headline: str
    weights: pl.DataFrame
    warnings: list[str]

    def as_text(self) -> str:
        """The overview for a console."""
        with _plain_tables():
            return "\n".join([self.headline, str(self.weights), *self.warnings])

    def as_html(self) -> str:
        """The overview for a notebook."""
        items = "".join(f"<li>{escape(warning)}</li>" for warning in self.warnings)
        with _plain_tables():
            weights = self.weights._repr_html_()
        return f"<p><b>{escape(self.headline)}</b></p>{weights}<ul>{items}</ul>"


def overview(
    segments: Mapping[str | None, FittedSegment], settings: Settings, by: str | None
) -> Overview:
    """The weights and warnings of an index. Of models per period, the weights are the latest's.

    Segments are named only if `by` is given.
    """
    weights = []
    warnings = []
    rows_fitted = 0
    for label, segment in segments.items():
        period, model = list(segment.fitted.models.items())[-1]
        rows_fitted += model.rows
        table = model_tables(model)["weights"][_SHOWN_COLUMNS]
        if by:
            table = with_label("weights", table, by, label)
        weights.append(table)
        warnings += [in_segment(by, label, warning) for warning in _warnings(segment, settings)]

    headline: str = msg(
        "api.overview",
        method=term(settings.structure.method),
        indicators=len(settings.indicators),
        rows=rows_fitted,
    )
    word = Language.usual().word
    return Overview(
        word(in_period(period, headline)), concatenated(weights), list(map(word, warnings))
    )


def _warnings(segment: FittedSegment, settings: Settings) -> list[str]:
    """A segment's warnings, as messages that can be translated where their facts allow."""
    rows = notices(segment, settings).filter(level="warning").iter_rows(named=True)
    return [worded_notice(row["kind"], row["facts"]) or row["message"] for row in rows]


def _plain_tables() -> pl.Config:
    return pl.Config(
        tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, tbl_rows=_SHOWN_ROWS
    )
