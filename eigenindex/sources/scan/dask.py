"""Spreading a pass over a Dask cluster. Dask is imported only when a definition asks for it.

Each worker opens the source itself, so it must see the same files as this machine. No rows are sent
either way: only the work goes out, and only its summaries come back.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from eigenindex.database.connections import Connection, in_memory, limit_memory
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.schemas.definition.operation import Dask
from eigenindex.sources.scan.partitions import Partition
from eigenindex.sources.source import Source
from eigenindex.threads import Progress

T = TypeVar("T")
# What is done with one partition, on any connection that can read it.
Work = Callable[[Connection, Partition], T]
# Carries out pieces of work elsewhere, and gives their results in order.
Workers = Callable[[Sequence[Callable[[], Any]]], list[Any]]

# About a million rows, so that a piece takes long against the cost of scheduling it.
PARTITIONS_PER_TASK = 4
# How often to look at the futures, which is free, and to ask the scheduler for its workers.
_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_BETWEEN_ROLL_CALLS = 0.5


def on_workers(
    workers: Workers, source: Source, work: Work[T], partitions: Sequence[Partition]
) -> list[T]:
    """Do some work on each partition, a few to a task, and give the results in their order."""
    tasks = []
    for start in range(0, len(partitions), PARTITIONS_PER_TASK):
        share = partitions[start : start + PARTITIONS_PER_TASK]
        tasks.append(partial(_on_worker, source.reopen, len(source.columns), work, share))
    return list(chain.from_iterable(workers(tasks)))


def _on_worker(
    reopen: Callable[[Connection], None], width: int, work: Work[T], partitions: Sequence[Partition]
) -> list[T]:
    """Run one task, on one thread and without spilling, since others share the machine."""
    with closing(in_memory()) as connection, threadpool_limits(1):
        connection.execute("SET temp_directory = ''")
        reopen(connection)
        limit_memory(connection, width, scanners=1)
        return [work(connection, partition) for partition in partitions]


def require_dask() -> None:
    """Raise if the optional packages are not installed."""
    if find_spec("prefect_dask") is None:
        raise EigenindexError(msg("dask.needs_extra"))


def run_on_cluster(dask: Dask, tasks: Sequence[Callable[[], T]], progress: Progress) -> list[T]:
    """Run tasks on the cluster without Prefect, and give their results in order."""
    require_dask()
    from distributed import Client

    with ExitStack() as stack:
        with connecting_to(dask):
            client = stack.enter_context(
                Client(dask.scheduler, timeout=dask.timeout, set_as_default=False)
            )
        futures = [client.submit(task, pure=False) for task in tasks]
        return gather(dask, client, futures, lambda number: futures[number].result(), progress)


@contextmanager
def connecting_to(dask: Dask) -> Iterator[None]:
    """Surround the connecting to a scheduler, and turn a failure into a message."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise EigenindexError(
            msg("dask.unreachable", address=dask.scheduler, error=str(error))
        ) from None


def gather(
    dask: Dask, client: Any, futures: Sequence[Any], result: Callable[[int], T], progress: Progress
) -> list[T]:
    """Wait for some Dask futures, and give their results in order.

    Dask reruns the task of a worker that has died, but would wait forever if none is left.

    Args:
        dask: The definition's settings for the cluster.
        client: The connection to its scheduler.
        futures: The tasks that were submitted.
        result: Gives the result of the finished future at some place.
        progress: Is told how many are done.

    Raises:
        EigenindexError: If a task fails, or there has been no worker for `dask.timeout` seconds.
    """
    results: dict[int, T] = {}
    last_worker_seen = time.monotonic()
    try:
        while len(results) < len(futures):
            for number, future in enumerate(futures):
                if number not in results and future.done():
                    results[number] = result(number)
                    progress(len(results), len(futures))
            is_roll_call_due = time.monotonic() - last_worker_seen > _SECONDS_BETWEEN_ROLL_CALLS
            if is_roll_call_due and client.nthreads():
                last_worker_seen = time.monotonic()
            if time.monotonic() - last_worker_seen > dask.timeout + _SECONDS_BETWEEN_ROLL_CALLS:
                raise EigenindexError(
                    msg("dask.no_worker", address=dask.scheduler, seconds=dask.timeout)
                )
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    except EigenindexError:
        raise
    except Exception as error:
        raise EigenindexError(msg("dask.failed", error=repr(error))) from None
    return [results[number] for number in range(len(futures))]
