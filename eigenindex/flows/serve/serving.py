"""Running the deployments of several definitions until told to stop."""

import asyncio
import signal
from collections.abc import Callable, Sequence

import httpx
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.utilities.services import ServiceErrorThresholdExceeded

from eigenindex.errors import EigenindexError, InputError, refusal
from eigenindex.flows.connection import lost_server, require_server
from eigenindex.flows.serve.deployments import deploy
from eigenindex.flows.serve.recovery import recover
from eigenindex.flows.serve.server import LocalServer
from eigenindex.messages import msg
from eigenindex.schemas.definition import Definition

_POLL_SECONDS = 2


def serve_definitions(
    definitions: Sequence[Definition],
    *,
    own_server: LocalServer | None,
    stop_signals: Sequence[signal.Signals],
    refused: Callable[[InputError], None],
    ready: Callable[[list[Definition]], None],
) -> None:
    """Deploy each definition, call `ready` with those that Prefect took, and carry out their runs.

    A signal cancels the runs under way and pauses the schedules.
    """
    require_server(msg("have `serve` start its own"))
    settings = get_current_settings().runner
    poll = settings.poll_frequency if "poll_frequency" in settings.model_fields_set else None
    # A run fetched early would sit on the deployment's only slot until it is due.
    runner = Runner(name="eigenindex", query_seconds=poll or _POLL_SECONDS, prefetch_seconds=0)

    async def deploy_and_run() -> None:
        served = {}
        for definition in definitions:
            try:
                served[await deploy(runner, definition)] = definition
            except InputError as error:
                refused(error)
        if not served:
            raise refusal("No definition can be served. Mend one, and start again.")
        if own_server:
            await recover(served)
        for number in stop_signals:
            signal.signal(number, runner.handle_sigterm)
        ready(list(served.values()))
        await (_run_while_alive(runner, own_server) if own_server else runner.start())

    try:
        asyncio.run(deploy_and_run())
    except* (httpx.HTTPError, ServiceErrorThresholdExceeded) as errors:
        cause: BaseException = errors
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise lost_server(cause) from None


async def _run_while_alive(runner: Runner, server: LocalServer) -> None:
    """End if the server does. The runner would go on polling, with no schedule kept."""
    running = asyncio.create_task(runner.start())
    while server.process.poll() is None:
        done, _ = await asyncio.wait([running], timeout=1)
        if done:
            return running.result()
    runner.pause_on_shutdown = False
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    raise EigenindexError(
        msg("The Prefect server stopped. See '{log}', and start again.", log=server.log)
    )
