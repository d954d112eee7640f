"""Run the benchmarks: ``make benchmark``, or ``make benchmark CASES="5Mx50 unchanged"``."""

import argparse

import compare
import scenarios

if __name__ == "__main__":
    everything = [*compare.CASES, *scenarios.CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of: {' '.join(everything)}")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cases = arguments.cases or everything
    if unknown := set(cases) - set(everything):
        parser.error(f"unknown cases: {' '.join(unknown)}")
    if shapes := [case for case in cases if case in compare.CASES]:
        compare.compare(shapes, arguments.repeats)
    for case in cases:
        if case in scenarios.CASES:
            print(f"\n{case}: {scenarios.CASES[case](arguments.repeats)}", flush=True)
