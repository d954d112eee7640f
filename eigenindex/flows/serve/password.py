"""The password of the server that `serve` starts, and how other commands come by it.

Prefect is not imported here, so that looking for a password costs a command nothing.
"""

import os
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg

HOST = "127.0.0.1"
PASSWORD_FILE = "password"
# The server's process writes its id there once it has the port.
PID_FILE = "server.pid"


def server_home(port: int) -> Path:
    """The server's folder: apart from the user's own Prefect database, and one for each port."""
    prefect_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser().absolute()
    return prefect_home / "eigenindex" / str(port)


def make_private(home: Path) -> None:
    """Create the server's folder, or close one that is there to every other account."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "nt":  # where a user's profile is private already, and modes mean nothing
        return
    if _is_shared(home):
        home.chmod(0o700)
    if _is_shared(home) or home.stat().st_uid != os.geteuid():
        raise EigenindexError(msg("serve.home_not_private", folder=home))


def _is_shared(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


def generated_password(home: Path) -> str:
    """The stored `user:password`. The first call makes it, and it then outlasts restarts."""
    file = home / PASSWORD_FILE
    file.touch(mode=0o600)
    file.chmod(0o600)
    password = file.read_text(encoding="utf-8").strip()
    if not password:
        password = f"eigenindex:{secrets.token_urlsafe(24)}"
        file.write_text(password, encoding="utf-8")
    return password


def client_environment(port: int, password: str) -> dict[str, str]:
    """The variables that lead Prefect to the server on a port, past any profile or proxy."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    no_proxy = ",".join(filter(None, [direct, HOST]))
    return {
        "no_proxy": no_proxy,
        "NO_PROXY": no_proxy,
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
    }


def own_server_environment() -> dict[str, str]:
    """The variables with which to log in, if PREFECT_API_URL names a server of this user's `serve`.

    They are empty if the user has set a password. They are also empty while that server is down,
    because any account could then listen on its port.
    """
    if os.environ.get("PREFECT_API_AUTH_STRING"):
        return {}
    try:
        address = urlsplit(os.environ.get("PREFECT_API_URL", ""))
        port = address.port
        is_local = address.scheme == "http" and address.hostname in (HOST, "localhost")
        if not (is_local and port) or address.username or address.path.rstrip("/") != "/api":
            return {}
        home = server_home(port)
        if not _is_listening(home, port):
            return {}
        password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
        password = password or (home / PASSWORD_FILE).read_text(encoding="utf-8").strip()
    except (OSError, ValueError, psutil.Error):
        return {}
    return client_environment(port, password)


def _is_listening(home: Path, port: int) -> bool:
    """Whether the process that the folder names is this user's, and has the port."""
    server = psutil.Process(int((home / PID_FILE).read_text(encoding="ascii")))
    if server.username() != psutil.Process().username():
        return False
    sockets = server.net_connections("tcp4")
    return any(
        socket.status == psutil.CONN_LISTEN and socket.laddr == (HOST, port) for socket in sockets
    )
