"""Where a run's files are kept: inside the results database, or in a folder beside it."""

import secrets
from dataclasses import replace
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import DEFAULT_WAIT, Connection, one
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store import side_files
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import Run, add_run, history_table, list_runs, slug

# Runs are stored inside the database until it holds this much of them, and beside it from then
# on. That bounds what publishing has to copy, while a small index stays a single file.
INSIDE_MOST_BYTES = 16 * 2**20


def store_run(edit: Edit, run: Run, folder: RunFolder) -> tuple[Run, RunFolder]:
    """Add a run to the list, and keep its files. Gives both as they then are."""
    connection = edit.connection
    used = one(connection, "SELECT sum(octet_length(data)) FROM _eigenindex.files")
    if (used or 0) + folder.size() <= INSIDE_MOST_BYTES:
        _pack(connection, run, folder)
        keys = ", ".join(key.field for key in run.keys)
        columns = f"{run.run_id}::BIGINT AS run_id, {keys}, score, rank"
        scores = f"SELECT {columns} FROM {folder.relation('scores')}"
        connection.execute(f"CREATE TABLE IF NOT EXISTS {history_table(run)} AS {scores} LIMIT 0")
        connection.execute(f"INSERT INTO {history_table(run)} {scores}")
    else:
        run = replace(run, folder=_move_beside(edit, run, folder))
        folder = beside(edit.path, run)
    add_run(connection, run)
    return run, folder


def replace_files(edit: Edit, run: Run, folder: RunFolder) -> None:
    """Give a stored run other files with the same scores."""
    _drop_files(edit, run)
    if run.folder:
        name = _move_beside(edit, run, folder)
        edit.connection.execute(f"UPDATE _eigenindex.runs SET folder = ? {_of(run)}", [name])
    else:
        _pack(edit.connection, run, folder)


def drop_run(edit: Edit, run: Run) -> None:
    """Delete a run. A side folder goes once its readers have had their time."""
    edit.connection.execute(f"DELETE FROM _eigenindex.runs {_of(run)}")
    _drop_files(edit, run)
    if not run.folder:
        edit.connection.execute(f"DELETE FROM {history_table(run)} WHERE run_id = {run.run_id}")


def beside(path: Path, run: Run) -> RunFolder:
    """The folder of a run that is stored beside a database."""
    folder = path.parent / str(run.folder)
    if not folder.is_dir():
        raise EigenindexError(
            msg(
                "results.folder_missing",
                run=run.run_id,
                folder=folder,
                file=path.name,
                way_out=msg("results.choose_output") if run.is_current else msg("results.prune_it"),
            )
        )
    return RunFolder(folder)


def unpack(connection: Connection, run: Run, scratch: Path) -> RunFolder:
    """A copy of the files of a run that is stored inside a database."""
    folder = scratch / f"stored-{run.run_id}"
    folder.mkdir(exist_ok=True)
    files = connection.sql(f"SELECT file, data FROM _eigenindex.files {_of(run)}")
    for name, data in files.fetchall():
        (file := folder / Path(name).name).unlink(missing_ok=True)
        file.write_bytes(data)
    return RunFolder(folder)


def has_file(connection: Connection, run: Run, name: str) -> bool:
    """Whether a run that is stored inside a database has this file."""
    query = f"SELECT count(*) FROM _eigenindex.files {_of(run)} AND file = ?"
    return bool(one(connection, query, name))


def _of(run: Run) -> str:
    return f"WHERE index_name = {sql.text(run.index_name)} AND run_id = {run.run_id}"


def _pack(connection: Connection, run: Run, folder: RunFolder) -> None:
    files = sorted(folder.path.iterdir())
    connection.execute(
        "INSERT INTO _eigenindex.files SELECT $1, $2, unnest($3), unnest($4)",
        [run.index_name, run.run_id, [f.name for f in files], [f.read_bytes() for f in files]],
    )


def _move_beside(edit: Edit, run: Run, folder: RunFolder) -> str:
    root = side_files.side_root(edit.path)
    name = f"{root}/{slug(run.index_name)}-{run.run_id:06}-{secrets.token_hex(3)}"
    # A new run shares files with the current one, and a rewritten run with its earlier self.
    current = [other for other in list_runs(edit.connection, run.index_name) if other.is_current]
    stored = [edit.path.parent / other.folder for other in [*current, run] if other.folder]
    side_files.move_in(folder.path, edit.path.parent / name, edit.file, DEFAULT_WAIT, stored)
    return name


def _drop_files(edit: Edit, run: Run) -> None:
    if run.folder:
        side_files.retire(edit.connection, edit.path, run.folder)
    else:
        edit.connection.execute(f"DELETE FROM _eigenindex.files {_of(run)}")
        edit.compact = True
