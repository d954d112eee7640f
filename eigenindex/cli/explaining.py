"""The explain command."""

from functools import partial
from typing import Annotated

import typer

from eigenindex.cli.running import DefinitionFile, Segment
from eigenindex.cli.terminal import notify, print_table, say
from eigenindex.flows.startup import defer_numpy_tools, lasting_objects


def explain(
    definition: DefinitionFile,
    entity: Annotated[
        list[str],
        typer.Argument(metavar="ENTITY...", help="Its label, or a value for each entity column."),
    ],
    from_period: Annotated[
        str | None, typer.Option("--from", help="The earlier period. [default: the one before]")
    ] = None,
    to_period: Annotated[
        str | None, typer.Option("--to", help="The later period. [default: the latest]")
    ] = None,
    from_run: Annotated[int | None, typer.Option(help="The earlier run.")] = None,
    to_run: Annotated[int | None, typer.Option(help="The later run. [default: current]")] = None,
    reach: Annotated[
        str | None, typer.Option(metavar="RANK|GRADE", help="Say what it would take to get there.")
    ] = None,
    segment: Segment = None,
) -> None:
    """Say why an entity has its score, why it moved, and how it could rise."""
    with lasting_objects():
        defer_numpy_tools()
        from eigenindex.pipeline.stored_runs import stored_results
        from eigenindex.report.explain import explanation, explanation_text
        from eigenindex.report.explain.restored_inputs import restore_inputs
        from eigenindex.schemas.definition.loading import load_definition

    since, until = (from_run, from_period), (to_run, to_period)
    with stored_results(load_definition(definition), notify) as results:
        found = explanation.explain(
            results, entity, since, until, partial(restore_inputs, results), segment
        )
        told = list(
            explanation_text.advice(found, reach) if reach else explanation_text.account(found)
        )
    for number, one in enumerate(told):
        if isinstance(one, str):
            if number and not isinstance(told[number - 1], str):
                say()
            say(one, style=None if number else "bold")
        else:
            print_table(one.title, one.headers, one.rows)
