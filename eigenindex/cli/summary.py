"""Printing the summary of a run."""

from typing import TYPE_CHECKING

from eigenindex.cli.terminal import command, print_table, say

if TYPE_CHECKING:
    from eigenindex.report.summary import Summary

_MOST_NOTICES = 12
_HEADINGS = {"warning": "Needs attention", "info": "Notes", "skipped": "Skipped"}


def print_summary(summary: "Summary") -> None:
    """Print the outcome, its tables and notices, and how to see more."""
    say(summary.headline, style="bold")
    for table in summary.tables.values():
        print_table(table.title, table.headers, table.rows)
    for level, heading in _HEADINGS.items():
        if messages := [message for kind, message in summary.notices if kind == level]:
            say()
            say(heading, style="bold yellow" if level == "warning" else "bold")
            for message in messages[:_MOST_NOTICES]:
                say(f"- {message}")
            if more := messages[_MOST_NOTICES:]:
                say(f"- and {len(more)} more, in the view {summary.name}_notices")
    if summary.files:
        say()
        for file in summary.files:
            say(f"Wrote {file}")
    if summary.run_id is not None:
        path = str(summary.results)
        say()
        say("To see more, connect read-only", style="bold")
        say(f"  {command('-readonly', path, summary.query, program='duckdb')}")
        say(f"  Python: duckdb.connect({path!r}, read_only=True).sql({summary.query!r})")
