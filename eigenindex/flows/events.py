"""The events that we send to a Prefect server, for automations and for downstream flows.

The names and payloads are documented in docs/scheduling.md, and users' triggers depend on them.
"""

from collections.abc import Callable
from typing import Any

from prefect.client.schemas.objects import FlowRun, State
from prefect.events import emit_event

from eigenindex.errors import EigenindexError
from eigenindex.flows.output import quiet_console, require_server
from eigenindex.messages import joined, msg


def announce_publication(index_name: str, run_id: int | None) -> None:
    """Say that a run has become an index's current one. Downstream flows start on this event."""
    payload = {"name": index_name, "run_id": run_id}
    emit_event("eigenindex.published", resource=_index_resource(index_name), payload=payload)


def announce_rollback(
    index_name: str, *, undone: int, current: int, notify: Callable[[str], None]
) -> None:
    """Send a rollback's events, so that downstream flows do not stay on the run that was undone.

    The rollback is done by now, so a server that cannot be reached is only reported to `notify`.
    """
    with quiet_console():
        try:
            require_server(msg("server.run_without"))
        except EigenindexError as error:
            notify(joined(msg("server.rollback_unannounced", run=current), *error.problems))
            return
        payload = {"name": index_name, "run_id": current, "from_run_id": undone}
        emit_event("eigenindex.rolled-back", resource=_index_resource(index_name), payload=payload)
        announce_publication(index_name, current)


def _index_resource(index_name: str) -> dict[str, str]:
    return {"prefect.resource.id": f"eigenindex.{index_name}", "prefect.resource.name": index_name}


def announce_end(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Send Prefect's usual event for a final state that has a name of ours. This is a flow's hook.

    Prefect names a state's event after the state's name, not its type, so an alert on
    ``prefect.flow-run.Failed`` would never hear of a run that ends as Held.
    """
    usual_name = state.type.value.title()
    if state.name == usual_name:
        return
    resource = {
        "prefect.resource.id": f"prefect.flow-run.{flow_run.id}",
        "prefect.resource.name": flow_run.name,
        "prefect.state-type": state.type.value,
        "prefect.state-name": str(state.name),
    }
    related = [_related("flow", flow_run.flow_id) | {"prefect.resource.name": flow.name}]
    if flow_run.deployment_id:
        related.append(_related("deployment", flow_run.deployment_id))
    related += [_related("tag", tag) for tag in flow_run.tags]
    emit_event(f"prefect.flow-run.{usual_name}", resource=resource, related=related)


def _related(role: str, identifier: object) -> dict[str, str]:
    """A resource that an event is related to, as Prefect's own events name it."""
    return {"prefect.resource.id": f"prefect.{role}.{identifier}", "prefect.resource.role": role}
