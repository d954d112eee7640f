"""Parquet files on S3. They are streamed into the scratch folder, and read there like any others.

S3 has no snapshots. Each file is fetched whole in the version that was listed, and the listing
must be the same afterwards, so that no run mixes two loads.
"""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, takewhile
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
from eigenindex.sources.connectors.parquet import TABLE_FORMATS, table_format_error
from eigenindex.sources.connectors.parquet_files import DataFile, read_as_one_table
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import import_extra
from eigenindex.sources.connectors.selection import MAGIC, FilePattern, Names
from eigenindex.sources.relations import Relation
from eigenindex.sources.source import changed_meanwhile

_DOWNLOADS_AT_ONCE = 8
# What each download holds in memory at a time.
_CHUNK_BYTES = 2**21


class ParquetOnS3(Connector):
    """The source that `parquet` names with an ``s3://`` address."""

    private = True

    def __init__(self, definition: Definition) -> None:
        self.address = located(definition)
        self.bucket = Bucket.at(self.address, "parquet")
        self.stand_ins = dict(self.address.stand_ins)
        # The root ends before the first name with a wildcard.
        parts = PurePosixPath(self.bucket.key).parts
        self._root = tuple(takewhile(lambda part: not re.search(r"[*?[]", part), parts))
        self._selection = FilePattern(parts[len(self._root) :])

    def describe(self) -> Message:
        """Quote the address as the definition writes it."""
        return msg("phrase.quoted", name=self.address.shown)

    def require(self) -> None:
        """Raise if obstore is not installed."""
        import_extra("obstore", "s3")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Download the files into the scratch folder, and join them there."""
        folder = scratch / "s3"
        remove_folder(folder)
        with self._translating_errors():
            store = self._client()
            etags = self._list_data_files(store)
            if not etags:
                raise refusal("parquet.no_match", pattern=self.address.shown)
            self._refuse_tables_above(store)
            folder.mkdir(parents=True)
            copies = {key: folder / f"{number}.parquet" for number, key in enumerate(etags)}
            try:
                _download(store, etags, copies)
            except (FileNotFoundError, import_extra("obstore.exceptions", "s3").PreconditionError):
                raise changed_meanwhile(self.describe()) from None
            if self._list_data_files(store) != etags:
                raise changed_meanwhile(self.describe())
        # An error in a download should name the object that it came from.
        shown = {str(copy): self._shown_name(key) for key, copy in copies.items()}
        self.stand_ins = {**self.stand_ins, **shown}
        files = [DataFile.at(copy, self._below_root(key)) for key, copy in copies.items()]
        with self.reading():
            return read_as_one_table(connection, files)

    def _client(self) -> Any:
        with self.bucket.environment():
            return import_extra("obstore.store", "s3").S3Store(
                self.bucket.name,
                config=self.bucket.options,
                # Plain HTTP is used only if the endpoint says so. A large file may take long.
                client_options={"allow_http": True, "timeout": "24h", "read_timeout": "60s"},
                retry_config={"max_retries": CLIENT_RETRIES},
            )

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (import_extra("obstore.exceptions", "s3").BaseError, ValueError) as error:
            raise self.bucket.fault(error, self.describe()) from None

    def _list_data_files(self, store: Any) -> dict[str, str]:
        """Give the ETag of each of the source's files, by its key. It changes with the content."""
        objects = self._list_objects(store)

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
            entry = objects[names]
            if entry["size"] or _exists(store, entry["path"]):
                files[entry["path"]] = entry["e_tag"]
        self._refuse_tables_among([entry["path"] for entry in objects.values()], files)
        left_out = self._selection.left_out(objects.keys() - chosen, begins_as_parquet)
        if files and left_out:
            raise refusal("parquet.left_out", file=self._shown_name(objects[left_out]["path"]))
        return files

    def _list_objects(self, store: Any) -> dict[Names, Any]:
        """Give what S3 says of each object at or below the root, by its path from there.

        Such a path is a tuple of `names`: those of its folders, and then its own.
        """
        entries = list(chain.from_iterable(store.list("/".join(self._root))))
        if not entries and self._root and not self._selection.pattern:
            # The address is no folder, but it may be a single file.
            with suppress(FileNotFoundError):
                entries = [store.head(self.bucket.key)]
        objects = {self._below_root(entry["path"]): entry for entry in entries}
        folders: set[Names] = set()
        for names in objects:
            folders.update(names[:depth] for depth in range(len(names)))
        # Some tools mark a folder by an empty object of the same name.
        return {
            names: entry
            for names, entry in objects.items()
            if entry["size"] or names not in folders
        }

    def _below_root(self, key: str) -> Names:
        return PurePosixPath(key).parts[len(self._root) :]

    def _refuse_tables_among(self, keys: Collection[str], files: Collection[str]) -> None:
        """Raise if some key is the log of a table, in a folder that has one of the files."""
        folders = set(chain.from_iterable(PurePosixPath(key).parents for key in files))
        for key in map(PurePosixPath, keys):
            for kind, mark in TABLE_FORMATS.items():
                # A mark is a path from the table's folder, such as metadata/*.metadata.json.
                folders_between = mark.count("/")
                for path in (key, *key.parents):
                    if path.match(mark) and path.parents[folders_between] in folders:
                        raise table_format_error(self.address.shown, kind)

    def _refuse_tables_above(self, store: Any) -> None:
        """Raise if the root is a partition of a table, whose log the listing does not show."""
        for depth in range(len(self._root)):
            for kind, mark in TABLE_FORMATS.items():
                log_folder, _, log_pattern = mark.partition("/")
                prefix = "/".join([*self._root[:depth], log_folder])
                first_page: list[Any] = []
                # The keys may be good for the source's own prefix only.
                with suppress(InputError), self._translating_errors():
                    first_page = next(iter(store.list(prefix)), [])
                paths = [PurePosixPath(entry["path"]) for entry in first_page]
                if any(path.match(log_pattern or "*") for path in paths):
                    raise table_format_error(self.address.shown, kind)

    def _shown_name(self, key: str) -> str:
        """Name an object in a message, without the part that a variable stands for."""
        if self.address.stand_ins:
            return "/".join(["…", *self._below_root(key)])
        return f"s3://{self.bucket.name}/{key}"

    def origin(self) -> SourceOrigin:
        """Identify the source by its server, bucket and path."""
        return self.bucket.origin()


def _exists(store: Any, key: str) -> bool:
    """Whether an empty object is real. A listing makes the mark of a folder look like one."""
    try:
        store.head(key)
    except FileNotFoundError:
        return False
    return True


def _download(store: Any, etags: dict[str, str], copies: dict[str, Path]) -> None:
    """Copy each object to its file. S3 refuses one whose ETag is no longer the listed one."""
    ended = Event()

    def fetch(key: str) -> None:
        with copies[key].open("wb") as file:
            for chunk in store.get(key, options={"if_match": etags[key]}).stream(_CHUNK_BYTES):
                if ended.is_set():
                    return
                file.write(chunk)

    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        try:
            list(pool.map(fetch, etags))
        finally:
            # After a fault or Ctrl-C, the other downloads stop too.
            ended.set()
