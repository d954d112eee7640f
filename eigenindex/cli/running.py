"""The commands that run an index: `run`, `check` and `demo`."""

import json
import os
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.options import Accept, AsJson, DefinitionFiles, Refit, Start
from eigenindex.cli.summary import fault_record, print_summary, summary_record
from eigenindex.cli.terminal import command, notify, plain, print_error, say
from eigenindex.errors import EigenindexError
from eigenindex.flows.startup import NO_TELEMETRY, defer_numpy_tools, lasting_objects
from eigenindex.messages import msg

if TYPE_CHECKING:
    from eigenindex.report.summary import Summary


def run(
    definitions: DefinitionFiles,
    force: Annotated[bool, typer.Option("--force", help="Run on unchanged input.")] = False,
    refit: Refit = False,
    accept: Accept = False,
    start: Start = False,
    as_json: AsJson = False,
    timings: Annotated[bool, typer.Option("--timings", help="Print each step's time.")] = False,
) -> None:
    """Load, validate, fit, score, rank and publish each index.

    With PREFECT_API_URL set, each is a flow run on that server.
    """
    run_one = partial(
        _run_definition,
        as_flow=bool(os.environ.get("PREFECT_API_URL")),
        timings=timings,
        force=force,
        refit=refit,
        accept=accept,
        start=start,
    )
    _run_each(definitions, run_one, as_json=as_json)


def check(
    definitions: DefinitionFiles,
    refit: Refit = False,
    accept: Accept = False,
    start: Start = False,
    as_json: AsJson = False,
) -> None:
    """Do all that `run` does, but publish nothing."""
    check_one = partial(_run_definition, publish=False, refit=refit, accept=accept, start=start)
    _run_each(definitions, check_one, as_json=as_json)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("eigenindex-demo"),
) -> None:
    """Write a starter project that ranks the US states, and run it."""
    definition = _write_starter_project(folder)
    _run_each([definition], _run_definition, as_json=False)
    next_steps = {
        msg("demo.run"): command("run", definition),
        msg("demo.explain"): command("explain", definition, "Texas"),
        msg("demo.report"): command("report", definition, "--out", "states.html"),
        msg("demo.serve"): command("serve", definition),
        msg("demo.init"): command("init", "YOUR_TABLE.xlsx"),
    }
    say()
    say(msg("demo.next"), style="bold")
    for purpose, line in next_steps.items():
        # The purpose has a line of its own, because cmd has no comments.
        say(f"  {plain(purpose)}")
        say(f"    {line}")


def _write_starter_project(folder: Path) -> Path:
    """Write whichever of the demo's files are not there yet, and give the definition's path."""
    from eigenindex.importing.databases import create_sample

    starter = Path(__file__).with_name("starter")
    folder.mkdir(parents=True, exist_ok=True)
    definition = folder / "states.yaml"
    if not definition.exists():
        definition.write_bytes((starter / "states.yaml").read_bytes())
    database = folder / "states.duckdb"
    if not database.exists():
        create_sample(database, "states", starter / "state_x77.csv")
    return definition


def _run_each(paths: list[Path], run_one: Callable[[Path], "Summary"], *, as_json: bool) -> None:
    """Run some definitions and print each outcome. Go on past a failure.

    Raises:
        typer.Exit: With the highest exit code, if any of them failed or was held.
    """
    # `*.yaml` also finds the deployment file that `init` writes.
    definitions = [path for path in paths if path.name != "prefect.yaml"] or paths
    are_several = len(definitions) > 1
    exit_code = 0
    for number, path in enumerate(definitions):
        if number and not as_json:
            say()
        outcome = _outcome_of(path, run_one, must_go_on=are_several or as_json)
        if isinstance(outcome, EigenindexError):
            exit_code = max(exit_code, outcome.exit_code)
            if are_several:
                notify(f"{path}:")
            print_error(outcome)
            if as_json:
                typer.echo(json.dumps(fault_record(path, outcome)))
        elif as_json:
            typer.echo(json.dumps(summary_record(path, outcome)))
        else:
            print_summary(outcome)
    if exit_code:
        raise typer.Exit(exit_code)


def _outcome_of(
    path: Path, run_one: Callable[[Path], "Summary"], *, must_go_on: bool
) -> "Summary | EigenindexError":
    """The summary of a definition's run, or its fault.

    An unexpected exception is raised, unless the command `must_go_on` to report or to run more.
    """
    try:
        return run_one(path)
    except EigenindexError as error:
        return error
    except OSError as error:
        return EigenindexError(str(error))
    except Exception as error:
        if not must_go_on:
            raise
        traceback.print_exc()
        return EigenindexError(repr(error))


def _run_definition(
    path: Path, *, as_flow: bool = False, timings: bool = False, **options: bool
) -> "Summary":
    """Run one definition with a progress bar. The `options` are those of `RunOptions`."""
    with lasting_objects():
        defer_numpy_tools()
        from eigenindex.api.running import run_definition
        from eigenindex.cli.progress import TerminalRunner
        from eigenindex.pipeline.options import RunOptions
        from eigenindex.schemas.definition.loading import load_definition

        if as_flow:
            os.environ.update(NO_TELEMETRY)
            from eigenindex.flows.index import run_as_flow

    runner = TerminalRunner()
    with runner.bar:
        if as_flow:
            summary = run_as_flow(path, watcher=runner, **options)
        else:
            summary = run_definition(load_definition(path), RunOptions(**options), runner)
    if timings:
        for stage, seconds in runner.timings.items():
            runner.notify(f"{stage:<13}{seconds:8.3f} s")
    return summary
