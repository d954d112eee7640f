"""A project that keeps what each of its commands prints, publishes and writes."""

import contextlib
import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Self
from unittest import mock

import duckdb
import polars as pl
import yaml

from eigenindex.cli import main

# These differ between any two recordings.
_TIMES = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?(\.\d+)?")
_HASHES = re.compile(r"\b[0-9a-f]{32,}\b")
_PROGRESS_AND_STAMPS = re.compile(r'^(\[\d+ s\] |<meta name="generator").*\n', re.MULTILINE)
# An Office file's parts that hold its text and its cells.
_OFFICE_TEXT = re.compile(r"word/document\.xml|xl/sharedStrings\.xml|xl/worksheets/\w+\.xml")


class Recorder:
    """A scratch folder with a source table and the definition of an index named x."""

    def __init__(self, target: Path) -> None:
        self.exit_codes = ""
        self._target = target
        self._folder = Path(tempfile.mkdtemp()).resolve()
        self._keys: dict[str, Any] = {
            "name": "x",
            "source": {"database": "source.duckdb", "table": "t"},
            "entity": "id",
            "intervals": False,
            "sensitivity": False,
        }

    def __enter__(self) -> Self:
        self._target.mkdir(parents=True)
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self._folder)

    def load(self, frame: pl.DataFrame) -> None:
        """Replace the source's table."""
        with duckdb.connect(self._folder / "source.duckdb") as connection:
            connection.register("frame", frame.to_arrow())
            connection.execute("CREATE OR REPLACE TABLE t AS FROM frame")

    def define(self, **keys: Any) -> None:
        """Add or replace keys of the definition. None removes one."""
        self._keys = {key: value for key, value in (self._keys | keys).items() if value is not None}
        text = yaml.safe_dump(self._keys, allow_unicode=True, sort_keys=False)
        (self._folder / "x.yaml").write_text(text, encoding="utf-8")

    def command(self, name: str, *arguments: str) -> None:
        """Run a command, and keep what it prints and what it leaves in the views."""
        printed = io.StringIO()
        with (
            contextlib.chdir(self._folder),
            # `--lang` changes the environment, which must not reach the next command.
            mock.patch.dict(os.environ, EIGENINDEX_LANG="en"),
            mock.patch.object(sys, "argv", ["eigenindex", name, "x.yaml", *arguments]),
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(printed),
        ):
            try:
                main()
            except SystemExit as ended:
                self.exit_codes += str(ended.code)
        step = f"{len(self.exit_codes):02}-{name}"
        if name != "prune":  # which prints the size of the files
            self._keep_text(step, printed.getvalue())
        if name in ("run", "rollback", "prune"):
            self._keep_views(step)

    def run(self, *arguments: str) -> None:
        """Run the index."""
        self.command("run", *arguments)

    def documents(self, *options: str) -> None:
        """Write the page, the paper and the workbook, and keep their text."""
        self.command("report", "--out", "page.html", *options)
        self.command("report", "--out", "paper.docx", *options)
        self.command("export", "--out", "book.xlsx", *options)
        step = f"{len(self.exit_codes):02}"
        for file in self._folder.glob("*.html"):
            page = file.read_text(encoding="utf-8")
            self._keep_text(
                f"{step}-{file.name}", re.sub(r"(?s)<(script|style)>.*?</\1>", "", page)
            )
            file.unlink()
        for file in [*self._folder.glob("*.docx"), *self._folder.glob("*.xlsx")]:
            with zipfile.ZipFile(file) as archive:
                parts = sorted(filter(_OFFICE_TEXT.fullmatch, archive.namelist()))
                xml = "".join(archive.read(part).decode() for part in parts)
            self._keep_text(f"{step}-{file.name}", xml)
            file.unlink()

    def _keep_text(self, name: str, text: str) -> None:
        text = text.replace(str(self._folder), "FOLDER").replace("><", ">\n<")
        text = _PROGRESS_AND_STAMPS.sub("", text)
        text = _HASHES.sub("HASH", _TIMES.sub("TIME", text))
        (self._target / f"{name}.txt").write_text(text, encoding="utf-8")

    def _keep_views(self, step: str) -> None:
        results = self._folder / self._keys.get("output", "x_results.duckdb")
        if not results.exists():
            return
        with duckdb.connect(results, read_only=True) as connection:
            views = connection.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal")
            for (view,) in views.fetchall():
                file = self._target / f"{step}-{view}.parquet"
                connection.execute(f"COPY ({_comparable(connection, view)}) TO '{file}'")
        stored = list(self._folder.glob("*.runs/*/scores.*"))
        distinct = {file.stat().st_ino for file in stored}
        self._keep_text(
            f"{step}-sharing", f"{len(distinct)} files of scores under {len(stored)} names"
        )


def _comparable(connection: duckdb.DuckDBPyConnection, view: str) -> str:
    """SQL for a view with only the presence of each time, and a sample of a very long one."""
    relation = connection.sql(f"FROM {view}")
    select = []
    for name, kind in zip(relation.columns, relation.types, strict=True):
        value = f'"{name}"'
        if str(kind) == "TIMESTAMP WITH TIME ZONE":
            value = f"{value} IS NULL"
        select.append(f'{value} AS "{name}"')
    query = f"SELECT {', '.join(select)} FROM {view}"
    if "id" in relation.columns and str(relation.types[relation.columns.index("id")]) == "BIGINT":
        query += " WHERE id IS NULL OR id < 200 OR id % 97 = 0"
    return query
