"""The command as a process: ``eigenindex``, or ``python -m eigenindex``.

The commands themselves are in `cli`. This module holds what is right only for a process that ends
with its command. Each measure here says how much CPU time a small run takes without it.
"""

import atexit
import os
import sys
from contextlib import suppress

from eigenindex.flows.startup import lasting_objects


class _QuickExit:
    """An exit handler that ends the process without unloading its libraries one by one.

    A small run takes 4% more CPU time without it. It does nothing until the command gives a `code`.
    """

    code: int | None = None

    def __call__(self) -> None:
        with suppress(AttributeError, OSError, ValueError):  # a broken stream is Python's to report
            sys.stdout.flush()
            sys.stderr.flush()
            if self.code is not None:
                os._exit(self.code)


def main() -> None:
    """Run the command line, and end the process with its exit code."""
    quick_exit = _QuickExit()
    # It is registered first, so it runs after every thread has ended and after every other handler.
    atexit.register(quick_exit)
    # OpenBLAS's idle threads would spin for 2²⁸ cycles, on loading and after each product. With
    # that, a small run on two cores takes 7% to 23% more CPU time.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    with lasting_objects():
        from eigenindex import cli
    try:
        cli.main()
    except SystemExit as end:
        if isinstance(end.code, int):
            quick_exit.code = end.code
        raise


if __name__ == "__main__":
    main()
