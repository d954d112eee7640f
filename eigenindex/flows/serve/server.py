"""Starting and stopping the Prefect server that `serve` uses when none is configured.

Prefect is not imported here, so that the server can start while the caller imports it.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from eigenindex.errors import EigenindexError, os_reason
from eigenindex.flows.startup import NO_TELEMETRY
from eigenindex.messages import msg

HOST = "127.0.0.1"
# Only the front page leads on to it. A link without this opens the UI that Prefect is retiring.
_CURRENT_UI = "/v2"
_START_SECONDS = 300
_STOP_SECONDS = 15


@dataclass(frozen=True)
class LocalServer:
    """A server process, which may still be starting."""

    process: "subprocess.Popen[bytes]"
    address: str  # of its UI; the API is under /api
    home: Path
    log: Path  # what it has printed since it started

    def client_environment(self) -> dict[str, str]:
        """The variables that point Prefect at this server, past any profile or proxy."""
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        variables = dict.fromkeys(["no_proxy", "NO_PROXY"], ",".join(filter(None, [direct, HOST])))
        if password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
            variables["PREFECT_API_AUTH_STRING"] = password
        variables["PREFECT_API_URL"] = f"{self.address}/api"
        return variables | {"PREFECT_UI_URL": self.address + _CURRENT_UI}

    def wait_until_ready(self) -> None:
        """Return once the API answers."""
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(f"{self.address}/api/health").is_success:
                        return
                time.sleep(0.1)
        raise EigenindexError(msg("serve.not_started", log=self.log))


@contextmanager
def local_server(port: int) -> Iterator[LocalServer]:
    """Start a server with its UI on the loopback address, and stop it afterwards."""
    address = f"http://{HOST}:{port}"
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os_reason(error)
        problem = msg("serve.cannot_listen", port=port, cause=cause, api=f"{address}/api")
        raise EigenindexError(problem) from None
    # Apart from the user's own Prefect database, and one per port, so that no two servers share.
    prefect_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser().absolute()
    home = prefect_home / "eigenindex" / str(port)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    preferred = {
        "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3",
        # By default the UI is unpacked into Prefect's own folder, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    fixed = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_UI_URL": address + _CURRENT_UI,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
    }
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "eigenindex.flows.serve.server_process", HOST, str(port)],
            env=preferred | dict(os.environ) | fixed | NO_TELEMETRY,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            # Ctrl-C must not reach it: it has to record the end of the runs first.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    try:
        yield LocalServer(process, address, home, Path(log.name))
    finally:
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_STOP_SECONDS)  # it stops when its input closes
        finally:
            process.kill()
            process.wait()
