"""Parquet files on S3. They are streamed into the scratch folder, and read there like any others.

S3 has no snapshots. Each file is fetched whole in the version that was listed, and the listing
must be the same afterwards, so that no run mixes two loads.
"""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath
from threading import Event
from typing import Any

from eigenindex.database.connections import Connection, Notify
from eigenindex.database.disk import remove_folder
from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.buckets import CLIENT_RETRIES, Bucket
from eigenindex.sources.connectors.parquet import TABLE_FORMATS, table_format
from eigenindex.sources.connectors.parquet_files import DataFile, read_files
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import library
from eigenindex.sources.connectors.selection import MAGIC, Names, Selection
from eigenindex.sources.relations import Relation
from eigenindex.sources.source import changed_meanwhile

_DOWNLOADS = 8  # at once
_CHUNK_BYTES = 2**21


class ParquetOnS3(Connector):
    """The source that `parquet` names with an ``s3://`` address."""

    private = True

    def __init__(self, definition: Definition) -> None:
        self.address = located(definition)
        self.bucket = Bucket.at(self.address, "parquet")
        self.stand_ins = dict(self.address.stand_ins)
        parts = PurePosixPath(self.bucket.key).parts
        self._root = tuple(takewhile(lambda part: not re.search(r"[*?[]", part), parts))
        self._selection = Selection(parts[len(self._root) :])

    def describe(self) -> Message:
        return msg("phrase.quoted", name=self.address.shown)

    def require(self) -> None:
        library("obstore", "s3")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        folder = scratch / "s3"
        remove_folder(folder)
        with self._asking():
            store = self._store()
            listed = self._listing(store)
            if not listed:
                raise refusal("parquet.no_match", pattern=self.address.shown)
            self._refuse_tables_above(store)
            folder.mkdir(parents=True)
            copies = {key: folder / f"{number}.parquet" for number, key in enumerate(listed)}
            try:
                _download(store, listed, copies)
            except (FileNotFoundError, library("obstore.exceptions", "s3").PreconditionError):
                raise changed_meanwhile(self.describe()) from None
            if self._listing(store) != listed:
                raise changed_meanwhile(self.describe())
        shown = {str(copy): self._name(key) for key, copy in copies.items()}
        self.stand_ins = {**self.stand_ins, **shown}
        files = [DataFile.at(copy, self._below_root(key)) for key, copy in copies.items()]
        with self.reading():
            return read_files(connection, files)

    def _store(self) -> Any:
        with self.bucket.environment():
            return library("obstore.store", "s3").S3Store(
                self.bucket.name,
                config=self.bucket.options,
                # Plain HTTP is used only if the endpoint says so. A large file may take long.
                client_options={"allow_http": True, "timeout": "24h", "read_timeout": "60s"},
                retry_config={"max_retries": CLIENT_RETRIES},
            )

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (library("obstore.exceptions", "s3").BaseError, ValueError) as error:
            raise self.bucket.fault(error, self.describe()) from None

    def _listing(self, store: Any) -> dict[str, str]:
        """The ETag of each of the source's files, by its key."""
        objects = self._objects(store)

        def begins_as_parquet(names: Names) -> bool:
            if objects[names]["size"] < len(MAGIC):
                return False
            try:
                start = store.get_range(objects[names]["path"], start=0, length=len(MAGIC))
            except FileNotFoundError:
                raise changed_meanwhile(self.describe()) from None
            return bytes(start) == MAGIC

        files = {}
        chosen = self._selection.among(objects, begins_as_parquet)
        for names in chosen:
            found = objects[names]
            if found["size"] or _exists(store, found["path"]):
                files[found["path"]] = found["e_tag"]
        self._refuse_tables_among([found["path"] for found in objects.values()], files)
        left_out = self._selection.left_out(objects.keys() - chosen, begins_as_parquet)
        if files and left_out:
            raise refusal("parquet.left_out", file=self._name(objects[left_out]["path"]))
        return files

    def _objects(self, store: Any) -> dict[Names, Any]:
        """What S3 says of each object at or below the root, by its names there."""
        found = [entry for page in store.list("/".join(self._root)) for entry in page]
        if not found and self._root and not self._selection.pattern:
            with suppress(FileNotFoundError):
                found = [store.head(self.bucket.key)]
        objects = {self._below_root(entry["path"]): entry for entry in found}
        # Some tools mark a folder by an empty object of the same name.
        folders = {names[:depth] for names in objects for depth in range(len(names))}
        return {
            names: entry
            for names, entry in objects.items()
            if entry["size"] or names not in folders
        }

    def _below_root(self, key: str) -> Names:
        return PurePosixPath(key).parts[len(self._root) :]

    def _refuse_tables_among(self, keys: Collection[str], files: Collection[str]) -> None:
        folders = {parent for key in files for parent in PurePosixPath(key).parents}
        for key in map(PurePosixPath, keys):
            for kind, mark in TABLE_FORMATS.items():
                for path in (key, *key.parents):
                    if path.match(mark) and path.parents[mark.count("/")] in folders:
                        raise table_format(self.address.shown, kind)

    def _refuse_tables_above(self, store: Any) -> None:
        """The listing does not show the log of a table of which one partition is named."""
        for depth in range(len(self._root)):
            for kind, mark in TABLE_FORMATS.items():
                log, _, names = mark.partition("/")
                found: list[Any] = []
                # Keys may be good for one prefix only.
                with suppress(InputError), self._asking():
                    found = next(iter(store.list("/".join([*self._root[:depth], log]))), [])
                if any(PurePosixPath(one["path"]).match(names or "*") for one in found):
                    raise table_format(self.address.shown, kind)

    def _name(self, key: str) -> str:
        if self.address.stand_ins:
            return "/".join(["…", *self._below_root(key)])
        return f"s3://{self.bucket.name}/{key}"

    def origin(self) -> SourceOrigin:
        return self.bucket.origin()


def _exists(store: Any, key: str) -> bool:
    """A listing drops the slash from the mark of an empty folder, so that it looks like a file."""
    try:
        store.head(key)
    except FileNotFoundError:
        return False
    return True


def _download(store: Any, etags: dict[str, str], copies: dict[str, Path]) -> None:
    ended = Event()

    def fetch(key: str) -> None:
        with copies[key].open("wb") as file:
            for chunk in store.get(key, options={"if_match": etags[key]}).stream(_CHUNK_BYTES):
                if ended.is_set():
                    return
                file.write(chunk)

    with ThreadPoolExecutor(_DOWNLOADS) as pool:
        try:
            list(pool.map(fetch, etags))
        finally:  # after a fault or Ctrl-C, the others stop too
            ended.set()
