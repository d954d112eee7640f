"""The stored runs of one index: reading, publishing, rolling back and pruning."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from eigenindex.database.connections import Connection, Notify, reading
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.attempts import Attempt, add_attempt, clear_journal, forget_errors
from eigenindex.results.store.editing import Edit, editing, free_space
from eigenindex.results.store.lineage import Rejection, expired, save_rejections
from eigenindex.results.store.past import Past, find_run, read_past
from eigenindex.results.store.placement import beside, drop_run, store_run, unpack
from eigenindex.results.store.registry import Run, index_key, list_runs
from eigenindex.results.store.side_files import side_bytes
from eigenindex.results.views import lacks_views, write_views
from eigenindex.results.withholding import reveals_inputs, withhold_stored
from eigenindex.schemas.definition import Definition, masked


@dataclass(frozen=True)
class StoredRun:
    """A run with its files at hand."""

    run: Run
    folder: RunFolder

    @cached_property
    def segments(self) -> dict[str | None, "StoredRun"]:
        """Each segment as a run of its own or, without `by`, this run."""
        if not self.folder.has("segments"):
            return {None: self}
        return {
            label: StoredRun(replace(self.run, **json.loads(own)), self.folder.of(label))
            for label, own in self.folder.read("segments").rows()
        }

    @cached_property
    def periods(self) -> set[str]:
        """The periods of all its segments, also those that a ledger has only kept."""
        folders = [folder for folder in self.folder.each().values() if folder.has("periods")]
        return {period for folder in folders for period in folder.read("periods")["period"]}


@dataclass(frozen=True)
class Results:
    """The results of one index in one database. `scratch` receives unpacked runs."""

    definition: Definition
    scratch: Path
    notify: Notify

    @property
    def path(self) -> Path:
        """The database."""
        return self.definition.results

    @property
    def index(self) -> str:
        """The index's key in the list of runs."""
        return index_key(self.definition.name)

    def runs(self) -> list[Run]:
        """The stored runs, oldest first."""
        return self.past().runs

    def past(self) -> Past:
        """The stored runs, what was rolled back, and how the last attempt ended."""
        return read_past(self.definition, self.notify)

    def size(self) -> int:
        """The bytes of the database and of the runs beside it."""
        return self.path.stat().st_size + side_bytes(self.path, self.definition.lock_timeout)

    def find(self, runs: Sequence[Run], run_id: int | None = None) -> Run:
        """The run with this id, or the current one."""
        return find_run(self.definition, runs, run_id)

    def open(self, run: Run) -> StoredRun:
        """Get at a run's files."""
        if run.folder:
            return StoredRun(run, beside(self.path, run))
        with self._reading() as connection:
            return StoredRun(run, unpack(connection, run, self.scratch))

    def lacks_views(self, current: StoredRun) -> bool:
        """Whether someone has dropped one of the views."""
        with self._reading() as connection:
            return lacks_views(connection, current.run, current.folder)

    def publish(
        self, stored: StoredRun, rejections: Sequence[Rejection], spared: int | None
    ) -> None:
        """Store a run and make it current. Its folder may be moved. Retention skips one run."""
        with self._editing() as edit:
            run, folder = store_run(edit, stored.run, stored.folder)
            save_rejections(edit.connection, self.index, rejections)
            add_attempt(
                edit.connection, self.definition, Attempt("published", run.run_id, run.accepted)
            )
            if retention := self.definition.retention:
                for old in expired(self._runs(edit.connection), run, rejections, retention):
                    if old.run_id != spared:
                        drop_run(edit, old)
            self._show(edit, run, folder)
        clear_journal(self.definition)

    def make_current(
        self, run: Run, rejections: Sequence[Rejection], dropping: Sequence[Run] = ()
    ) -> None:
        """Make the views show a stored run, and delete some others."""
        stored = self.open(run)
        with self._editing() as edit:
            save_rejections(edit.connection, self.index, rejections)
            for old in dropping:
                drop_run(edit, old)
            self._show(edit, run, stored.folder)

    def withhold_inputs(self, past: Past) -> Past:
        """Under `keep_inputs: false`, take the inputs out of earlier runs. Gives the past anew."""
        if self.definition.keep_inputs is not False or not (runs := past.runs):
            return past
        components = self.definition.shows_components
        with self._reading() as connection:
            revealing = [
                run for run in runs if reveals_inputs(connection, self.path, run, components)
            ]
        if not revealing:
            return past
        with self._editing() as edit:
            for run in revealing:
                withhold_stored(edit, run, self.scratch, components)
            forget_errors(edit.connection, self.index)
            save_rejections(
                edit.connection, self.index, [one.without_rows() for one in past.rejections]
            )
            current = self.find(self._runs(edit.connection))
            if current.folder:
                self._show(edit, current, beside(self.path, current))
            else:
                self._show(edit, current, unpack(edit.connection, current, self.scratch))
            edit.compact = True
        free_space(self.path, self.definition.lock_timeout, self.notify)
        return self.past()

    def _reading(self) -> AbstractContextManager[Connection]:
        return reading(self.path, self.definition.lock_timeout, self.notify)

    def _editing(self) -> AbstractContextManager[Edit]:
        return editing(self.definition, self.definition.lock_timeout, self.notify)

    def _runs(self, connection: Connection) -> list[Run]:
        return list_runs(connection, self.index)

    def _show(self, edit: Edit, run: Run, folder: RunFolder) -> None:
        runs = self._runs(edit.connection)
        for other in runs:
            if other.folder:
                beside(self.path, other)  # raises if it is missing
            # An early run was stored with any password that its definition had.
            if (safe := masked(json.loads(other.definition))) != json.loads(other.definition):
                edit.connection.execute(
                    "UPDATE _eigenindex.runs SET definition = ? WHERE index_name = ? AND run_id = "
                    "?",
                    [json.dumps(safe, ensure_ascii=False), self.index, other.run_id],
                )
                edit.compact = True
        write_views(edit, self.definition.name, run, folder, runs)
