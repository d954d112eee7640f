"""The views that cover every stored run: `_runs` and `_history`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.model.batch import Key
from eigenindex.results.store.editing import Edit
from eigenindex.results.store.registry import Run, history_table, index_key
from eigenindex.results.tables import read_parquet_sql
from eigenindex.results.views.catalog import create_view
from eigenindex.results.views.side_paths import database_folder, side_pattern
from eigenindex.schemas.tables import VIEWS

_RUNS = """SELECT run_id, finished_at, is_current, rows_read, rows_ranked, rows_excluded,
scores_revised, ranks_revised, model_run_id, accepted, fingerprint, version, flow_run_id,
definition FROM _eigenindex.runs WHERE index_name = {index}"""


def write_runs(connection: Connection, index_name: str) -> None:
    """Write the view that lists the runs."""
    query = _RUNS.format(index=sql.text(index_key(index_name)))
    create_view(connection, index_name, "runs", query, comment="One row per stored run.")


def write_history(edit: Edit, index_name: str, runs: Sequence[Run]) -> None:
    """Write the view of every stored run's scores, whatever keys each of them had."""
    runs_by_keys = defaultdict(list)
    types_by_name = defaultdict(set)
    for run in runs:
        keys = run.keys
        runs_by_keys[keys].append(run)
        for key in keys:
            types_by_name[key.name.lower()].add(key.type)

    selects = []
    # The latest keys come first, so that they lead the columns.
    for keys, alike in reversed(runs_by_keys.items()):
        columns = ", ".join(_key_column(key, types_by_name[key.name.lower()]) for key in keys)
        for relation in _score_relations(edit.path, alike):
            selects.append(f"SELECT run_id, {columns}, score, rank FROM {relation} AS part")
    create_view(
        edit.connection,
        index_name,
        "history",
        " UNION ALL BY NAME ".join(selects),
        comment="One row per stored run and ranked row.",
        column_comments=VIEWS["scores"].comments(["score", "rank"]),
    )


def _key_column(key: Key, types_in_all_runs: set[str]) -> str:
    """SQL for a key. One whose type has changed becomes text, unless it was always an integer."""
    always_whole = all(map(sql.is_integer_type, types_in_all_runs))
    common_type = "VARCHAR"
    if len(types_in_all_runs) == 1 or always_whole:
        common_type = key.type
    return f"CAST(part.{key.field} AS {common_type}) AS {sql.name(key.name)}"


def _score_relations(database: Path, runs: Sequence[Run]) -> list[str]:
    """SQL for the scores of some runs with the same keys: those inside, and those beside."""
    relations = list(dict.fromkeys(history_table(run) for run in runs if not run.folder))
    folders = [run.folder for run in runs if run.folder]
    if folders:
        relations.append(_side_scores(database, folders))
    return relations


def _side_scores(database: Path, folders: list[str]) -> str:
    """SQL for the scores of the runs that are stored in these side folders.

    Runs share files, so the `run_id` in a file may be an earlier run's. It is replaced by the id in
    the name of the file's folder.
    """
    patterns = ", ".join(side_pattern(folder, "scores") for folder in folders)
    paths = f"list_transform([{patterns}], lambda pattern: {database_folder(database)} || pattern)"
    # The folder's name ends in the id and one more word, each after a hyphen.
    run_id = r"CAST(regexp_extract(filename, '-(\d+)-\w+.scores[^/]*$', 1) AS BIGINT)"
    rows = read_parquet_sql(paths, with_filename=True)
    return f"(SELECT * REPLACE ({run_id} AS run_id) FROM {rows})"
