"""Spreading a pass over a Dask cluster. Dask is imported only when a definition asks for it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from eigenindex.errors import EigenindexError
from eigenindex.schemas.definition.sections import Dask
from eigenindex.sources.source import Progress

T = TypeVar("T")


def require_dask() -> None:
    """Raise if the optional packages are not installed."""
    if find_spec("prefect_dask") is None:
        raise EigenindexError(
            "The definition has `dask`, which needs an extra: install eigenindex[dask], here and "
            "on the workers."
        )


def spread(dask: Dask, tasks: Sequence[Callable[[], T]], progress: Progress) -> list[T]:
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
            f"Cannot reach the Dask scheduler at {dask.scheduler}: {error}. Start it, correct "
            "`dask`, or remove that key to run on this machine."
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
                    f"The Dask scheduler at {dask.scheduler} has had no worker for "
                    f"{dask.timeout:g} s. Start one with `dask worker {dask.scheduler}`."
                )
            time.sleep(0.02)
    except EigenindexError:
        raise
    except Exception as error:
        raise EigenindexError(
            f"The work on the Dask cluster failed, so nothing was published: {error!r}\nEach "
            "worker needs this version of eigenindex, and the source and the results folder "
            "under the same paths as here."
        ) from None
    return [results[number] for number in range(len(futures))]
