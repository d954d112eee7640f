"""One deployment for each definition."""

from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect.client.orchestration import get_client
from prefect.deployments.runner import DeploymentApplyError
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.schedules import Schedule as PrefectSchedule
from prefect.types.entrypoint import EntrypointType

from eigenindex.errors import refusal
from eigenindex.flows.artifacts import as_text
from eigenindex.flows.index import run_index
from eigenindex.flows.names import deployment_name
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import Schedule, Trigger


def full_name(definition: Definition) -> str:
    """The deployment as `prefect deployment run` names it."""
    return f"{run_index.name}/{deployment_name(definition.name)}"


async def deploy(runner: Runner, definition: Definition) -> UUID:
    """Create the deployment, or bring it into line with the definition."""
    await _refuse_a_workers_deployment(definition)
    try:
        return await runner.aadd_flow(
            run_index,
            name=deployment_name(definition.name),
            description=as_text(f"Ranks the index '{definition.name}'."),
            parameters={"definition": str(definition.path)},
            schedules=[_schedule(definition.schedule)] if definition.schedule else [],
            triggers=[_trigger(definition.trigger)] if definition.trigger else [],
            concurrency_limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
            # The server would refuse `components=2`, as a number. The flow checks for itself.
            enforce_parameter_schema=False,
        )
    except (ValueError, OverflowError, DeploymentApplyError) as error:
        raise refusal(
            "{file}: Prefect refuses its `schedule` or `trigger`: {why}",
            file=definition.path.name,
            why=str(error),
        ) from None


async def _refuse_a_workers_deployment(definition: Definition) -> None:
    async with get_client() as client:
        try:
            existing = await client.read_deployment_by_name(full_name(definition))
        except ObjectNotFound:
            return
    if existing.work_pool_name:
        raise refusal(
            "{file}: the deployment '{name}' already runs on the work pool '{pool}'. Delete it "
            "there, or change `name`.",
            file=definition.path.name,
            name=full_name(definition),
            pool=existing.work_pool_name,
        )


def _schedule(schedule: Schedule) -> PrefectSchedule:
    timezone = schedule.timezone or "UTC"
    if schedule.interval is None:
        return Cron(str(schedule.cron), timezone=timezone)
    # Counted from a fixed Monday midnight. From now, each restart would put off the next run.
    anchor = datetime(2024, 1, 1, tzinfo=ZoneInfo(timezone))
    return Interval(timedelta(seconds=schedule.interval), anchor_date=anchor, timezone=timezone)


def _trigger(trigger: Trigger) -> DeploymentEventTrigger:
    match = {"prefect.resource.id": trigger.resource} if trigger.resource else {}
    return DeploymentEventTrigger.model_validate({"expect": {trigger.event}, "match": match})
