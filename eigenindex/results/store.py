"""The stored runs of one index: reading, publishing, rolling back and pruning."""

import secrets
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import Connection, Notify, one, reading
from eigenindex.errors import EigenindexError, InputError, argument
from eigenindex.messages import listed
from eigenindex.results.attempts import (
    Attempt,
    add_attempt,
    clear_journal,
    forget_errors,
    last_attempt,
)
from eigenindex.results.editing import Edit, editing, free_space, keep_beside
from eigenindex.results.lineage import Rejection, expired, list_rejections, save_rejections
from eigenindex.results.registry import Run, add_run, index_key, list_runs, read_format, slug
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.side_files import side_bytes, side_root
from eigenindex.results.views import history_table, lacks_views, write_views
from eigenindex.results.withholding import MARK, is_withheld, withhold
from eigenindex.schemas.definition import Definition

# Runs are stored inside the database until it holds this much of them, and beside it from then
# on. That bounds what publishing has to copy, while a small index stays a single file.
INSIDE_MOST_BYTES = 16 * 2**20


@dataclass(frozen=True)
class StoredRun:
    """A run with its files at hand."""

    run: Run
    folder: RunFolder


@dataclass(frozen=True)
class Past:
    """What a database knows of an index."""

    runs: list[Run] = field(default_factory=list)  # oldest first
    rejections: list[Rejection] = field(default_factory=list)
    last_attempt: Attempt | None = None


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
        if self.path.exists():
            with reading(self.path, self.definition.lock_timeout, self.notify) as connection:
                if read_format(connection, self.path) is not None:
                    runs = self._runs(connection)
                    rejections = list_rejections(connection, self.index, runs)
                    return Past(runs, rejections, last_attempt(connection, self.definition))
        return Past(last_attempt=last_attempt(None, self.definition))

    def size(self) -> int:
        """The bytes of the database and of the runs beside it."""
        return self.path.stat().st_size + side_bytes(self.path, self.definition.lock_timeout)

    def find(self, runs: Sequence[Run], run_id: int | None = None) -> Run:
        """The run with this id, or the current one."""
        if not runs:
            raise InputError(
                f"'{self.path}' holds no run of '{self.definition.name}'. "
                f"Start with `eigenindex run {argument(self.definition.path.name)}`."
            )
        for run in runs:
            if run.run_id == run_id or (run_id is None and run.is_current):
                return run
        latest = listed(run.run_id for run in reversed(runs))
        raise InputError(f"There is no stored run {run_id}. The runs are {latest}.")

    def open(self, run: Run) -> StoredRun:
        """Get at a run's files."""
        if run.folder:
            return StoredRun(run, self._beside(run))
        with reading(self.path, self.definition.lock_timeout, self.notify) as connection:
            return StoredRun(run, self._unpack(connection, run))

    def lacks_views(self, current: StoredRun) -> bool:
        """Whether someone has dropped one of the views."""
        with reading(self.path, self.definition.lock_timeout, self.notify) as connection:
            return lacks_views(connection, current.run, current.folder)

    def publish(self, run: Run, folder: RunFolder, rejections: Sequence[Rejection]) -> None:
        """Store a run and make it the current one. The folder may be moved."""
        with self._editing() as edit:
            used = one(edit.connection, "SELECT sum(octet_length(data)) FROM _eigenindex.files")
            if (used or 0) + folder.size() <= INSIDE_MOST_BYTES:
                self._keep_inside(edit.connection, run, folder)
            else:
                run = replace(run, folder=self._keep_beside(edit, run, folder))
                folder = self._beside(run)
            add_run(edit.connection, run)
            save_rejections(edit.connection, self.index, rejections)
            add_attempt(
                edit.connection, self.definition, Attempt("published", run.run_id, run.accepted)
            )
            if retention := self.definition.retention:
                self._drop(edit, expired(self._runs(edit.connection), run, rejections, retention))
            self._show(edit, run, folder)
        clear_journal(self.definition)

    def make_current(
        self, run: Run, rejections: Sequence[Rejection], dropping: Sequence[Run] = ()
    ) -> None:
        """Make the views show a stored run, and delete some others."""
        stored = self.open(run)
        with self._editing() as edit:
            save_rejections(edit.connection, self.index, rejections)
            self._drop(edit, dropping)
            self._show(edit, run, stored.folder)

    def withhold_inputs(self, runs: Sequence[Run]) -> list[Run]:
        """Under `keep_inputs: false`, take the inputs out of earlier runs. Gives the runs anew."""
        if self.definition.keep_inputs is not False or not (telling := self._not_withheld(runs)):
            return list(runs)
        with self._editing() as edit:
            for run in telling:
                self._withhold(edit, run)
            forget_errors(edit.connection, self.index)
            current = self.find(self._runs(edit.connection))
            folder = (
                self._beside(current) if current.folder else self._unpack(edit.connection, current)
            )
            self._show(edit, current, folder)
            edit.compact = True
        free_space(self.path, self.definition.lock_timeout, self.notify)
        return self.runs()

    def _not_withheld(self, runs: Sequence[Run]) -> list[Run]:
        if not runs:
            return []
        with reading(self.path, self.definition.lock_timeout, self.notify) as connection:
            query = "SELECT run_id FROM _eigenindex.files WHERE index_name = ? AND file = ?"
            done = {row[0] for row in connection.sql(query, params=[self.index, MARK]).fetchall()}
        beside = {run.run_id: self.path.parent / run.folder for run in runs if run.folder}
        done |= {n for n, path in beside.items() if (path / MARK).exists() or not path.is_dir()}
        return [run for run in runs if run.run_id not in done]

    def _withhold(self, edit: Edit, run: Run) -> None:
        where = f"WHERE index_name = {sql.text(self.index)} AND run_id = {run.run_id}"
        if not run.folder:
            withhold(folder := self._unpack(edit.connection, run))
            edit.connection.execute(f"DELETE FROM _eigenindex.files {where}")
            self._pack(edit.connection, run, folder)
            return
        (folder := RunFolder(self.scratch / f"withheld-{run.run_id}")).path.mkdir()
        for file in filterfalse(is_withheld, self._beside(run).path.iterdir()):
            shutil.copyfile(file, folder.path / file.name)
        withhold(folder)
        name = self._keep_beside(edit, run, folder)
        edit.connection.execute(f"UPDATE _eigenindex.runs SET folder = ? {where}", [name])
        edit.set_aside(run.folder)

    def _keep_beside(self, edit: Edit, run: Run, folder: RunFolder) -> str:
        name = f"{side_root(self.path)}/{slug(self.index)}-{run.run_id:06}-{secrets.token_hex(3)}"
        keep_beside(edit, folder.path, name)
        return name

    def _editing(self) -> AbstractContextManager[Edit]:
        return editing(self.definition, self.definition.lock_timeout, self.notify)

    def _runs(self, connection: Connection) -> list[Run]:
        return list_runs(connection, self.index)

    def _show(self, edit: Edit, run: Run, folder: RunFolder) -> None:
        runs = self._runs(edit.connection)
        for other in runs:
            if other.folder:
                self._beside(other)
        write_views(edit, self.definition.name, run, folder, runs)

    def _beside(self, run: Run) -> RunFolder:
        folder = self.path.parent / str(run.folder)
        if not folder.is_dir():
            way_out = "choose a new `output`" if run.is_current else "`eigenindex prune` that run"
            raise EigenindexError(
                f"Run {run.run_id} is stored in '{folder}', which is missing. That folder must "
                f"travel with '{self.path.name}' and keep its name. Put it back, or {way_out}."
            )
        return RunFolder(folder)

    def _unpack(self, connection: Connection, run: Run) -> RunFolder:
        folder = self.scratch / f"stored-{run.run_id}"
        folder.mkdir(exist_ok=True)
        files = connection.sql(
            "SELECT file, data FROM _eigenindex.files WHERE index_name = ? AND run_id = ?",
            params=[self.index, run.run_id],
        )
        for name, data in files.fetchall():
            (folder / Path(name).name).write_bytes(data)
        return RunFolder(folder)

    def _pack(self, connection: Connection, run: Run, folder: RunFolder) -> None:
        files = sorted(folder.path.iterdir())
        connection.execute(
            "INSERT INTO _eigenindex.files SELECT $1, $2, unnest($3), unnest($4)",
            [self.index, run.run_id, [f.name for f in files], [f.read_bytes() for f in files]],
        )

    def _keep_inside(self, connection: Connection, run: Run, folder: RunFolder) -> None:
        self._pack(connection, run, folder)
        keys = ", ".join(key.field for key in run.keys)
        scores = f"SELECT run_id, {keys}, score, rank FROM {folder.relation('scores')}"
        connection.execute(f"CREATE TABLE IF NOT EXISTS {history_table(run)} AS {scores} LIMIT 0")
        connection.execute(f"INSERT INTO {history_table(run)} {scores}")

    def _drop(self, edit: Edit, runs: Sequence[Run]) -> None:
        for run in runs:
            where = "WHERE index_name = ? AND run_id = ?", [self.index, run.run_id]
            edit.connection.execute(f"DELETE FROM _eigenindex.runs {where[0]}", where[1])
            if run.folder:
                edit.set_aside(run.folder)
                continue
            edit.connection.execute(f"DELETE FROM _eigenindex.files {where[0]}", where[1])
            edit.connection.execute(f"DELETE FROM {history_table(run)} WHERE run_id = {run.run_id}")
            edit.compact = True
