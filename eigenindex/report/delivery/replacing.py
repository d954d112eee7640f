"""Putting a file in its place without harm: whole or not at all, and never over somebody's work."""

import filecmp
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from eigenindex.database.connections import Notify
from eigenindex.database.disk import swap, sync
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.report.delivery import marks
from eigenindex.results.store.access import copy_access, restrict_to_source_readers
from eigenindex.results.store.side_files import side_root
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.protocol import same_file

# The files that the command `export` writes. `report` writes all others.
_EXPORTED = (".xlsx", ".csv", ".parquet", ".json")
# A draft's name has no more of the file's than this, to stay within the limit on a name's length.
_LONGEST_DRAFT_NAME = 40


@dataclass(frozen=True, kw_only=True)
class OutputFile:
    """One file that is to be written for an index. First `claim` it, and then write its `draft`.

    Attributes:
        path: Where it goes.
        definition: The index, whose own files are never overwritten.
        notify: Is told of any wait for another program to close the file.
        overwrite: Whether a file that is not ours, or that was edited, may be replaced.
    """

    path: Path
    definition: Definition
    notify: Notify
    overwrite: bool

    def refuse_if_protected(self) -> None:
        """Raise an `InputError` for a place that the index reads, or keeps its results in."""
        role = self._role()
        if role:
            raise refusal("export.protected", path=self.path, role=role)

    def _role(self) -> str | None:
        """What the path already is, if that rules out writing to it."""
        results = self.definition.results
        if same_file(self.path, self.definition.path):
            return msg("noun.the_definition")
        if same_file(self.path, results):
            return msg("noun.results_database")
        if self.path.is_relative_to(results.parent / side_root(results)):
            return msg("noun.part_of_results")
        role_in_source = connector(self.definition).role_of(self.path)
        if role_in_source:
            return role_in_source
        if self.path.is_dir():
            return msg("noun.folder")
        return None

    def claim(self, header: bytes = b"") -> bool:
        """Make sure that the file may be written. Gives whether to `keep_old` before replacing it.

        That is so for a file that looks like ours, but cannot show that nobody has edited it.

        Args:
            header: For a CSV file, the first line of the new one.

        Raises:
            InputError: If the place is protected, or holds somebody's work.
        """
        self.refuse_if_protected()
        if self.overwrite or not self.path.exists():
            return False
        origin = marks.origin(self.path, header)
        if origin == "theirs":
            command = "report"
            if self.path.suffix.lower() in _EXPORTED:
                command = "export"
            raise refusal("export.edited", path=self.path, command=command)
        return origin == "unsure"

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A hidden file to write to, which takes this one's place if the block ends well.

        It has the old file's permissions, or else no more than the results and their source.
        """
        path = self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name[:_LONGEST_DRAFT_NAME]}.{secrets.token_hex(4)}.part")
        try:
            draft.touch(exist_ok=False)
            if path.exists():
                copy_access(path, draft)
            else:
                restrict_to_source_readers(
                    draft, [self.definition.results, *connector(self.definition).files()]
                )
            yield draft
            sync(draft)
            swap(draft, path, self.definition.lock_timeout, self.notify)
        finally:
            draft.unlink(missing_ok=True)

    def write(self, content: bytes) -> None:
        """Replace the file with this content."""
        with self.draft() as draft:
            draft.write_bytes(content)

    def keep_old(self, draft: Path) -> list[str]:
        """Copy the file that a draft is to replace, if they differ. Gives a warning of that."""
        if filecmp.cmp(self.path, draft, shallow=False):
            return []
        copy = self.path.with_stem(f"{self.path.stem}_before_{datetime.now():%Y%m%d_%H%M%S}")
        copy.touch(exist_ok=False)
        copy_access(self.path, copy)
        shutil.copyfile(self.path, copy)
        return [msg("export.kept_old", path=self.path, name=copy.name)]
