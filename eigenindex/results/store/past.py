"""What a database knows of an index. Listing that loads neither the model nor a frame library."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from eigenindex.database.connections import Notify, plain_errors, reading
from eigenindex.errors import argument, refusal
from eigenindex.messages import listed
from eigenindex.results.store.attempts import Attempt, last_attempt
from eigenindex.results.store.lineage import Rejection, list_rejections
from eigenindex.results.store.registry import Run, holds_results, index_key, list_runs
from eigenindex.results.upgrade.runs import with_unrecorded_rejections
from eigenindex.schemas.definition import Definition


@dataclass(frozen=True)
class Past:
    """The stored runs, what was rolled back, and how the last attempt ended."""

    runs: list[Run] = field(default_factory=list)  # oldest first
    rejections: list[Rejection] = field(default_factory=list)
    last_attempt: Attempt | None = None


def read_past(definition: Definition, notify: Notify) -> Past:
    """The past of an index, which is empty before its first run."""
    path = definition.results
    index = index_key(definition.name)
    if path.exists():
        with reading(path, definition.lock_timeout, notify) as connection:
            if holds_results(connection, path):
                runs = list_runs(connection, index)
                rejections = with_unrecorded_rejections(list_rejections(connection, index), runs)
                return Past(runs, rejections, last_attempt(connection, definition))
    return Past(last_attempt=last_attempt(None, definition))


def find_run(definition: Definition, runs: Sequence[Run], run_id: int | None = None) -> Run:
    """The run with this id, or the current one."""
    if not runs:
        file = argument(definition.path.name)
        raise refusal("results.no_runs", path=definition.results, name=definition.name, file=file)
    for run in runs:
        if run.run_id == run_id or (run_id is None and run.is_current):
            return run
    latest = listed(run.run_id for run in reversed(runs))
    raise refusal("results.no_such_run", run=run_id, runs=latest)


def require_past(definition: Definition, notify: Notify) -> Past:
    """The past of an index that has at least one stored run."""
    with plain_errors():
        past = read_past(definition, notify)
    find_run(definition, past.runs)
    return past
