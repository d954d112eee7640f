"""A Delta table, on disk or on S3, in the version that is current when it is opened.

Its Parquet files also hold deleted rows, so they are never read directly. The deltalake library
streams the current rows of the columns in use, and they are copied into a scratch table.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from eigenindex.database.connections import Connection, Notify, error_summary
from eigenindex.errors import refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.buckets import CLIENT_RETRIES, Bucket
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import import_extra
from eigenindex.sources.relations import Relation, Stream, in_arrow

# How deltalake says that a table needs what it cannot do. It then reads none of the rows.
_UNSUPPORTED = re.compile(
    r"Unsupported table features required: \[(?P<listed>.*?)\]|Feature '(?P<named>.*?)' is not|"
    r"(?P<managed>catalog-managed)"
)
# How it says that a shallow clone has its files in another bucket.
_OTHER_BUCKET = "No suitable object store"


class Delta(Connector):
    """The source that `delta` names."""

    def __init__(self, definition: Definition) -> None:
        self.address = located(definition)
        self.results = definition.results
        self.private = self.address.is_url
        self.stand_ins = self.address.stand_ins
        # Exactly one of these two is set.
        self.bucket: Bucket | None = None
        self.folder: Path | None = None
        if self.address.is_url:
            self.bucket = Bucket.at(self.address, "delta")
        else:
            self.folder = self.address.path("delta")

    def describe(self) -> Message:
        """Quote the address as the definition writes it."""
        return msg("phrase.quoted", name=self.address.shown)

    def require(self) -> None:
        """Raise if deltalake is not installed, or a folder on disk has no Delta log."""
        import_extra("deltalake", "delta")
        if self.folder and not (self.folder / "_delta_log").is_dir():
            raise refusal("source.no_delta_table", place=self.describe())

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Read the log, which fixes the version. The rows are fetched when they are stored."""
        with self._translating_errors():
            table = self._load_table()
            no_rows = pa.schema(table.schema().to_arrow()).empty_table()

        def batches(names: Sequence[str]) -> Generator[pa.RecordBatch, None, None]:
            # Of the library's readers, only `scan` follows deletion vectors and renamed columns.
            with self._translating_errors():
                yield from pa.RecordBatchReader.from_stream(table.scan(list(names)))

        with self.reading():
            return Stream("", in_arrow(connection, no_rows).columns, batches)

    def _load_table(self) -> Any:
        deltalake = import_extra("deltalake", "delta")
        if not self.bucket:
            return deltalake.DeltaTable(str(self.folder))
        options = self.bucket.options | {"allow_http": "true", "max_retries": f"{CLIENT_RETRIES}"}
        # Left as they are, # and ? would end the path, and another table could be read.
        url = quote(self.bucket.url, safe=":/%=")
        with self.bucket.environment():
            return deltalake.DeltaTable(url, storage_options=options)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn deltalake's errors into ours, which name the cause and hold no keys."""
        faults = import_extra("deltalake.exceptions", "delta")
        place = self.describe()
        try:
            yield
        except faults.TableNotFoundError:
            raise refusal("source.no_delta_table", place=place) from None
        except (faults.DeltaError, OSError, ValueError) as error:
            feature = _UNSUPPORTED.search(str(error))
            if feature:
                name = feature["listed"] or feature["named"] or feature["managed"]
                raise refusal("source.delta_feature", place=place, feature=name) from None
            if _OTHER_BUCKET in str(error):
                raise refusal("source.delta_elsewhere", place=place) from None
            if self.bucket:
                raise self.bucket.fault(error, place) from None
            raise refusal("source.cannot_read", place=place, reason=error_summary(error)) from None

    def files(self) -> list[Path]:
        """List the folder and the data files of a table on disk."""
        if not (self.folder and self.folder.is_dir()):
            return []
        return [self.folder, *self.folder.rglob("*.parquet")]

    def role_of(self, path: Path) -> Message | None:
        """Protect everything in the table's folder."""
        if self.folder and path.is_relative_to(self.folder):
            return msg("source.delta_folder")
        return None

    def version(self) -> None:
        """Give nothing to watch, since a later commit leaves the version being read as it is."""

    def origin(self) -> SourceOrigin:
        """Identify the table by its bucket or its folder."""
        if self.bucket:
            return self.bucket.origin()
        addresses, name = self.address.stored_path(self.results)
        return SourceOrigin(addresses, part="", text=msg("phrase.quoted", name=name))
