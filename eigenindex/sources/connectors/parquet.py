"""Parquet files on disk, which are read in place.

This module finds the files. `selection` has the rules for which of them count, and `parquet_files`
joins them into one table. No lock protects them, so a run watches their sizes and times.
"""

import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from functools import partial
from itertools import chain
from pathlib import Path

from eigenindex.database.connections import Connection, Notify, allow_for_parquet
from eigenindex.errors import InputError, os_reason, refusal
from eigenindex.messages import Message, msg
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors.addresses import located
from eigenindex.sources.connectors.parquet_files import DataFile, read_as_one_table
from eigenindex.sources.connectors.protocol import Connector, SourceOrigin, same_file
from eigenindex.sources.connectors.selection import MAGIC, FilePattern, Names
from eigenindex.sources.relations import Relation

# What marks a folder whose files include rows that a log has since deleted.
TABLE_FORMATS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}

# What to do about a file or a folder that cannot be read.
OnError = Callable[[OSError], None]


class Parquet(Connector):
    """The source that `parquet` names: a file, a pattern, or a folder with partitions."""

    def __init__(self, definition: Definition) -> None:
        self.address = located(definition)
        self.results = definition.results
        self.pattern = self.address.path("parquet")
        self.stand_ins = self.address.stand_ins

    def describe(self) -> Message:
        """Quote the address as the definition writes it."""
        return msg("phrase.quoted", name=self.address.shown)

    def open(self, connection: Connection, notify: Notify | None, scratch: Path) -> Relation:
        """Find the files and join them, unless some rows would be missed or would be stale."""
        files = self._data_files(_refuse_unreadable)
        if not files:
            raise refusal("parquet.no_match", pattern=self.pattern)
        refuse_table_formats(list(files))
        self._refuse_left_out(set(files.values()))
        data_files = [DataFile.at(path, names) for path, names in files.items()]
        with self.reading():
            return read_as_one_table(connection, data_files)

    def reopen(self, connection: Connection) -> None:
        """Allow for the files' pages in the worker's memory. There is nothing to attach."""
        allow_for_parquet(connection, self.files())

    def files(self) -> list[Path]:
        """List the data files that can be seen now."""
        return list(filter(Path.exists, self._data_files(_ignore)))

    def _root_and_pattern(self) -> tuple[Path, FilePattern]:
        """Split the source after its longest part that exists, even if that has a [ in its name."""
        root = next(path for path in (self.pattern, *self.pattern.parents) if path.exists())
        # Whether case matters in a pattern depends on the operating system.
        return root, FilePattern(self.pattern.relative_to(root).parts, fnmatch)

    def _data_files(self, on_error: OnError) -> dict[Path, Names]:
        """Find the source's files, each with its names below the root."""
        root, selection = self._root_and_pattern()
        present = self._walk(root, selection.enters, on_error, follow_links=True)
        chosen = selection.among(present, partial(_begins_as_parquet, root, on_error))
        return {root.joinpath(*names): names for names in chosen}

    def _refuse_left_out(self, chosen: set[Names]) -> None:
        """Raise if a folder of the source has Parquet files that its rules do not take."""
        root, selection = self._root_and_pattern()

        def enters(folder: Names) -> bool:
            return selection.enters(folder) or selection.encloses(folder)

        unread = set(self._walk(root, enters, _ignore, follow_links=False)) - chosen
        left_out = selection.left_out(unread, partial(_begins_as_parquet, root, _ignore))
        if left_out:
            raise refusal("parquet.left_out", file=root.joinpath(*left_out))

    def _walk(
        self, root: Path, enters: Callable[[Names], bool], on_error: OnError, *, follow_links: bool
    ) -> list[Names]:
        """List the files in the root, and in those folders below it that `enters` accepts."""
        if not root.is_dir():
            return [()]
        present: list[Names] = []
        for folder, subfolders, files in os.walk(root, onerror=on_error, followlinks=follow_links):
            if Path(folder).name.startswith(f"{self.results.name}."):
                subfolders.clear()  # The runs of a large index are Parquet files too.
                continue
            above = Path(folder).relative_to(root).parts
            subfolders[:] = [name for name in subfolders if enters((*above, name))]
            present += [(*above, name) for name in files]
        return present

    def role_of(self, path: Path) -> Message | None:
        """Protect the data files, and every path at which a new one would be found."""
        if same_file(path, self.pattern):
            return msg("source.itself")
        role = super().role_of(path)
        if role:
            return role
        # A new file is refused too, since the next run would read it as data.
        root, selection = self._root_and_pattern()
        if path.is_relative_to(root) and selection.would_disturb(path.relative_to(root).parts):
            return msg("parquet.read_folder")
        return None

    def origin(self) -> SourceOrigin:
        """Identify the source by its path or pattern."""
        addresses, name = self.address.stored_path(self.results)
        return SourceOrigin(addresses, part="", text=msg("phrase.quoted", name=name))


def table_format_error(folder: Path | str, kind: str) -> InputError:
    """Make the error for files that belong to a table in one of the `TABLE_FORMATS`."""
    if kind == "Delta":
        return refusal("parquet.delta_table", folder=folder)
    return refusal("parquet.table_format", folder=folder, format=kind)


def _begins_as_parquet(root: Path, on_error: OnError, names: Names) -> bool:
    path = root.joinpath(*names)
    try:
        if path.exists() and not path.is_file():
            return False  # Opening a pipe would wait for its writer.
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        on_error(error)
        return False


def _ignore(error: OSError) -> None:
    """Pass over a file or folder that cannot be read."""


def _refuse_unreadable(error: OSError) -> None:
    """Raise, since passing over what cannot be read would publish a ranking without its rows."""
    raise refusal("parquet.unreadable", path=error.filename, reason=os_reason(error))


def refuse_table_formats(files: Sequence[Path]) -> None:
    """Raise if any folder above the files is marked as a Delta, Iceberg or Hudi table."""
    folders = set(chain.from_iterable(file.parents for file in files))
    for folder in sorted(folders):
        for kind, mark in TABLE_FORMATS.items():
            if any(folder.glob(mark)):
                raise table_format_error(folder, kind)
