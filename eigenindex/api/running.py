"""Running a definition: the pipeline, and then the summary and the documents.

The command line, the Prefect flow and `eigenindex.run` all call `run_definition`.
"""

from dataclasses import replace

from eigenindex.messages import msg
from eigenindex.pipeline.fingerprint import KnownInput
from eigenindex.pipeline.history import History
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.order import rank_index, recording_faults, started
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.pipeline.publishing import keep_current, store
from eigenindex.pipeline.runner import Runner
from eigenindex.report.preview import contrast
from eigenindex.report.summary import Summary, summarise
from eigenindex.results.store.attempts import Attempt, record
from eigenindex.schemas.definition import Definition


def run_definition(definition: Definition, options: RunOptions, call: Runner) -> Summary:
    """Rank the rows of a definition's source and, unless the options say otherwise, publish.

    Raises `InputError` for bad input, `HeldError` if the gates hold the run, and `LockedError` if
    another process keeps the results locked. The published ranking then stays as it was.
    """
    with started(definition, options, call) as history:
        with recording_faults(history, options):
            outcome = rank_index(history, options, call)
            if isinstance(outcome, KnownInput):
                summary = call(keep, history, options, outcome)
            elif options.publishing:
                summary = call(publish, history, outcome)
            elif options.preview:
                summary = call(preview, history, outcome)
            else:
                checked = summarise(definition, "checked", outcome.stored)
                summary = replace(checked, plans=_plans(history, options, outcome))
        if options.publishing and (definition.report or definition.workbook):
            return call(deliver, history, summary)
        return summary


def publish(history: History, candidate: Candidate) -> Summary:
    """Make a run current. Its summary is made first, so that nothing can fail afterwards."""
    summary = summarise(history.definition, "published", candidate.stored)
    store(history, candidate)
    return summary


def keep(history: History, options: RunOptions, known: KnownInput) -> Summary:
    """Leave the current run as it is, and note the attempt."""
    current = keep_current(history, options, known)
    summary = summarise(history.definition, known.status, current)
    reason = summary.headline if known.status == "rolled_back" else None
    record(history.definition, Attempt("unchanged", summary.run_id, reason))
    return summary


def preview(history: History, candidate: Candidate) -> Summary:
    """Sum up a run that is not to be published, beside the one that is."""
    definition = history.definition
    summary = summarise(definition, "preview", candidate.stored)
    return contrast(definition, history.current, candidate.stored, candidate.reasons, summary)


def deliver(history: History, summary: Summary) -> Summary:
    """Write the report and the workbook where they are missing or out of date."""
    from eigenindex.report.delivery import files  # most runs write no documents

    delivered = files.write_deliverables(history.definition, history.results.notify)
    warnings = [("warning", warning) for warning in delivered.warnings]
    return replace(summary, files=tuple(delivered.files), notices=warnings + summary.notices)


def _plans(history: History, options: RunOptions, candidate: Candidate) -> tuple[str, ...]:
    """What a run would do with the input that a check has ranked, in words."""
    current = history.current
    would_reuse = replace(options, publish=True).reusing
    if would_reuse and current and current.run.fingerprint == candidate.stored.run.fingerprint:
        return (msg("plan.unchanged", run=current.run.run_id),)
    return tuple(candidate.plans)
