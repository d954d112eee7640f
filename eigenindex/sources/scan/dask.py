"""Spreading a pass over a Dask cluster. Dask is imported only when a definition asks for it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from eigenindex.database.connections import Connection, budget, in_memory
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.schemas.definition.operation import Dask
from eigenindex.sources.scan.reader import Partition
from eigenindex.sources.source import Source
from eigenindex.threads import Progress

T = TypeVar("T")
Work = Callable[[Connection, Partition], T]
# Carries out pieces of work elsewhere, and gives their results in order.
Workers = Callable[[Sequence[Callable[[], Any]]], list[Any]]

# About a million rows, so that a piece takes long against the cost of scheduling it.
PARTITIONS_PER_TASK = 4


def on_workers(
    workers: Workers, source: Source, work: Work[T], partitions: Sequence[Partition]
) -> list[T]:
    """One pass. Only the work goes out, and only its summaries come back."""
    step, width = PARTITIONS_PER_TASK, len(source.columns)
    pieces = [
        partial(_on_worker, source.reopen, width, work, partitions[n : n + step])
        for n in range(0, len(partitions), step)
    ]
    return [result for results in workers(pieces) for result in results]


def _on_worker(
    reopen: Callable[[Connection], None], width: int, work: Work[T], partitions: Sequence[Partition]
) -> list[T]:
    with closing(in_memory()) as connection, threadpool_limits(1):
        connection.execute("SET temp_directory = ''")
        reopen(connection)
        budget(connection, width, scanners=1)
        return [work(connection, partition) for partition in partitions]


def require_dask() -> None:
    """Raise if the optional packages are not installed."""
    if find_spec("prefect_dask") is None:
        raise EigenindexError(msg("dask.needs_extra"))


def run_on_cluster(dask: Dask, tasks: Sequence[Callable[[], T]], progress: Progress) -> list[T]:
    """Run tasks on the cluster, and give their results in order."""
    require_dask()
    from distributed import Client

    with ExitStack() as stack:
        with reaching(dask):
            client = stack.enter_context(
                Client(dask.scheduler, timeout=dask.timeout, set_as_default=False)
            )
        futures = [client.submit(task, pure=False) for task in tasks]
        return gather(dask, client, futures, lambda n: futures[n].result(), progress)


@contextmanager
def reaching(dask: Dask) -> Iterator[None]:
    """Turn a failure to connect into a message."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise EigenindexError(
            msg("dask.unreachable", address=dask.scheduler, error=str(error))
        ) from None


def gather(
    dask: Dask, client: Any, futures: Sequence[Any], result: Callable[[int], T], progress: Progress
) -> list[T]:
    """Wait for Dask futures. Dask reruns a dead worker's task, but would wait forever for one."""
    results: dict[int, T] = {}
    manned = time.monotonic()
    try:
        while len(results) < len(futures):
            for number, future in enumerate(futures):
                if number not in results and future.done():
                    results[number] = result(number)
                    progress(len(results), len(futures))
            if time.monotonic() - manned > 0.5 and client.nthreads():
                manned = time.monotonic()
            if time.monotonic() - manned > dask.timeout + 0.5:
                raise EigenindexError(
                    msg("dask.no_worker", address=dask.scheduler, seconds=dask.timeout)
                )
            time.sleep(0.02)
    except EigenindexError:
        raise
    except Exception as error:
        raise EigenindexError(msg("dask.failed", error=repr(error))) from None
    return [results[number] for number in range(len(futures))]
