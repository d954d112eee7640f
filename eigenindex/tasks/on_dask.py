"""The partitions of a pass as Prefect tasks on a Dask cluster."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from eigenindex.schemas.definition.sections import Dask
from eigenindex.sources.dask import gather, reaching, require_dask
from eigenindex.sources.source import Progress

T = TypeVar("T")


@task(name="partition", cache_policy=NO_CACHE, persist_result=False)
def _partition(work: Callable[[], T]) -> T:
    return work()


def spread_as_tasks(dask: Dask, tasks: Sequence[Callable[[], T]], progress: Progress) -> list[T]:
    """Run each piece of work as a task of the current flow run, on the cluster."""
    require_dask()
    from prefect_dask.task_runners import DaskTaskRunner

    settings = {"timeout": dask.timeout}
    with DaskTaskRunner(address=dask.scheduler, client_kwargs=settings) as runner:
        with reaching(dask):
            client = runner.client
        futures = [runner.submit(_partition, {"work": work}) for work in tasks]
        wrapped = [future.wrapped_future for future in futures]
        return gather(dask, client, wrapped, lambda n: futures[n].result(), progress)
