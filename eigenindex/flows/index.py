"""The flow that runs one index, and the way in which the command line calls it.

Deployments name `run_index` as their entrypoint, and users call it as a subflow. Its parameters are
the form in the Prefect UI. What happens within a flow run is in `execution`.
"""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, cast

import httpx
from prefect import flow
from pydantic import BeforeValidator, Field

from eigenindex.discreet_errors import UnexpectedError
from eigenindex.errors import EigenindexError
from eigenindex.flows.events import announce_end
from eigenindex.flows.execution import Caller, called_by, execute
from eigenindex.flows.names import FLOW_NAME, deployment_name
from eigenindex.flows.output import lost_server, quiet_console, require_server
from eigenindex.messages import joined, msg
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.runner import Runner
from eigenindex.report.summary import Summary
from eigenindex.schemas.definition.fields import one_of
from eigenindex.version import VERSION


def _form_field(title: str, description: str) -> Any:
    """How the UI's form shows a parameter."""
    # Prefect replaces a field's own title with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title})


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return str(value).strip()


# The form shows a union as tabs, so some parameters are text, and a path or a number becomes text.
_AS_TEXT = BeforeValidator(_as_text)
_ABOUT_PREVIEW = "Empty means as defined. A preview is not published."
_ABOUT_COMPONENTS = "A share of variance (0.85), a count (3), kaiser, parallel or bartlett. "


# The UI shows the flow's docstring to the people who start it.
@flow(
    name=FLOW_NAME,
    version=VERSION,
    retries=0,
    on_completion=[announce_end],
    on_failure=[announce_end],
)
def run_index(
    definition: Annotated[
        str,
        _AS_TEXT,
        _form_field("Definition", "The index's YAML file, on the machine that runs it."),
    ],
    force: Annotated[
        bool, _form_field("Force", "Publish even if the input has not changed.")
    ] = False,
    refit: Annotated[
        bool, _form_field("Refit", "Fit the model of a frozen index, the first time or anew.")
    ] = False,
    accept: Annotated[
        bool, _form_field("Accept", "Publish past the reasons of the last hold. They are recorded.")
    ] = False,
    method: Annotated[
        str,
        one_of({"": None} | WEIGHTINGS),
        _AS_TEXT,
        _form_field("Preview with method", _ABOUT_PREVIEW),
    ] = "",
    components: Annotated[
        str, _AS_TEXT, _form_field("Preview with components", _ABOUT_COMPONENTS + _ABOUT_PREVIEW)
    ] = "",
    start: Annotated[
        bool, _form_field("Start", "Begin a ledger where there are no results yet.")
    ] = False,
) -> Summary:
    """Rank the rows of a table of indicators, and publish the ranking."""
    to_try = {"method": method, "components": components}
    overrides = {key: value for key, value in to_try.items() if value}
    options = RunOptions(
        force=force, refit=refit, accept=accept, start=start, preview=bool(overrides)
    )
    # Prefect unwraps a returned state: the caller gets the summary, or has the error raised.
    return cast(Summary, execute(definition, overrides, options))


def run_as_flow(definition: str | Path, watcher: Runner | None = None, **switches: bool) -> Summary:
    """Run an index as a flow run on the configured server, with the outcome of a plain run.

    Unlike the flow's own summary and errors, those of this function have the values of rows. They
    tell what became of the ranking even if the server fails meanwhile.

    Args:
        definition: The definition's file.
        watcher: A runner that is told of the stages and messages, such as the terminal's.
        **switches: The flow's `force`, `refit`, `accept` and `start`.

    Raises:
        EigenindexError: As a plain run does, or if the server cannot be used.
    """
    caller = Caller(watcher)
    try:
        _call_flow(Path(definition).expanduser().absolute(), caller, switches)
    except httpx.HTTPError as error:
        lost = lost_server(error)
        if caller.outcome is None or isinstance(caller.outcome, httpx.HTTPError):
            raise lost from None
        if watcher:
            watcher.notify(joined(msg("server.end_unrecorded"), *lost.problems))
    except (EigenindexError, UnexpectedError):
        if isinstance(caller.outcome, httpx.HTTPError):
            raise lost_server(caller.outcome) from None
        # Otherwise this error only stands for the whole one, which is raised below.
        if not isinstance(caller.outcome, BaseException):
            raise
    if isinstance(caller.outcome, BaseException):
        raise caller.outcome
    return cast(Summary, caller.outcome)


def _call_flow(definition: Path, caller: Caller, switches: dict[str, bool]) -> None:
    """Call the flow, which leaves its outcome with the `caller`."""
    # With no deployment, only its name tells the UI and alerts which index this run was.
    run_name = deployment_name(f"{definition.stem}-{datetime.now():%Y%m%d-%H%M%S}")
    named_flow: Any = run_index.with_options(flow_run_name=run_name)
    with called_by(caller), quiet_console():
        require_server(msg("server.run_without"))
        named_flow(str(definition), **switches)
