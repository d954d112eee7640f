"""One run in place of all that fell due while `serve` was down.

Prefect would drop them after a clean stop, and carry out every one after a kill.
"""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.server.schemas import schedules

_WAITING = {"type": {"any_": ["SCHEDULED"]}}


async def take_missed(client: PrefectClient, deployment: DeploymentResponse) -> datetime | None:
    """Delete the scheduled runs that are overdue. Gives when a run was first missed, if one was.

    `deployment` is as the last `serve` left it.
    """
    now = datetime.now(UTC)

    async def due(**filters: Any) -> list[FlowRun]:
        filters |= {"deployment_id": {"any_": [deployment.id]}}
        chosen = FlowRunFilter.model_validate(filters | {"expected_start_time": {"before_": now}})
        latest_first = FlowRunSort.EXPECTED_START_TIME_DESC
        runs = await client.read_flow_runs(flow_run_filter=chosen, sort=latest_first)
        return [run for run in runs if run.auto_scheduled and run.expected_start_time]

    missed: list[Any] = []
    while overdue := await due(state=_WAITING):
        for run in overdue:
            await client.delete_flow_run(run.id)
            missed.append(run.expected_start_time)
    # The server notes each time that `serve` asks it for work.
    served: list[Any] = [deployment.last_polled or deployment.created]
    served += [run.expected_start_time for run in await due()]
    for schedule in (one.schedule for one in deployment.schedules if one.active):
        # Only the server's class of the same name can tell a schedule's dates.
        own = getattr(schedules, type(schedule).__name__)(**schedule.model_dump())
        dates = await own.get_dates(n=2, start=max(served), end=now)
        missed += [date for date in dates if max(served) < date <= now]
    return min(missed, default=None)


async def make_up(client: PrefectClient, deployment: UUID, missed: datetime) -> None:
    """Ask for the run. It is asked for once, even if `serve` stops again before it starts."""
    name = f"make-up-{missed.astimezone(UTC):%Y%m%d-%H%M%S}"
    key = f"{deployment}-{name}"
    await client.create_flow_run_from_deployment(deployment, name=name, idempotency_key=key)
