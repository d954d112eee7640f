"""One run in place of all that fell due while `serve` was down.

Left to itself, Prefect would drop those runs after a clean stop, and carry out every one of them
after a kill. An index reads its source as it is now, so one run makes up for any number.
"""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.server.schemas import schedules as server_schedules

_WAITING = {"type": {"any_": ["SCHEDULED"]}}


async def clear_missed_runs(
    client: PrefectClient, deployment: DeploymentResponse
) -> datetime | None:
    """Delete a deployment's overdue runs, and say when a run was first missed, if one was.

    `deployment` must be as the last `serve` left it, with the schedules that it had then.
    """
    now = datetime.now(UTC)
    missed = await _delete_overdue_runs(client, deployment, now)
    # After a clean stop there are no such runs, since the schedules were paused.
    last_served = await _last_served(client, deployment, now)
    missed += await _first_due_dates(deployment, last_served, now)
    return min(missed, default=None)


async def request_make_up_run(client: PrefectClient, deployment_id: UUID, missed: datetime) -> None:
    """Ask for the run. It is asked for once, even if `serve` stops again before it starts."""
    name = f"make-up-{missed.astimezone(UTC):%Y%m%d-%H%M%S}"
    await client.create_flow_run_from_deployment(
        deployment_id, name=name, idempotency_key=f"{deployment_id}-{name}"
    )


async def _due_runs(
    client: PrefectClient, deployment: DeploymentResponse, now: datetime, **filters: Any
) -> dict[UUID, datetime]:
    """One page of the runs that a schedule has made due by now, latest first, with their times."""
    filters["deployment_id"] = {"any_": [deployment.id]}
    filters["expected_start_time"] = {"before_": now}
    runs = await client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(filters),
        sort=FlowRunSort.EXPECTED_START_TIME_DESC,
    )
    return {
        run.id: run.expected_start_time
        for run in runs
        if run.auto_scheduled and run.expected_start_time
    }


async def _delete_overdue_runs(
    client: PrefectClient, deployment: DeploymentResponse, now: datetime
) -> list[datetime]:
    """Delete the scheduled runs that are still waiting, and give the times when they were due."""
    due_times: list[datetime] = []
    while True:
        overdue = await _due_runs(client, deployment, now, state=_WAITING)
        if not overdue:
            return due_times
        for run_id in overdue:
            await client.delete_flow_run(run_id)
        due_times += overdue.values()


async def _last_served(
    client: PrefectClient, deployment: DeploymentResponse, now: datetime
) -> datetime:
    """The time up to which the schedules were kept. The server notes each request for work."""
    last_polled: Any = deployment.last_polled or deployment.created
    carried_out = await _due_runs(client, deployment, now)
    latest: datetime = max([last_polled, *carried_out.values()])
    return latest


async def _first_due_dates(
    deployment: DeploymentResponse, after: datetime, until: datetime
) -> list[datetime]:
    """The first dates of each active schedule within a stretch of time."""
    due_dates = []
    for entry in deployment.schedules:
        if not entry.active:
            continue
        # Only the server's class of the same name can tell a schedule's dates.
        server_class = getattr(server_schedules, type(entry.schedule).__name__)
        schedule = server_class(**entry.schedule.model_dump())
        # Two, because the first may be the start itself.
        dates = await schedule.get_dates(n=2, start=after, end=until)
        due_dates += [date for date in dates if after < date <= until]
    return due_dates
