"""Sharing work on arrays among the cores.

NumPy, Arrow and polars release the interpreter while they compute, so threads are enough.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from eigenindex.memory import cores

T = TypeVar("T")
# Is told how many items are done, and how many there are.
Progress = Callable[[int, int], None]

# On shorter arrays, threads mostly wait for the interpreter.
_FEWEST_ROWS = 50_000
# Just under 32 MiB, the largest block by which glibc adapts its threshold for mapping memory.
_KEPT_BYTES = 31 * 2**20


@cache
def threads() -> int:
    """How many cores a run uses. It is decided once, so that all stages agree."""
    return cores()


def in_threads(
    work: Callable[[Any], T],
    items: Sequence[Any],
    progress: Progress = lambda done, total: None,
    rows: int = _FEWEST_ROWS,
) -> Iterator[T]:
    """Apply a function to each item, with a thread for each core, and give the results in order.

    Meanwhile BLAS and OpenMP are held to one thread in each, or they would fight over the cores.

    Args:
        work: The function. It must be safe to call from several threads.
        items: Its arguments, one for each call.
        progress: Called after each result, if threads are used.
        rows: The length of the arrays that one call works on. For short ones, no thread is used.
    """
    if len(items) < 2 or rows < _FEWEST_ROWS:
        yield from map(work, items)
        return
    _keep_freed_memory()
    one_thread_each = partial(_library_pools(len(sys.modules)).limit, limits=1)
    # OpenMP's limit holds only in the thread that sets it.
    with one_thread_each(), ThreadPoolExecutor(threads(), initializer=one_thread_each) as pool:
        for done, result in enumerate(pool.map(work, items), 1):
            progress(done, len(items))
            yield result


def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of one batch for the next.

    It gives a large block back to the system when that is freed, and then pays for every page of
    the next one again. Once it has freed a still larger block, it keeps the smaller ones. On 2
    million rows of 20 indicators, that saves a quarter of a run's page faults.
    """
    bytes(_KEPT_BYTES)


@lru_cache(1)
def _library_pools(loaded_modules: int) -> ThreadpoolController:
    """The libraries' own thread pools. Finding them takes 2 ms, and only an import can add one."""
    return ThreadpoolController()
