"""The flow that runs one index."""

from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import httpx
from prefect import flow, get_run_logger
from prefect.artifacts import Artifact
from prefect.runtime import flow_run
from prefect.states import Completed, Failed
from pydantic import BeforeValidator, Field

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.flows.artifacts import fault_artifact, summary_artifacts
from eigenindex.flows.connection import lost_server, require_server
from eigenindex.flows.logs import hide_tracebacks_of_known_faults, quiet_console
from eigenindex.flows.names import deployment_name
from eigenindex.pipeline.run import Options, run_pipeline
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.summary import Summary
from eigenindex.schemas.loading import load_definition
from eigenindex.schemas.settings import Method
from eigenindex.tasks.runner import PrefectRunner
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
Refit = Annotated[bool, _shown("Refit", "Replace a frozen model with one fitted now.")]
Accept = Annotated[
    bool, _shown("Accept", "Publish a run that a gate would hold. The reasons are recorded.")
]
OtherMethod = Annotated[
    Literal["", Method],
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


def _run_name() -> str:
    stem = Path(str(flow_run.get_parameters().get("definition"))).stem
    return deployment_name(f"{stem}-{datetime.now():%Y%m%d-%H%M%S}")


@flow(name="eigenindex", version=VERSION, flow_run_name=_run_name, retries=0)
def run_index(
    definition: DefinitionFile,
    force: Force = False,
    refit: Refit = False,
    accept: Accept = False,
    method: OtherMethod = "",
    components: OtherComponents = "",
) -> Summary:
    """Rank the rows of a table of indicators, and publish the ranking."""
    hide_tracebacks_of_known_faults()
    caller = _caller.get(_Caller())
    overrides = {k: v for k, v in {"method": method, "components": components}.items() if v}
    options = Options(force=force, refit=refit, accept=accept, preview=bool(overrides))
    name = Path(definition).stem
    # Prefect unwraps a returned state: the caller gets the summary, or has the error raised.
    try:
        loaded = load_definition(definition, overrides)
        name = loaded.name
        caller.outcome = summary = run_pipeline(loaded, options, PrefectRunner(caller.watcher))
    except (EigenindexError, OSError) as fault:
        error = fault if isinstance(fault, EigenindexError) else EigenindexError(str(fault))
        caller.outcome = error
        _leave([fault_artifact(name, error)])
        state = "Held" if isinstance(error, HeldError) else "Failed"
        return cast(Summary, Failed(name=state, message=str(error), data=error))
    for level, message in summary.notices:
        if level == "warning":
            get_run_logger().warning("%s", message)
    _leave(summary_artifacts(summary))
    return cast(Summary, Completed(message=summary.headline, data=summary))


def _leave(artifacts: list[Artifact]) -> None:
    """Store artifacts. The run's outcome is settled, so a failure here must not change it."""
    try:
        for artifact in artifacts:
            artifact.create()
    except httpx.HTTPError as error:
        get_run_logger().warning("The artifacts could not be stored: %s", error)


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
    path = str(Path(definition).expanduser().absolute())
    token = _caller.set(caller)
    try:
        with quiet_console():
            require_server("run without Prefect")
            return run_index(path, force=force, refit=refit, accept=accept)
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
