"""Each step of a run as a Prefect task."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run

from eigenindex.errors import LockedError
from eigenindex.schemas.definition.sections import Dask
from eigenindex.tasks.on_dask import spread_as_tasks
from eigenindex.tasks.runner import Runner

T = TypeVar("T")

# Short, because each attempt has already waited for `lock_timeout`.
RETRY_DELAYS = [1.0, 5.0]

# A step's work is neither a parameter nor a closure of its task: Prefect pickles both for any
# task that the step submits to Dask, and an open connection cannot be pickled.
_step: ContextVar[Callable[[], None]] = ContextVar("step")


class PrefectRunner(Runner):
    """Runs the steps as tasks of the current flow run, in the calling thread.

    `watcher`, such as the terminal's runner, sees the steps and messages too.
    """

    def __init__(self, watcher: Runner | None = None) -> None:
        self._watcher = watcher or Runner()
        # Taken now, because a step may speak from a thread that has no run context.
        self._logger = get_run_logger()

    def step(self, name: str, work: Callable[[], T]) -> T:
        """Carry out one step, and again if a database was locked."""
        # Steps give open connections and large arrays, which Prefect must not walk or store.
        results: list[T] = []

        attempt = task(
            name=name,
            task_run_name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_was_locked,
        )(_attempt)
        token = _step.set(lambda: results.append(self._watcher.step(name, work)))
        try:
            attempt()
        finally:
            _step.reset(token)
        return results[-1]

    def spread(self, dask: Dask, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Carry out the tasks of one pass through prefect-dask."""
        return spread_as_tasks(dask, tasks, self.progress)

    def notify(self, message: str) -> None:
        """Write to the flow run's log."""
        self._logger.warning("%s", message)
        self._watcher.notify(message)

    def progress(self, done: int, total: int) -> None:
        """Only the watcher shows progress within a step."""
        self._watcher.progress(done, total)

    def flow_run_id(self) -> str | None:
        """The current flow run."""
        return flow_run.get_id()


def _attempt() -> None:
    _step.get()()


def _was_locked(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, LockedError)
