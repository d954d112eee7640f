"""The password of the server that `serve` starts, and how other commands come by it.

The server listens only on this machine, but whoever can use it can run code as its owner. So it
asks for a password, which is kept in a folder that only the owner can read.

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

_RANDOM_BYTES = 24  # 192 bits, which are 32 characters


def server_home(port: int) -> Path:
    """The server's folder. It is apart from the user's own Prefect database, and one to a port."""
    prefect_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser().absolute()
    return prefect_home / "eigenindex" / str(port)


def make_private_home(home: Path) -> None:
    """Create the server's folder, or close one that is there to every other account.

    Raises:
        EigenindexError: If the folder is another account's, or cannot be closed.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "nt":  # where a user's profile is private already, and modes mean nothing
        return
    if _is_open_to_others(home):
        home.chmod(0o700)
    if _is_open_to_others(home) or home.stat().st_uid != os.geteuid():
        raise EigenindexError(msg("serve.home_not_private", folder=home))


def _is_open_to_others(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


def generated_password(home: Path) -> str:
    """The stored ``user:password``. The first call makes it, and it then outlasts restarts."""
    file = home / PASSWORD_FILE
    file.touch(mode=0o600)
    file.chmod(0o600)
    password = file.read_text(encoding="utf-8").strip()
    if not password:
        password = f"eigenindex:{secrets.token_urlsafe(_RANDOM_BYTES)}"
        file.write_text(password, encoding="utf-8")
    return password


def client_environment(port: int, password: str) -> dict[str, str]:
    """The variables that lead Prefect to the server on a port, past any profile or proxy."""
    no_proxy = HOST
    users_no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if users_no_proxy:
        no_proxy = f"{users_no_proxy},{HOST}"
    return {
        "no_proxy": no_proxy,
        "NO_PROXY": no_proxy,
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
    }


def own_server_environment() -> dict[str, str]:
    """The variables with which to log in, if PREFECT_API_URL names a server of this user's `serve`.

    There are none if the user has set a password. Nor are there any while that server is down,
    because any account could then listen on its port.
    """
    if os.environ.get("PREFECT_API_AUTH_STRING"):
        return {}
    try:
        port = _local_port(os.environ.get("PREFECT_API_URL", ""))
        if not port:
            return {}
        home = server_home(port)
        if not _is_listening(home, port):
            return {}
        password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
        if not password:
            password = (home / PASSWORD_FILE).read_text(encoding="utf-8").strip()
    except (OSError, ValueError, psutil.Error):
        return {}
    return client_environment(port, password)


def _local_port(api_url: str) -> int | None:
    """The port of an address that has the form of our own server's, or else None."""
    address = urlsplit(api_url)
    is_local = address.scheme == "http" and address.hostname in (HOST, "localhost")
    if is_local and not address.username and address.path.rstrip("/") == "/api":
        return address.port
    return None


def _is_listening(home: Path, port: int) -> bool:
    """Whether the process that a server's folder names is this user's, and has the port."""
    server = psutil.Process(int((home / PID_FILE).read_text(encoding="ascii")))
    if server.username() != psutil.Process().username():
        return False
    sockets = server.net_connections("tcp4")
    return any(
        socket.status == psutil.CONN_LISTEN and socket.laddr == (HOST, port) for socket in sockets
    )
