"""Publish: make the run current, or keep the one that is; then write the report and workbook."""

from dataclasses import replace

from eigenindex.report.delivery import files
from eigenindex.report.summary import Status, Summary, summarise
from eigenindex.results.attempts import Attempt, record
from eigenindex.tasks.compare import Compared
from eigenindex.tasks.describe import Described
from eigenindex.tasks.recall import Recalled


def publish(recalled: Recalled, compared: Compared, described: Described) -> Summary:
    """Store the run and switch the views to it, in one transaction."""
    recalled.results.publish(described.stored.run, described.stored.folder, compared.rejections)
    return described.summary


def keep(recalled: Recalled, status: Status) -> Summary:
    """Leave the current run, and mend its views if the database has moved or lost one."""
    assert recalled.current
    results, past, current = recalled.results, recalled.past, recalled.current
    moved = current.run.home != str(results.path) and any(run.folder for run in past.runs)
    if moved or results.lacks_views(current):
        results.make_current(current.run, past.rejections)
    summary = summarise(results.definition, status, current)
    why = summary.headline if status == "rolled_back" else None
    record(results.definition, Attempt("unchanged", summary.run_id, why))
    return summary


def deliver(recalled: Recalled, summary: Summary) -> Summary:
    """Write the report and the workbook where they are missing or out of date."""
    done = files.deliver(recalled.definition, recalled.results.notify)
    warnings = [("warning", warning) for warning in done.warnings]
    return replace(summary, files=tuple(done.files), notices=warnings + summary.notices)
