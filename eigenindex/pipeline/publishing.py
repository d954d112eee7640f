"""The end of a run: making it the current one, or keeping the one that is."""

from eigenindex.gates.provenance import staleness
from eigenindex.pipeline.decision import hold_for
from eigenindex.pipeline.fingerprint import KnownInput
from eigenindex.pipeline.history import History
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.results.store.lineage import Rejection
from eigenindex.results.store.results import StoredRun


def store(history: History, candidate: Candidate) -> None:
    """Store a run and switch the views to it, in one transaction. Its files may be moved."""
    rejections = []
    for rejection in history.rejections:
        if rejection.run_id in candidate.returning_runs:
            # The user has let that input in again, so it is no longer recognized.
            rejection = Rejection(rejection.run_id, fingerprint=None, data_fingerprint=None)
        rejections.append(rejection)
    # If this run drops periods, the run that it replaces has their last copy. Retention spares that
    # run for now, so that the user has time to act on the warning.
    spared_run_id = candidate.stored.run.replaced_run_id if candidate.drops_periods else None
    history.results.publish(candidate.stored, rejections, spared_run_id)


def keep_current(history: History, options: RunOptions, known: KnownInput) -> StoredRun:
    """Leave the current run, and mend its views if the database has moved or lost one.

    Under `keep_inputs: false`, the stored runs lose any inputs that they still have.

    Raises `HeldError` if the input has been the same for longer than `stale_after`.
    """
    current = history.current
    assert current
    results = history.results
    runs = history.past.runs
    if known.status == "unchanged":
        # The input is the current run's, so later runs, which were rolled back, do not date it.
        runs = [run for run in runs if run.run_id <= current.run.run_id]
    stale = staleness(history.definition, runs, runs[-1].data_fingerprint, current.tables)
    hold_for(history, options, stale)

    has_side_files = any(run.folder for run in history.past.runs)
    has_moved = has_side_files and current.run.home != str(results.path)
    if has_moved or results.reveal_inputs(history.past.runs) or results.lacks_views(current):
        return results.make_current(current.run, history.past.rejections)
    return current
