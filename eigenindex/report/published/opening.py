"""Opening the views of an index's current run, which is the first step of writing a document."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import TypeVar

from eigenindex.database import sql
from eigenindex.database.connections import Connection, attach, scratch_database
from eigenindex.errors import refusal
from eigenindex.messages import quoted
from eigenindex.report.published.views import Views
from eigenindex.results.store.registry import holds_results, list_runs
from eigenindex.results.store.results import Results
from eigenindex.results.tables import RunTables
from eigenindex.results.views.catalog import ownership_mark

T = TypeVar("T")

_MOST_SEGMENTS_NAMED = 30


@contextmanager
def current_views(results: Results, translated: bool = False) -> Iterator[Views]:
    """Open the views of an index's current run. No run can be published while they are open.

    Args:
        results: Where the index is stored.
        translated: Whether to read the messages behind the run's stored English texts, so that a
            document can word them in its language and with the indicators' labels.

    Raises:
        EigenindexError: If the index has no run yet.
    """
    path = results.path
    if not path.exists():
        # Among no runs none is current, so this raises, with the advice to run the index.
        results.find(runs=[])
    with closing(scratch_database(results.scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        attach(connection, path, results.definition.lock_timeout, results.notify)
        # Large views read files beside the database, which may have moved since they were made.
        connection.execute(f"SET VARIABLE eigenindex_folder = {sql.text(path.parent)}")
        runs = []
        if holds_results(connection, path):
            runs = list_runs(connection, results.index)
        run = results.find(runs)

        # Unpacking copies the run's files, so it waits until something needs them.
        @cache
        def stored_tables() -> RunTables:
            return results.open(run, connection).tables

        wordings = stored_tables().wordings if translated else {}
        yield Views(
            connection=connection,
            name=results.definition.name,
            run=run,
            runs=runs,
            present=_present_views(connection, results),
            scratch=results.scratch,
            wordings=wordings,
            stored_tables=stored_tables,
        )


def _present_views(connection: Connection, results: Results) -> frozenset[str]:
    """The index's views without its name before them. Their comments mark them as its own."""
    views = connection.sql(
        "SELECT view_name FROM duckdb_views() WHERE database_name = current_database() "
        "AND schema_name = 'main' AND ends_with(comment, ?)",
        params=[ownership_mark(results.index)],
    )
    prefix_length = len(f"{results.definition.name}_")
    return frozenset(view[prefix_length:] for (view,) in views.fetchall())


def segments_named(segments: Mapping[str | None, T], wanted: str | None) -> Mapping[str | None, T]:
    """Give the one segment that the user asked for, or all of them if `wanted` is None.

    A run without `by` has a single segment, whose label is None.

    Raises:
        EigenindexError: If the run has no such segment.
    """
    if wanted is None:
        return segments
    if None in segments:
        raise refusal("segments.none")
    if wanted not in segments:
        labels = quoted(segments, _MOST_SEGMENTS_NAMED)
        raise refusal("segments.unknown", name=wanted, segments=labels)
    return {wanted: segments[wanted]}
