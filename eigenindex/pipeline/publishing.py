"""Publish: make the run current, or keep the one that is; then write the report and workbook."""

from dataclasses import replace

from eigenindex.gates.provenance import staleness
from eigenindex.pipeline.history import History
from eigenindex.pipeline.reuse import seal_spans
from eigenindex.pipeline.stages.compare import Compared, hold_for, rejections_of
from eigenindex.report.delivery import files
from eigenindex.report.summary import Status, Summary, summarise
from eigenindex.results.store.attempts import Attempt, record
from eigenindex.results.store.lineage import Rejection
from eigenindex.results.store.results import StoredRun
from eigenindex.results.withholding import withhold


def conclude(
    recalled: History, compared: Compared, flow_run_id: str | None
) -> tuple[StoredRun, Summary]:
    """A complete run, with its summary: once it is published, nothing is left that can fail."""
    options, folder = recalled.options, compared.stored.folder
    stored = StoredRun(replace(compared.stored.run, flow_run_id=flow_run_id), folder)
    if options.publishing and recalled.definition.keep_inputs is False:
        withhold(folder)
    for own in folder.each().values():
        seal_spans(own)
    status: Status = (
        "published" if options.publishing else "preview" if options.preview else "checked"
    )
    return stored, summarise(recalled.definition, status, stored)


def publish(recalled: History, compared: Compared, flow_run_id: str | None) -> Summary:
    """Store the run and switch the views to it, in one transaction."""
    stored, summary = conclude(recalled, compared, flow_run_id)
    rejections = [
        Rejection(one.run_id, None, None) if one.run_id in compared.let_in else one
        for one in rejections_of(recalled)
    ]
    # The last copy of a period outlives the run that warns of it.
    warned = any(n.kind == "last_copy" for found in compared.findings for n in found.notices)
    recalled.results.publish(stored, rejections, stored.run.replaced_run_id if warned else None)
    return summary


def keep(recalled: History, status: Status) -> Summary:
    """Leave the current run, and mend its views if the database has moved or lost one."""
    assert recalled.current
    results, past, current = recalled.results, recalled.past, recalled.current
    latest = next(run for run in reversed(past.runs) if status == "rolled_back" or run.is_current)
    hold_for(
        recalled,
        staleness(
            results.definition,
            past.runs[: past.runs.index(latest) + 1],
            latest.data_fingerprint,
            current.folder,
        ),
    )
    moved = current.run.home != str(results.path) and any(run.folder for run in past.runs)
    if moved or results.lacks_views(current):
        results.make_current(current.run, past.rejections)
    summary = summarise(results.definition, status, current)
    why = summary.headline if status == "rolled_back" else None
    record(results.definition, Attempt("unchanged", summary.run_id, why))
    return summary


def deliver(recalled: History, summary: Summary) -> Summary:
    """Write the report and the workbook where they are missing or out of date."""
    done = files.deliver(recalled.definition, recalled.results.notify)
    warnings = [("warning", warning) for warning in done.warnings]
    return replace(summary, files=tuple(done.files), notices=warnings + summary.notices)
