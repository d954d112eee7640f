"""How `init` comes to a draft: it reads the data, and has each doubt settled or stops.

The answer to a doubt is a reading option, and may change how a file is read. So reading and
proposing run in a loop, which starts again with each answer added to the options.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from eigenindex.cli.importing import MOST_BYTES_TRIED, print_reading
from eigenindex.cli.questions import ask_columns, ask_shape, ask_totals, at_terminal
from eigenindex.errors import refusal
from eigenindex.flows.startup import lasting_objects
from eigenindex.importing.cells.missing_codes import numbers_among
from eigenindex.importing.databases import Profile
from eigenindex.importing.doubts import DoubtError, tried_or_numbered
from eigenindex.importing.drafting.columns.settling import (
    ColumnJudge,
    ColumnRulings,
    refuse_to_guess_columns,
)
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.proposing import Wishes, propose
from eigenindex.importing.drafting.totals.settling import Rulings
from eigenindex.importing.files import read_files
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
from eigenindex.importing.table import ImportedTable, existing_columns
from eigenindex.messages.language import Language


@dataclass(frozen=True)
class LoadedTable:
    """A table that is ready to be drafted.

    Attributes:
        profile: The table.
        options: The reading options that are left for the draft to follow.
        imported: The import that gave it, which is still to be stored. None for a database's.
    """

    profile: Profile
    options: ReadingOptions
    imported: ImportedTable | None = None


@dataclass(frozen=True)
class DraftedTable:
    """A proposed `draft`, and the `imported` table that it reads, if that is still to be stored."""

    draft: Draft
    imported: ImportedTable | None


@dataclass(frozen=True)
class DatabaseTable:
    """A table that is in a database already."""

    profile: Profile

    @staticmethod
    def check_options(options: ReadingOptions) -> None:
        """Refuse the options that only a file has a use for, such as its encoding."""
        marks = options.missing_in("")
        for_files = replace(options.unshaped(), missing=(), real=())
        if for_files != ReadingOptions() or len(numbers_among(marks)) < len(marks):
            raise refusal("init.reading_options")

    @property
    def size(self) -> float:
        """The number of bytes that the table takes in memory."""
        return self.profile.frame.estimated_size()

    def load(self, options: ReadingOptions) -> LoadedTable:
        """Give the table as it is, and leave every option to the draft."""
        return LoadedTable(self.profile, options)


@dataclass(frozen=True)
class SavedFiles:
    """Files that are to become a `table`, whose new columns are named in `language`."""

    paths: list[Path]
    table: str
    language: Language
    # Most answers do not change how the files are read, so the last reading is kept.
    _last_read: dict[ReadingOptions, ImportedTable] = field(default_factory=dict)

    @property
    def size(self) -> float:
        """Their bytes on disk."""
        return sum(path.stat().st_size for path in self.paths)

    def load(self, options: ReadingOptions) -> LoadedTable:
        """Read the files, and share the options out between the import and the draft.

        One file is stored in its own shape, so that `import` can refresh it, and the draft reshapes
        it. Files that are to be combined, or to have their years turned, are reshaped at once.
        """
        for_import = options.unshaped()
        for_draft = options
        if options.years_to_rows or len(self.paths) > 1:
            for_import = replace(options, period=())
            for_draft = replace(options.unshaped(), entity=options.entity, period=options.period)
        imported = self._read(for_import, options.key)
        profile = Profile(
            schema="main",
            table=self.table,
            rows=imported.frame.height,
            frame=imported.frame,
            labels=imported.labels,
            units=imported.units,
        )
        for_draft = replace(for_draft, missing=_codes_of_series(options, imported))
        return LoadedTable(profile, for_draft, imported)

    def _read(self, options: ReadingOptions, keys: tuple[str, ...]) -> ImportedTable:
        if options not in self._last_read:
            self._last_read.clear()
            with lasting_objects():
                period_names = PeriodNames.of(self.language, keys)
                self._last_read[options] = read_files(self.paths, options, period_names)
        return self._last_read[options]


def _codes_of_series(options: ReadingOptions, imported: ImportedTable) -> tuple[str, ...]:
    """Each `--missing COLUMN=VALUE` for a column that the files lack. It may name a series."""
    left = []
    for column, marks in options.missing_by_column.items():
        if column and not existing_columns([column], imported.known_names):
            left += [f"{column}={mark}" for mark in marks]
    return tuple(left)


def column_judge(*, only_named: bool, language: Language) -> ColumnJudge:
    """Who decides about doubtful columns. If only named ones are wanted, all are left out."""
    if only_named:
        return lambda doubtful: list(doubtful.reasons)
    if at_terminal():
        return partial(ask_columns, language=language)
    return refuse_to_guess_columns


def draft_table(data: DatabaseTable | SavedFiles, wishes: Wishes) -> DraftedTable:
    """Read the data and propose a draft. At a terminal, doubts are asked about.

    Raises:
        InputError: If the table cannot be drafted, or a doubt remains and nobody can be asked.
    """
    if at_terminal():
        judge = partial(ask_totals, language=wishes.language)
        wishes = replace(wishes, rulings=replace(wishes.rulings, judge=judge))
    wishes = replace(wishes, may_turn_years=isinstance(data, SavedFiles))
    options = wishes.options
    last_printed = None
    while True:
        try:
            loaded = data.load(options)
            if loaded.imported and loaded.imported is not last_printed:
                print_reading(loaded.imported)
                last_printed = loaded.imported
            draft = propose(loaded.profile, replace(wishes, options=loaded.options))
        except DoubtError as doubt:
            options = _options_that_settle(doubt, data, replace(wishes, options=options))
        else:
            return DraftedTable(draft, loaded.imported)


def _options_that_settle(
    doubt: DoubtError, data: DatabaseTable | SavedFiles, wishes: Wishes
) -> ReadingOptions:
    """The options with the user's answer added. Only answers that lead to a draft are offered."""
    if data.size <= MOST_BYTES_TRIED:
        error = tried_or_numbered(doubt, partial(_attempt, data, wishes), wishes.options)
        if not isinstance(error, DoubtError):
            raise error from None
        doubt = error
    if not at_terminal():
        raise doubt from None
    return ask_shape(doubt, wishes.language).added_to(wishes.options)


def _attempt(data: DatabaseTable | SavedFiles, wishes: Wishes, options: ReadingOptions) -> None:
    """Draft silently with these options, and raise whatever would stop the draft or its run."""
    loaded = data.load(options)
    keep_all_suspects = Rulings(judge=lambda suspects: [])
    keep_all_columns = ColumnRulings(judge=lambda doubtful: [])
    trial = replace(
        wishes, options=loaded.options, rulings=keep_all_suspects, column_rulings=keep_all_columns
    )
    draft = propose(loaded.profile, trial)
    if draft.repeated_cells.height:
        raise refusal("init.rows_repeat", row=", ".join(map(str, draft.repeated_cells.row(0))))
