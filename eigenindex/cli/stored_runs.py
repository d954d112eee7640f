"""The commands that look after an index's stored runs: `history`, `rollback` and `prune`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.options import DefinitionFile
from eigenindex.cli.reporting import print_delivery
from eigenindex.cli.terminal import command, notify, plain, print_table, say
from eigenindex.errors import refusal
from eigenindex.flows.startup import NO_TELEMETRY, lasting_objects
from eigenindex.messages import listed, msg

if TYPE_CHECKING:
    from eigenindex.results.store.registry import Run

_HISTORY_COLUMNS = ("run", "finished", "ranked", "left_out", "ranks_revised")


def history(
    definition: DefinitionFile,
    last: Annotated[int, typer.Option(min=1, help="How many of the latest runs to show.")] = 30,
) -> None:
    """List the stored runs."""
    with lasting_objects():
        from eigenindex.results.store.past import require_past as read_history
        from eigenindex.schemas.definition.loading import load_definition

    past = read_history(load_definition(definition), notify)
    rolled_back = {rejection.run_id for rejection in past.rejections}
    rows = [_history_row(run, rolled_back) for run in reversed(past.runs[-last:])]
    title = msg("count.stored_runs", n=len(past.runs))
    if len(past.runs) > last:
        title = msg("history.latest", runs=title, last=last)
    headers = [msg(f"heading.{name}", name=name) for name in _HISTORY_COLUMNS]
    print_table(title, [*headers, ""], rows)


def _history_row(run: "Run", rolled_back: set[int]) -> tuple[object, ...]:
    """A run's cells under `_HISTORY_COLUMNS`, and then its remarks."""
    remarks = []
    if run.is_current:
        remarks.append(msg("history.current"))
    if run.run_id in rolled_back:
        remarks.append(msg("history.rolled_back"))
    if run.accepted:
        remarks.append(msg("history.accepted"))
    if run.model_run_id != run.run_id:
        remarks.append(msg("history.model_of", run=run.model_run_id))
    finished = None
    if run.finished_at:
        finished = f"{run.finished_at.astimezone():%Y-%m-%d %H:%M %Z}"
    state = ", ".join(plain(remark) for remark in remarks)
    return run.run_id, finished, run.rows_ranked, run.rows_excluded, run.ranks_revised, state


def rollback(
    definition: DefinitionFile,
    to: Annotated[int | None, typer.Option(help="The run. [default: the one it replaced]")] = None,
) -> None:
    """Make an earlier run the current one."""
    with lasting_objects():
        from eigenindex.pipeline.stored_runs import roll_back
        from eigenindex.report.delivery.files import write_deliverables
        from eigenindex.schemas.definition.loading import load_definition

    index = load_definition(definition)
    undone, current = roll_back(index, to, notify)
    say(msg("history.is_current", run=current.run_id))
    if undone.run_id > current.run_id:
        way_back = command("rollback", definition, "--to", undone.run_id)
        say(msg("history.stays_out", run=undone.run_id, command=way_back))

    # The report and the workbook, and the flows downstream, must follow the run that is current.
    delivery = write_deliverables(index, notify)
    print_delivery(delivery.files, delivery.warnings)
    if os.environ.get("PREFECT_API_URL"):
        os.environ.update(NO_TELEMETRY)
        from eigenindex.flows.events import announce_rollback

        announce_rollback(index.name, undone=undone.run_id, current=current.run_id, notify=notify)


def prune(
    definition: DefinitionFile,
    keep: Annotated[int | None, typer.Option(min=1, help="Keep this many latest runs.")] = None,
    days: Annotated[int | None, typer.Option(min=1, help="Keep the runs of these days.")] = None,
    run: Annotated[list[int] | None, typer.Option(help="Delete this run. Repeatable.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Also the last copy of a period.")] = False,
) -> None:
    """Delete old runs for good, by these options or else by the definition's `retention`."""
    with lasting_objects():
        from eigenindex.pipeline import stored_runs
        from eigenindex.schemas.definition.loading import load_definition
        from eigenindex.schemas.definition.operation import Retention

    index = load_definition(definition)
    if keep or days:
        retention = Retention(runs=keep, days=days)
    elif run:
        retention = None
    elif index.retention:
        retention = index.retention
    else:
        raise refusal("history.say_what_to_keep")

    deleted, bytes_freed = stored_runs.prune_runs(index, retention, run or [], notify, force)
    if not deleted:
        say(msg("history.none_old"))
        return
    count = msg("count.runs", n=len(deleted))
    numbers = listed(deleted_run.run_id for deleted_run in deleted)
    say(msg("history.deleted", runs=count, which=numbers, size=bytes_freed / 1e6))
