"""A deployment for each definition, and carrying out their runs until told to stop."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.deployments.runner import DeploymentApplyError
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.schedules import Schedule as PrefectSchedule
from prefect.settings import get_current_settings
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.services import ServiceErrorThresholdExceeded

from eigenindex.errors import EigenindexError, InputError, refusal
from eigenindex.flows.artifacts import as_text
from eigenindex.flows.index import run_index
from eigenindex.flows.names import FLOW_NAME, deployment_name
from eigenindex.flows.output import lost_server, require_server
from eigenindex.flows.serve.making_up import make_up, take_missed
from eigenindex.flows.serve.server import LocalServer
from eigenindex.flows.wording import wording
from eigenindex.messages import msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.cron import for_prefect
from eigenindex.schemas.definition.operation import Schedule

_POLL_SECONDS = 2
_UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


class _Runner(Runner):
    """Keeps a signal that comes early until it can stop in good order.

    Prefect's would raise `SystemExit` in whatever code was running, which may swallow it.
    """

    _signalled = False

    def handle_sigterm(self, *args: Any, **kwargs: Any) -> None:
        if self.started or self._signalled:
            super().handle_sigterm()
        self._signalled = True

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        if self._signalled and not self.stopping:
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
    """Deploy each definition, call `ready` with those that Prefect took, and carry out their runs.

    A signal cancels the runs under way and pauses the schedules. The next start makes up for
    what they missed. A second signal ends it at once.
    """
    require_server(msg("serve.start_own"))
    settings = get_current_settings().runner
    poll = settings.poll_frequency if "poll_frequency" in settings.model_fields_set else None
    # A run fetched early would sit on the deployment's only slot until it is due.
    runner = _Runner(name="eigenindex", query_seconds=poll or _POLL_SECONDS, prefetch_seconds=0)

    async def deploy_and_run() -> None:
        served = {}
        for definition in definitions:
            try:
                served[await _deploy(runner, definition, notify)] = definition
            except InputError as error:
                refused(error)
        if not served:
            raise refusal("serve.nothing_to_serve")
        if own_server:
            await recover(served)
        ready(list(served.values()))
        await (_run_while_alive(runner, own_server) if own_server else runner.start())

    for number in stop_signals:
        signal.signal(number, runner.handle_sigterm)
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
    raise EigenindexError(msg("serve.stopped", log=server.log))


def full_name(definition: Definition) -> str:
    """The deployment as `prefect deployment run` names it."""
    return f"{FLOW_NAME}/{deployment_name(definition.name)}"


async def _deploy(runner: Runner, definition: Definition, notify: Callable[[str], None]) -> UUID:
    """Create the deployment, or bring it into line with the definition."""
    name, file = full_name(definition), definition.path.name
    earlier = None
    with suppress(ObjectNotFound):
        async with get_client() as client:
            earlier = await client.read_deployment_by_name(name)
            if pool := earlier.work_pool_name:
                raise refusal("serve.on_work_pool", file=file, name=name, pool=pool)
    try:
        triggers: list[Any] = []
        if trigger := definition.trigger:
            match = {"prefect.resource.id": trigger.resource} if trigger.resource else {}
            triggers.append(DeploymentEventTrigger(expect={trigger.event}, match=match))
        deployed = await runner.aadd_flow(
            run_index,
            name=deployment_name(definition.name),
            description=as_text(wording(definition)(msg("ui.deployment", name=definition.name))),
            tags=[definition.name],
            parameters={"definition": str(definition.path)},
            schedules=_schedules(definition.schedule) if definition.schedule else [],
            triggers=triggers,
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
            # The server would refuse `components=2`, as a number. The flow checks for itself.
            enforce_parameter_schema=False,
        )
    except (ValueError, OverflowError, DeploymentApplyError) as error:
        raise refusal("serve.bad_schedule", file=file, why=str(error)) from None
    async with get_client() as client:
        if earlier and (missed := await take_missed(client, earlier)) and definition.schedule:
            await make_up(client, deployed, missed)
            time = f"{missed:%Y-%m-%d %H:%M %Z}"
            notify(msg("serve.making_up", name=definition.name, time=time))
    return deployed


def _schedules(schedule: Schedule) -> list[PrefectSchedule]:
    timezone = schedule.timezone or "UTC"
    if schedule.interval is None:
        return [Cron(cron, timezone=timezone) for cron in for_prefect(str(schedule.cron))]
    # Counted from a fixed Monday midnight. From now, each restart would put off the next run.
    anchor = datetime(2024, 1, 1, tzinfo=ZoneInfo(timezone))
    return [Interval(timedelta(seconds=schedule.interval), anchor_date=anchor, timezone=timezone)]


async def recover(served: Collection[UUID]) -> None:
    """Free the deployments that a killed `serve` left taken, and pause all but those in `served`.

    Only for a server that has just started, where no run of ours can be under way.
    """
    ended = msg("serve.interrupted")
    ours = FlowFilter.model_validate({"name": {"any_": [FLOW_NAME]}})
    async with get_client() as client:
        for deployment in await _every(client.read_deployments, flow_filter=ours):
            if deployment.work_pool_name:
                continue
            unfinished = FlowRunFilter.model_validate(
                {"deployment_id": {"any_": [deployment.id]}, "state": _UNFINISHED}
            )
            for run in await _every(client.read_flow_runs, flow_run_filter=unfinished):
                await client.set_flow_run_state(run.id, Crashed(message=ended), force=True)
            # The count of taken slots is stored, but the lease that would free one is not.
            limit = deployment.global_concurrency_limit
            if limit and limit.active_slots:
                freed = GlobalConcurrencyLimitUpdate(active_slots=0)
                await client.update_global_concurrency_limit(limit.name, freed)
            if deployment.id not in served and not deployment.paused:
                await client.pause_deployment(deployment.id)


async def _every(read: Callable[..., Awaitable[list[Any]]], **filters: Any) -> list[Any]:
    """All pages of a list, read before any change can shift them."""
    found: list[Any] = []
    while page := await read(offset=len(found), **filters):
        found += page
    return found
