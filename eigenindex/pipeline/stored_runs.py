"""Working with stored runs outside a run: reading them, rolling back and pruning."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from eigenindex.database.connections import Notify, plain_errors
from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import listed, msg
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.results.store.editing import free_space
from eigenindex.results.store.lineage import Rejection, expired, rejection_of, standing_runs
from eigenindex.results.store.locks import exclusive_scratch, private_scratch
from eigenindex.results.store.past import Past, require_past
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import Retention


@contextmanager
def stored_results(definition: Definition, notify: Notify) -> Iterator[Results]:
    """The results of an index, for reading."""
    with plain_errors(), private_scratch() as scratch:
        yield Results(definition, scratch, notify)


def roll_back(definition: Definition, run_id: int | None, notify: Notify) -> tuple[Run, Run]:
    """Make a stored run current, by default the one that the current run replaced.

    Gives the run that was current, and the one that is now. The input of the runs that no longer
    stand is remembered, so that the next scheduled run does not publish it again.
    """
    with _changing(definition, notify) as results:
        past = results.past()
        current = results.find(past.runs)
        if run_id is None:
            target = _replaced_by(current, past.runs)
        else:
            target = results.find(past.runs, run_id)
        results.make_current(target, _rejections(results, past, current, target))
        return current, target


def prune_runs(
    definition: Definition,
    retention: Retention | None,
    run_ids: Sequence[int],
    notify: Notify,
    force: bool = False,
) -> tuple[list[Run], int]:
    """Delete the named runs and those that a rule lets go. Gives them, and the bytes freed.

    Without `force`, a rule spares the last copy of a period, and says so.
    """
    with _changing(definition, notify) as results:
        past = results.past()
        current = results.find(past.runs)
        named = [results.find(past.runs, run_id) for run_id in run_ids]
        _require_deletable(results, named, current)
        by_rule = []
        if retention:
            by_rule = expired(past.runs, current, past.rejections, retention)
            by_rule = [run for run in by_rule if run not in named]
        if by_rule and not force:
            by_rule = _without_last_copies(results, past, by_rule, named)

        deleted = named + by_rule
        size_before = results.size()
        if deleted or results.reveal_inputs(past.runs):
            results.make_current(current, past.rejections, dropping=deleted)
        free_space(results.path, definition.lock_timeout, notify)
        return deleted, max(size_before - results.size(), 0)


@contextmanager
def _changing(definition: Definition, notify: Notify) -> Iterator[Results]:
    """The results of an index, under its lock."""
    # This raises if nothing is stored, before even a lock file is made.
    require_past(definition, notify)
    lock = exclusive_scratch(definition.results, definition.name, definition.lock_timeout, notify)
    with plain_errors(), lock as scratch:
        yield Results(definition, scratch, notify)


def _replaced_by(current: Run, runs: Sequence[Run]) -> Run:
    earlier = [run for run in runs if run.run_id < current.run_id]
    if not earlier:
        raise refusal("history.no_earlier_run", run=current.run_id)
    for run in earlier:
        if run.run_id == current.replaced_run_id:
            return run
    raise refusal("history.replaced_run_gone", run=current.run_id)


def _rejections(results: Results, past: Past, current: Run, target: Run) -> list[Rejection]:
    """List the rejections that there are to be once `target` is current.

    A run stands if it is the current one, or one of the line of runs that this replaced. Those that
    stand now and will not then are rejected. Those that will stand lose any earlier rejection.
    """
    will_stand = {run.run_id for run in standing_runs(past.runs, target, past.rejections)}
    rejections = [rejection for rejection in past.rejections if rejection.run_id not in will_stand]
    for run in standing_runs(past.runs, current, past.rejections):
        if run.run_id not in will_stand:
            rejections.append(rejection_of(run, [target], results.novelties(run, target)))
    return rejections


def _require_deletable(results: Results, runs: Sequence[Run], current: Run) -> None:
    """Only runs before the current one may go, and not the one that fitted its model."""
    too_late = [run.run_id for run in runs if run.run_id >= current.run_id]
    if too_late:
        raise refusal("history.not_earlier", runs=listed(too_late), run=current.run_id)
    for run in runs:
        is_lost = run.folder and not (results.path.parent / run.folder).is_dir()
        if run.run_id == current.model_run_id and not is_lost:
            raise refusal("history.holds_model", run=run.run_id)


def _without_last_copies(
    results: Results, past: Past, expired_runs: list[Run], named: list[Run]
) -> list[Run]:
    """Those expired runs whose periods some run that stays has too. The latest copy is spared."""
    kept_periods: set[str] = set()
    for run in past.runs:
        if run not in expired_runs and run not in named:
            kept_periods |= _periods(results, past, run)
    spared = []
    for run in reversed(expired_runs):
        last_copies = _periods(results, past, run) - kept_periods
        if last_copies:
            periods = listed(sorted(last_copies))
            results.notify(msg("history.last_copy", run=run.run_id, periods=periods))
            kept_periods |= last_copies
            spared.append(run)
    return [run for run in expired_runs if run not in spared]


def _periods(results: Results, past: Past, run: Run) -> set[str]:
    """The periods that a run ranks. One that was rolled back, or whose files are lost, has none."""
    is_rejected = any(rejection.run_id == run.run_id for rejection in past.rejections)
    if not run.has_periods or is_rejected:
        return set()
    try:
        segments = results.open(run).tables.each().values()
    except EigenindexError:
        return set()
    return {period for tables in segments for period in ranked_rows_by_period(tables)}
