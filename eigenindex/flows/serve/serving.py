"""The main loop of `serve`: deploy each definition, and carry out their runs until told to stop."""

import asyncio
import signal
from collections.abc import Callable, Sequence
from typing import Any, Self
from uuid import UUID

import httpx
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.utilities.services import ServiceErrorThresholdExceeded

from eigenindex.errors import EigenindexError, InputError, refusal
from eigenindex.flows.output import lost_server, require_server
from eigenindex.flows.serve.deployments import deploy
from eigenindex.flows.serve.recovery import recover
from eigenindex.flows.serve.server import LocalServer
from eigenindex.messages import msg
from eigenindex.schemas.definition import Definition

# How often the server is asked for work, unless Prefect's settings say. It is short enough that a
# run which someone starts in the UI seems to begin at once.
_POLL_SECONDS = 2


class _OrderlyRunner(Runner):
    """Prefect's runner, but it keeps a signal that comes early until it can stop in good order.

    Prefect's own would raise `SystemExit` in whatever code was running, which may swallow it.
    """

    _was_signalled = False

    def handle_sigterm(self, *args: Any, **kwargs: Any) -> None:
        if self.started or self._was_signalled:
            super().handle_sigterm()
        self._was_signalled = True

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        if self._was_signalled and not self.stopping:
            super().handle_sigterm()
        return self


def serve_definitions(
    definitions: Sequence[Definition],
    *,
    own_server: LocalServer | None,
    stop_signals: Sequence[signal.Signals],
    refused: Callable[[InputError], None],
    notify: Callable[[str], None],
    ready: Callable[[list[Definition]], None],
) -> None:
    """Deploy each definition, and carry out their runs until a signal comes.

    A signal cancels the runs under way and pauses the schedules, and the next start makes up for
    what they missed. A second signal ends it at once.

    Args:
        definitions: The indices.
        own_server: The server, if this process has started it.
        stop_signals: The signals that stop it.
        refused: Is given the error of each definition that cannot be deployed.
        notify: Is told of make-up runs.
        ready: Is given the definitions that are served, just before the first run can start.

    Raises:
        InputError: If no definition can be deployed.
        EigenindexError: If the server cannot be used, or stops.
    """
    require_server(msg("serve.start_own"))
    # A run fetched early would sit on the deployment's only slot until it is due.
    runner = _OrderlyRunner(name="eigenindex", query_seconds=_poll_seconds(), prefetch_seconds=0)

    async def deploy_and_run() -> None:
        served = await _deploy_each(runner, definitions, refused, notify)
        if own_server:
            await recover(served)
        ready(list(served.values()))
        if own_server:
            await _run_while_server_lives(runner, own_server)
        else:
            await runner.start()

    for number in stop_signals:
        signal.signal(number, runner.handle_sigterm)
    try:
        asyncio.run(deploy_and_run())
    except* (httpx.HTTPError, ServiceErrorThresholdExceeded) as errors:
        raise lost_server(_first_error(errors)) from None


def _poll_seconds() -> float:
    settings = get_current_settings().runner
    if "poll_frequency" in settings.model_fields_set and settings.poll_frequency:
        return settings.poll_frequency
    return _POLL_SECONDS


async def _deploy_each(
    runner: Runner,
    definitions: Sequence[Definition],
    refused: Callable[[InputError], None],
    notify: Callable[[str], None],
) -> dict[UUID, Definition]:
    """The definitions that Prefect has taken, by the ids of their deployments."""
    served = {}
    for definition in definitions:
        try:
            deployment_id = await deploy(runner, definition, notify)
        except InputError as error:
            refused(error)
        else:
            served[deployment_id] = definition
    if not served:
        raise refusal("serve.nothing_to_serve")
    return served


async def _run_while_server_lives(runner: Runner, server: LocalServer) -> None:
    """Carry out runs, but end if the server does. The runner alone would poll it for ever."""
    running = asyncio.create_task(runner.start())
    while server.process.poll() is None:
        await asyncio.wait([running], timeout=1)
        if running.done():
            running.result()  # raises whatever ended it
            return
    runner.pause_on_shutdown = False
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    raise EigenindexError(msg("serve.stopped", log=server.log))


def _first_error(error: BaseException) -> BaseException:
    """The first exception within any depth of groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
