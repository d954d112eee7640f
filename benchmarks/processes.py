"""Timing whole processes."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

WORK = Path(__file__).resolve().parent / "work"
EIGENINDEX = shutil.which("eigenindex", path=Path(sys.executable).parent)


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    output: str

    @property
    def steps(self):
        """What `--timings` printed."""
        return {step: float(s) for step, s in re.findall(r"^(\S+) +([\d.]+) s$", self.output, re.M)}


def measure(*command, environment=None):
    """Run a command to its end. It must succeed."""
    plain = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        # A child's peak memory starts at its parent's, so a small process stands between them.
        process = subprocess.run(
            [sys.executable, "-S", "-c", _REPORT_PEAK, *map(str, command)],
            stdout=output,
            stderr=output,
            env=plain | (environment or {}),
        )
        elapsed = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise SystemExit(f"{command} failed after {elapsed:.0f} s:\n{text}")
    seconds, kilobytes = text.split()[-2:]
    return Measured(float(seconds), int(kilobytes) * 1024 / 1e9, text)


_REPORT_PEAK = """
import os, sys, time
started = time.perf_counter()
pid = os.fork() or os.execv(sys.argv[1], sys.argv[1:])
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def warm(folder):
    """Read the source, so that every program finds it in the page cache."""
    buffer = bytearray(2**20)
    with (folder / "source.duckdb").open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    os.sync()


def rival(name, folder):
    """The rivals have an environment of their own, with pandas."""
    (folder / "rival.duckdb").unlink(missing_ok=True)
    warm(folder)
    return measure(WORK / "venv/bin/python", Path(__file__).with_name("rivals.py"), name, folder)


def clear_results(folder):
    (folder / "bench_results.duckdb").unlink(missing_ok=True)
    shutil.rmtree(folder / "bench_results.duckdb.runs", ignore_errors=True)


def eigenindex(folder, *options, definition="index.yaml", environment=None):
    command = EIGENINDEX, "run", folder / definition, "--timings", *options
    warm(folder)
    return measure(*command, environment=environment)


def seconds(runs):
    return median(run.seconds for run in runs)


def print_table(headers, rows):
    print()
    for row in [headers, ["---"] * len(headers), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
