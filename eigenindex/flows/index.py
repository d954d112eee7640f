"""The flow that runs one index."""

import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, cast

import httpx
from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed
from pydantic import BeforeValidator, Field

from eigenindex.discreet_errors import FAULTS, UnexpectedError, as_ours, discreet_error
from eigenindex.errors import EigenindexError, HeldError, InputError, redacted
from eigenindex.flows.artifacts import fault_artifact, leave, summary_artifacts
from eigenindex.flows.discreet_summary import discreet_summary
from eigenindex.flows.events import announce_end, announce_publication
from eigenindex.flows.names import FLOW_NAME, HELD, deployment_name
from eigenindex.flows.output import lost_server, quiet_console, require_server, trim_run_logs
from eigenindex.flows.retries import spent_switches
from eigenindex.flows.temporary_folders import require_lasting_results
from eigenindex.flows.wording import Wording, wording
from eigenindex.messages import Message, joined, listed, msg
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.pipeline.history import RunOptions
from eigenindex.pipeline.order import run_definition
from eigenindex.pipeline.runner import Runner
from eigenindex.report.summary import Summary
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.fields import one_of
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.tasks.stages import PrefectRunner
from eigenindex.version import VERSION

# The name of the state in which a run ends that published nothing, though nothing went wrong.
_STATES = {"unchanged": "Unchanged", "rolled_back": "Unchanged", "preview": "Preview"}


def _shown(title: str, description: str) -> Any:
    # Prefect replaces a field's own title with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title})


# The form shows a union as tabs, so these are text, and a path or a number is turned into text.
_AS_TEXT = BeforeValidator(lambda value: "" if value is None else str(value).strip())
_PREVIEW = "Empty means as defined. A preview is not published."
_COMPONENTS = "A share of variance (0.85), a count (3), kaiser, parallel or bartlett. "


@dataclass
class _Caller:
    """What `run_as_flow` and its flow share, without it showing as a parameter.

    The outcome here is whole. What the flow itself returns or raises has no values of rows.
    """

    watcher: Runner | None = None
    outcome: Summary | BaseException | None = None


_caller: ContextVar[_Caller] = ContextVar("caller")


@flow(
    name=FLOW_NAME,
    version=VERSION,
    retries=0,
    on_completion=[announce_end],
    on_failure=[announce_end],
)
def run_index(
    definition: Annotated[
        str, _AS_TEXT, _shown("Definition", "The index's YAML file, on the machine that runs it.")
    ],
    force: Annotated[bool, _shown("Force", "Publish even if the input has not changed.")] = False,
    refit: Annotated[
        bool, _shown("Refit", "Fit the model of a frozen index, the first time or anew.")
    ] = False,
    accept: Annotated[
        bool, _shown("Accept", "Publish past the reasons of the last hold. They are recorded.")
    ] = False,
    method: Annotated[
        str, one_of({"": None} | WEIGHTINGS), _AS_TEXT, _shown("Preview with method", _PREVIEW)
    ] = "",
    components: Annotated[
        str, _AS_TEXT, _shown("Preview with components", _COMPONENTS + _PREVIEW)
    ] = "",
    start: Annotated[
        bool, _shown("Start", "Begin a ledger where there are no results yet.")
    ] = False,
) -> Summary:
    """Rank the rows of a table of indicators, and publish the ranking."""
    overrides = {k: v for k, v in {"method": method, "components": components}.items() if v}
    options = RunOptions(
        force=force, refit=refit, accept=accept, start=start, preview=bool(overrides)
    )
    # Prefect unwraps a returned state: the caller gets the summary, or has the error raised.
    return cast(Summary, _final_state(definition, overrides, options))


def _final_state(definition: str, overrides: dict[str, str], options: RunOptions) -> State[Any]:
    # Apart from the flow, which `serve` pickles with its globals: a ContextVar cannot be pickled.
    caller = _caller.get(_Caller())
    trim_run_logs()
    name = Path(definition).stem
    word = wording()
    tried = ""
    spent = None
    try:
        loaded = load_definition(definition)
        name = loaded.name
        word = wording(loaded)
        _tag_run(name)
        if overrides:
            settings = listed(f"{key}: {value}" for key, value in overrides.items())
            tried = msg("preview.tried", settings=settings)
            loaded = _overridden(definition, overrides)
        if options.publishing:
            require_lasting_results(loaded)
        runner = PrefectRunner(caller.watcher, word)
        spent = spent_switches(loaded, options, runner.notify)
        if spent:
            runner.notify(spent)
            options = RunOptions()
        summary = _run_discreetly(loaded, options, runner, caller)
    except (EigenindexError, OSError) as fault:
        error = fault if isinstance(fault, EigenindexError) else as_ours(fault)
        caller.outcome = caller.outcome or error
        if tried or spent:
            error = type(error)(joined(tried, spent, error.problems[0]), *error.problems[1:])
        leave([fault_artifact(name, error, word, options.preview)])
        state = HELD if isinstance(error, HeldError) else "Failed"
        return Failed(name=state, message=word.fault(error), data=error)
    if summary.status == "published":
        announce_publication(summary.name, summary.run_id)
    for level, message in summary.notices:
        if level == "warning":
            get_run_logger().warning("%s", word(message))
    leave(summary_artifacts(summary, word, tried))
    state = _STATES.get(summary.status, "Completed")
    return Completed(name=state, message=word(joined(tried, spent, summary.headline)), data=summary)


def _run_discreetly(
    definition: Definition, options: RunOptions, runner: Runner, caller: _Caller
) -> Summary:
    """Run the index. Nothing that this returns or raises holds a row's value.

    Prefect sends its server the text of an exception, also from a flow that has called this one.
    """
    try:
        caller.outcome = run_definition(definition, options, runner)
        return discreet_summary(caller.outcome)
    except FAULTS as fault:
        caller.outcome = as_ours(fault) if isinstance(fault, OSError) else fault
        shown = discreet_error(fault)
        if not caller.watcher and str(shown) != str(caller.outcome):
            _tell_terminal(caller.outcome, wording(definition))
    # Raised out here, so that Python does not chain it to the fault.
    raise shown


def _tell_terminal(fault: BaseException, word: Wording) -> None:
    """Show a whole fault where `serve` or the worker runs. Prefect may log a `print`."""
    if isinstance(fault, EigenindexError):
        sys.stderr.write(word.fault(fault) + "\n")
    else:
        sys.stderr.write(redacted("".join(traceback.format_exception(fault))))


def _overridden(path: str, overrides: dict[str, str]) -> Definition:
    """A definition that is sound by itself, so that any problem is the parameters' own."""
    try:
        return load_definition(path, overrides)
    except InputError as error:
        inner = [
            one.facts.get("problem", one) if isinstance(one, Message) else one
            for one in error.problems
        ]
        raise InputError(*(msg("preview.bad_parameter", problem=one) for one in inner)) from None


def _tag_run(index: str) -> None:
    """Tag the flow run with its index, however it was started."""
    context = FlowRunContext.get()
    if context and (run := context.flow_run) and index not in run.tags:
        run.tags = [*run.tags, index]
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            client.update_flow_run(run.id, tags=run.tags)


def run_as_flow(definition: str | Path, watcher: Runner | None = None, **switches: bool) -> Summary:
    """Run an index as a flow run on the configured server, with the errors of a plain run."""
    caller = _Caller(watcher)
    path = Path(definition).expanduser().absolute()
    # With no deployment, only its name tells the UI and alerts which index this run was.
    name = deployment_name(f"{path.stem}-{datetime.now():%Y%m%d-%H%M%S}")
    named: Any = run_index.with_options(flow_run_name=name)
    token = _caller.set(caller)
    try:
        with quiet_console():
            require_server(msg("server.run_without"))
            named(str(path), **switches)
    except httpx.HTTPError as error:
        lost = lost_server(error)
        if caller.outcome is None or isinstance(caller.outcome, httpx.HTTPError):
            raise lost from None
        # The exit code tells what became of the ranking, whatever became of the server.
        if watcher:
            watcher.notify(joined(msg("server.end_unrecorded"), *lost.problems))
    except (EigenindexError, UnexpectedError):
        if isinstance(caller.outcome, httpx.HTTPError):
            raise lost_server(caller.outcome) from None
        if not isinstance(caller.outcome, BaseException):
            raise
    finally:
        _caller.reset(token)
    if isinstance(caller.outcome, BaseException):
        raise caller.outcome
    return cast(Summary, caller.outcome)
