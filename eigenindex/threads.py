"""Sharing work among the cores."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from eigenindex.memory import cores

T = TypeVar("T")
Progress = Callable[[int, int], None]

threads = cache(cores)  # how many cores a run uses

_KEPT_BYTES = 31 * 2**20
# On shorter arrays, threads mostly wait for the interpreter.
_FEWEST_ROWS = 50_000


def in_threads(
    work: Callable[[Any], T],
    items: Sequence[Any],
    progress: Progress = lambda done, total: None,
    rows: int = _FEWEST_ROWS,
) -> Iterator[T]:
    """Map in order, with a thread per core and BLAS and OpenMP held to one thread in each.

    `rows` is the length of the arrays that an item works on.
    """
    if len(items) < 2 or rows < _FEWEST_ROWS:
        yield from map(work, items)
        return
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Until then it gives
    # each batch's memory back to the system, and pays for every page again.
    bytes(_KEPT_BYTES)
    limited = partial(_pools(len(sys.modules)).limit, limits=1)
    # OpenMP's limit holds only in the thread that sets it.
    with limited(), ThreadPoolExecutor(threads(), initializer=limited) as pool:
        for done, result in enumerate(pool.map(work, items), 1):
            progress(done, len(items))
            yield result


@lru_cache(1)
def _pools(modules: int) -> ThreadpoolController:
    """Finding the libraries' thread pools takes 2 ms, and only an import can add one."""
    return ThreadpoolController()
