"""Opening a source of any kind, in place or as a scratch copy."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from eigenindex.database import sql
from eigenindex.database.columns import reserved_key_problem
from eigenindex.database.connections import Connection, Notify, budget, scratch_database
from eigenindex.errors import EigenindexError, InputError, refusal
from eigenindex.messages import joined, msg
from eigenindex.model.batch import Key
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables.reserved import clashing_keys
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.addresses import concealed
from eigenindex.sources.connectors.frame import Frame
from eigenindex.sources.connectors.protocol import Connector
from eigenindex.sources.connectors.remote import DroppedError
from eigenindex.sources.relations import SCRATCH, Relation, copied, required_columns, wanted_columns
from eigenindex.sources.reshape.segments import (
    are_mixed,
    divided,
    in_order,
    rows_in_segments,
    segment_of,
)
from eigenindex.sources.reshape.time_fill import ArchivedValues
from eigenindex.sources.reshape.widening import widen
from eigenindex.sources.resolving import resolve
from eigenindex.sources.source import Opening, Source, changed_meanwhile

# Seconds before each new attempt at a source whose connection failed.
RETRY_DELAYS = (1.0, 5.0, 15.0)


def require_source(definition: Definition) -> None:
    """Raise if the source is not there, before anything is created."""
    found = connector(definition)
    with _concealing(found):
        found.require()


def open_source(
    definition: Definition,
    scratch: Path,
    notify: Notify,
    order: Sequence[str] | None = None,
    lenders: ArchivedValues | None = None,
) -> Source:
    """Open the source read-only. `order` is that of the indicators, if not the definition's."""
    found = connector(definition)

    def tell(message: str) -> None:
        notify(concealed(message, found.stand_ins))

    def attempt() -> Source:
        with _concealing(found):
            return _open(found, definition, scratch, order, tell, definition, lenders)

    for delay in RETRY_DELAYS:
        try:
            return attempt()
        except DroppedError as error:
            notify(joined(*error.problems, msg("source.trying_again", seconds=delay)))
            time.sleep(delay)
    try:
        return attempt()
    except DroppedError as error:
        last = msg("source.gave_up", attempts=len(RETRY_DELAYS) + 1)
        raise EigenindexError(joined(*error.problems, last)) from None


@contextmanager
def _concealing(connector: Connector) -> Iterator[None]:
    """An error is logged and stored, so it must not hold what a variable stands for."""
    try:
        yield
    except EigenindexError as error:
        if not connector.stand_ins:
            raise
        raise type(error)(*concealed(list(error.problems), connector.stand_ins)) from None


def open_table(
    table: pa.Table, settings: Settings, scratch: Path, order: Sequence[str] | None = None
) -> Source:
    """Open a table in memory as a source."""
    return _open(Frame(table), settings, scratch, order)


def travelling_keys(table: pa.Table, keys: Sequence[Key], scratch: Path) -> pa.Table:
    """The keys of a table in memory as a scan gives them, in the table's order."""
    with closing(scratch_database(scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        frame = Frame(table).open(connection, None, scratch)
        select = ", ".join(f"{frame.columns[key.name].as_key()} AS {key.field}" for key in keys)
        return connection.sql(f"SELECT {select} FROM {frame.sql}").to_arrow_table()


def segment_labels(column: pa.Table, scratch: Path) -> pa.ChunkedArray:
    """The segment that each value of a table's only column stands for, as `by` would read it."""
    with closing(scratch_database(scratch)) as connection:
        connection.execute("SET preserve_insertion_order = true")
        frame = Frame(column).open(connection, None, scratch)
        (by,) = frame.columns.values()
        return connection.sql(f"SELECT {segment_of(by)} FROM {frame.sql}").to_arrow_table()[0]


def _open(
    connector: Connector,
    settings: Settings,
    scratch: Path,
    order: Sequence[str] | None,
    notify: Notify | None = None,
    definition: Definition | None = None,
    lenders: ArchivedValues | None = None,
) -> Source:
    long = definition and definition.source.long
    on_workers = bool(definition and definition.dask)
    is_matrix = definition and definition.source.holds
    problems = [] if is_matrix else list(map(reserved_key_problem, clashing_keys(settings)))
    place, version = connector.describe(), connector.version()

    def unchanged() -> bool:
        return connector.version() == version

    connection = scratch_database(scratch)
    try:
        relation = connector.open(connection, notify, scratch)
        in_place, carries = relation.can_be_split and not long, settings.fills_in_time
        if on_workers and (carries or not in_place):
            raise refusal("dask.needs_rowid", place=place)
        if carries or not in_place:
            _attach_scratch(connection, scratch)
        if long:
            with connector.reading():
                relation = widen(connection, relation, settings, long, place, problems, scratch)
        found = required_columns(relation, wanted_columns(settings), settings.keys, place, problems)
        if not in_place and not long:
            budget(connection, len(found))
            with connector.reading():
                relation = copied(connection, relation, set(found.values()))
        if not (in_place or connector.locks or unchanged()):
            raise changed_meanwhile(place)
        # The whole of a table with segments is only fingerprinted.
        by = definition and definition.by
        whole = settings.model_copy(update={"missing": "exclude"}) if by else settings
        source = resolve(connection, connector, relation, found, whole, order, problems, lenders)
    except BaseException:
        connection.close()
        raise
    # A worker opens the source anew, so it could find another file under the same name.
    watched = on_workers or (in_place and not connector.locks)
    watch = unchanged if watched else None

    def segment(
        own: Relation, order: Sequence[str] | None, lenders: ArchivedValues | None
    ) -> Source:
        return replace(
            resolve(connection, connector, own, found, settings, order, [], lenders, whole=False),
            unchanged=watch,
        )

    def segments() -> dict[str, Opening]:
        if source.problems:
            raise InputError(*source.problems)
        names, column = set(found.values()), source.columns[str(by)]
        each = divided(connection, relation, names, column.name)
        blank = source.rows - rows_in_segments(each)
        if blank and not (each and settings.on_invalid == "exclude"):
            raise refusal("segments.blank", name=column.name, rows=msg("count.rows", n=blank))
        if are_mixed(each, len(source.partitions)) and not on_workers:
            if in_place and not carries:
                _attach_scratch(connection, scratch)
            ordered = in_order(connection, relation, names, column, source.key_columns)
            each = divided(connection, ordered, names, column.name)
        return {label: partial(segment, own) for label, own in each.items()}

    return replace(source, unchanged=watch, segments=segments)


def _attach_scratch(connection: Connection, scratch: Path) -> None:
    file = scratch / "source.duckdb"
    for leftover in scratch.glob("source.duckdb*"):
        leftover.unlink()
    connection.execute("SET force_compression = 'uncompressed'; SET fsync_mode = 'none'")
    connection.execute(f"ATTACH {sql.text(file)} AS {SCRATCH} (RECOVERY_MODE 'no_wal_writes')")
