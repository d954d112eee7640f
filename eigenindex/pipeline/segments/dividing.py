"""Dividing a source by `by`, and saying which segment a message is about."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.gates.reasons import Reason
from eigenindex.pipeline.continuity import require_same_segments
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.planning.kept_model import kept_model
from eigenindex.pipeline.segments.naming import in_segment, naming_segment
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import SegmentOpener


@dataclass(frozen=True)
class Segments:
    """A whole source, and by its label what opens each of its segments as a source of its own."""

    whole: Loaded
    openings: Mapping[str, SegmentOpener]


def divide(history: History, whole: Loaded) -> Segments:
    """Find the segments of a source."""
    openings = whole.source.segments()
    require_same_segments(history, openings)
    return Segments(whole, openings)


def load_segment(history: History, options: RunOptions, segments: Segments) -> Loaded:
    """Open the rows of the segment whose history this is."""
    assert history.segment is not None
    whole = segments.whole
    with naming_segment(history.definition.by, history.segment):
        kept = kept_model(history, options)
        order = kept.fitted.sources if kept else None
        archived = archived_values(history.definition, history.current)
        source = segments.openings[history.segment](order, archived)
    return replace(
        whole,
        passes=Passes(source, whole.passes.progress, whole.passes.workers),
        writer=whole.writer.of(history.segment),
        kept_model=kept,
    )


def reasons_in_segment(history: History, reasons: Iterable[Reason]) -> list[Reason]:
    """A segment's reasons to hold a run, as reasons of the whole index."""
    if history.segment is None:
        return list(reasons)
    return [
        replace(
            reason,
            subject=f"{history.segment}/{reason.subject}",
            text=in_segment(history.definition.by, history.segment, reason.text),
        )
        for reason in reasons
    ]
