"""Timing whole processes, each in a project of its own."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from tables import WORK, saved

HERE = Path(__file__).resolve().parent
# The eigenindex that is timed is this clone's, whichever one is installed.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
ENVIRONMENT["PYTHONPATH"] = str(HERE.parent)
# Without bytecode, each process would compile every library that it imports.
ENVIRONMENT |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(WORK / "bytecode")}

# A child's peak memory starts at its parent's, so this small process stands between them.
_METER = """
import os, sys, time
started = time.perf_counter()
pid = os.fork() or os.execv(sys.argv[1], sys.argv[1:])
_, status, usage = os.wait4(pid, 0)
print("\\n", time.perf_counter() - started, usage.ru_maxrss, usage.ru_oublock)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class FailedError(Exception):
    """A program failed, or did not do what it was timed for."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: int  # bytes of memory
    stored: int  # bytes in new or changed files; a file with several names counts once
    written: int  # bytes sent to disk, those of scratch files included
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak / 1e9:.2f} GB"

    @property
    def steps(self):
        """What `--timings` printed."""
        return {step: float(s) for step, s in re.findall(r"^(\S+) +([\d.]+) s$", self.output, re.M)}


def typical(runs):
    """The run of median time, with the highest peak of memory of any."""
    middle = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    return replace(middle, peak=max(run.peak for run in runs))


def ratio(runs, others):
    """The median ratio of the times of runs that were made in turn."""
    return median(a.seconds / b.seconds for a, b in zip(runs, others, strict=True))


def in_turn(repeats, *programs):
    """The runs of each program, made in turn so that a busy spell slows all alike."""
    return list(zip(*([program() for program in programs] for _ in range(repeats)), strict=True))


def plain_definition(shape):
    """The least that ranks a table."""
    source = {"database": "source.duckdb", "table": "t"}
    keys = {"name": "bench", "source": source, "entity": "id", "indicators": shape.columns}
    return keys | ({"period": "month"} if shape.months else {})


class Project:
    """A folder with a table and index.yaml, which is deleted once nothing refers to it."""

    def __init__(self, shape, keys=None, environment=None):
        self._scratch = tempfile.TemporaryDirectory(dir=saved(shape).parents[1])
        self.folder, self.environment = Path(self._scratch.name), ENVIRONMENT | (environment or {})
        self.keys = plain_definition(shape) | (keys or {})
        (self.folder / "index.yaml").write_text(json.dumps(self.keys))
        self.load(shape)

    def load(self, shape):
        """Put another table in the source's place."""
        (self.folder / "source.duckdb").unlink(missing_ok=True)
        copy = shutil.copy if self.keys.get("output") == "source.duckdb" else os.link
        shutil.copytree(saved(shape), self.folder, copy_function=copy, dirs_exist_ok=True)
        return self

    def measure(self, *command):
        """Run a command to its end, with the source in the page cache. It must succeed."""
        for file in self._files("source*") + self._files("source/**/*"):
            with file.open("rb", buffering=0) as source:
                while source.read(2**20):
                    pass
        os.sync()
        before = self._contents()
        process = subprocess.run(
            [sys.executable, "-S", "-c", _METER, *map(str, command)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        output, seconds, kilobytes, blocks = process.stdout.rsplit(" ", 3)
        if process.returncode:
            raise FailedError(f"`{' '.join(map(str, command[1:]))}` failed:\n{output.strip()}")
        stored = sum(size for _, _, size in self._contents() - before)
        return Measured(float(seconds), int(kilobytes) * 1024, stored, int(blocks) * 512, output)

    def _files(self, pattern):
        return [path for path in self.folder.glob(pattern) if path.is_file()]

    def _contents(self):
        return {(s.st_ino, s.st_mtime_ns, s.st_size) for s in map(os.stat, self._files("**/*"))}

    def eigenindex(self, *arguments):
        return self.measure(sys.executable, "-P", "-m", "eigenindex", *arguments)

    def run(self, *options, changes=True):
        """A run that must publish or, without `changes`, must not."""
        run = self.eigenindex("run", "index.yaml", "--timings", *options)
        if ("publish" in run.steps) != changes:
            raise FailedError(f"This is not the run that was to be timed:\n{run.output}")
        return run

    def first_run(self):
        return self.run("--refit") if self.keys.get("frozen") else self.run()

    def published(self):
        self.first_run()
        return self

    def client(self, name, *arguments):
        """A function of clients.py."""
        return self.measure(sys.executable, HERE / "clients.py", name, *arguments)

    def rival(self, name):
        """A function of rivals.py. They have an environment of their own, with pandas."""
        (self.folder / "rival.duckdb").unlink(missing_ok=True)
        return self.measure(WORK / "venv/bin/python", HERE / "rivals.py", name, self.folder)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _service(command, port, environment=None):
    """A program of this environment, once something listens on `port`."""
    program, *arguments = command.split()
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        env=ENVIRONMENT | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(1200):
            with socket.socket() as probe:
                if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        if process.poll() is not None:
            raise FailedError(f"`{command}` did not start.")
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def prefect_server():
    """Gives the keys and the environment with which a run is a flow run."""
    from eigenindex.flows.startup import NO_TELEMETRY

    port = _free_port()
    with tempfile.TemporaryDirectory() as home:
        own = NO_TELEMETRY | {"PREFECT_HOME": home}
        with _service(f"prefect server start --host 127.0.0.1 --port {port} --no-ui", port, own):
            yield {}, own | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}


@contextmanager
def dask_cluster():
    """Gives the keys and the environment with which two single-threaded workers do the passes."""
    port = _free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with (
        _service(f"dask scheduler {local} --port {port}", port),
        _service(f"dask worker {address} {local} --nworkers 2 --nthreads 1", port),
    ):
        yield {"dask": address}, {}
