"""The process of the server that `serve` starts: Prefect's application, closed to other web sites.

`server` runs this module with a host and a port as its arguments, and Prefect's settings in its
environment. It serves until its standard input closes.
"""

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
# What a browser says that it wants a page for, when another page embeds it.
_EMBEDDINGS = ("iframe", "frame", "embed", "object")
# Once told to stop, the server waits this long for requests, and then this long in all.
_REQUESTS_SECONDS = 2
_STOP_SECONDS = 10


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """Wrap a web application so that it refuses what a browser sends for another site.

    Prefect's CORS and CSRF settings are not enough. Neither covers the WebSocket that takes
    events, which can trigger runs, nor a site whose name has been pointed at 127.0.0.1.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_from_own_page(Headers(scope=scope)):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            message = "This server answers only its own pages, at 127.0.0.1 or localhost."
            await PlainTextResponse(message, 403)(scope, receive, send)

    return guarded


def _is_from_own_page(headers: Headers) -> bool:
    """Whether a request is addressed to this machine, and no other site has caused it."""
    host = headers.get("host", "")
    # Any port will do, so that an SSH tunnel works.
    is_local = host in _LOOPBACK_NAMES or host.rpartition(":")[0] in _LOOPBACK_NAMES
    is_embedded = headers.get("sec-fetch-dest") in _EMBEDDINGS
    has_own_origin = headers.get("origin") in (None, f"http://{host}")
    return is_local and has_own_origin and not is_embedded


def _stop_with_parent() -> None:
    """Have this process stop when its standard input closes.

    The parent holds that open, so this notices the parent's end even after kill -9.
    """
    # On Windows, a library that looks at standard input as it loads would hang behind our read.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait_and_stop() -> None:
        os.read(pipe, 1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=wait_and_stop, daemon=True).start()


class _Server(uvicorn.Server):
    """A server that writes its process id into its folder once the port is its own.

    Until then, whoever answers on that port must get no password.
    """

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            pid_file = Path(os.environ["PREFECT_HOME"]) / PID_FILE
            pid_file.write_text(str(os.getpid()), encoding="ascii")


def main(host: str, port: int) -> None:
    """Serve until standard input closes."""
    os.umask(0o077)  # so that no other account can read its database
    _stop_with_parent()
    with lasting_objects():
        from prefect.server.api.server import create_app

        app = own_pages_only(create_app(final=True))
    config = uvicorn.Config(
        app, host=host, port=port, log_level="warning", timeout_graceful_shutdown=_REQUESTS_SECONDS
    )
    _Server(config).run()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
