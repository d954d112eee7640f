"""Printing the summary of a run."""

from pathlib import Path
from typing import TYPE_CHECKING

from eigenindex.cli.terminal import command, plain, print_table, say, speech
from eigenindex.errors import EigenindexError, HeldError
from eigenindex.messages import msg

if TYPE_CHECKING:
    from eigenindex.report.summary import Summary

_MOST_NOTICES = 12


def print_summary(summary: "Summary") -> None:
    """Print the outcome, its tables and notices, and how to see more."""
    say(summary.headline, style="bold")
    for table in summary.tables.values():
        print_table(table.title, table.headers, table.rows)
    headings = {"warning": msg("summary.warnings"), "info": msg("summary.notes")}
    for level, heading in (headings | {"skipped": msg("summary.skipped")}).items():
        if messages := [message for kind, message in summary.notices if kind == level]:
            say()
            say(heading, style="bold yellow" if level == "warning" else "bold")
            if more := len(messages[_MOST_NOTICES:]):
                messages[_MOST_NOTICES:] = [msg("summary.more", more=more, name=summary.name)]
            for message in messages:
                say(f"- {plain(message)}")
    if summary.files:
        say()
        for file in summary.files:
            say(msg("summary.wrote", file=file))
    if summary.run_id is not None:
        path = str(summary.results)
        say()
        say(msg("summary.see_more"), style="bold")
        say(f"  {command('-readonly', path, summary.query, program='duckdb')}")
        say(f"  Python: duckdb.connect({path!r}, read_only=True).sql({summary.query!r})")


def as_record(path: Path, outcome: "Summary | EigenindexError") -> dict[str, object]:
    """What became of one definition, for a program to read."""
    if not isinstance(outcome, EigenindexError):
        status: str = "unchanged" if outcome.status == "rolled_back" else outcome.status
        warnings = [
            speech.language.word(text) for level, text in outcome.notices if level == "warning"
        ]
        counts = outcome.run_id, outcome.rows_ranked, outcome.rows_excluded
        own: tuple[object, ...] = outcome.name, status, *counts, [], warnings, 0
    else:
        from eigenindex.schemas.definition.loading import name_in

        status, problems = "held" if isinstance(outcome, HeldError) else "failed", outcome.problems
        worded = list(map(speech.language.word, problems))
        own = name_in(path), status, None, None, None, worded, [], outcome.exit_code
    keys = [
        "name",
        "status",
        "run_id",
        "rows_ranked",
        "rows_excluded",
        "problems",
        "warnings",
        "exit_code",
    ]
    return dict(zip(keys, own, strict=True)) | {"definition": str(path)}
