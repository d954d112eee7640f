"""Making a held run count as a failure for alerts."""

from typing import Any

from prefect.client.schemas.objects import FlowRun, State
from prefect.events import emit_event

HELD = "Held"


def announce_hold(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Send the event that failure alerts wait for.

    Prefect names a state's event after the state's name, not its type, so an alert on
    ``prefect.flow-run.Failed`` would never hear of a held run.
    """
    if state.name != HELD:
        return
    related = [
        {
            "prefect.resource.id": f"prefect.flow.{flow_run.flow_id}",
            "prefect.resource.role": "flow",
            "prefect.resource.name": flow.name,
        }
    ]
    if flow_run.deployment_id:
        deployment = f"prefect.deployment.{flow_run.deployment_id}"
        related.append({"prefect.resource.id": deployment, "prefect.resource.role": "deployment"})
    resource = {
        "prefect.resource.id": f"prefect.flow-run.{flow_run.id}",
        "prefect.resource.name": flow_run.name,
        "prefect.state-type": state.type.value,
        "prefect.state-name": HELD,
    }
    emit_event("prefect.flow-run.Failed", resource=resource, related=related)
