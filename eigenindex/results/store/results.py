"""The stored runs of one index: opening them, publishing one, and changing which is current.

All that reads or writes stored results goes through `Results`.
"""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from eigenindex.database.connections import Connection, Notify, reading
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
            retention = self.definition.retention
            if retention:
                for old in expired(self._runs(edit), run, rejections, retention):
                    if old.run_id != spared_run_id:
                        placement.drop_run(edit, old)
            self._show(edit, StoredRun(run, tables))
        clear_journal(self.definition)

    def make_current(
        self, run: Run, rejections: Sequence[Rejection], dropping: Sequence[Run] = ()
    ) -> None:
        """Make the views show a stored run, and delete some others, in one transaction."""
        stored = self.open(run)
        with self._editing() as edit:
            save_rejections(edit.connection, self.index, rejections)
            for old in dropping:
                placement.drop_run(edit, old)
            self._show(edit, stored)

    def withhold_inputs(self, past: Past) -> Past:
        """Under `keep_inputs: false`, take the inputs out of earlier runs. Gives the past anew."""
        if self.definition.keep_inputs is not False or not past.runs:
            return past
        shows_components = self.definition.shows_components
        mark = mark_of_withheld(shows_components=shows_components)
        with self._reading() as connection:
            revealing = [
                run for run in past.runs if placement.lacks_file(connection, self.path, run, mark)
            ]
        if not revealing:
            return past
        with self._editing() as edit:
            for run in revealing:
                tables = self.open(run, edit.connection).tables
                private = withheld(tables, self.writer, shows_components=shows_components)
                placement.replace_files(edit, run, private, self.scratch)
            forget_errors(edit.connection, self.index)
            rejections = [rejection.without_rows() for rejection in past.rejections]
            save_rejections(edit.connection, self.index, rejections)
            self._show(edit, self.open(self.find(self._runs(edit)), edit.connection))
            edit.compact = True
        free_space(self.path, self.definition.lock_timeout, self.notify)
        return self.past()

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
