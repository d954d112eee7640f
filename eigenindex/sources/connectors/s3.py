"""Parquet files on S3. They are streamed into the scratch folder, and read there like any others.

S3 has no snapshots. Each file is fetched whole in the version that was listed, and the listing
must be the same afterwards, so that no run mixes two loads.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from threading import Event
from typing import Any
from urllib.parse import quote

from eigenindex.database.connections import Connection, Notify
from eigenindex.database.disk import remove_folder
from eigenindex.errors import InputError, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.buckets import CLIENT_RETRIES, Bucket
from eigenindex.sources.connectors.parquet import TABLE_FORMATS, read_files, table_format
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin
from eigenindex.sources.connectors.remote import library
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
        self._pattern = PurePosixPath(self.bucket.key).parts
        self._fixed = list(takewhile(lambda part: not re.search(r"[*?[]", part), self._pattern))

    def describe(self) -> Message:
        return msg("phrase.quoted", name=self.address.shown)

    def require(self) -> None:
        library("obstore", "s3")

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        remove_folder(folder := scratch / "s3")
        with self._asking():
            store = library("obstore.store", "s3").S3Store(
                self.bucket.name,
                config=self.bucket.options,
                # Plain HTTP is used only if the endpoint says so. A large file may take long.
                client_options={"allow_http": True, "timeout": "24h", "read_timeout": "60s"},
                retry_config={"max_retries": CLIENT_RETRIES},
            )
            if not (listed := self._listing(store)):
                raise refusal("parquet.no_match", pattern=self.address.shown)
            self._refuse_tables_above(store)
            copies = {key: _copy(folder / str(n), key) for n, key in enumerate(listed)}
            try:
                _download(store, listed, copies)
            except (FileNotFoundError, library("obstore.exceptions", "s3").PreconditionError):
                raise changed_meanwhile(self.describe()) from None
            if self._listing(store) != listed:
                raise changed_meanwhile(self.describe())
        self.stand_ins = {**self.stand_ins} | {str(c): self._name(k) for k, c in copies.items()}
        with self.reading():
            return read_files(connection, list(copies.values()))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (library("obstore.exceptions", "s3").BaseError, ValueError) as error:
            raise self.bucket.fault(error, self.describe()) from None

    def _listing(self, store: Any) -> dict[str, str]:
        """The ETag of each file that is named."""
        found = [one for page in store.list("/".join(self._fixed)) for one in page]
        if not found and self._pattern and len(self._fixed) == len(self._pattern):
            with suppress(FileNotFoundError):
                found = [store.head(self.bucket.key)]
        # Some tools mark a folder with an empty object.
        keys = {one["path"]: one["e_tag"] for one in found if one["size"]}
        named = {key: keys[key] for key in sorted(keys) if _named(key.split("/"), self._pattern)}
        folders = {parent for key in named for parent in PurePosixPath(key).parents}
        for key in map(PurePosixPath, keys):
            for kind, mark in TABLE_FORMATS.items():
                for path in (key, *key.parents):
                    if path.match(mark) and path.parents[mark.count("/")] in folders:
                        raise table_format(self.address.shown, kind)
        return named

    def _refuse_tables_above(self, store: Any) -> None:
        """The listing does not show the log of a table of which one partition is named."""
        for depth in range(len(self._fixed)):
            for kind, mark in TABLE_FORMATS.items():
                log, _, names = mark.partition("/")
                found: list[Any] = []
                # Keys may be good for one prefix only.
                with suppress(InputError), self._asking():
                    found = next(iter(store.list("/".join([*self._fixed[:depth], log]))), [])
                if any(PurePosixPath(one["path"]).match(names or "*") for one in found):
                    raise table_format(self.address.shown, kind)

    def _name(self, key: str) -> str:
        if self.address.stand_ins:
            return "/".join(["…", *key.split("/")[len(self._fixed) :]])
        return f"s3://{self.bucket.name}/{key}"

    def origin(self) -> SourceOrigin:
        ways, name = self.address.stored([self.bucket.url])
        return SourceOrigin(ways, "", msg("phrase.quoted", name=name))


def _named(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a key is a file that a pattern names, or lies in such a folder or its partitions."""
    if not pattern:
        in_partitions = all("=" in part for part in parts[:-1])
        return not parts or (
            in_partitions and bool(re.fullmatch(r"(?i)[^.].*\.parquet", parts[-1]))
        )
    if pattern[0] == "**" and _named(parts, pattern[1:]):
        return True
    if not parts or (parts[0].startswith(".") and not pattern[0].startswith(".")):
        return False
    rest = pattern if pattern[0] == "**" else pattern[1:]
    return fnmatchcase(parts[0], pattern[0]) and _named(parts[1:], rest)


def _copy(folder: Path, key: str) -> Path:
    """Where an object goes. Only its partitions are kept of its name, since they are columns."""
    partitions = (part for part in key.split("/")[:-1] if "=" in part)
    legal = (re.sub(r'[\\:*?"<>|]', lambda sign: quote(sign[0]), part) for part in partitions)
    return folder.joinpath(*legal, "part.parquet")


def _download(store: Any, etags: dict[str, str], copies: dict[str, Path]) -> None:
    ended = Event()

    def fetch(key: str) -> None:
        copies[key].parent.mkdir(parents=True)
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
