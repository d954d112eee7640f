"""The events that a flow run sends, for automations and for other flows."""

from collections.abc import Callable
from typing import Any

from prefect.client.schemas.objects import FlowRun, State
from prefect.events import emit_event

from eigenindex.errors import EigenindexError
from eigenindex.flows.output import quiet_console, require_server
from eigenindex.messages import joined, msg


def announce_publication(index: str, run_id: int | None) -> None:
    """Send the event on which downstream flows run."""
    payload = {"name": index, "run_id": run_id}
    emit_event("eigenindex.published", resource=_resource(index), payload=payload)


def announce_rollback(index: str, undone: int, current: int, notify: Callable[[str], None]) -> None:
    """Send a rollback's events, so that downstream flows do not stay on the run that was undone.

    The rollback is done by now, so a server that cannot be reached is only reported.
    """
    with quiet_console():
        try:
            require_server(msg("server.run_without"))
        except EigenindexError as error:
            notify(joined(msg("server.rollback_unannounced", run=current), *error.problems))
            return
        payload = {"name": index, "run_id": current, "from_run_id": undone}
        emit_event("eigenindex.rolled-back", resource=_resource(index), payload=payload)
        announce_publication(index, current)


def _resource(index: str) -> dict[str, str]:
    return {"prefect.resource.id": f"eigenindex.{index}", "prefect.resource.name": index}


def announce_end(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Send the usual event for a state that has a name of ours.

    Prefect names a state's event after the state's name, not its type, so an alert on
    ``prefect.flow-run.Failed`` would never hear of a held run.
    """
    if state.name == (usual := state.type.value.title()):
        return
    of = {"flow": flow_run.flow_id, "deployment": flow_run.deployment_id}
    related = [
        {"prefect.resource.id": f"prefect.{role}.{of[role]}", "prefect.resource.role": role}
        for role in filter(of.get, of)
    ]
    related[0]["prefect.resource.name"] = flow.name
    related += [
        {"prefect.resource.id": f"prefect.tag.{tag}", "prefect.resource.role": "tag"}
        for tag in flow_run.tags
    ]
    resource = {
        "prefect.resource.id": f"prefect.flow-run.{flow_run.id}",
        "prefect.resource.name": flow_run.name,
        "prefect.state-type": state.type.value,
        "prefect.state-name": str(state.name),
    }
    emit_event(f"prefect.flow-run.{usual}", resource=resource, related=related)
