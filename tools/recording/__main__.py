"""The command line of the recorder."""

import argparse
import shutil
import sys
import time
from pathlib import Path

from tools.recording.differences import differences
from tools.recording.recorder import Recorder
from tools.recording.scenarios import SCENARIOS


def record(target: Path, names: list[str]) -> None:
    """Play each scenario, and keep what it gives in a folder of its name."""
    for name in names:
        started = time.perf_counter()
        shutil.rmtree(target / name, ignore_errors=True)
        with Recorder(target / name) as recorder:
            SCENARIOS[name](recorder)
        print(f"{name}: exit codes {recorder.exit_codes}, {time.perf_counter() - started:.1f} s")


def compare(before: Path, after: Path, names: list[str]) -> None:
    """Print each difference, and exit with 1 if there is any."""
    found = [line for name in names for line in differences(before / name, after / name)]
    print(*found, f"{len(names)} scenarios, {len(found)} differences", sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.recording")
    parser.add_argument("command", choices=["record", "compare"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    chosen = [name for name in SCENARIOS if given.only in name]
    commands = {"record": record, "compare": compare}
    commands[given.command](*(folder.resolve() for folder in given.folders), chosen)
