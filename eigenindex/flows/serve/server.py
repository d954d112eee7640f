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
    make_private_home,
    server_home,
)
from eigenindex.flows.startup import NO_TELEMETRY
from eigenindex.messages import msg

# The path of Prefect's current UI. Only the front page leads on to it, and any other link without
# this path opens the UI that Prefect is retiring.
_CURRENT_UI = "/v2"
# A first start creates the server's database, which can take minutes on a slow or busy machine.
_START_SECONDS = 300
# A little longer than the server's process gives itself before it ends by force.
_STOP_SECONDS = 15
_PRINT_PASSWORD = """
import sys
from prefect.settings import Settings

secret = Settings().server.api.auth_string
if secret:
    sys.stdout.buffer.write(secret.get_secret_value().encode())
"""


@dataclass(frozen=True, kw_only=True)
class LocalServer:
    """A server's process, which may still be starting.

    Attributes:
        process: The process. It stops when its standard input closes.
        port: The port on which it listens.
        home: The private folder with its database.
        log: The file with what it has printed since it started.
        password: What it asks for, as ``user:password``.
        password_file: Where that is kept, or None if the user has set the password.
    """

    process: "subprocess.Popen[bytes]"
    port: int
    home: Path
    log: Path
    password: str = field(repr=False)
    password_file: Path | None

    @property
    def address(self) -> str:
        """The address of its UI. The API is under /api."""
        return _address(self.port)

    def client_environment(self) -> dict[str, str]:
        """The variables that point Prefect at this server, and log in."""
        links = {"PREFECT_UI_URL": self.address + _CURRENT_UI}
        return client_environment(self.port, self.password) | links

    def wait_until_ready(self) -> None:
        """Return once this process, and no other, answers on the port.

        Raises:
            EigenindexError: If the process ends first, or takes too long.
        """
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    has_port = (self.home / PID_FILE).exists()
                    if has_port and client.get(f"{self.address}/api/health").is_success:
                        return
                time.sleep(0.1)
        raise EigenindexError(msg("serve.not_started", log=self.log))


@contextmanager
def local_server(port: int) -> Iterator[LocalServer]:
    """Start a server with its UI on the loopback address, and stop it afterwards.

    This does not wait for the server: see `LocalServer.wait_until_ready`.

    Raises:
        EigenindexError: If the port is taken, or the server's folder cannot be made private.
    """
    _require_free_port(port)
    home = server_home(port)
    make_private_home(home)
    (home / PID_FILE).unlink(missing_ok=True)
    password = _chosen_password()
    password_file = None
    if not password:
        password = generated_password(home)
        password_file = home / PASSWORD_FILE

    log = home / "server.log"
    process = _start_process(port, _server_environment(port, home, password), log)
    try:
        yield LocalServer(
            process=process,
            port=port,
            home=home,
            log=log,
            password=password,
            password_file=password_file,
        )
    finally:
        _stop_process(process)


def _address(port: int) -> str:
    return f"http://{HOST}:{port}"


def _require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        api = f"{_address(port)}/api"
        problem = msg("serve.cannot_listen", port=port, cause=os_reason(error), api=api)
        raise EigenindexError(problem) from None


def _chosen_password() -> str:
    """The password that the user has set in the environment, a file or a profile; empty if none."""
    from_environment = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    if from_environment:
        return from_environment
    # Prefect fixes its settings on import, so asking it here would keep out those of the server.
    answer = subprocess.run(
        [sys.executable, "-P", "-c", _PRINT_PASSWORD],
        env=dict(os.environ) | NO_TELEMETRY,
        capture_output=True,
        check=False,
    )
    if answer.returncode:
        why = answer.stderr.decode(errors="replace").strip()
        raise EigenindexError(msg("serve.bad_settings", why=why))
    return answer.stdout.decode()


def _server_environment(port: int, home: Path, password: str) -> dict[str, str]:
    """The environment of the server's process. The user's own variables override only some."""
    defaults = {
        # So that a run which waits for its deployment's only slot starts soon after that is free.
        "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3",
        # By default the UI is unpacked into Prefect's own folder, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    fixed = {
        **client_environment(port, password),
        "PREFECT_HOME": str(home),
        "PREFECT_UI_URL": _address(port) + _CURRENT_UI,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": _address(port),
    }
    return defaults | dict(os.environ) | fixed | NO_TELEMETRY


def _start_process(port: int, environment: dict[str, str], log: Path) -> "subprocess.Popen[bytes]":
    log.touch(mode=0o600)
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "eigenindex.flows.serve.server_process", HOST, str(port)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            # Ctrl-C must not reach it: it has to record the end of the runs first.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


def _stop_process(process: "subprocess.Popen[bytes]") -> None:
    """Close the server's input, which stops it, and kill it if that takes too long."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()
