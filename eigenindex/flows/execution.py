"""One flow run of an index, from reading its definition to its final state.

The pipeline does the ranking. This module gives it a runner that makes Prefect tasks of its stages,
and turns its outcome into a state, log lines, artifacts and events, none of which may hold the
value of a row.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from prefect import get_client, get_run_logger
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed

from eigenindex.api.running import run_definition
from eigenindex.discreet_errors import FAULTS, UnexpectedError, as_ours, discreet_error
from eigenindex.errors import EigenindexError, HeldError, InputError
from eigenindex.flows.artifacts import fault_artifact, store_artifacts, summary_artifacts
from eigenindex.flows.discreet_summary import discreet_summary
from eigenindex.flows.events import announce_publication
from eigenindex.flows.names import HELD
from eigenindex.flows.output import trim_run_logs
from eigenindex.flows.retries import spent_switches
from eigenindex.flows.temporary_folders import require_lasting_results
from eigenindex.flows.wording import wording
from eigenindex.messages import Message, joined, listed, msg
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.runner import Runner
from eigenindex.report.summary import Summary
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.tasks.errors import print_whole_fault
from eigenindex.tasks.stages import PrefectRunner, record_failed_stage

# The name of the state in which a run ends that published nothing, though nothing went wrong.
_STATE_OF_STATUS = {"unchanged": "Unchanged", "rolled_back": "Unchanged", "preview": "Preview"}


@dataclass
class Caller:
    """What the command line shares with the flow run that it starts.

    It is passed in a context variable, since Prefect would send a flow's parameter to its server.

    Attributes:
        watcher: The terminal's runner, which is told of the stages and messages.
        outcome: The summary or the fault, with the values of rows. None until the run has one.
    """

    watcher: Runner | None = None
    outcome: Summary | BaseException | None = None


# This is kept out of the flow's own module, because `serve` pickles the flow with its globals, and
# a ContextVar cannot be pickled.
_current_caller: ContextVar[Caller] = ContextVar("caller")


@contextmanager
def called_by(caller: Caller) -> Iterator[None]:
    """Have a flow run that starts within this context report to `caller`."""
    token = _current_caller.set(caller)
    try:
        yield
    finally:
        _current_caller.reset(token)


def execute(definition: str, overrides: dict[str, str], options: RunOptions) -> State[Any]:
    """Carry out the current flow run, and give the state in which it ends.

    Args:
        definition: The definition's file.
        overrides: The keys that a preview tries in place of the definition's.
        options: The run's switches.

    Raises:
        UnexpectedError: For a fault that is none of ours. Any other ends in a failed state.
    """
    trim_run_logs()
    execution = _Execution(definition, _current_caller.get(Caller()))
    try:
        summary = execution.run(overrides, options)
    except EigenindexError as error:
        return execution.failed(error, is_preview=options.preview)
    except OSError as error:
        return execution.failed(as_ours(error), is_preview=options.preview)
    except UnexpectedError as error:
        execution.show_failed_stage(execution.word(error.args[0]))
        raise
    return execution.completed(summary)


class _Execution:
    """A flow run under way. It learns more as it goes, and words its end with what it knows.

    Attributes:
        name: The index's name, or the file's until the definition has been read.
        word: Gives a message's text in the language of the UI.
        preview_note: For a preview, a sentence that says which settings it tries.
        retry_note: For a retry that ignores the first attempt's switches, such as `refit`, a
            sentence that says so.
        runner: What runs the stages. There is none until the definition has passed its checks.
    """

    def __init__(self, path: str, caller: Caller) -> None:
        self.path = path
        self.caller = caller
        self.name = Path(path).stem
        self.word = wording()
        self.preview_note = ""
        self.retry_note: str | None = None
        self.runner: PrefectRunner | None = None

    def run(self, overrides: dict[str, str], options: RunOptions) -> Summary:
        """Read the definition and run it."""
        definition = load_definition(self.path)
        self.name = definition.name
        self.word = wording(definition)
        _tag_run(self.name)
        if overrides:
            settings = listed(f"{key}: {value}" for key, value in overrides.items())
            self.preview_note = msg("preview.tried", settings=settings)
            definition = _overridden(self.path, overrides)
        if options.publishing:
            require_lasting_results(definition)

        self.runner = PrefectRunner(self.caller.watcher, self.word)
        self.retry_note = spent_switches(definition, options, self.runner.notify)
        if self.retry_note:
            self.runner.notify(self.retry_note)
            options = RunOptions()
        return self._run_discreetly(definition, options, self.runner)

    def _run_discreetly(
        self, definition: Definition, options: RunOptions, runner: Runner
    ) -> Summary:
        """Run the pipeline. Nothing that this returns or raises holds a row's value.

        Prefect sends its server the text of an exception, also from a flow that has called ours.
        """
        try:
            self.caller.outcome = run_definition(definition, options, runner)
            return discreet_summary(self.caller.outcome)
        except FAULTS as fault:
            whole = as_ours(fault) if isinstance(fault, OSError) else fault
            self.caller.outcome = whole
            discreet = discreet_error(fault)
            # The command line prints the whole fault itself. Under `serve` or a worker nobody does.
            if not self.caller.watcher and str(discreet) != str(whole):
                print_whole_fault(whole, self.word.of_fault)
        # Raised out here, so that Python does not chain it to the fault.
        raise discreet

    def completed(self, summary: Summary) -> State[Any]:
        """Announce any publication, log the warnings, store the artifacts, and give the state."""
        if summary.status == "published":
            announce_publication(summary.name, summary.run_id)
        for level, message in summary.notices:
            if level == "warning":
                get_run_logger().warning("%s", self.word(message))
        store_artifacts(summary_artifacts(summary, self.word, self.preview_note))
        return Completed(
            name=_STATE_OF_STATUS.get(summary.status, "Completed"),
            message=self.word(joined(self.preview_note, self.retry_note, summary.headline)),
            data=summary,
        )

    def failed(self, error: EigenindexError, *, is_preview: bool) -> State[Any]:
        """Show the cause in the graph, the log and an artifact, and give the state."""
        if self.caller.outcome is None:
            self.caller.outcome = error
        if self.preview_note or self.retry_note:
            first, *others = error.problems
            error = type(error)(joined(self.preview_note, self.retry_note, first), *others)

        cause = error.worded(self.word.of_fault)
        self.show_failed_stage(cause)
        get_run_logger().error("%s", cause)
        store_artifacts([fault_artifact(self.name, error, self.word, is_preview=is_preview)])
        if isinstance(error, HeldError):
            return Failed(name=HELD, message=cause, data=error)
        return Failed(message=cause, data=error)

    def show_failed_stage(self, cause: str) -> None:
        """See that the UI's graph has a failed stage, wherever the fault arose."""
        if self.runner is None:
            record_failed_stage("read_definition", cause)
        elif not self.runner.last_stage_failed:
            record_failed_stage("check_run", cause)


def _overridden(path: str, overrides: dict[str, str]) -> Definition:
    """A definition with a preview's keys. It is sound without them, so they get any blame."""
    try:
        return load_definition(path, overrides)
    except InputError as error:
        problems = [_without_file(problem) for problem in error.problems]
        blamed = [msg("preview.bad_parameter", problem=problem) for problem in problems]
        raise InputError(*blamed) from None


def _without_file(problem: str) -> str:
    """A definition's problem without the words that name its file."""
    if isinstance(problem, Message) and "problem" in problem.facts:
        inner: str = problem.facts["problem"]
        return inner
    return problem


def _tag_run(index_name: str) -> None:
    """Tag the current flow run with its index's name, however the run was started."""
    context = FlowRunContext.get()
    if not (context and context.flow_run) or index_name in context.flow_run.tags:
        return
    run = context.flow_run
    run.tags = [*run.tags, index_name]
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        client.update_flow_run(run.id, tags=run.tags)
