"""What Prefect's Retry does to a flow run's switches.

Retry runs a flow run again with its old parameters, on today's data. But a switch such as `refit`
is a decision about the index as it was then. It holds for a retry only while that merely finishes
the same job: no attempt got as far as an outcome, the first was recent, and no other run or
rollback has come in between.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext

from eigenindex.database.connections import Notify, plain_errors
from eigenindex.flows.names import HELD
from eigenindex.messages import listed, msg
from eigenindex.pipeline.options import RunOptions
from eigenindex.results.store.past import Past, read_past
from eigenindex.schemas.definition import Definition

# Long enough to retry in the morning what failed at night. Later, the data are another day's.
SWITCHES_LAST = timedelta(hours=24)


@dataclass(frozen=True)
class EarlierAttempts:
    """What the server remembers of a flow run from before it was retried.

    Attributes:
        began: When its first attempt began.
        had_outcome: Whether any attempt completed or was held.
    """

    began: datetime
    had_outcome: bool


def spent_switches(definition: Definition, options: RunOptions, notify: Notify) -> str | None:
    """Decide whether the current flow run is a retry that must go without its switches.

    Returns:
        A message that names the switches if it must, and otherwise None.
    """
    context = FlowRunContext.get()
    switches = _switches(options)
    if not (switches and options.publishing and context and context.flow_run):
        return None
    retried = _retried_runs(context.flow_run)
    if not retried:
        return None

    began = min(attempts.began for attempts in retried)
    is_recent = datetime.now(UTC) - began < SWITCHES_LAST
    if is_recent and not any(attempts.had_outcome for attempts in retried):
        with plain_errors():
            past = read_past(definition, notify)
        if not _has_moved_on(past, began, str(context.flow_run.id)):
            return None
    names = listed(f"`{switch}`" for switch in switches)
    since = f"{began.astimezone(UTC):%Y-%m-%d %H:%M %Z}"
    return msg("flow.switches_spent", names=names, since=since)


def _switches(options: RunOptions) -> list[str]:
    """The names of the options that depart from a plain run."""
    return [
        field.name for field in fields(options) if getattr(options, field.name) != field.default
    ]


def _retried_runs(run: FlowRun) -> list[EarlierAttempts]:
    """The earlier attempts of a flow run and of those that called it, where there were any."""
    with get_client(sync_client=True) as client:
        histories = [_earlier_attempts(client, caller) for caller in _lineage(client, run)]
    return [attempts for attempts in histories if attempts]


def _lineage(client: SyncPrefectClient, run: FlowRun) -> Iterator[FlowRun]:
    """A flow run and those that called it. Retrying a caller makes a new subflow run."""
    yield run
    if run.parent_task_run_id:
        caller_id = client.read_task_run(run.parent_task_run_id).flow_run_id
        if caller_id:
            yield from _lineage(client, client.read_flow_run(caller_id))


def _earlier_attempts(client: SyncPrefectClient, run: FlowRun) -> EarlierAttempts | None:
    """What a flow run's states tell of its earlier attempts, or None if this is its first.

    Prefect's `run_count` would miss an attempt that ended before it could start.
    """
    states = sorted(client.read_flow_run_states(run.id), key=lambda state: state.timestamp)
    # The last state is that of the attempt under way, or the end of a caller that did not wait.
    earlier = states[:-1]
    if not any(map(_ends_an_attempt, earlier)):
        return None
    first = next(state for state in earlier if state.is_running() or _ends_an_attempt(state))
    had_outcome = any(state.is_completed() or state.name == HELD for state in earlier)
    return EarlierAttempts(began=first.timestamp, had_outcome=had_outcome)


def _ends_an_attempt(state: State[object]) -> bool:
    return state.is_final() or state.name == "AwaitingRetry"


def _has_moved_on(past: Past, since: datetime, flow_run_id: str) -> bool:
    """Whether the index has had an outcome since then, such as that of an attempt that crashed."""
    # An attempt has the time of its end, in microseconds since 1970.
    since_in_microseconds = since.timestamp() * 1e6
    if past.last_attempt and past.last_attempt.microseconds >= since_in_microseconds:
        return True
    if not past.runs:
        return False
    # The newest run is never pruned. A rollback has no time, so any that still stands counts.
    newest = past.runs[-1]
    return newest.flow_run_id == flow_run_id or not newest.is_current
