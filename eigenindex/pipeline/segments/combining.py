"""Making one run of all the segments. A reason to hold any of them holds it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from eigenindex.gates.provenance import returning
from eigenindex.gates.reasons import Reason
from eigenindex.gates.segments import late_segments, moved_rows
from eigenindex.messages import msg
from eigenindex.model.batch import SEGMENT, Key
from eigenindex.pipeline.decision import reasons_of_index
from eigenindex.pipeline.fingerprint import fingerprint_of
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.partial_run import Candidate, new_run
from eigenindex.pipeline.segments.blank import rows_without_segment
from eigenindex.pipeline.segments.dividing import reasons_in_segment
from eigenindex.pipeline.segments.naming import in_segment
from eigenindex.results.model_json import to_json
from eigenindex.results.store.lineage import Fingerprint
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.sources.reshape.segments import sorted_labels

# The fields of the list of runs that each segment has for itself, in the table `segments`.
_OWN_FIELDS = (
    "fingerprint",
    "data_fingerprint",
    "key_columns",
    "rows_read",
    "rows_ranked",
    "rows_excluded",
    "model_run_id",
)


def combine(
    history: History, options: RunOptions, whole: Loaded, *candidates: Candidate
) -> Candidate:
    """Join the candidates of the source's segments, and any segments that a ledger keeps."""
    ranked = {candidate.stored.tables.segment: candidate for candidate in candidates}
    segments = {label: candidate.stored for label, candidate in ranked.items()}
    departed = _departed(history, segments)
    if history.definition.accumulate:
        segments |= departed
    tables = _joined_tables(history, whole, segments, candidates)
    fingerprint = fingerprint_of(history, whole)

    returned = list(returning(history.rejections, fingerprint, None, tables))
    reasons = [] if options.force else list(returned)
    plans = []
    for label, candidate in ranked.items():
        segment_history = history.of(label)
        reasons += reasons_in_segment(segment_history, candidate.reasons)
        plans += [
            in_segment(history.definition.by, segment_history.segment, plan)
            for plan in candidate.plans
        ]
    reasons += _gone(history, departed)
    reasons += reasons_of_index(history, options, fingerprint.of_data, tables)
    reasons += _between_segments(history, whole, tables, ranked)

    run = replace(
        _joined_run(history, whole, tables, segments, fingerprint),
        accepted="\n".join(reason.text for reason in reasons) or None,
        scores_revised=_total(candidate.stored.run.scores_revised for candidate in candidates),
        ranks_revised=_total(candidate.stored.run.ranks_revised for candidate in candidates),
    )
    returning_runs = {int(reason.subject) for reason in returned}
    for candidate in candidates:
        returning_runs |= candidate.returning_runs
    return Candidate(
        stored=StoredRun(run, tables),
        reasons=reasons,
        returning_runs=frozenset(returning_runs),
        drops_periods=any(candidate.drops_periods for candidate in candidates),
        plans=plans,
        periods=whole.source.layout.periods,
    )


def _departed(
    history: History, segments: Mapping[str | None, StoredRun]
) -> dict[str | None, StoredRun]:
    """The segments of the current run that the source no longer has."""
    if history.current is None:
        return {}
    return {
        label: stored
        for label, stored in history.current.segments.items()
        if label is not None and label not in segments
    }


def _joined_tables(
    history: History,
    whole: Loaded,
    segments: Mapping[str | None, StoredRun],
    candidates: Iterable[Candidate],
) -> RunTables:
    listed = [
        (label, json.dumps({name: getattr(segments[label].run, name) for name in _OWN_FIELDS}))
        for label in sorted_labels(map(str, segments))
    ]
    parts = [stored.tables for stored in segments.values()]
    parts.append(rows_without_segment(history, whole, candidates))
    table = pl.DataFrame(listed, ["segment", "run"], orient="row")
    parts.append(whole.writer.write("segments", table))
    return RunTables.of_segments(parts)


def _joined_run(
    history: History,
    whole: Loaded,
    tables: RunTables,
    segments: Mapping[str | None, StoredRun],
    fingerprint: Fingerprint,
) -> Run:
    """The row of the whole run, whose first key is the segment."""
    run = new_run(
        history.definition,
        whole.source,
        tables,
        run_id=history.next_id,
        model_run_id=max(stored.run.model_run_id for stored in segments.values()),
        fingerprint=fingerprint,
        rows_ranked=sum(stored.run.rows_ranked for stored in segments.values()),
    )
    by = whole.source.columns[str(history.definition.by)]
    return replace(run, key_columns=to_json([Key(SEGMENT, by.name, by.type), *run.keys]))


def _gone(history: History, departed: Mapping[str | None, StoredRun]) -> list[Reason]:
    """A reason for each segment that would vanish, as it does without a ledger."""
    definition = history.definition
    if definition.accumulate or not definition.gates.group_gone:
        return []
    reasons = []
    for label, stored in departed.items():
        text = msg("segments.gone", by=definition.by, segment=label, rows=stored.run.rows_ranked)
        reasons.append(Reason(gate="group_gone", subject=str(label), text=text))
    return reasons


def _between_segments(
    history: History, whole: Loaded, tables: RunTables, ranked: Mapping[str | None, Candidate]
) -> list[Reason]:
    """The reasons that show only when the segments of a panel are seen side by side."""
    definition = history.definition
    layout = whole.source.layout
    if not (definition.gates.group_gone and layout.periods and history.current):
        return []
    before = history.current.tables
    if not before.has("segments") or not history.current.run.has_periods:
        return []
    by = str(definition.by)
    periods = {label: candidate.periods for label, candidate in ranked.items()}
    return [
        *late_segments(by, layout.period_key.type, before, tables),
        *moved_rows(by, before, tables, layout.periods, periods),
    ]


def _total(counts: Iterable[int | None]) -> int | None:
    """The sum of the counts that are known, or None if none is."""
    known = [count for count in counts if count is not None]
    if not known:
        return None
    return sum(known)
