"""How the steps of a run are carried out and watched."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from eigenindex.schemas.definition.sections import Dask
from eigenindex.sources import dask as cluster

T = TypeVar("T")


class Runner:
    """Runs each step directly and says nothing. The terminal and Prefect each extend it."""

    def step(self, name: str, work: Callable[[], T]) -> T:
        """Carry out one step. A step that raised `LockedError` may be tried again."""
        return work()

    def spread(self, dask: Dask, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Carry out the tasks of one pass on a Dask cluster."""
        return cluster.spread(dask, tasks, self.progress)

    def notify(self, message: str) -> None:
        """Tell the user something that cannot wait for the summary."""

    def progress(self, done: int, total: int) -> None:
        """Report how many partitions of a pass are done."""

    def flow_run_id(self) -> str | None:
        """The Prefect flow run that this is, if it is one."""
        return None
