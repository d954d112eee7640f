"""Starting and stopping the Prefect server that `serve` uses when none is configured.

Prefect is not imported into this process yet, so that the server can start meanwhile.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from eigenindex.errors import EigenindexError, os_reason
from eigenindex.flows.serve.password import (
    HOST,
    PASSWORD_FILE,
    PID_FILE,
    client_environment,
    generated_password,
    make_private,
    server_home,
)
from eigenindex.flows.startup import NO_TELEMETRY
from eigenindex.messages import msg

# Only the front page leads on to it. A link without this opens the UI that Prefect is retiring.
_CURRENT_UI = "/v2"
_START_SECONDS = 300
_STOP_SECONDS = 15
_PRINT_PASSWORD = """
import sys
from prefect.settings import Settings

secret = Settings().server.api.auth_string
if secret:
    sys.stdout.buffer.write(secret.get_secret_value().encode())
"""


@dataclass(frozen=True)
class LocalServer:
    """A server process, which may still be starting."""

    process: "subprocess.Popen[bytes]"
    port: int
    home: Path
    log: Path  # what it has printed since it started
    password: str = field(repr=False)  # as `user:password`
    password_file: Path | None  # None if the user has set the password

    @property
    def address(self) -> str:
        """That of its UI. The API is under /api."""
        return f"http://{HOST}:{self.port}"

    def client_environment(self) -> dict[str, str]:
        """The variables that point Prefect at this server, and log in."""
        links = {"PREFECT_UI_URL": self.address + _CURRENT_UI}
        return client_environment(self.port, self.password) | links

    def wait_until_ready(self) -> None:
        """Return once this process, and no other, answers on the port."""
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    has_port = (self.home / PID_FILE).exists()
                    if has_port and client.get(f"{self.address}/api/health").is_success:
                        return
                time.sleep(0.1)
        raise EigenindexError(msg("serve.not_started", log=self.log))


def _chosen_password() -> str:
    """The server's password as the user has set it: in the environment, a file or a profile."""
    variable = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    if variable:
        return variable
    # Prefect fixes its settings on import, so asking it here would keep out those of the server.
    asked = subprocess.run(
        [sys.executable, "-P", "-c", _PRINT_PASSWORD],
        env=dict(os.environ) | NO_TELEMETRY,
        capture_output=True,
        check=False,
    )
    if asked.returncode:
        why = asked.stderr.decode(errors="replace").strip()
        raise EigenindexError(msg("serve.bad_settings", why=why))
    return asked.stdout.decode()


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
    home = server_home(port)
    make_private(home)
    (home / PID_FILE).unlink(missing_ok=True)
    password = _chosen_password()
    password_file = None
    if not password:
        password = generated_password(home)
        password_file = home / PASSWORD_FILE
    preferred = {
        "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3",
        # By default the UI is unpacked into Prefect's own folder, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    fixed = {
        **client_environment(port, password),
        "PREFECT_HOME": str(home),
        "PREFECT_UI_URL": address + _CURRENT_UI,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
    }
    log_file = home / "server.log"
    log_file.touch(mode=0o600)
    with log_file.open("wb") as log:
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
        yield LocalServer(process, port, home, log_file, password, password_file)
    finally:
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_STOP_SECONDS)  # it stops when its input closes
        finally:
            process.kill()
            process.wait()
