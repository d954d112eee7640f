"""The command `explain`. It prints what `eigenindex.report.explain` has to say of one entity."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.options import DefinitionFile, Segment
from eigenindex.cli.terminal import notify, print_table, say
from eigenindex.flows.startup import defer_numpy_tools, lasting_objects

if TYPE_CHECKING:
    from eigenindex.report.summary import SummaryTable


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

    earlier = (from_run, from_period)
    later = (to_run, to_period)
    with stored_results(load_definition(definition), notify) as results:
        restore = partial(restore_inputs, results)
        explained = explanation.explain(results, entity, earlier, later, restore, segment)
        if reach:
            parts = list(explanation_text.advice(explained, reach))
        else:
            parts = list(explanation_text.account(explained))
    _print_parts(parts)


def _print_parts(parts: "Sequence[str | SummaryTable]") -> None:
    """Print sentences and tables, with a blank line after a table. The first sentence is bold."""
    follows_table = False
    for number, part in enumerate(parts):
        if not isinstance(part, str):
            print_table(part.title, part.headers, part.rows)
        elif number == 0:
            say(part, style="bold")
        else:
            if follows_table:
                say()
            say(part)
        follows_table = not isinstance(part, str)
