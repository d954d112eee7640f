"""Which files belong to a Parquet source. The same rule holds on disk and on S3.

A source is a fixed folder, its root, and a pattern for what lies below. A path here is a tuple of
names that starts below the root, so the folders above it never hide a file or become columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# A path below the root, as the names of its folders and of itself.
Names = tuple[str, ...]

# The bytes with which every Parquet file begins and ends.
MAGIC = b"PAR1"

_ANY_FOLDERS = "**"
# Writers keep marks, checksums and uncommitted files under names that start with one of these.
_HIDING_SIGNS = ("_", ".")
# Hadoop marks a folder on S3 by an empty object with this ending.
_FOLDER_MARK = "_$folder$"
_PARQUET_NAME = re.compile(r".*\.(parquet|parq|pq)", re.IGNORECASE)
# Athena and Hive give their files no extension. In Hive's tables, Spark ends them with a counter.
_BARE_NAME = re.compile(r"[^.]*(\.c\d{3})?")
# What the folders beside a results file have in their names. They hold Parquet files too.
_RESULTS_FOLDER = ".duckdb."
# Of the unread files with one folder and extension, only a few are opened: S3 may have thousands.
_OPENED_OF_A_KIND = 3


@dataclass(frozen=True)
class FilePattern:
    """A pattern below a root. Without any names in it, it stands for the root itself.

    A file that the pattern matches is read, whatever its extension. Of a folder that it matches,
    the Parquet files and the partitions are read. A hidden name is matched only by a part of the
    pattern that starts with the same sign.

    Attributes:
        pattern: The pattern's parts, one for each level of folders.
        matches: Tells whether a name matches one part.

    >>> folder = FilePattern(pattern=())
    >>> folder.takes(("year=2020", "a.parquet")), folder.takes(("_temporary", "a.parquet"))
    (True, False)
    """

    pattern: Names
    matches: Callable[[str, str], bool] = fnmatchcase

    def enters(self, folder: Names) -> bool:
        """Whether files in or below a folder may belong to the source."""
        return bool(self._positions(folder))

    def takes(self, file: Names) -> bool:
        """Whether a file belongs to the source by its name alone."""
        if not file:
            return not self.pattern
        last = len(self.pattern) - 1
        if last in self._positions(file[:-1]) and self._fits(file[-1], self.pattern[last]):
            return True
        return self._is_in_matched_folder(file) and bool(_PARQUET_NAME.fullmatch(file[-1]))

    def among(
        self, files: Iterable[Names], begins_as_parquet: Callable[[Names], bool]
    ) -> list[Names]:
        """Choose the files that belong to the source, and sort them.

        Files without an extension may be notes, such as README. But once any of them is Parquet
        they all count, so that an empty or damaged one is refused and not passed over.
        """
        taken = []
        bare = []
        for file in sorted(files):
            if self.takes(file):
                taken.append(file)
            elif self._is_in_matched_folder(file) and _BARE_NAME.fullmatch(file[-1]):
                bare.append(file)
        if any(map(begins_as_parquet, bare)):
            return sorted(taken + bare)
        return taken

    def encloses(self, names: Names) -> bool:
        """Whether a file or folder lies, unhidden, anywhere below a folder that is matched."""
        for depth in reversed(range(len(names))):
            if is_hidden(names[depth]) or _RESULTS_FOLDER in names[depth]:
                return False
            if len(self.pattern) in self._positions(names[:depth]):
                return True
        return False

    def left_out(
        self, unread: Iterable[Names], begins_as_parquet: Callable[[Names], bool]
    ) -> Names | None:
        """Find a Parquet file that is not read, though it lies below a folder that is matched.

        Whoever names a folder may well mean such a file too, so it must not be dropped in silence.
        """
        opened: Counter[tuple[Names, str]] = Counter()
        for file in sorted(filter(self.encloses, unread)):
            kind = (file[:-1], PurePosixPath(file[-1]).suffix)
            opened[kind] += 1
            if opened[kind] <= _OPENED_OF_A_KIND and begins_as_parquet(file):
                return file
        return None

    def would_disturb(self, file: Names) -> bool:
        """Whether the next run would read, or stop at, a new file of this name."""
        return self.takes(file) or (self.encloses(file) and bool(_PARQUET_NAME.fullmatch(file[-1])))

    def _is_in_matched_folder(self, file: Names) -> bool:
        """Whether a file is visible, and lies in a matched folder or in one of its partitions."""
        if not file or is_hidden(file[-1]):
            return False
        return len(self.pattern) in self._positions(file[:-1])

    def _positions(self, folder: Names) -> set[int]:
        """Follow a folder's names through the pattern, and give each position that they can reach.

        A position counts the parts that are used up, so ``len(pattern)`` means a full match. There
        can be several because `**` takes any number of folders. After a full match, only
        partitions such as ``year=2020`` may follow.
        """
        positions = self._past_any_folders({0})
        for name in folder:
            following = set()
            for position in positions:
                if position == len(self.pattern):
                    if "=" in name and not is_hidden(name):
                        following.add(position)
                elif not self._fits(name, self.pattern[position]):
                    continue
                elif self.pattern[position] == _ANY_FOLDERS:
                    following.add(position)
                else:
                    following.add(position + 1)
            positions = self._past_any_folders(following)
        return positions

    def _past_any_folders(self, positions: set[int]) -> set[int]:
        """Add the positions that follow a `**`, which may stand for no folder at all."""
        reached = set(positions)
        for position, part in enumerate(self.pattern):
            if position in reached and part == _ANY_FOLDERS:
                reached.add(position + 1)
        return reached

    def _fits(self, name: str, part: str) -> bool:
        """Whether a name matches a part of the pattern, and is not hidden from it."""
        is_asked_for = part.startswith(_HIDING_SIGNS) and part[0] == name[0]
        return self.matches(name, part) and (is_asked_for or not is_hidden(name))


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name is a writer's own, and holds no committed rows."""
    return name.startswith(_HIDING_SIGNS) or name.endswith(_FOLDER_MARK)
