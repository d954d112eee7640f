"""The flow that runs one index."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, cast

import httpx
from prefect import flow, get_run_logger
from prefect.artifacts import Artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed
from pydantic import BeforeValidator, Field

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.flows.alerts import HELD, announce_hold
from eigenindex.flows.artifacts import fault_artifact, summary_artifacts
from eigenindex.flows.connection import lost_server, require_server
from eigenindex.flows.logs import quiet_console, trim_run_logs
from eigenindex.flows.names import FLOW_NAME, deployment_name
from eigenindex.messages import msg
from eigenindex.pca_ops.weightings import WEIGHTINGS
from eigenindex.report.summary import Summary
from eigenindex.schemas.definition.fields import one_of
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.tasks.as_prefect import PrefectRunner
from eigenindex.tasks.order import run_definition
from eigenindex.tasks.recall import RunOptions
from eigenindex.tasks.runner import Runner
from eigenindex.version import VERSION


def _shown(title: str, description: str) -> Any:
    # Prefect replaces a field's own title with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title})


# The form shows a union as tabs, so these are text, and a path or a number is turned into text.
_AS_TEXT = BeforeValidator(lambda value: "" if value is None else str(value).strip())

DefinitionFile = Annotated[
    str, _AS_TEXT, _shown("Definition", "The index's YAML file, on the machine that runs it.")
]
Force = Annotated[bool, _shown("Force", "Publish even if the input has not changed.")]
Refit = Annotated[bool, _shown("Refit", "Fit the model of a frozen index, the first time or anew.")]
Accept = Annotated[
    bool, _shown("Accept", "Publish past the reasons of the last hold. They are recorded.")
]
OtherMethod = Annotated[
    str,
    one_of({"": None} | WEIGHTINGS),
    _AS_TEXT,
    _shown("Preview with method", "Empty means as defined. A preview is not published."),
]
OtherComponents = Annotated[
    str,
    _AS_TEXT,
    _shown(
        "Preview with components",
        "A share of variance (0.85), a count (3), kaiser, parallel or bartlett. "
        "Empty means as defined. A preview is not published.",
    ),
]


@dataclass
class _Caller:
    """What `run_as_flow` and its flow share, without it showing as a parameter."""

    watcher: Runner | None = None
    outcome: Summary | EigenindexError | None = None


_caller: ContextVar[_Caller] = ContextVar("caller")


@flow(name=FLOW_NAME, version=VERSION, retries=0, on_failure=[announce_hold])
def run_index(
    definition: DefinitionFile,
    force: Force = False,
    refit: Refit = False,
    accept: Accept = False,
    method: OtherMethod = "",
    components: OtherComponents = "",
) -> Summary:
    """Rank the rows of a table of indicators, and publish the ranking."""
    overrides = {k: v for k, v in {"method": method, "components": components}.items() if v}
    options = RunOptions(force=force, refit=refit, accept=accept, preview=bool(overrides))
    # Prefect unwraps a returned state: the caller gets the summary, or has the error raised.
    return cast(Summary, _final_state(definition, overrides, options))


def _final_state(definition: str, overrides: dict[str, str], options: RunOptions) -> State[Any]:
    # Apart from the flow, which `serve` pickles with its globals: a ContextVar cannot be pickled.
    caller = _caller.get(_Caller())
    trim_run_logs()
    name = Path(definition).stem
    try:
        loaded = load_definition(definition, overrides)
        name = loaded.name
        caller.outcome = summary = run_definition(loaded, options, PrefectRunner(caller.watcher))
    except (EigenindexError, OSError) as fault:
        error = fault if isinstance(fault, EigenindexError) else EigenindexError(str(fault))
        caller.outcome = error
        _leave([fault_artifact(name, error)])
        state = HELD if isinstance(error, HeldError) else "Failed"
        return Failed(name=state, message=str(error), data=error)
    for level, message in summary.notices:
        if level == "warning":
            get_run_logger().warning("%s", message)
    _leave(summary_artifacts(summary))
    return Completed(message=summary.headline, data=summary)


def _leave(artifacts: Iterable[Artifact]) -> None:
    """Store artifacts. The run's outcome is settled, so a failure here must not change it."""
    try:
        for artifact in artifacts:
            artifact.create()
    except Exception:
        get_run_logger().warning("Some artifacts could not be stored.", exc_info=True)


def run_as_flow(
    definition: str | Path,
    *,
    force: bool = False,
    refit: bool = False,
    accept: bool = False,
    watcher: Runner | None = None,
) -> Summary:
    """Run an index as a flow run on the configured server, with the errors of a plain run."""
    caller = _Caller(watcher)
    path = Path(definition).expanduser().absolute()
    # With no deployment, only its name tells the UI and alerts which index this run was.
    name = deployment_name(f"{path.stem}-{datetime.now():%Y%m%d-%H%M%S}")
    named = run_index.with_options(flow_run_name=name)
    token = _caller.set(caller)
    try:
        with quiet_console():
            require_server(msg("run without Prefect"))
            return named(str(path), force=force, refit=refit, accept=accept)
    except httpx.HTTPError as error:
        lost = lost_server(error)
        if caller.outcome is None:
            raise lost from None
        # The exit code tells what became of the ranking, whatever became of the server.
        if watcher:
            watcher.notify(f"The run's end was not recorded. {lost}")
        if isinstance(caller.outcome, EigenindexError):
            raise caller.outcome from None
        return caller.outcome
    finally:
        _caller.reset(token)
