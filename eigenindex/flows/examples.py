"""A deployment step, with which the repository's prefect.yaml works from a fresh clone."""

from pathlib import Path

from eigenindex.importing.databases import create_sample


def create_database(database: str, table: str, csv: str) -> dict[str, str]:
    """Make an example's database from its CSV file, unless it is there already."""
    if not Path(database).exists():
        create_sample(Path(database), table, Path(csv))
    return {"database": database}
