"""How `init` comes to a draft: it reads the data, and has each doubt settled or stops."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from eigenindex.cli.importing import MOST_BYTES_TRIED, print_reading
from eigenindex.cli.questions import ask_shape, ask_totals, at_terminal
from eigenindex.errors import refusal
from eigenindex.flows.startup import lasting_objects
from eigenindex.importing.cells.missing_codes import numbers_among
from eigenindex.importing.databases import Profile
from eigenindex.importing.doubts import DoubtError, tried
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.proposing import Wishes, propose
from eigenindex.importing.drafting.totals.settling import Rulings
from eigenindex.importing.files import read_files
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
from eigenindex.importing.table import ImportedTable, among
from eigenindex.messages.language import Language


@dataclass(frozen=True)
class Loaded:
    """A table, the `options` that are left for its draft to follow, and any import to be stored."""

    profile: Profile
    options: ReadingOptions
    read: ImportedTable | None = None


@dataclass(frozen=True)
class DatabaseTable:
    """A table that is in a database already."""

    profile: Profile

    @staticmethod
    def check(options: ReadingOptions) -> None:
        """Refuse the options that only a file has a use for."""
        marks = options.missing_in("")
        others = replace(options.unshaped(), missing=(), real=())
        if others != ReadingOptions() or len(numbers_among(marks)) < len(marks):
            raise refusal("init.reading_options")

    @property
    def size(self) -> float:
        """Its bytes."""
        return self.profile.frame.estimated_size()

    def load(self, options: ReadingOptions) -> Loaded:
        """The draft follows every option."""
        return Loaded(self.profile, options)


@dataclass(frozen=True)
class SavedFiles:
    """Files that are to become a `table`."""

    paths: list[Path]
    table: str
    language: Language
    _read: dict[ReadingOptions, ImportedTable] = field(default_factory=dict)

    @property
    def size(self) -> float:
        """Their bytes."""
        return sum(path.stat().st_size for path in self.paths)

    def load(self, options: ReadingOptions) -> Loaded:
        """One file keeps its shape, so that `import` can refresh it. The draft reshapes it."""
        reading = options.unshaped()
        left = options
        if options.years_to_rows or len(self.paths) > 1:
            reading = options
            left = replace(options.unshaped(), entity=options.entity)
        if reading not in self._read:
            self._read.clear()
            with lasting_objects():
                periods = PeriodNames.of(self.language, options.key)
                self._read[reading] = read_files(self.paths, reading, periods)
        read = self._read[reading]
        # A column that the file lacks may be one of its series, which only the draft has.
        of_series = [
            f"{column}={mark}"
            for column, marks in options.missing_by_column.items()
            for mark in marks
            if column and not among([column], read.known_names)
        ]
        profile = Profile(
            "main", self.table, read.frame.height, read.frame, read.labels, read.units
        )
        return Loaded(profile, replace(left, missing=tuple(of_series)), read)


def drafted(data: DatabaseTable | SavedFiles, wishes: Wishes) -> tuple[Draft, ImportedTable | None]:
    """A draft, and the import that it reads. Doubts are asked at a terminal, and else raised."""

    def attempt(options: ReadingOptions) -> None:
        loaded = data.load(options)
        rulings = Rulings(judge=lambda suspects: [])
        trial = replace(wishes, options=loaded.options, rulings=rulings)
        if propose(loaded.profile, trial).has_repeats:
            raise refusal("init.rows_repeat")

    if at_terminal():
        rulings = replace(wishes.rulings, judge=lambda rows: ask_totals(rows, wishes.language))
        wishes = replace(wishes, rulings=rulings)
    options = wishes.options
    shown = None
    while True:
        try:
            loaded = data.load(options)
            if loaded.read and loaded.read is not shown:
                shown = loaded.read
                print_reading(shown)
            return propose(loaded.profile, replace(wishes, options=loaded.options)), loaded.read
        except DoubtError as doubt:
            error = doubt if data.size > MOST_BYTES_TRIED else tried(doubt, attempt, options)
            if not (isinstance(error, DoubtError) and at_terminal()):
                raise error from None
            options = ask_shape(error, wishes.language).added_to(options)
