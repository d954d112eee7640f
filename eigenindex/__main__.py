"""The command as a process: ``eigenindex``, or ``python -m eigenindex``."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from eigenindex.flows.startup import lasting_objects


def main() -> None:
    """Run the command line, and end the process without unloading the libraries one by one."""
    codes: list[int] = []

    @atexit.register  # first, so that it runs after every thread has ended and every other handler
    def leave() -> None:
        with suppress(AttributeError, OSError, ValueError):  # a broken stream is Python's to report
            sys.stdout.flush()
            sys.stderr.flush()
            if codes:
                os._exit(codes[0])

    # pydantic would look for plug-ins in the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # OpenBLAS's idle threads would spin for 2²⁸ cycles, on loading and after each product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    gc.set_threshold(30_000)  # most objects of a run live to its end
    with lasting_objects():
        from eigenindex import cli
    try:
        cli.main()
    except SystemExit as end:
        if isinstance(end.code, int):
            codes.append(end.code)
        raise


if __name__ == "__main__":
    main()
