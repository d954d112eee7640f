"""The commands that run an index: run, check and demo."""

import os
from pathlib import Path
from typing import Annotated

import typer

from eigenindex.cli.terminal import command, plain, say
from eigenindex.flows.startup import NO_TELEMETRY, defer_numpy_tools, lasting_objects
from eigenindex.messages import msg

DefinitionFile = Annotated[Path, typer.Argument(metavar="DEF.yaml", help="The index definition.")]
Refit = Annotated[bool, typer.Option("--refit", help="Fit the model of a frozen index.")]
Accept = Annotated[
    bool, typer.Option("--accept", help="Publish past the reasons of the last hold.")
]


def run(
    definition: DefinitionFile,
    force: Annotated[bool, typer.Option("--force", help="Run on unchanged input.")] = False,
    refit: Refit = False,
    accept: Accept = False,
    timings: Annotated[bool, typer.Option("--timings", help="Print each step's time.")] = False,
) -> None:
    """Load, validate, fit, score, rank and publish an index.

    With PREFECT_API_URL set, this is a flow run on that server.
    """
    as_flow = bool(os.environ.get("PREFECT_API_URL"))
    _run(definition, as_flow, timings, force=force, refit=refit, accept=accept)


def check(definition: DefinitionFile, refit: Refit = False, accept: Accept = False) -> None:
    """Do all that `run` does, but publish nothing."""
    _run(definition, publish=False, refit=refit, accept=accept)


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
    _run(definition)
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


def _run(path: Path, as_flow: bool = False, timings: bool = False, **options: bool) -> None:
    with lasting_objects():
        defer_numpy_tools()
        from eigenindex.cli.progress import TerminalRunner
        from eigenindex.cli.summary import print_summary
        from eigenindex.schemas.definition.loading import load_definition
        from eigenindex.tasks.order import run_definition
        from eigenindex.tasks.recall import RunOptions

        if as_flow:
            os.environ.update(NO_TELEMETRY)
            from eigenindex.flows.index import run_as_flow

    runner = TerminalRunner()
    with runner.bar:
        if as_flow:
            summary = run_as_flow(path, watcher=runner, **options)
        else:
            summary = run_definition(load_definition(path), RunOptions(**options), runner)
    print_summary(summary)
    if timings:
        for step, seconds in runner.timings.items():
            runner.notify(f"{step:<13}{seconds:8.3f} s")
