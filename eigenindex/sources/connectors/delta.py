"""A Delta table, on disk or on S3, in the version that is current when it is opened."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from eigenindex.database.connections import Connection, Notify, reason
from eigenindex.errors import refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.buckets import CLIENT_RETRIES, Bucket
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import library
from eigenindex.sources.relations import Relation, Stream, in_arrow

# How deltalake says that a table needs what it cannot do. It then reads none of the rows.
_UNSUPPORTED = re.compile(
    r"Unsupported table features required: \[(?P<listed>.*?)\]|Feature '(?P<named>.*?)' is not|"
    r"(?P<managed>catalog-managed)"
)
_OTHER_BUCKET = "No suitable object store"


class Delta(Connector):
    """The source that `delta` names."""

    def __init__(self, definition: Definition) -> None:
        self.address, self.results = located(definition), definition.results
        self.bucket = Bucket.at(self.address, "delta") if self.address.is_url else None
        self.folder = None if self.bucket else self.address.path("delta")
        self.private, self.stand_ins = self.address.is_url, self.address.stand_ins

    def describe(self) -> Message:
        return msg("phrase.quoted", name=self.address.shown)

    def require(self) -> None:
        library("deltalake", "delta")
        if self.folder and not (self.folder / "_delta_log").is_dir():
            raise refusal("source.no_delta_table", place=self.describe())

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        with self._asking():
            table = self._table()
            empty = pa.schema(table.schema().to_arrow()).empty_table()

        def batches(names: Sequence[str]) -> Generator[pa.RecordBatch, None, None]:
            # Of the library's readers, only `scan` follows deletion vectors and renamed columns.
            with self._asking():
                yield from pa.RecordBatchReader.from_stream(table.scan(list(names)))

        with self.reading():
            return Stream("", in_arrow(connection, empty).columns, batches)

    def _table(self) -> Any:
        deltalake = library("deltalake", "delta")
        if not self.bucket:
            return deltalake.DeltaTable(str(self.folder))
        options = self.bucket.options | {"allow_http": "true", "max_retries": f"{CLIENT_RETRIES}"}
        # Left as they are, # and ? would end the path, and another table could be read.
        url = quote(self.bucket.url, safe=":/%=")
        with self.bucket.environment():
            return deltalake.DeltaTable(url, storage_options=options)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        faults, place = library("deltalake.exceptions", "delta"), self.describe()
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
            raise refusal("source.cannot_read", place=place, reason=reason(error)) from None

    def files(self) -> list[Path]:
        if not (self.folder and self.folder.is_dir()):
            return []
        return [self.folder, *self.folder.rglob("*.parquet")]

    def role_of(self, path: Path) -> Message | None:
        inside = self.folder and path.is_relative_to(self.folder)
        return msg("source.delta_folder") if inside else None

    def version(self) -> None:
        """A later commit leaves the version that is being read as it is."""

    def origin(self) -> SourceOrigin:
        if self.bucket:
            return self.bucket.origin()
        ways, name = self.address.stored_path(self.results)
        return SourceOrigin(ways, "", msg("phrase.quoted", name=name))
