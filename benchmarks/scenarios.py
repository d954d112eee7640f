"""eigenindex against itself: unchanged input, long histories, Prefect, Dask and options."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import duckdb
from processes import WORK, clear_results, eigenindex, measure, rival, seconds
from tables import Shape, prepare

LARGE = Shape(5_000_000, 50)
BIN = Path(sys.executable).parent


def fresh(folder, extra="", environment=None):
    """A first run, maybe with more lines in the definition."""
    clear_results(folder)
    (folder / "variant.yaml").write_text((folder / "index.yaml").read_text() + extra)
    return eigenindex(folder, definition="variant.yaml", environment=environment)


def unchanged(repeats):
    folder = prepare(LARGE, WORK)
    fresh(folder)
    runs = [(eigenindex(folder), rival("scan", folder)) for _ in range(repeats)]
    assert all("unchanged" in run.output for run, _ in runs)
    start = median(run.seconds - sum(run.steps.values()) for run, _ in runs)
    bare = seconds([measure(sys.executable, "-c", "import duckdb") for _ in range(repeats)])
    clear_results(folder)
    ours, scan = (seconds(each) for each in zip(*runs, strict=True))
    return f"{ours:.2f} s, of which start-up is {start:.2f} s; one scan takes {scan - bare:.2f} s"


def thirty_runs(repeats):
    folder = prepare(Shape(5_000_000, 20), WORK)
    firsts = [fresh(folder) for _ in range(repeats)]
    later = [eigenindex(folder, "--force") for _ in range(29)][-repeats:]
    clear_results(folder)
    first, last = (median(run.steps["publish"] for run in runs) for runs in (firsts, later))
    return (
        f"publishing takes {first:.2f} s in run 1 and {last:.2f} s by run 30; the whole run takes "
        f"{seconds(firsts):.2f} s and {seconds(later):.2f} s, with the gates"
    )


def a_year_of_runs(repeats):
    """The runs in between are made in this process, to spare 365 start-ups."""
    from eigenindex.schemas.definition.loading import load_definition
    from eigenindex.tasks.order import run_definition
    from eigenindex.tasks.recall import RunOptions
    from eigenindex.tasks.runner import Runner

    folder = prepare(Shape(3_000, 40), WORK)
    results = folder / "bench_results.duckdb"

    def query():
        times = []
        for _ in range(25):
            started = time.perf_counter()
            with duckdb.connect(results, read_only=True) as connection:
                connection.sql("FROM bench_scores ORDER BY rank").fetchall()
            times.append(time.perf_counter() - started)
        return median(times) * 1000

    early = []
    for _ in range(repeats):
        fresh(folder)
        first_query = query()
        early.append(eigenindex(folder, "--force"))
    for _ in range(363):
        run_definition(load_definition(folder / "index.yaml"), RunOptions(force=True), Runner())
    last_query, late = query(), [eigenindex(folder, "--force") for _ in range(repeats)]
    inside = results.stat().st_size / 1e6
    beside = sum(f.stat().st_size for f in folder.glob("*.runs/*/*")) / 1e6
    clear_results(folder)
    return (
        f"a run takes {seconds(early):.2f} s after the first and {seconds(late):.2f} s after 365; "
        f"connecting and reading the scores takes {first_query:.0f} ms and {last_query:.0f} ms; "
        f"the file has {inside:.0f} MB, with {beside:.0f} MB beside it"
    )


def options(repeats):
    cases = [
        (Shape(3_000, 40), ""),
        (Shape(3_000, 40), "method: squared_loadings\n"),
        (Shape(10_000, 50), ""),
        (LARGE, "clusters: kmeans\n"),
        (LARGE, "grades: 5\n"),
    ]
    lines = []
    for shape, extra in cases:
        folder = prepare(shape, WORK)
        runs = [fresh(folder, extra) for _ in range(repeats)]
        peak = max(run.gigabytes for run in runs)
        lines.append(f"\n  {shape.name} {extra.strip()}: {seconds(runs):.2f} s, {peak:.2f} GB")
        clear_results(folder)
    return "".join(lines)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def service(*command, environment=None):
    process = subprocess.Popen(
        [str(part) for part in command],
        env=os.environ | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def prefect(repeats):
    folder, port = prepare(LARGE, WORK), free_port()
    api = f"http://127.0.0.1:{port}/api"
    with tempfile.TemporaryDirectory() as home:
        quiet = {
            "PREFECT_HOME": home,
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        }
        start = BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port
        with service(*start, environment=quiet):
            for _ in range(120):
                try:
                    urllib.request.urlopen(f"{api}/health").close()
                    break
                except OSError:
                    time.sleep(1)
            environment = quiet | {"PREFECT_API_URL": api}
            fresh(folder, environment=environment)  # the server's first flow run is slower
            runs = [(fresh(folder), fresh(folder, environment=environment)) for _ in range(repeats)]
    clear_results(folder)
    plain, flow = (seconds(each) for each in zip(*runs, strict=True))
    return f"{plain:.2f} s directly and {flow:.2f} s as a flow run"


def dask(repeats):
    folder, port = prepare(LARGE, WORK), free_port()
    address, local = f"tcp://127.0.0.1:{port}", ("--host", "127.0.0.1", "--no-dashboard")
    dashboard = "--dashboard-address", "127.0.0.1:0"
    workers = BIN / "dask", "worker", address, *local, *dashboard, "--nworkers", 2, "--nthreads", 1
    with service(BIN / "dask", "scheduler", *local, *dashboard, "--port", port), service(*workers):
        runs = [fresh(folder, f"dask: {address}\n") for _ in range(repeats + 1)][1:]
    clear_results(folder)
    steps = ", ".join(f"{s} {median(run.steps[s] for run in runs):.2f}" for s in runs[0].steps)
    return f"{seconds(runs):.2f} s on two single-threaded workers ({steps})"


CASES = {
    case.__name__: case for case in (unchanged, thirty_runs, a_year_of_runs, options, prefect, dask)
}
