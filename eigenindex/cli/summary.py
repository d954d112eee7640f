"""Printing the summary of a run."""

from typing import TYPE_CHECKING

from eigenindex.cli.terminal import command, plain, print_table, say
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
