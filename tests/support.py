"""A throwaway project, driven through the command line and read with SQL as a user would."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import duckdb
import numpy as np
import polars as pl
import pytest
import yaml

from eigenindex.cli import main

ROOT = Path(__file__).parent.parent
OLD_DUCKDB = ROOT / ".venv/duckdb-1.4"
DATA = Path(__file__).parent / "data"
SHARED = ROOT.parent / "shared" / "data"
_SCRIPT = shutil.which("eigenindex", path=Path(sys.executable).parent)
COMMAND = [_SCRIPT] if _SCRIPT else [sys.executable, "-P", "-m", "eigenindex"]

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes or signals")
windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows has this rule")

_HOLD = """
import os, sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
print(os.getpid(), flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def holding(database, mode):
    """Another process has a database open, to "read" or to "write". Gives its id."""
    command = [sys.executable, "-c", _HOLD, database, mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        yield int(holder.stdout.readline())


def shared(name, **options):
    """A table that may not be copied into the project. Skips the test where it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is outside data, and ../shared/data is not here")
    return pl.read_csv(SHARED / name, infer_schema_length=None, **options)


def factor_data(rows=60, indicators=5, seed=0, factors=1):
    """Indicators a, b, c, … that all rise with one hidden factor, and maybe with others."""
    generator = np.random.default_rng(seed)
    loadings = generator.normal(size=(factors, indicators)) * 0.6
    loadings[0] = generator.uniform(0.8, 1.6, indicators)
    x = generator.normal(size=(rows, factors)) @ loadings
    x += 0.6 * generator.normal(size=x.shape) + 10
    names = [chr(ord("a") + j) if indicators <= 26 else f"x{j}" for j in range(indicators)]
    return pl.DataFrame({"id": range(rows)} | dict(zip(names, x.T, strict=True)))


def plain_environment():
    """The environment without any Prefect server."""
    return {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def invoke(*arguments):
    """Run the command in this process, which spares the imports."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["eigenindex", *map(str, arguments)]),
        mock.patch.dict(os.environ, plain_environment(), clear=True),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Outcome(ended.value.code, out.getvalue(), err.getvalue())


class Project:
    """A folder with source.duckdb, its table t, and index.yaml for an index named x."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.source = folder / "source.duckdb"
        self.definition = folder / "index.yaml"
        self.keys = {}

    @property
    def results(self):
        return self.folder / self.keys.get("output", f"{self.keys['name']}_results.duckdb")

    def load(self, frame, table="t"):
        with duckdb.connect(self.source) as connection:
            connection.register("frame", frame.to_arrow())
            connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM frame")
        return self

    def change(self, statement):
        with duckdb.connect(self.source) as connection:
            connection.execute(statement)
        return self

    def define(self, **keys):
        """Add or replace keys of the definition. None removes one."""
        first = {"name": "x", "source": {"database": "source.duckdb", "table": "t"}, "entity": "id"}
        # Refitting hundreds of times would double the time of tests that are about something else.
        first |= {"intervals": False, "sensitivity": False}
        self.keys = {k: v for k, v in ((self.keys or first) | keys).items() if v is not None}
        text = yaml.safe_dump(self.keys, allow_unicode=True, sort_keys=False)
        self.definition.write_text(text, encoding="utf-8")
        return self

    def index(self, frame, **keys):
        """Load a frame and define an index, by default on all its one-letter columns."""
        keys.setdefault("indicators", [name for name in frame.columns if len(name) == 1])
        return self.load(frame).define(**keys)

    def command(self, name, *arguments, code=0):
        outcome = invoke(name, self.definition, *arguments)
        assert outcome.code == code, outcome.out + outcome.err
        return outcome

    def run(self, *arguments, code=0):
        return self.command("run", *arguments, code=code)

    def accept(self, *arguments):
        """Publish whatever comes, as a user must: see any hold, and then accept it."""
        outcome = invoke("run", self.definition, *arguments)
        if outcome.code == 0:
            return outcome
        assert outcome.code == 3, outcome.out + outcome.err
        return self.run("--accept", *arguments)

    def refused(self, *arguments):
        """The message of a run that must end with exit code 2."""
        return self.run(*arguments, code=2).err

    def start(self, name="run", *arguments, **options):
        """The real command, as a process of its own."""
        options = {"env": plain_environment(), "text": True} | options
        command = [*COMMAND, name, str(self.definition), *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def sql(self, query):
        with duckdb.connect(self.results, read_only=True) as connection:
            return connection.sql(query).pl()

    def column(self, query):
        return self.sql(query).to_series().to_numpy()

    def value(self, query):
        return self.sql(query).item()

    def scores(self):
        return self.column("SELECT score FROM x_scores ORDER BY id")

    def figure(self, statistic, subject=None):
        which = "IS NULL" if subject is None else f"= '{subject}'"
        where = f"statistic = '{statistic}' AND subject {which}"
        return self.value(f"SELECT value FROM x_diagnostics WHERE {where}")


def stored_text(project):
    """All that the runs and attempts of a small index say, in its views and its stored files."""
    views = [project.sql(f"FROM {project.keys['name']}_{view}") for view in ("runs", "attempts")]
    files = project.sql("SELECT data FROM _eigenindex.files WHERE file LIKE '%.parquet'")["data"]
    return "\n".join(str(table.rows()) for table in [*views, *map(pl.read_parquet, files)])
