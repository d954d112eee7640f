"""The commands that run an index: run, check and demo."""

import json
import os
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.terminal import command, notify, plain, print_error, say
from eigenindex.errors import EigenindexError
from eigenindex.flows.startup import NO_TELEMETRY, defer_numpy_tools, lasting_objects
from eigenindex.messages import msg

if TYPE_CHECKING:
    from eigenindex.report.summary import Summary

DefinitionFile = Annotated[Path, typer.Argument(metavar="DEF.yaml", help="The index definition.")]
Refit = Annotated[bool, typer.Option("--refit", help="Fit the model of a frozen index.")]
Accept = Annotated[
    bool, typer.Option("--accept", help="Publish past the reasons of the last hold.")
]
Start = Annotated[bool, typer.Option("--start", help="Begin a ledger where there are no results.")]
Segment = Annotated[str | None, typer.Option(help="One value of the definition's `by`.")]
Definitions = Annotated[list[Path], typer.Argument(metavar="DEF.yaml...", help="The definitions.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only a line of JSON for each.")]


def run(
    definitions: Definitions,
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
    as_flow = bool(os.environ.get("PREFECT_API_URL"))
    attempt = partial(
        _run, as_flow=as_flow, timings=timings, force=force, refit=refit, accept=accept, start=start
    )
    _each(definitions, attempt, as_json)


def check(
    definitions: Definitions,
    refit: Refit = False,
    accept: Accept = False,
    start: Start = False,
    as_json: AsJson = False,
) -> None:
    """Do all that `run` does, but publish nothing."""
    attempt = partial(_run, publish=False, refit=refit, accept=accept, start=start)
    _each(definitions, attempt, as_json)


def _each(paths: list[Path], attempt: Callable[[Path], "Summary"], as_json: bool = False) -> None:
    """Go on past a failure, and end with the highest exit code."""
    from eigenindex.cli.summary import as_record, print_summary

    # `*.yaml` also finds the deployment file that `init` writes.
    worst, paths = 0, [path for path in paths if path.name != "prefect.yaml"] or paths
    for number, path in enumerate(paths):
        outcome: Summary | EigenindexError
        if number and not as_json:
            say()
        try:
            outcome = attempt(path)
        except EigenindexError as error:
            outcome = error
        except OSError as error:
            outcome = EigenindexError(str(error))
        except Exception as error:
            if len(paths) == 1 and not as_json:
                raise
            traceback.print_exc()
            outcome = EigenindexError(repr(error))
        if isinstance(outcome, EigenindexError):
            worst = max(worst, outcome.exit_code)
            if len(paths) > 1:
                notify(f"{path}:")
            print_error(outcome)
        elif not as_json:
            print_summary(outcome)
        if as_json:
            typer.echo(json.dumps(as_record(path, outcome)))
    if worst:
        raise typer.Exit(worst)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("eigenindex-demo"),
) -> None:
    """Write a starter project that ranks the US states, and run it."""
    from eigenindex.importing.databases import create_sample

    folder.mkdir(parents=True, exist_ok=True)
    starter = Path(__file__).with_name("starter")
    definition, database = folder / "states.yaml", folder / "states.duckdb"
    if not definition.exists():
        definition.write_bytes((starter / "states.yaml").read_bytes())
    if not database.exists():
        create_sample(database, "states", starter / "state_x77.csv")
    _each([definition], _run)
    say()
    say(msg("demo.next"), style="bold")
    for words, purpose in [
        (("run", definition), msg("demo.run")),
        (("explain", definition, "Texas"), msg("demo.explain")),
        (("report", definition, "--out", "states.html"), msg("demo.report")),
        (("serve", definition), msg("demo.serve")),
        (("init", "YOUR_TABLE.xlsx"), msg("demo.init")),
    ]:
        # On a line of its own, because cmd has no comments.
        say(f"  {plain(purpose)}")
        say(f"    {command(*words)}")


def _run(path: Path, as_flow: bool = False, timings: bool = False, **options: bool) -> "Summary":
    with lasting_objects():
        defer_numpy_tools()
        from eigenindex.cli.progress import TerminalRunner
        from eigenindex.pipeline.history import RunOptions
        from eigenindex.pipeline.order import run_definition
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
        for step, seconds in runner.timings.items():
            runner.notify(f"{step:<13}{seconds:8.3f} s")
    return summary
