"""Users' own programs, each timed as a process in a project: ``python clients.py NAME ...``."""

import json
import sys
from pathlib import Path

import duckdb


def results():
    return duckdb.connect("bench_results.duckdb", read_only=True)


def view(name):
    """Read all of a view."""
    results().execute(f"CREATE TEMP TABLE everything AS FROM bench_{name}")


def regular():
    """Print the key of the entity that is ranked in the most periods."""
    print(results().sql("SELECT mode(id) FROM bench_scores").fetchall()[0][0])


def scorer(rows):
    """Score that many of the source's rows in plain DuckDB."""
    connection = results()
    connection.execute(f"""
        ATTACH 'source.duckdb' AS source (READ_ONLY);
        CREATE TEMP TABLE new_rows AS FROM source.t LIMIT {rows};
        SET VARIABLE scorer = (SELECT sql FROM bench_scorer);
        CREATE TEMP TABLE scored AS FROM query(getvariable('scorer'))""")
    assert connection.sql("SELECT count(score) FROM scored").fetchall()[0][0]


def api(method):
    """Fit the definition's index to a frame, and apply a method of it to that frame."""
    import eigenindex

    keys = json.loads(Path("index.yaml").read_text())
    for key in ("name", "source", "intervals", "sensitivity"):
        del keys[key]
    frame = duckdb.connect("source.duckdb", read_only=True).sql("FROM t").pl()
    arguments = [2] if method == "reconstruct" else []
    getattr(eigenindex.fit(frame, **keys), method)(frame, *arguments)


def many_runs(count):
    """Publish again and again, without a start-up for each."""
    from eigenindex.api.running import run_definition
    from eigenindex.pipeline.options import RunOptions
    from eigenindex.pipeline.runner import Runner
    from eigenindex.schemas.definition.loading import load_definition

    for _ in range(int(count)):
        run_definition(load_definition("index.yaml"), RunOptions(force=True), Runner())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
