"""A real Dask scheduler with two worker processes, on loopback."""

import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.flows.harness import free_port
from tests.support import plain_environment


@contextmanager
def dask_cluster(folder):
    pytest.importorskip("prefect_dask", reason="the dask extra is not installed")
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", str(folder)]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *local],
            env=plain_environment() | {"DO_NOT_TRACK": "1"},
            stderr=subprocess.DEVNULL,
        )
        for command in (["scheduler", "--port", str(port)], worker, worker)
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield SimpleNamespace(address=address, client=client, workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()
