"""Clearing up, on the local server, after a `serve` that was killed or served other indices."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import TypeVar
from uuid import UUID

from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.states import Crashed

from eigenindex.flows.names import FLOW_NAME
from eigenindex.messages import msg

T = TypeVar("T")


async def recover(served: Collection[UUID]) -> None:
    """Free the deployments in `served`, and pause those that nothing will run.

    Only for a server that has just started, where no run of ours can be under way.
    """
    ours = FlowFilter.model_validate({"name": {"any_": [FLOW_NAME]}})
    async with get_client() as client:
        for deployment in await _every(partial(client.read_deployments, flow_filter=ours)):
            if deployment.work_pool_name:
                continue
            await _end_interrupted_runs(client, deployment.id)
            # The count of taken slots is stored, but the lease that would free one is not.
            limit = deployment.global_concurrency_limit
            if limit and limit.active_slots:
                freed = GlobalConcurrencyLimitUpdate(active_slots=0)
                await client.update_global_concurrency_limit(limit.name, freed)
            if deployment.id not in served and not deployment.paused:
                await client.pause_deployment(deployment.id)


async def _every(read: Callable[..., Awaitable[list[T]]]) -> list[T]:
    """All pages of a list, read before any change can shift them."""
    found: list[T] = []
    while page := await read(offset=len(found)):
        found += page
    return found


async def _end_interrupted_runs(client: PrefectClient, deployment: UUID) -> None:
    unfinished = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    for run in await _every(partial(client.read_flow_runs, flow_run_filter=unfinished)):
        message = msg("`eigenindex serve` ended while this run was under way.")
        await client.set_flow_run_state(run.id, Crashed(message=message), force=True)
