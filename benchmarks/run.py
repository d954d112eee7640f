"""Run the benchmarks: ``python dev.py benchmark 5Mx50 unchanged``, or all with no case named.

``sweep`` is every entry of the sweep, ``sweep:long`` is one, and ``'sweep:view-*'`` several.
Tables and the rivals' environment are kept in benchmarks/work, or in $BENCHMARK_WORK.
"""

import argparse
import fnmatch
import sys

from cases import CASES, SMALL, first_run
from processes import FailedError
from sweep import ENTRIES, sweep


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"The sweep's entries: {' '.join(ENTRIES)}"
    )
    parser.add_argument("cases", nargs="*", help=f"any of: {' '.join(CASES)} sweep")
    parser.add_argument("--repeats", type=int, default=3, help="the median of these is given")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of every table")
    parser.add_argument("--rows", default="100000,1000000", help="the sweep's sizes (%(default)s)")
    given = parser.parse_intermixed_args()
    known, chosen = [*CASES, *(f"sweep:{name}" for name in ENTRIES)], []
    for pattern in given.cases or ["*"]:
        if not (found := fnmatch.filter(known, "sweep:*" if pattern == "sweep" else pattern)):
            parser.error(f"there is no case {pattern}; --help lists them")
        chosen += found

    first_run(SMALL)  # the first use of a library compiles it, and reads it from disk
    failed = False
    for name in filter(CASES.get, chosen):
        print(f"\n{name}", flush=True)
        try:
            for line in CASES[name](given.repeats, given.scale):
                print(f"  {line}", flush=True)
        except FailedError as error:
            print(error, flush=True)
            failed = True
    if entries := [name.removeprefix("sweep:") for name in chosen if name not in CASES]:
        print("\nsweep", flush=True)
        sweep(entries, [float(rows) * given.scale for rows in given.rows.split(",")], given.repeats)
    return failed


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FailedError as error:
        sys.exit(str(error))
