"""The events that a flow run sends, for automations and for other flows."""

from typing import Any

from prefect.client.schemas.objects import FlowRun, State
from prefect.events import emit_event

from eigenindex.report.summary import Summary


def announce_publication(summary: Summary) -> None:
    """Send the event on which downstream flows run."""
    resource = {
        "prefect.resource.id": f"eigenindex.{summary.name}",
        "prefect.resource.name": summary.name,
    }
    payload = {"name": summary.name, "run_id": summary.run_id}
    emit_event("eigenindex.published", resource=resource, payload=payload)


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
