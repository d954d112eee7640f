"""Working with stored runs: listing, rolling back and pruning."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from eigenindex.errors import InputError, listed
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.sections import Retention
from eigenindex.storage.connections import Notify, plain_errors
from eigenindex.storage.locks import exclusive_scratch, private_scratch
from eigenindex.storage.registry import Run
from eigenindex.storage.results import Results, expired


@contextmanager
def stored_results(definition: Definition, notify: Notify) -> Iterator[Results]:
    """The results of an index, for reading."""
    with plain_errors(), private_scratch() as scratch:
        yield Results(definition, scratch, notify)


def history(definition: Definition, notify: Notify) -> list[Run]:
    """The stored runs, oldest first. There is at least one."""
    with stored_results(definition, notify) as results:
        runs = results.runs()
        results.find(runs)
        return runs


@contextmanager
def _changing(definition: Definition, notify: Notify) -> Iterator[Results]:
    history(definition, notify)  # with nothing stored, not even a lock file is made
    path, wait = definition.results, definition.lock_timeout
    with plain_errors(), exclusive_scratch(path, definition.name, wait, notify) as scratch:
        yield Results(definition, scratch, notify)


def roll_back(definition: Definition, run_id: int | None, notify: Notify) -> tuple[Run, Run]:
    """Make a run current, by default the one that was replaced. Gives it second."""
    with _changing(definition, notify) as results:
        runs = results.runs()
        current = results.find(runs)
        earlier = [run for run in runs if run.run_id < current.run_id]
        if run_id is None and not earlier:
            raise InputError(f"Run {current.run_id} is current, and no earlier run is stored.")
        replaced = [run for run in earlier if run.run_id == current.replaced_run_id]
        if run_id is None and not replaced:
            raise InputError(f"The run that run {current.run_id} replaced is gone. Name one: --to.")
        target = replaced[0] if run_id is None else results.find(runs, run_id)
        results.make_current(target)
        return current, target


def prune(
    definition: Definition, retention: Retention | None, run_ids: Sequence[int], notify: Notify
) -> tuple[list[Run], int]:
    """Delete the named runs and those that a rule lets go. Gives them, and the bytes freed."""
    with _changing(definition, notify) as results:
        runs = results.runs()
        current = results.find(runs)
        doomed = [results.find(runs, run_id) for run_id in run_ids]
        if protected := [run.run_id for run in doomed if run.run_id >= current.run_id]:
            raise InputError(
                f"Run {listed(protected)} cannot be pruned: only runs before the current one, "
                f"{current.run_id}, can."
            )
        doomed = list(
            dict.fromkeys(doomed + (expired(runs, current, retention) if retention else []))
        )
        before = results.size()
        if doomed:
            results.make_current(current, dropping=doomed)
        return doomed, max(before - results.size(), 0)
