"""The commands that run an index: run, check and demo."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

DefinitionFile = Annotated[Path, typer.Argument(metavar="DEF.yaml", help="The index definition.")]
Refit = Annotated[bool, typer.Option("--refit", help="Replace a frozen model.")]
Accept = Annotated[bool, typer.Option("--accept", help="Go past any gate that would hold the run.")]


def run(
    definition: DefinitionFile,
    force: Annotated[bool, typer.Option("--force", help="Run on unchanged input.")] = False,
    refit: Refit = False,
    accept: Accept = False,
) -> None:
    """Load, validate, fit, score, rank and publish an index.

    With PREFECT_API_URL set, this is a flow run on that server.
    """
    if os.environ.get("PREFECT_API_URL"):
        _run_as_flow(definition, force=force, refit=refit, accept=accept)
    else:
        _run_directly(definition, force=force, refit=refit, accept=accept)


def check(definition: DefinitionFile, refit: Refit = False, accept: Accept = False) -> None:
    """Do all that `run` does, but publish nothing."""
    _run_directly(definition, publish=False, refit=refit, accept=accept)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("eigenindex-demo"),
) -> None:
    """Write a starter project that ranks the US states, and run it."""
    from eigenindex.cli.starting import print_next_steps, write_demo

    definition = write_demo(folder)
    _run_directly(definition)
    print_next_steps(definition)


def _run_as_flow(path: Path, force: bool, refit: bool, accept: bool) -> None:
    from eigenindex.cli.progress import TerminalRunner
    from eigenindex.cli.summary import print_summary
    from eigenindex.flows import telemetry

    telemetry.turn_off()
    # Collecting among the many lasting objects of Prefect's import would cost about a second.
    gc.disable()
    from eigenindex.flows.index import run_as_flow

    gc.freeze()
    gc.enable()
    with TerminalRunner() as watcher:
        summary = run_as_flow(path, force=force, refit=refit, accept=accept, watcher=watcher)
    print_summary(summary)


def _run_directly(path: Path, **options: bool) -> None:
    from eigenindex.cli.progress import TerminalRunner
    from eigenindex.cli.summary import print_summary
    from eigenindex.schemas.loading import load_definition

    definition = load_definition(path)
    from eigenindex.pipeline.run import Options, run_pipeline

    with TerminalRunner() as runner:
        summary = run_pipeline(definition, Options(**options), runner)
    print_summary(summary)
