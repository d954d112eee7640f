"""The outcome of a run on standard output: as text for people, or as JSON for programs."""

from pathlib import Path
from typing import TYPE_CHECKING

from eigenindex.cli.terminal import command, plain, print_table, say, speech
from eigenindex.errors import EigenindexError, HeldError
from eigenindex.messages import msg

if TYPE_CHECKING:
    from eigenindex.report.summary import Summary

# More notices of one level would push the ranking off the screen. The view `_notices` has them all.
_MOST_NOTICES = 12


def print_summary(summary: "Summary") -> None:
    """Print the headline, the tables and the notices, and how to see the whole ranking."""
    say(summary.headline, style="bold")
    if summary.plans:
        say()
        say(msg("plan.heading"), style="bold")
        for plan in summary.plans:
            say(f"- {plain(plan)}")
    for table in summary.tables.values():
        print_table(table.title, table.headers, table.rows)
    _print_notices(summary, "warning", msg("summary.warnings"), style="bold yellow")
    _print_notices(summary, "info", msg("summary.notes"), style="bold")
    _print_notices(summary, "skipped", msg("summary.skipped"), style="bold")
    if summary.files:
        say()
        for file in summary.files:
            say(msg("summary.wrote", file=file))
    if summary.run_id is not None:
        results = str(summary.results)
        say()
        say(msg("summary.see_more"), style="bold")
        say(f"  {command('-readonly', results, summary.query, program='duckdb')}")
        say(f"  Python: duckdb.connect({results!r}, read_only=True).sql({summary.query!r})")


def _print_notices(summary: "Summary", level: str, heading: str, *, style: str) -> None:
    """Print the first notices of one level under a heading, if there are any."""
    messages = [message for kind, message in summary.notices if kind == level]
    if not messages:
        return
    shown = messages
    if summary.run_id is not None:  # otherwise no view has the rest
        shown = messages[:_MOST_NOTICES]
    if len(messages) > len(shown):
        shown.append(msg("summary.more", more=len(messages) - len(shown), name=summary.name))
    say()
    say(heading, style=style)
    for message in shown:
        say(f"- {plain(message)}")


def summary_record(definition: Path, summary: "Summary") -> dict[str, object]:
    """What `--json` prints for a run that went well."""
    # To a program, input that was rolled back is one more way for nothing to be published.
    status = "unchanged" if summary.status == "rolled_back" else summary.status
    warnings = [message for level, message in summary.notices if level == "warning"]
    return {
        "name": summary.name,
        "status": status,
        "run_id": summary.run_id,
        "rows_ranked": summary.rows_ranked,
        "rows_excluded": summary.rows_excluded,
        "problems": [],
        "warnings": [speech.language.word(warning) for warning in warnings],
        "exit_code": 0,
        "definition": str(definition),
    }


def fault_record(definition: Path, error: EigenindexError) -> dict[str, object]:
    """What `--json` prints for a run that failed or was held. It has the same keys."""
    from eigenindex.schemas.definition.loading import name_in

    return {
        "name": name_in(definition),
        "status": "held" if isinstance(error, HeldError) else "failed",
        "run_id": None,
        "rows_ranked": None,
        "rows_excluded": None,
        "problems": [speech.language.word(problem) for problem in error.problems],
        "warnings": [],
        "exit_code": error.exit_code,
        "definition": str(definition),
    }
