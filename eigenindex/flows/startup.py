"""Starting sooner, above all in a process that imports Prefect."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Spare the garbage collector what is made here, such as the models of Prefect's import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
