"""The public views: what each shows, and writing them for the current run."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.columns import clash
from eigenindex.database.connections import Connection, one
from eigenindex.errors import InputError
from eigenindex.model.batch import PERIOD, Key
from eigenindex.results.editing import Edit
from eigenindex.results.registry import Run, index_key, slug
from eigenindex.results.run_folder import RunFolder, read_files, read_part
from eigenindex.schemas.definition.settings import fold

# A larger part of the current run is read from its side file instead of being copied in.
COPY_IN_MOST_BYTES = 32 * 2**20


@dataclass(frozen=True)
class View:
    """A view over the parts that its query names in braces. By default, the part of its name."""

    comment: str
    query: str = ""


VIEWS = {
    "scores": View("One row per ranked row of the current run."),
    "weights": View(
        "One row per indicator. score = sum of weight * (value - center) / scale.",
        "SELECT * EXCLUDE (position) FROM {weights}",
    ),
    "loadings": View("One row per indicator and kept component."),
    "components": View("One row per component, largest variance first."),
    "excluded": View("One row per source row that was not ranked, with the reason."),
    "diagnostics": View("One row per figure about the fit."),
    "notices": View("What the current run has to say, in plain words."),
    "correlations": View("One row per pair of indicators."),
    "supplementary": View("Correlations with each component, and with the score (NULL)."),
    "regression": View("Principal component regression coefficients, in original units."),
    "unusual": View("Rows with a large t2 or residual, and the indicator most responsible."),
    "scorer": View("A query that scores the rows of a table named new_rows in plain DuckDB."),
    "contributions": View("One row per ranked row and indicator. They sum to the score."),
    "changes": View("How each row moved since the previous period or run, and why."),
    "grades": View("One row per grade that has rows, highest first."),
    "clusters": View("One row per cluster and indicator, with its mean in original units."),
    "pillars": View("One row per indicator. Its weight is weight_in_pillar * pillar_weight."),
    "pillar_scores": View(
        "One row per ranked row and pillar. Pillar scores have variance 1.",
        "SELECT COLUMNS('^k'), pillar, score, rank() OVER (PARTITION BY <period>pillar "
        "ORDER BY score DESC) AS rank FROM (SELECT COLUMNS('^k'), "
        "unnest(scores) AS score, generate_subscripts(scores, 1) AS position FROM {pillar_lists}) "
        "JOIN {pillar_names} USING (position)",
    ),
    "rollup": View("One row per larger unit, with the weighted mean score of its rows."),
    "methods": View("One row per method, compared with the published ranking."),
    "method_ranks": View("One row per ranked row and method."),
    "method_correlations": View("One row per pair of methods: Spearman's correlation."),
    "leave_one_out": View("How the ranks move when one indicator is left out."),
    "influence": View("How the others' ranks move when one entity is left out of the fit."),
    "change_parts": View(
        "Each indicator's part of a row's change of score, under the earlier model.",
        "SELECT * EXCLUDE (position) FROM (SELECT * EXCLUDE (parts), unnest(parts) AS "
        "score_change, generate_subscripts(parts, 1) AS position FROM {steps}) "
        "JOIN {sources} USING (position)",
    ),
}

_COLUMN_COMMENTS = {
    "score": "The composite score. Higher is better.",
    "rank": "1 is the highest score; ties share the best rank.",
    "percentile": "100 * percent_rank: 0 for the lowest score, 100 for the highest.",
    "rank_low": "Best rank in the 90% interval. It reflects the weights, not measurement error.",
    "rank_high": "Worst rank in the 90% interval.",
    "cluster": "1 has the highest mean score; NULL belongs to no cluster.",
    "t2": "Hotelling's T-squared over the kept components.",
    "residual": "Squared distance from the kept components.",
    "eigenvector": "Unit-length coefficient.",
    "loading": "Correlation of the indicator with the component.",
    "weight": "Multiplies z; includes direction and importance.",
    "share": "Fraction of the total variance.",
    "rank_change": "rank_after - rank_before: positive means that it fell.",
}

_RUNS = """SELECT run_id, finished_at, is_current, rows_read, rows_ranked, rows_excluded,
scores_revised, ranks_revised, model_run_id, accepted, fingerprint, version, flow_run_id,
definition FROM _eigenindex.runs WHERE index_name = {index}"""


def _queries(run: Run, folder: RunFolder) -> dict[str, str]:
    """The views for which a run has the parts."""
    period = f"{PERIOD}, " * (run.keys[-1].field == PERIOD)
    queries = {
        view: spec.query.replace("<period>", period) or f"FROM {{{view}}}"
        for view, spec in VIEWS.items()
    }
    if folder.has("inputs"):
        queries["contributions"] = _contributions(folder)
    return {view: query for view, query in queries.items() if all(map(folder.has, _parts(query)))}


def _parts(query: str) -> list[str]:
    return re.findall(r"\{(\w+)\}", query)


def require_distinct_columns(run: Run, folder: RunFolder) -> None:
    """Raise if a view would have two columns of one name, which DuckDB would quietly rename."""
    taken: set[str] = set()
    for part in filter(folder.has, VIEWS):
        columns = folder.schema(part).names
        own = {fold(column) for column in columns if column not in {k.field for k in run.keys}}
        taken |= {key.name for key in run.keys if key.field in columns and fold(key.name) in own}
    if taken:
        raise InputError(*map(clash, sorted(taken)))


def lacks_views(connection: Connection, run: Run, folder: RunFolder) -> bool:
    """Whether someone has dropped a view of the current run."""
    own = "SELECT count(*) FROM duckdb_views() WHERE ends_with(comment, ?)"
    own += " AND NOT ends_with(view_name, '_attempts')"
    return bool(one(connection, own, _mark(run.index_name)) < len(_queries(run, folder)) + 2)


def write_views(edit: Edit, name: str, run: Run, folder: RunFolder, runs: Sequence[Run]) -> None:
    """Make the views show `run`, whose files are in `folder`."""
    connection, index, shown = edit.connection, run.index_name, _queries(run, folder)
    _clear(edit, name, index, [*shown, "runs", "history"])

    relations = {}
    for part in dict.fromkeys(part for query in shown.values() for part in _parts(query)):
        if edit.own_file and run.folder and folder.size(part) > COPY_IN_MOST_BYTES:
            relations[part] = read_part(_side_folder(edit.path, run.folder), part)
        else:
            relations[part] = table = f"_eigenindex.{sql.name(f'{index}/{part}')}"
            query = f"FROM {folder.relation(part)}"
            if part == "scores" and folder.size(part) <= COPY_IN_MOST_BYTES:
                query += f" ORDER BY {', '.join(_reading_order(run.keys))}"
            connection.execute(f"CREATE TABLE {table} AS {query}")
    for view in shown:
        query = _with_key_names(connection, shown[view].format(**relations), run.keys)
        _create(connection, f"{name}_{view}", query, VIEWS[view].comment, index)
    runs_query = _RUNS.format(index=sql.text(index))
    _create(connection, f"{name}_runs", runs_query, "One row per stored run.", index)
    write_history(edit, name, runs)
    connection.execute(
        "UPDATE _eigenindex.runs SET is_current = (run_id = $1), home = $2 WHERE index_name = $3",
        [run.run_id, str(edit.path), index],
    )


def _reading_order(keys: Sequence[Key]) -> list[str]:
    fields = [key.field for key in keys]
    return [*(field for field in fields if field == PERIOD), "rank", *fields]


def _contributions(folder: RunFolder) -> str:
    """Inputs are stored as a list per row, which is a tenth of the size of a row per cell."""
    prepared = "prepared" in folder.schema("inputs").names
    per_period = PERIOD in folder.schema("weights").names
    values, filled = ("prepared", "unnest(gaps)") if prepared else ("raw", "false")
    cells = (
        f"SELECT COLUMNS('^k'), unnest({values}) AS value, {filled} AS filled, "
        f"generate_subscripts({values}, 1) AS position FROM {{inputs}}"
    )
    same_model = f" AND CAST(i.{PERIOD} AS VARCHAR) = w.{PERIOD}" * per_period
    if folder.has("dummies"):
        cells = (
            "SELECT i.* REPLACE (w.position AS position, CASE WHEN code IS NULL THEN value WHEN "
            "isnan(value) THEN fill ELSE CAST(value = code AS DOUBLE) END AS value) "
            f"FROM ({cells}) AS i JOIN {{dummies}} AS w ON i.position = w.source{same_model}"
        )
    query = (
        "SELECT i.* EXCLUDE (position, value, filled), w.indicator, i.value, i.filled, "
        f"w.weight * (i.value - w.center) / w.scale AS contribution FROM ({cells}) AS i "
        f"JOIN {{weights}} AS w ON i.position = w.position{same_model}"
    )
    if "constant" in folder.schema("inputs").names:
        query += (
            " UNION ALL SELECT COLUMNS('^k'), '(constant)', NULL, false, constant FROM {inputs}"
        )
    return query


def _with_key_names(connection: Connection, query: str, keys: Sequence[Key]) -> str:
    named = {key.field: (key.name, key.type) for key in keys}
    if PERIOD in named:
        named["previous_period"] = ("previous_period", named[PERIOD][1])
    select = [
        f"CAST(part.{column} AS {named[column][1]}) AS {sql.name(named[column][0])}"
        if column in named
        else f"part.{sql.name(column)}"
        for column in connection.sql(query).columns
    ]
    return f"SELECT {', '.join(select)} FROM ({query}) AS part"


def history_table(run: Run) -> str:
    """The table with the scores of the runs stored inside the database that have these keys."""
    return f"_eigenindex.{sql.name(f'{run.index_name}/history/{slug(run.key_columns)}')}"


def write_history(edit: Edit, name: str, runs: Sequence[Run]) -> None:
    """Write the history view over all stored runs, whatever keys each of them had."""
    sources: dict[tuple[Key, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    types = defaultdict(set)
    for run in runs:
        where = "beside" if run.folder else history_table(run)
        sources[run.keys][where].append(run.folder or "")
        for key in run.keys:
            types[key.name.lower()].add(key.type)
    selects = []
    for keys, places in reversed(sources.items()):
        columns = ", ".join(
            f"CAST(part.{key.field} AS {_common_type(key.type, types[key.name.lower()])}) "
            f"AS {sql.name(key.name)}"
            for key in keys
        )
        for relation, folders in places.items():
            if relation == "beside":
                relation = _side_scores(edit.path, folders)
            selects.append(f"SELECT run_id, {columns}, score, rank FROM {relation} AS part")
    query = " UNION ALL BY NAME ".join(selects)
    comment = "One row per stored run and ranked row."
    _create(edit.connection, f"{name}_history", query, comment, runs[0].index_name)


def write_attempts(connection: Connection, name: str, query: str) -> None:
    """Write the view of attempts, unless someone else's object has its name."""
    others = (
        "SELECT count(*) FROM information_schema.tables WHERE table_catalog = current_database() "
        "AND table_schema = 'main' AND lower(table_name) = lower(?) "
        "AND NOT coalesce(ends_with(table_comment, ?), false)"
    )
    view, index = f"{name}_attempts", index_key(name)
    if not one(connection, others, view, _mark(index)):
        _create(connection, view, query, "One row per attempt to publish, oldest first.", index)


def _common_type(own: str, used: set[str]) -> str:
    return own if len(used) == 1 or all("INT" in kind[-7:] for kind in used) else "VARCHAR"


def _home(path: Path) -> str:
    """SQL for the folder that the database is in now, as a pattern that ends in a slash.

    A view cannot ask for its own file's path. But when a file is opened directly, DuckDB's
    default temp_directory is that path plus ``.tmp``, so a moved folder keeps working.
    """
    temp, ending = "current_setting('temp_directory')", f"{path.name}.tmp"
    folder = (
        f"coalesce(getvariable('eigenindex_folder') || '/', "
        f"CASE WHEN parse_filename({temp}) = {sql.text(ending)} "
        f"THEN left({temp}, -{len(ending)}) ELSE {sql.text(f'{path.parent}/')} END)"
    )
    return rf"regexp_replace({folder}, '[\[*?]', '[\0]', 'g')"


def _side_folder(path: Path, folder: str) -> str:
    return f"{_home(path)} || {sql.text(sql.literally(folder) + '/')}"


def _side_scores(path: Path, folders: list[str]) -> str:
    patterns = ", ".join(sql.text(f"{sql.literally(f)}/scores.*.parquet") for f in folders)
    return read_files(f"list_transform([{patterns}], lambda pattern: {_home(path)} || pattern)")


def _mark(index: str) -> str:
    return f" (eigenindex: {index})"


def _clear(edit: Edit, name: str, index: str, wanted: Sequence[str]) -> None:
    """Drop this index's views and current tables. Anyone else's object of a wanted name stays."""
    objects = edit.connection.sql(
        "SELECT * FROM (SELECT database_name, schema_name, table_name, 'table', comment "
        "FROM duckdb_tables() UNION ALL SELECT database_name, schema_name, view_name, 'view', "
        "comment FROM duckdb_views() WHERE NOT internal) WHERE database_name = current_database()"
    ).fetchall()
    needed = {f"{name}_{view}".encode().lower() for view in wanted}
    known = {f"{name}_{view}".encode().lower() for view in [*VIEWS, *wanted]}
    in_the_way = []
    for _, schema, found, kind, comment in objects:
        if schema == "_eigenindex" and found.rpartition("/")[0] == index:
            edit.connection.execute(f"DROP TABLE _eigenindex.{sql.name(found)}")
        elif schema == "main" and found.encode().lower() in known:
            if kind == "view" and (comment or "").endswith(_mark(index)):
                edit.connection.execute(f"DROP VIEW main.{sql.name(found)}")
            elif found.encode().lower() in needed:
                in_the_way.append(
                    f"'{edit.path}' has a {kind} named '{found}' that this index did not create, "
                    "so it will not be replaced. Rename it, or change `name` or `output`."
                )
    if in_the_way:
        raise InputError(*in_the_way)


def _create(connection: Connection, view: str, query: str, comment: str, index: str) -> None:
    target = f"main.{sql.name(view)}"
    connection.execute(f"CREATE OR REPLACE VIEW {target} AS {query}")
    statements = [f"COMMENT ON VIEW {target} IS {sql.text(comment + _mark(index))}"]
    statements += [
        f"COMMENT ON COLUMN {target}.{sql.name(column)} IS {sql.text(_COLUMN_COMMENTS[column])}"
        for column in connection.sql(f"FROM {target}").columns
        if column in _COLUMN_COMMENTS
    ]
    connection.execute(";".join(statements))
