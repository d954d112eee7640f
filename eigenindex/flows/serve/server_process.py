"""The process of the local server: Prefect's own application, closed to other web sites."""

import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from eigenindex.flows.serve.password import PID_FILE
from eigenindex.flows.startup import lasting_objects

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """Refuse what a browser sends on behalf of another site.

    Prefect's CORS and CSRF settings are not enough. Neither covers the WebSocket that takes
    events, which can trigger runs, nor a site whose name has been pointed at 127.0.0.1.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            message = "This server answers only its own pages, at 127.0.0.1 or localhost."
            await PlainTextResponse(message, 403)(scope, receive, send)

    return guarded


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    # Any port, so that an SSH tunnel works.
    local = host in _LOOPBACK_NAMES or host.rpartition(":")[0] in _LOOPBACK_NAMES
    framed = headers.get("sec-fetch-dest") in ("iframe", "frame", "embed", "object")
    return local and not framed and headers.get("origin") in (None, f"http://{host}")


def _stop_with_parent(pipe: int) -> None:
    """The parent holds our input open, so this notices its end even after kill -9."""
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(10)
    os._exit(1)


class _Server(uvicorn.Server):
    """Says when the port is its own. Until then, whoever answers there must get no password."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            pid_file = Path(os.environ["PREFECT_HOME"]) / PID_FILE
            pid_file.write_text(str(os.getpid()), encoding="ascii")


def main(host: str, port: int) -> None:
    """Serve until standard input closes."""
    os.umask(0o077)  # for its database
    # On Windows, a library that looks at standard input as it loads would hang behind our read.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_stop_with_parent, args=[pipe], daemon=True).start()
    with lasting_objects():
        from prefect.server.api.server import create_app

        app = own_pages_only(create_app(final=True))
    config = uvicorn.Config(
        app, host=host, port=port, log_level="warning", timeout_graceful_shutdown=2
    )
    _Server(config).run()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
