"""Databases for the samples that ship with the package."""

from contextlib import closing
from pathlib import Path

from eigenindex.database import sql
from eigenindex.database.connections import connect


def create_sample(database: Path, table: str, csv: Path) -> None:
    """Create a database with one table, from a clean CSV file of our own."""
    with closing(connect(database, read_only=False)) as connection:
        connection.execute(f"CREATE TABLE {sql.name(table)} AS FROM read_csv({sql.path(csv)})")
