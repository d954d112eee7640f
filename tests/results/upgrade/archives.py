"""Projects that earlier versions stored."""

import tarfile
from pathlib import Path

import duckdb
import yaml


def unpacked(name, project):
    """The project, with the files of an archive in this folder."""
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(project.folder, filter="data")
    project.keys = yaml.safe_load(project.definition.read_text(encoding="utf-8"))
    return project


def views(database):
    """Each view's number of rows, and a digest of them."""
    with duckdb.connect(database, read_only=True) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        names = connection.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
        rows = "SELECT count(*), md5(string_agg(v::VARCHAR, ';' ORDER BY v::VARCHAR)) FROM {} AS v"
        return {name: list(connection.sql(rows.format(name)).fetchall()[0]) for (name,) in names}
