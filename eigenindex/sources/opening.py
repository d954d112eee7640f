"""Opening a source of any kind, which is the first thing that a run does with its data.

A run reads its rows several times, and must see the same ones each time. A DuckDB table and Parquet
files can promise that, and are read in place. Anything else, such as a query or a stream from
Postgres, is first copied into a database in the run's scratch folder.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import reserved_key_problem
from eigenindex.database.connections import Connection, Notify, limit_memory, scratch_database
from eigenindex.errors import EigenindexError, InputError, refusal
from eigenindex.messages import joined, msg
from eigenindex.model.batch import Key
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.definition.source import Long
from eigenindex.schemas.tables.reserved import clashing_keys
from eigenindex.sources import connectors
from eigenindex.sources.connectors.addresses import concealed
from eigenindex.sources.connectors.frame import Frame
from eigenindex.sources.connectors.protocol import Connector
from eigenindex.sources.connectors.remote import DroppedError
from eigenindex.sources.relations import (
    SCRATCH,
    Relation,
    copy_to_scratch,
    match_columns,
    wanted_columns,
)
from eigenindex.sources.reshape.archive import ArchivedValues
from eigenindex.sources.reshape.segments import (
    are_mixed,
    in_order,
    rows_by_segment,
    rows_in_segments,
    segment_of,
)
from eigenindex.sources.reshape.widening import widen
from eigenindex.sources.resolving import OpenRelation, resolve
from eigenindex.sources.source import SegmentOpener, Source, changed_meanwhile

# Seconds before each new attempt at a source whose connection failed. Together they are meant to
# outlast the restart of a server.
RETRY_DELAYS = (1.0, 5.0, 15.0)


def require_source(definition: Definition) -> None:
    """Raise if the source is not there. A run asks this before it creates any folder or lock."""
    connector = connectors.connector(definition)
    with _concealing_secrets(connector):
        connector.require()


def open_source(
    definition: Definition,
    scratch: Path,
    notify: Notify,
    order: Sequence[str] | None = None,
    archive: ArchivedValues | None = None,
) -> Source:
    """Open a definition's source read-only, and try again if a connection fails.

    Args:
        definition: The index.
        scratch: A folder for copies and downloads, which must last as long as the source is open.
        notify: Is told of each wait.
        order: The order in which a stored model expects the indicators, if there is one.
        archive: The values that a ledger has kept for filling gaps.

    Returns:
        The source, which the caller must close.

    Raises:
        InputError: If the source cannot be read, or does not fit the definition.
    """
    connector = connectors.connector(definition)

    def notify_discreetly(message: str) -> None:
        notify(concealed(message, connector.stand_ins))

    opener = _Opener(
        connector=connector,
        settings=definition,
        scratch=scratch,
        notify=notify_discreetly,
        long=definition.source.long,
        by=definition.by,
        is_matrix=bool(definition.source.holds),
        on_workers=bool(definition.dask),
    )

    def attempt() -> Source:
        with _concealing_secrets(connector):
            return opener.open(order, archive)

    for delay in RETRY_DELAYS:
        try:
            return attempt()
        except DroppedError as error:
            notify(joined(*error.problems, msg("source.trying_again", seconds=delay)))
            time.sleep(delay)
    try:
        return attempt()
    except DroppedError as error:
        gave_up = msg("source.gave_up", attempts=len(RETRY_DELAYS) + 1)
        raise EigenindexError(joined(*error.problems, gave_up)) from None


@contextmanager
def _concealing_secrets(connector: Connector) -> Iterator[None]:
    """Take out of any error what a variable stands for, since errors are logged and stored."""
    try:
        yield
    except EigenindexError as error:
        if not connector.stand_ins:
            raise
        raise type(error)(*concealed(list(error.problems), connector.stand_ins)) from None


def open_table(
    table: pa.Table, settings: Settings, scratch: Path, order: Sequence[str] | None = None
) -> Source:
    """Open a table in memory as a source. The arguments are as for `open_source`."""
    opener = _Opener(connector=Frame(table), settings=settings, scratch=scratch)
    return opener.open(order, archive=None)


def travelling_keys(table: pa.Table, keys: Sequence[Key], scratch: Path) -> pa.Table:
    """Give the keys of a table in memory as a scan would, but in the table's own order."""
    with _in_its_own_order(table, scratch) as (connection, frame):
        selected = ", ".join(f"{frame.columns[key.name].as_key()} AS {key.field}" for key in keys)
        return connection.sql(f"SELECT {selected} FROM {frame.sql}").to_arrow_table()


def segment_labels(column: pa.Table, scratch: Path) -> pa.ChunkedArray:
    """Give the segment that each value of a table's only column stands for, as `by` reads it."""
    with _in_its_own_order(column, scratch) as (connection, frame):
        (by,) = frame.columns.values()
        return connection.sql(f"SELECT {segment_of(by)} FROM {frame.sql}").to_arrow_table()[0]


@contextmanager
def _in_its_own_order(table: pa.Table, scratch: Path) -> Iterator[tuple[Connection, Relation]]:
    """Make a table readable in a database whose queries keep the order of its rows."""
    with closing(scratch_database(scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        yield connection, Frame(table).open(connection, None, scratch)


@dataclass(frozen=True, kw_only=True)
class _Opener:
    """Opens one source, and later its segments.

    Attributes:
        connector: Where the rows are.
        settings: The index.
        scratch: A folder for copies.
        notify: Is told of a wait for a lock.
        long: The columns of a long table, if it is one.
        by: The column of the segments, if there are any.
        is_matrix: Whether the table is a correlation or covariance matrix, which gives no scores.
        on_workers: Whether Dask workers will read it. They cannot see a scratch copy.
    """

    connector: Connector
    settings: Settings
    scratch: Path
    notify: Notify | None = None
    long: Long | None = None
    by: str | None = None
    is_matrix: bool = False
    on_workers: bool = False

    def open(self, order: Sequence[str] | None, archive: ArchivedValues | None) -> Source:
        """Open the source on a connection of its own."""
        place = self.connector.describe()
        version = self.connector.version()

        def is_unchanged() -> bool:
            return self.connector.version() == version

        connection = scratch_database(self.scratch)
        try:
            relation = self.connector.open(connection, self.notify, self.scratch)
            in_place = relation.can_be_split and not self.long
            needs_scratch = self.settings.fills_in_time or not in_place
            if needs_scratch and self.on_workers:
                raise refusal("dask.needs_rowid", place=place)
            if needs_scratch:
                _attach_scratch(connection, self.scratch)
            opened = self._made_repeatable(connection, relation)
            if not (in_place or self.connector.locks or is_unchanged()):
                raise changed_meanwhile(place)
            source = resolve(opened, self._settings_of_the_whole(), order, archive)
        except BaseException:
            connection.close()
            raise
        # A worker opens the source anew, so it could find another file under the same name.
        if self.on_workers or (in_place and not self.connector.locks):
            source = replace(source, unchanged=is_unchanged)
        segments = partial(self._segments, opened, source, has_scratch=needs_scratch)
        return replace(source, segments=segments)

    def _made_repeatable(self, connection: Connection, relation: Relation) -> OpenRelation:
        """Find the settings' columns, and widen or copy a relation that cannot be read in place."""
        settings = self.settings
        place = self.connector.describe()
        problems = []
        if not self.is_matrix:
            problems = [reserved_key_problem(key) for key in clashing_keys(settings)]
        if self.long:
            with self.connector.reading():
                relation = widen(
                    connection,
                    relation,
                    settings,
                    self.long,
                    place=place,
                    problems=problems,
                    scratch=self.scratch,
                )
        matched = match_columns(
            relation, wanted_columns(settings), settings.key_names, place, problems
        )
        if not (self.long or relation.can_be_split):
            limit_memory(connection, len(matched.source_names))
            with self.connector.reading():
                relation = copy_to_scratch(connection, relation, set(matched.source_names.values()))
        return OpenRelation(
            connection=connection,
            connector=self.connector,
            relation=relation,
            source_names=matched.source_names,
            problems=matched.problems,
        )

    def _settings_of_the_whole(self) -> Settings:
        if self.by:
            # The whole of a table with segments is only fingerprinted, so nothing is filled.
            return self.settings.model_copy(update={"missing": "exclude"})
        return self.settings

    def _segments(
        self, opened: OpenRelation, whole: Source, *, has_scratch: bool
    ) -> dict[str, SegmentOpener]:
        """Divide the source by `by`, and give a function that opens each segment."""
        if whole.problems:
            raise InputError(*whole.problems)
        connection = opened.connection
        column_names = set(opened.source_names.values())
        by = whole.columns[str(self.by)]
        segments = rows_by_segment(connection, opened.relation, column_names, by.name)
        blank_rows = whole.rows - rows_in_segments(segments)
        if blank_rows and not (segments and self.settings.on_invalid == "exclude"):
            raise refusal("segments.blank", name=by.name, rows=msg("count.rows", n=blank_rows))
        if are_mixed(segments, len(whole.partitions)) and not self.on_workers:
            if not has_scratch:
                _attach_scratch(connection, self.scratch)
            ordered = in_order(connection, opened.relation, column_names, by, whole.key_columns)
            segments = rows_by_segment(connection, ordered, column_names, by.name)

        def open_segment(
            rows: Relation, order: Sequence[str] | None, archive: ArchivedValues | None
        ) -> Source:
            segment = replace(opened, relation=rows, problems=(), is_segment=True)
            source = resolve(segment, self.settings, order, archive)
            return replace(source, unchanged=whole.unchanged)

        return {label: partial(open_segment, rows) for label, rows in segments.items()}


def _attach_scratch(connection: Connection, scratch: Path) -> None:
    """Attach an empty database for copies. It is thrown away, so it is made quick and not safe."""
    for leftover in scratch.glob("source.duckdb*"):
        leftover.unlink()
    file = scratch / "source.duckdb"
    connection.execute("SET force_compression = 'uncompressed'; SET fsync_mode = 'none'")
    connection.execute(f"ATTACH {sql.text(file)} AS {SCRATCH} (RECOVERY_MODE 'no_wal_writes')")
