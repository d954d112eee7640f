"""Where a run's files are kept: inside the results database, or in a folder beside it.

This is the one step that turns the files which the stages have made into a stored run.
"""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from eigenindex.database import sql
from eigenindex.database.connections import DEFAULT_WAIT, Connection, first_value
from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.results.store import side_files
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import Run, add_run, history_table, list_runs, slug
from eigenindex.results.tables import RunTables

# Runs are stored inside the database until it holds this much of them, and beside it from then
# on. That bounds what publishing has to copy, while a small index stays a single file.
INSIDE_MOST_BYTES = 16 * 2**20


def store_run(edit: Edit, run: Run, tables: RunTables, scratch: Path) -> tuple[Run, RunTables]:
    """Add a run to the list, and keep its files. Gives the run and its tables as they then are."""
    connection = edit.connection
    used = first_value(connection, "SELECT sum(octet_length(data)) FROM _eigenindex.files") or 0
    if used + tables.size() <= INSIDE_MOST_BYTES:
        _store_inside(connection, run, tables)
        _add_to_history(connection, run, tables)
    else:
        run = replace(run, folder=_store_beside(edit, run, tables, scratch))
        tables = RunTables.in_folder(side_folder(edit.path, run))
    add_run(connection, run)
    return run, tables


def replace_files(edit: Edit, run: Run, tables: RunTables, scratch: Path) -> None:
    """Give a stored run other files, which have the same scores."""
    _drop_files(edit, run)
    if run.folder:
        folder = _store_beside(edit, run, tables, scratch)
        edit.connection.execute(f"UPDATE _eigenindex.runs SET folder = ? {_where(run)}", [folder])
    else:
        _store_inside(edit.connection, run, tables)


def drop_run(edit: Edit, run: Run) -> None:
    """Delete a run. A side folder goes once its readers have had their time."""
    edit.connection.execute(f"DELETE FROM _eigenindex.runs {_where(run)}")
    _drop_files(edit, run)
    if not run.folder:
        edit.connection.execute(f"DELETE FROM {history_table(run)} WHERE run_id = {run.run_id}")


def side_folder(database: Path, run: Run) -> Path:
    """The folder of a run that is stored beside a database. Raises if it is missing."""
    folder = database.parent / str(run.folder)
    if folder.is_dir():
        return folder
    way_out = msg("results.prune_it")
    if run.is_current:
        way_out = msg("results.choose_output")
    raise EigenindexError(
        msg(
            "results.folder_missing",
            run=run.run_id,
            folder=folder,
            file=database.name,
            way_out=way_out,
        )
    )


def unpack(connection: Connection, run: Run, scratch: Path) -> RunTables:
    """A copy, in scratch, of the files of a run that is stored inside a database."""
    folder = Path(mkdtemp(prefix=f"stored-{run.run_id}-", dir=scratch))
    files = connection.sql(f"SELECT file, data FROM _eigenindex.files {_where(run)}")
    for name, data in files.fetchall():
        (folder / Path(name).name).write_bytes(data)
    return RunTables.in_folder(folder)


def lacks_file(connection: Connection, database: Path, run: Run, name: str) -> bool:
    """Whether a run is stored without this file. One whose whole folder is lost does not count."""
    if run.folder:
        folder = database.parent / run.folder
        return folder.is_dir() and not (folder / name).exists()
    query = f"SELECT count(*) FROM _eigenindex.files {_where(run)} AND file = ?"
    return not first_value(connection, query, name)


def _where(run: Run) -> str:
    return f"WHERE index_name = {sql.text(run.index_name)} AND run_id = {run.run_id}"


def _store_inside(connection: Connection, run: Run, tables: RunTables) -> None:
    names = [file.stored_name for file in tables.all_files]
    contents = [file.path.read_bytes() for file in tables.all_files]
    connection.execute(
        "INSERT INTO _eigenindex.files SELECT $1, $2, unnest($3), unnest($4)",
        [run.index_name, run.run_id, names, contents],
    )


def _add_to_history(connection: Connection, run: Run, tables: RunTables) -> None:
    """Copy the scores into a table, since the view `_history` cannot read a file in a BLOB."""
    keys = ", ".join(key.field for key in run.keys)
    columns = f"{run.run_id}::BIGINT AS run_id, {keys}, score, rank"
    scores = f"SELECT {columns} FROM {tables.relation('scores')}"
    connection.execute(f"CREATE TABLE IF NOT EXISTS {history_table(run)} AS {scores} LIMIT 0")
    connection.execute(f"INSERT INTO {history_table(run)} {scores}")


def _store_beside(edit: Edit, run: Run, tables: RunTables, scratch: Path) -> str:
    """Gather the files in a new side folder. Gives its path from the database's folder.

    New files are moved out of scratch, and those of earlier runs are shared with them.
    """
    gathered = scratch / f"run-{secrets.token_hex(4)}"
    gathered.mkdir()
    for file in tables.all_files:
        if file.path.parent == scratch:
            file.path.rename(gathered / file.stored_name)
        else:
            _link(file.path, gathered / file.stored_name)

    root = side_files.side_root(edit.path)
    name = f"{root}/{slug(run.index_name)}-{run.run_id:06}-{secrets.token_hex(3)}"
    # A new run shares files with the current one, and a rewritten run with its earlier self.
    current = [other for other in list_runs(edit.connection, run.index_name) if other.is_current]
    sharing = [edit.path.parent / other.folder for other in [*current, run] if other.folder]
    side_files.move_in(gathered, edit.path.parent / name, edit.file, DEFAULT_WAIT, sharing)
    return name


def _link(file: Path, target: Path) -> None:
    """Give a file a second name or, where the file system cannot, make a copy."""
    try:
        target.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, target)


def _drop_files(edit: Edit, run: Run) -> None:
    if run.folder:
        side_files.retire(edit.connection, edit.path, run.folder)
    else:
        edit.connection.execute(f"DELETE FROM _eigenindex.files {_where(run)}")
        edit.compact = True
