"""The one decision of a run: to hold it, or to let it be published."""

from collections.abc import Sequence
from dataclasses import replace

from eigenindex.gates.provenance import ledger_dropped, staleness
from eigenindex.gates.reasons import Reason, hold_unless_accepted
from eigenindex.pipeline.history import History
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.pipeline.planning.reuse import with_span_sizes
from eigenindex.results.privacy import withheld
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables


def reasons_of_index(
    history: History, options: RunOptions, data_fingerprint: str, tables: RunTables
) -> list[Reason]:
    """Find the reasons to hold a run that concern the whole index, and not one of its segments.

    The data may be stale, or the definition may have lost `accumulate` while a ledger exists.
    """
    definition = history.definition
    reasons = []
    if not options.force:
        reasons += staleness(definition, history.past.runs, data_fingerprint, tables)
    return reasons + ledger_dropped(definition, history.of_index.current)


def hold_for(history: History, options: RunOptions, reasons: Sequence[Reason]) -> None:
    """Raise `HeldError` unless the user has accepted every reason. A preview is never held."""
    if not options.preview:
        hold_unless_accepted(reasons, options.accept, history.past.last_attempt)


def decide(
    history: History, options: RunOptions, candidate: Candidate, flow_run_id: str | None
) -> Candidate:
    """Hold the run, or give it in the very form in which it will be stored."""
    hold_for(history, options, candidate.reasons)
    definition = history.definition
    writer = history.results.writer
    tables = candidate.stored.tables
    if options.publishing and definition.keep_inputs is False:
        tables = withheld(tables, writer, shows_components=definition.shows_components)
    run = replace(candidate.stored.run, flow_run_id=flow_run_id)
    if history.current:
        run = replace(run, replaced_run_id=history.current.run.run_id)
    return replace(candidate, stored=StoredRun(run, with_span_sizes(tables, writer)))
