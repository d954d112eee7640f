"""The same tasks as Prefect tasks, and the pieces of a pass as tasks on a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import prefect
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.utilities.annotations import opaque

from eigenindex.discreet_errors import TaskError, hiding_faults, revealing_faults
from eigenindex.errors import LockedError
from eigenindex.messages.discretion import discreet
from eigenindex.pipeline.runner import P, Runner
from eigenindex.schemas.definition.operation import Dask
from eigenindex.sources.scan.dask import gather, reaching, require_dask

T = TypeVar("T")

# Short, because each attempt has already waited for `lock_timeout`.
RETRY_DELAYS = [1.0, 5.0]
# Tasks take and give open connections and large arrays, which Prefect must not hash or store.
_IN_MEMORY: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


class PrefectRunner(Runner):
    """Runs the tasks in the current flow run, in the calling thread.

    `watcher`, such as the terminal's runner, sees the tasks and messages too. `word` gives a
    message's text for the log. Only the watcher and the caller are told the values of rows.
    """

    def __init__(self, watcher: Runner | None = None, word: Callable[[str], str] = str) -> None:
        self._watcher, self._word = watcher or Runner(), word
        # Taken now, because a task may speak from a thread that has no run context.
        self._logger = prefect.get_run_logger()

    def __call__(self, task: Callable[P, T], *inputs: P.args, **named: P.kwargs) -> T:
        """Prefect links a task to those whose results it is given, and draws that in the UI."""
        wrapped: Any = prefect.task(
            task_run_name=task.__name__,
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_was_locked,
            **_IN_MEMORY,
        )(hiding_faults(task, self._word))
        by_name = {name: opaque(value) for name, value in named.items()}
        with self._watcher.watching(task.__name__):
            result: T = revealing_faults(partial(wrapped, *map(opaque, inputs), **by_name))
        return result

    def on_cluster(self, dask: Dask, pieces: Sequence[Callable[[], T]]) -> list[T]:
        """Carry out the pieces of one pass through prefect-dask."""
        if _is_loopback(get_current_settings().api.url or "") and not _is_loopback(dask.scheduler):
            # Workers on other machines cannot report to this server, and must not get its password.
            return super().on_cluster(dask, pieces)
        require_dask()
        from prefect_dask.task_runners import DaskTaskRunner

        # The calling task's inputs would be pickled with each piece, and a connection cannot be.
        caller: Any = TaskRunContext.get()
        cluster = DaskTaskRunner(address=dask.scheduler, client_kwargs={"timeout": dask.timeout})
        with caller.model_copy(update={"parameters": {}}), cluster:
            with reaching(dask):
                client = cluster.client
            futures: list[Any] = [cluster.submit(_partition, {"work": work}) for work in pieces]
            wrapped = [future.wrapped_future for future in futures]

            def result(number: int) -> T:
                piece: T = revealing_faults(futures[number].result)
                return piece

            return gather(dask, client, wrapped, result, self.progress)

    def notify(self, message: str) -> None:
        """Write to the flow run's log."""
        self._logger.warning("%s", self._word(discreet(message)))
        self._watcher.notify(message)

    def progress(self, done: int, total: int) -> None:
        """Only the watcher shows progress within a task."""
        self._watcher.progress(done, total)

    def in_segment(self, name: str | None) -> None:
        """Only the watcher names segments."""
        self._watcher.in_segment(name)

    def flow_run_id(self) -> str | None:
        """The current flow run."""
        return flow_run.get_id()


@prefect.task(name="partition", **_IN_MEMORY)
def _partition(work: Callable[[], T]) -> T:
    return hiding_faults(work)()


def _was_locked(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, TaskError) and isinstance(state.data.fault, LockedError)


def _is_loopback(address: str) -> bool:
    """Whether an address, with or without its scheme, is on this machine alone."""
    host = urlsplit("//" + address.rpartition("://")[2]).hostname
    return host in ("127.0.0.1", "localhost", "::1")
