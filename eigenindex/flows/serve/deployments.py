"""Making a Prefect deployment of a definition, with its schedule and its trigger."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect.client.orchestration import get_client
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import DeploymentApplyError
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType

from eigenindex.errors import refusal
from eigenindex.flows.artifacts import as_markdown
from eigenindex.flows.index import run_index
from eigenindex.flows.names import FLOW_NAME, deployment_name
from eigenindex.flows.serve.making_up import clear_missed_runs, request_make_up_run
from eigenindex.flows.wording import wording
from eigenindex.messages import msg
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.cron import for_prefect

# Intervals count from this Monday's midnight. Counted from now, each restart would put off a run.
_INTERVALS_BEGIN = datetime(2024, 1, 1)


def full_name(definition: Definition) -> str:
    """The name of an index's deployment, as `prefect deployment run` takes it."""
    return f"{FLOW_NAME}/{deployment_name(definition.name)}"


async def deploy(runner: Runner, definition: Definition, notify: Callable[[str], None]) -> UUID:
    """Create an index's deployment or bring it into line, and make up for any runs that it missed.

    Returns:
        The deployment's id. The `runner` will carry out its runs.

    Raises:
        InputError: If Prefect refuses the schedule, or a work pool has a deployment of this name.
    """
    earlier = await _earlier_deployment(definition)
    if earlier and earlier.work_pool_name:
        raise refusal(
            "serve.on_work_pool",
            file=definition.path.name,
            name=full_name(definition),
            pool=earlier.work_pool_name,
        )
    deployment_id = await _add_to_runner(runner, definition)
    if earlier is None:
        return deployment_id

    async with get_client() as client:
        missed = await clear_missed_runs(client, earlier)
        if missed and definition.schedule:
            await request_make_up_run(client, deployment_id, missed)
            notify(msg("serve.making_up", name=definition.name, time=f"{missed:%Y-%m-%d %H:%M %Z}"))
    return deployment_id


async def _earlier_deployment(definition: Definition) -> DeploymentResponse | None:
    try:
        async with get_client() as client:
            return await client.read_deployment_by_name(full_name(definition))
    except ObjectNotFound:
        return None


async def _add_to_runner(runner: Runner, definition: Definition) -> UUID:
    word = wording(definition)
    try:
        return await runner.aadd_flow(
            run_index,
            name=deployment_name(definition.name),
            description=as_markdown(word(msg("ui.deployment", name=definition.name))),
            tags=[definition.name],
            parameters={"definition": str(definition.path)},
            schedules=_schedules(definition),
            triggers=_triggers(definition),
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
            # The server would refuse `components=2`, as a number. The flow checks for itself.
            enforce_parameter_schema=False,
        )
    except (ValueError, OverflowError, DeploymentApplyError) as error:
        raise refusal("serve.bad_schedule", file=definition.path.name, why=str(error)) from None


def _schedules(definition: Definition) -> list[Schedule]:
    """A definition's schedule as Prefect's. One cron expression may take several."""
    schedule = definition.schedule
    if schedule is None:
        return []
    timezone = schedule.timezone or "UTC"
    if schedule.interval is None:
        return [Cron(cron, timezone=timezone) for cron in for_prefect(str(schedule.cron))]
    anchor = _INTERVALS_BEGIN.replace(tzinfo=ZoneInfo(timezone))
    return [Interval(timedelta(seconds=schedule.interval), anchor_date=anchor, timezone=timezone)]


def _triggers(definition: Definition) -> list[Any]:
    trigger = definition.trigger
    if trigger is None:
        return []
    match = {}
    if trigger.resource:
        match["prefect.resource.id"] = trigger.resource
    return [DeploymentEventTrigger(expect={trigger.event}, match=match)]
