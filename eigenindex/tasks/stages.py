"""The stages of a scheduled run as Prefect tasks.

The pipeline calls each of its stages through a `Runner`, and knows nothing of Prefect. In a flow
run it is given the `PrefectRunner` of this module, which makes each call a task run, so that the
UI shows the stages with their times, links and failures. The tasks that users put into flows of
their own are in `eigenindex.tasks.public`.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import prefect
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from eigenindex.discreet_errors import TaskError, hiding_faults, revealing_faults
from eigenindex.errors import LockedError
from eigenindex.messages.discretion import discreet
from eigenindex.pipeline.runner import P, Runner
from eigenindex.schemas.definition.operation import Dask
from eigenindex.sources.scan.dask import connecting_to, gather, require_dask
from eigenindex.tasks.links import Origins

T = TypeVar("T")

# Seconds before each new attempt at a stage that met a locked database. They are short, because
# each attempt has already waited for `lock_timeout`.
RETRY_DELAYS = [1.0, 5.0]

# Stages take and give open connections and large arrays, which Prefect must not hash or store.
_IN_MEMORY: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


class PrefectRunner(Runner):
    """Runs each stage as a task of the current flow run, in the calling thread.

    Prefect sends its server the text of every log line and exception, so it is shown them only
    without the values of rows. The caller and the watcher get them whole.

    Args:
        watcher: Another runner, such as the terminal's, that is told of the stages and messages.
        word: Gives the text of a message for the server, in the language of the UI.

    Attributes:
        last_stage_failed: Whether the latest stage ended in an error. If a run fails while this is
            false, the fault arose between two stages.
    """

    def __init__(self, watcher: Runner | None = None, word: Callable[[str], str] = str) -> None:
        self._watcher = watcher or Runner()
        self._word = word
        # The logger is taken now, because a stage may speak from a thread that has no run context.
        self._logger = prefect.get_run_logger()
        self._segment: str | None = None
        self._origins = Origins()
        self.last_stage_failed = False

    def __call__(self, task: Callable[P, T], *inputs: P.args, **named: P.kwargs) -> T:
        """Run one stage as a task, and give its result or raise its own exception.

        The UI links it to the stages whose results are among its inputs, and to no others.
        """
        run_name = self._task_run_name(task.__name__)
        prefect_task: Any = prefect.task(
            name=task.__name__,
            description=inspect.getdoc(task),
            # Prefect would read text as a template, and a segment's name may hold braces.
            task_run_name=lambda: run_name,
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_was_locked,
            **_IN_MEMORY,
        )(_carry_out)
        call = _StageCall(partial(hiding_faults(task, self._word), *inputs, **named))
        upstream = self._origins.of([*inputs, *named.values()])

        self.last_stage_failed = True
        with self._watcher.watching(task.__name__):
            state = prefect_task(call, wait_for=upstream, return_state=True)
            revealing_faults(state.result)
        self.last_stage_failed = False
        result = call.take_result()
        self._origins.record(result, state)
        return result

    def _task_run_name(self, stage: str) -> str:
        """The name that the UI shows: ``fit``, or in a segment ``fit (market: north)``."""
        if self._segment is None:
            return stage
        return f"{stage} ({self._segment})"

    def on_cluster(self, dask: Dask, pieces: Sequence[Callable[[], T]]) -> list[T]:
        """Carry out the pieces of one pass on a Dask cluster, each as a task of this flow run."""
        server_is_local = _is_loopback(get_current_settings().api.url or "")
        if server_is_local and not _is_loopback(dask.scheduler):
            # Workers on other machines cannot report to this server, and must not get its password.
            return super().on_cluster(dask, pieces)
        require_dask()
        from prefect_dask.task_runners import DaskTaskRunner

        # The calling task's inputs would be pickled with each piece, and a connection cannot be.
        calling_task: Any = TaskRunContext.get()
        without_inputs = calling_task.model_copy(update={"parameters": {}})
        cluster = DaskTaskRunner(address=dask.scheduler, client_kwargs={"timeout": dask.timeout})
        with without_inputs, cluster:
            with connecting_to(dask):
                client = cluster.client
            futures: list[Any] = [cluster.submit(_partition, {"work": work}) for work in pieces]
            dask_futures = [future.wrapped_future for future in futures]

            def result_of(number: int) -> T:
                result: T = revealing_faults(futures[number].result)
                return result

            return gather(dask, client, dask_futures, result_of, self.progress)

    def notify(self, message: str) -> None:
        """Write a warning to the flow run's log, and tell the watcher."""
        self._logger.warning("%s", self._word(discreet(message)))
        self._watcher.notify(message)

    def progress(self, done: int, total: int) -> None:
        """Tell the watcher how far a stage is. The UI shows no progress within a task."""
        self._watcher.progress(done, total)

    def in_segment(self, name: str | None) -> None:
        """Name the following task runs after a segment, or after none once all are done."""
        self._segment = name
        self._watcher.in_segment(name)

    def flow_run_id(self) -> str | None:
        """The id of the current flow run."""
        return flow_run.get_id()


def record_failed_stage(name: str, cause: str) -> None:
    """Add a failed task run to the current flow run, for a fault that arose outside any stage.

    The UI's graph would otherwise show a failed run in which every stage had succeeded. The
    `cause` goes to the server as it is, so it must hold no row's value.
    """

    @prefect.task(name=name, task_run_name=name, retries=0, **_IN_MEMORY)
    def fail() -> None:
        raise TaskError(cause)

    fail(return_state=True)


class _StageCall(Generic[T]):
    """Carries a stage's inputs and its result past Prefect, which would guess links from them.

    It must not become a dataclass, since Prefect looks inside those. `links` has the reasons.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work

    def carry_out(self) -> None:
        """Run the stage, and keep its result."""
        self._result = self._work()

    def take_result(self) -> T:
        """Give the result, and let go of it and of the inputs: Prefect may keep this object."""
        result = self._result
        del self._work, self._result
        return result


def _carry_out(call: _StageCall[Any]) -> None:
    call.carry_out()


@prefect.task(name="partition", **_IN_MEMORY)
def _partition(work: Callable[[], T]) -> T:
    """Do one piece of a pass on a Dask worker."""
    return hiding_faults(work)()


def _was_locked(task: Any, task_run: Any, state: State[Any]) -> bool:
    """Whether a stage failed on a locked database, the one fault that waiting can mend."""
    return isinstance(state.data, TaskError) and isinstance(state.data.fault, LockedError)


def _is_loopback(address: str) -> bool:
    """Whether an address, with or without its scheme, is on this machine alone."""
    without_scheme = address.rpartition("://")[2]
    host = urlsplit(f"//{without_scheme}").hostname
    return host in ("127.0.0.1", "localhost", "::1")
