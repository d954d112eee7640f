"""Working with stored runs: reading, rolling back and pruning."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from eigenindex.analyses.changes.comparing import ranked_rows
from eigenindex.database.connections import Notify, plain_errors
from eigenindex.errors import EigenindexError, refusal
from eigenindex.gates.provenance import novelties
from eigenindex.messages import listed, msg
from eigenindex.model.batch import PERIOD
from eigenindex.results.store.editing import free_space
from eigenindex.results.store.lineage import Rejection, expired, rejection_of, standing
from eigenindex.results.store.locks import exclusive_scratch, private_scratch
from eigenindex.results.store.past import Past, history
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import Retention


@contextmanager
def stored_results(definition: Definition, notify: Notify) -> Iterator[Results]:
    """The results of an index, for reading."""
    with plain_errors(), private_scratch() as scratch:
        yield Results(definition, scratch, notify)


@contextmanager
def _changing(definition: Definition, notify: Notify) -> Iterator[Results]:
    history(definition, notify)  # with nothing stored, not even a lock file is made
    path, wait = definition.results, definition.lock_timeout
    with plain_errors(), exclusive_scratch(path, definition.name, wait, notify) as scratch:
        results = Results(definition, scratch, notify)
        results.withhold_inputs(results.past())
        yield results


def roll_back(definition: Definition, run_id: int | None, notify: Notify) -> tuple[Run, Run]:
    """Make a run current, by default the one that was replaced. Gives it second."""
    with _changing(definition, notify) as results:
        past = results.past()
        runs, current = past.runs, results.find(past.runs)
        earlier = [run for run in runs if run.run_id < current.run_id]
        if run_id is None and not earlier:
            raise refusal("history.no_earlier_run", run=current.run_id)
        replaced = [run for run in earlier if run.run_id == current.replaced_run_id]
        if run_id is None and not replaced:
            raise refusal("history.replaced_run_gone", run=current.run_id)
        target = replaced[0] if run_id is None else results.find(runs, run_id)
        results.make_current(target, _rejections(results, past, current, target))
        return current, target


def _rejections(results: Results, past: Past, current: Run, target: Run) -> list[Rejection]:
    """Going to `target` rejects the runs that stand now and will not then, and restores its own."""
    stood, stand = (standing(past.runs, run, past.rejections) for run in (current, target))
    restored, ids = results.open(target).folder, {run.run_id for run in stand}
    return [one for one in past.rejections if one.run_id not in ids] + [
        rejection_of(run, [target], novelties(results.open(run).folder, restored))
        for run in stood
        if run.run_id not in ids
    ]


def prune(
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
        runs, current = past.runs, results.find(past.runs)
        doomed = [results.find(runs, run_id) for run_id in run_ids]
        if protected := [run.run_id for run in doomed if run.run_id >= current.run_id]:
            raise refusal("history.not_earlier", runs=listed(protected), run=current.run_id)
        for run in (run for run in doomed if run.run_id == current.model_run_id):
            if not run.folder or (results.path.parent / run.folder).is_dir():
                raise refusal("history.holds_model", run=run.run_id)
        old = expired(runs, current, past.rejections, retention) if retention else []
        old = [run for run in old if run not in doomed]
        doomed += old if force else _without_last_copies(results, past, old, doomed)
        before = results.size()
        if doomed:
            results.make_current(current, past.rejections, dropping=doomed)
        free_space(results.path, definition.lock_timeout, notify)
        return doomed, max(before - results.size(), 0)


def _without_last_copies(
    results: Results, past: Past, old: list[Run], doomed: list[Run]
) -> list[Run]:
    rejected = {one.run_id for one in past.rejections}

    def periods(run: Run) -> set[str]:
        if run.keys[-1].field != PERIOD or run.run_id in rejected:
            return set()
        with suppress(EigenindexError):  # a run whose files are lost has none
            return {p for own in results.open(run).segments.values() for p in ranked_rows(own)}
        return set()

    held = {p for run in past.runs if old and run not in old + doomed for p in periods(run)}
    spared: list[Run] = []
    for run in reversed(old):
        if last := periods(run) - held:
            results.notify(msg("history.last_copy", run=run.run_id, periods=listed(sorted(last))))
            held, spared = held | last, [*spared, run]
    return [run for run in old if run not in spared]
