"""The stored runs of one index: opening them, publishing one, and changing which is current.

All that reads or writes stored results goes through `Results`.
"""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from eigenindex.database.connections import Connection, Notify, reading
from eigenindex.errors import EigenindexError
from eigenindex.results.exported import read_exported
from eigenindex.results.novelties import novelties
from eigenindex.results.privacy import mark_of_withheld, withheld
from eigenindex.results.store import placement
from eigenindex.results.store.attempts import Attempt, add_attempt, clear_journal, forget_errors
from eigenindex.results.store.editing import Edit, editing, free_space
from eigenindex.results.store.lineage import Rejection, expired, save_rejections
from eigenindex.results.store.past import Past, find_run, read_past
from eigenindex.results.store.registry import Run, index_key, list_runs
from eigenindex.results.store.side_files import side_bytes
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.results.upgrade.runs import mask_credentials, with_novelties
from eigenindex.results.upgrade.tables import upgraded
from eigenindex.results.views.publishing import lacks_views, write_views
from eigenindex.schemas.definition import Definition


@dataclass(frozen=True)
class StoredRun:
    """A run's row in the list of runs, with its tables."""

    run: Run
    tables: RunTables

    @cached_property
    def segments(self) -> dict[str | None, "StoredRun"]:
        """Each segment as a run of its own, by its label. Without `by`, this run under None."""
        if not self.tables.has("segments"):
            return {None: self}
        return {
            label: StoredRun(replace(self.run, **json.loads(fields)), self.tables.of(label))
            for label, fields in self.tables.read("segments").rows()
        }

    @cached_property
    def periods(self) -> set[str]:
        """The periods of all its segments, also those that a ledger has only kept."""
        periods: set[str] = set()
        for tables in self.tables.each().values():
            if tables.has("periods"):
                periods.update(tables.read("periods")["period"])
        return periods


@dataclass(frozen=True)
class Results:
    """The results of one index in one database.

    The caller of a method that writes holds the index's lock. Opened runs may have files in
    `scratch`, so they can be read only as long as that folder lasts.
    """

    definition: Definition
    scratch: Path
    notify: Notify  # is told of any wait for a lock

    @property
    def path(self) -> Path:
        """The database."""
        return self.definition.results

    @property
    def index(self) -> str:
        """The index's key in the list of runs."""
        return index_key(self.definition.name)

    @property
    def writer(self) -> TableWriter:
        """Writes new tables into the scratch folder."""
        return TableWriter(self.scratch)

    def runs(self) -> list[Run]:
        """The stored runs, oldest first."""
        return self.past().runs

    def past(self) -> Past:
        """The stored runs, what was rolled back, and how the last attempt ended."""
        return read_past(self.definition, self.notify)

    def full_rejections(self, past: Past) -> list[Rejection]:
        """The rejections of the past, each with what its run had brought in."""
        return with_novelties(past.rejections, past.runs, self.find(past.runs), self.novelties)

    def novelties(self, rejected: Run, restored: Run) -> str:
        """As JSON, the data that one run has and another lacks."""
        return novelties(self.open(rejected).tables, self.open(restored).tables)

    def size(self) -> int:
        """The bytes of the database and of the runs beside it."""
        return self.path.stat().st_size + side_bytes(self.path, self.definition.lock_timeout)

    def find(self, runs: Sequence[Run], run_id: int | None = None) -> Run:
        """The run with this id, or the current one. Raises `InputError` if there is none."""
        return find_run(self.definition, runs, run_id)

    def open(self, run: Run, connection: Connection | None = None) -> StoredRun:
        """A run with its tables, in today's form whichever version stored it.

        A caller that already has the database open gives its `connection`.
        """
        if connection or run.folder:
            tables = self._as_stored(run, connection)
        else:
            with self._reading() as own_connection:
                tables = self._as_stored(run, own_connection)
        return StoredRun(run, upgraded(tables, run, self.definition, self.writer))

    def lacks_views(self, current: StoredRun) -> bool:
        """Whether someone has dropped one of the views."""
        with self._reading() as connection:
            return lacks_views(connection, current.run, current.tables)

    def publish(
        self, stored: StoredRun, rejections: Sequence[Rejection], spared_run_id: int | None
    ) -> None:
        """Store a run and make it current, in one transaction.

        Retention deletes the runs that have expired, but for the one that is to be spared.
        """
        with self._editing() as edit:
            run, tables = placement.store_run(edit, stored.run, stored.tables, self.scratch)
            save_rejections(edit.connection, self.index, rejections)
            attempt = Attempt("published", run.run_id, run.accepted)
            add_attempt(edit.connection, self.definition, attempt)
            has_withheld = self._withhold_inputs(edit, rejections)
            retention = self.definition.retention
            if retention:
                for old in expired(self._runs(edit), run, rejections, retention):
                    if old.run_id != spared_run_id:
                        placement.drop_run(edit, old)
            self._show(edit, StoredRun(run, tables))
        clear_journal(self.definition)
        if has_withheld:
            self._delete_retired_files()

    def make_current(
        self, run: Run, rejections: Sequence[Rejection], dropping: Sequence[Run] = ()
    ) -> StoredRun:
        """Make the views show a stored run, and delete some others, in one transaction.

        Gives the run as it is then stored, since `keep_inputs: false` may replace its files.
        """
        stored = self.open(run)
        with self._editing() as edit:
            save_rejections(edit.connection, self.index, rejections)
            has_withheld = self._withhold_inputs(edit, rejections)
            for old in dropping:
                placement.drop_run(edit, self.find(self._runs(edit), old.run_id))
            if has_withheld:
                stored = self.open(self.find(self._runs(edit), run.run_id), edit.connection)
            self._show(edit, stored)
        if has_withheld:
            self._delete_retired_files()
        return stored

    def reveal_inputs(self, runs: Sequence[Run]) -> bool:
        """Whether any of these runs still has what `keep_inputs: false` forbids."""
        if self.definition.keep_inputs is not False:
            return False
        with self._reading() as connection:
            return bool(self._revealing(connection, runs))

    def open_without_inputs(self, run: Run) -> StoredRun:
        """A run as `keep_inputs: false` will leave it. What is stored does not change."""
        # In a folder of their own, the files are linked into a new run, and not moved.
        writer = TableWriter(Path(mkdtemp(prefix="withheld-", dir=self.scratch)))
        shows_components = self.definition.shows_components
        tables = withheld(self.open(run).tables, writer, shows_components=shows_components)
        return StoredRun(run, tables)

    def _revealing(self, connection: Connection, runs: Sequence[Run]) -> list[Run]:
        if self.definition.keep_inputs is not False:
            return []
        mark = mark_of_withheld(shows_components=self.definition.shows_components)
        return [run for run in runs if placement.lacks_file(connection, self.path, run, mark)]

    def _withhold_inputs(self, edit: Edit, rejections: Sequence[Rejection]) -> bool:
        """Under `keep_inputs: false`, take the inputs out of all runs. Says whether any had them.

        That cannot be undone, so it is only ever part of the transaction that ends a command well.
        """
        revealing = self._revealing(edit.connection, self._runs(edit))
        if revealing and isinstance(self.definition.frozen, Path):
            # The stored model may be about to go, so the file that replaces it must be sound.
            read_exported(self.definition.pinned() or b"", self.definition.frozen)
        shows_components = self.definition.shows_components
        for run in revealing:
            tables = self.open(run, edit.connection).tables
            private = withheld(tables, self.writer, shows_components=shows_components)
            placement.replace_files(edit, run, private, self.scratch)
        if revealing:
            forget_errors(edit.connection, self.index)
            without_rows = [rejection.without_rows() for rejection in rejections]
            save_rejections(edit.connection, self.index, without_rows)
            edit.compact = True
        return bool(revealing)

    def _delete_retired_files(self) -> None:
        # The change is committed, and must not be called failed. The next edit sweeps again.
        with suppress(EigenindexError, OSError):
            free_space(self.path, self.definition.lock_timeout, self.notify)

    def _as_stored(self, run: Run, connection: Connection | None) -> RunTables:
        if run.folder or connection is None:
            return RunTables.in_folder(placement.side_folder(self.path, run))
        return placement.unpack(connection, run, self.scratch)

    def _reading(self) -> AbstractContextManager[Connection]:
        return reading(self.path, self.definition.lock_timeout, self.notify)

    def _editing(self) -> AbstractContextManager[Edit]:
        return editing(self.definition, self.definition.lock_timeout, self.notify)

    def _runs(self, edit: Edit) -> list[Run]:
        return list_runs(edit.connection, self.index)

    def _show(self, edit: Edit, stored: StoredRun) -> None:
        """Write the views. Raises if a run's folder is missing, since `_history` reads them all."""
        runs = self._runs(edit)
        for run in runs:
            if run.folder:
                placement.side_folder(self.path, run)
        if mask_credentials(edit.connection, runs):
            # The free blocks of the file would still hold the password.
            edit.compact = True
        write_views(edit, self.definition.name, stored.run, stored.tables, runs)
