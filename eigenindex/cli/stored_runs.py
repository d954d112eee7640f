"""The commands for stored runs: history, rollback and prune."""

import os
from typing import Annotated

import typer

from eigenindex.cli.running import DefinitionFile
from eigenindex.cli.terminal import command, notify, plain, print_table, say
from eigenindex.errors import refusal
from eigenindex.flows.startup import NO_TELEMETRY, lasting_objects
from eigenindex.messages import listed, msg


def history(
    definition: DefinitionFile,
    last: Annotated[int, typer.Option(min=1, help="How many of the latest runs to show.")] = 30,
) -> None:
    """List the stored runs."""
    with lasting_objects():
        from eigenindex.results.store import past as stored
        from eigenindex.schemas.definition.loading import load_definition

    past = stored.history(load_definition(definition), notify)
    runs, rejected = past.runs, {one.run_id for one in past.rejections}
    rows = []
    for run in reversed(runs[-last:]):
        notes = {
            msg("history.current"): run.is_current,
            msg("history.rolled_back"): run.run_id in rejected,
            msg("history.accepted"): run.accepted,
            msg("history.model_of", run=run.model_run_id): run.model_run_id != run.run_id,
        }
        finished = run.finished_at and f"{run.finished_at.astimezone():%Y-%m-%d %H:%M %Z}"
        state = ", ".join(plain(note) for note, applies in notes.items() if applies)
        rows.append(
            (run.run_id, finished, run.rows_ranked, run.rows_excluded, run.ranks_revised, state)
        )
    title = msg("count.stored_runs", n=len(runs))
    title = msg("history.latest", runs=title, last=last) if len(runs) > last else title
    names = "run", "finished", "ranked", "left_out", "ranks_revised"
    print_table(title, [*(msg(f"heading.{name}", name=name) for name in names), ""], rows)


def rollback(
    definition: DefinitionFile,
    to: Annotated[int | None, typer.Option(help="The run. [default: the one it replaced]")] = None,
) -> None:
    """Make an earlier run the current one."""
    with lasting_objects():
        from eigenindex.cli.reporting import print_delivery
        from eigenindex.pipeline.stored_runs import roll_back
        from eigenindex.report.delivery.files import deliver
        from eigenindex.schemas.definition.loading import load_definition

    loaded = load_definition(definition)
    was, now = roll_back(loaded, to, notify)
    say(msg("history.is_current", run=now.run_id))
    if was.run_id > now.run_id:
        undo = command("rollback", definition, "--to", was.run_id)
        say(msg("history.stays_out", run=was.run_id, command=undo))
    done = deliver(loaded, notify)
    print_delivery(done.files, done.warnings)
    if os.environ.get("PREFECT_API_URL"):
        os.environ.update(NO_TELEMETRY)
        from eigenindex.flows.events import announce_rollback

        announce_rollback(loaded.name, was.run_id, now.run_id, notify)


def prune(
    definition: DefinitionFile,
    keep: Annotated[int | None, typer.Option(min=1, help="Keep this many latest runs.")] = None,
    days: Annotated[int | None, typer.Option(min=1, help="Keep the runs of these days.")] = None,
    run: Annotated[list[int] | None, typer.Option(help="Delete this run. Repeatable.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Also the last copy of a period.")] = False,
) -> None:
    """Delete old runs for good, by these options or else by the definition's `retention`."""
    with lasting_objects():
        from eigenindex.pipeline import stored_runs as stored
        from eigenindex.schemas.definition.loading import load_definition
        from eigenindex.schemas.definition.operation import Retention

    loaded = load_definition(definition)
    usual = None if run else loaded.retention
    retention = Retention(runs=keep, days=days) if keep or days else usual
    if retention is None and not run:
        raise refusal("history.say_what_to_keep")
    gone, freed = stored.prune(loaded, retention, run or [], notify, force)
    if gone:
        which = listed(one.run_id for one in gone)
        runs = msg("count.runs", n=len(gone))
        say(msg("history.deleted", runs=runs, which=which, size=freed / 1e6))
    else:
        say(msg("history.none_old"))
