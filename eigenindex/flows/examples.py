"""A deployment step with which the repository's prefect.yaml works from a fresh clone.

The example's database is not kept in git, so `prefect deploy` makes it from a CSV file that is.
"""

from pathlib import Path

from eigenindex.importing.databases import create_sample


def create_database(database: str, table: str, csv: str) -> dict[str, str]:
    """Make an example's database from its CSV file, unless it is there already.

    Returns:
        The step's outputs, to which later steps of the prefect.yaml can refer.
    """
    if not Path(database).exists():
        create_sample(Path(database), table, Path(csv))
    return {"database": database}
