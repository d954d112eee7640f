"""How the steps of a run are carried out and watched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from eigenindex.schemas.definition.operation import Dask
from eigenindex.sources.scan.dask import run_on_cluster

P = ParamSpec("P")
T = TypeVar("T")


class Runner:
    """Calls each step directly, and says nothing.

    The terminal extends it to show progress, and `tasks/stages.py` to run each step as a Prefect
    task. So the order of a run is written once, as calls like ``call(fit, plan, loaded, ...)``.
    """

    def __call__(self, task: Callable[P, T], *inputs: P.args, **named: P.kwargs) -> T:
        """Carry out one step. One that has raised `LockedError` may be tried again."""
        with self.watching(task.__name__):
            return task(*inputs, **named)

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Stand around the step of this name, for example to time it."""
        yield

    def on_cluster(self, dask: Dask, pieces: Sequence[Callable[[], T]]) -> list[T]:
        """Carry out the pieces of one pass on a Dask cluster."""
        return run_on_cluster(dask, pieces, self.progress)

    def notify(self, message: str) -> None:
        """Tell the user something that cannot wait for the summary."""

    def progress(self, done: int, total: int) -> None:
        """Report how many partitions of a pass are done."""

    def in_segment(self, name: str | None) -> None:
        """Report which segment the next steps are for, or None once all are done."""

    def flow_run_id(self) -> str | None:
        """The Prefect flow run that this is, if it is one."""
        return None
