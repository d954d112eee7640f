"""Putting our own server in order after `serve` was killed, or the power failed.

The server then still has runs that look under way, and they hold their deployment's only slot, so
no new run of that index could start.
"""

from collections.abc import Awaitable, Callable, Collection
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.client.schemas.responses import DeploymentResponse
from prefect.states import Crashed

from eigenindex.flows.names import FLOW_NAME
from eigenindex.messages import msg

_UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


async def recover(served: Collection[UUID]) -> None:
    """Free the deployments that a killed `serve` left taken, and pause all but those in `served`.

    This is only for a server that has just started, where no run of ours can be under way.
    Deployments of a work pool are someone else's, and are left alone.
    """
    of_our_flow = FlowFilter.model_validate({"name": {"any_": [FLOW_NAME]}})
    async with get_client() as client:
        for deployment in await _all_pages(client.read_deployments, flow_filter=of_our_flow):
            if deployment.work_pool_name:
                continue
            await _free_deployment(client, deployment)
            if deployment.id not in served and not deployment.paused:
                await client.pause_deployment(deployment.id)


async def _free_deployment(client: PrefectClient, deployment: DeploymentResponse) -> None:
    """Mark a deployment's unfinished runs as crashed, and give back their slots."""
    unfinished = FlowRunFilter.model_validate(
        {"deployment_id": {"any_": [deployment.id]}, "state": _UNFINISHED}
    )
    for run in await _all_pages(client.read_flow_runs, flow_run_filter=unfinished):
        crashed: State[Any] = Crashed(message=msg("serve.interrupted"))
        await client.set_flow_run_state(run.id, crashed, force=True)
    # The count of taken slots is stored, but the lease that would free one is not.
    limit = deployment.global_concurrency_limit
    if limit and limit.active_slots:
        freed = GlobalConcurrencyLimitUpdate(active_slots=0)
        await client.update_global_concurrency_limit(limit.name, freed)


async def _all_pages(read: Callable[..., Awaitable[list[Any]]], **filters: Any) -> list[Any]:
    """The whole of a list that the server gives in pages, read before any change can shift them."""
    items: list[Any] = []
    while True:
        page = await read(offset=len(items), **filters)
        if not page:
            return items
        items += page
