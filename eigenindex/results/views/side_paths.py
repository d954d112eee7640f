"""SQL by which a view finds the files beside its database, even after both were moved."""

from pathlib import Path

from eigenindex.database import sql


def side_pattern(folder: str, table: str) -> str:
    """SQL for the pattern of a table's files, from the database's own folder."""
    return sql.text(f"{sql.exact_pattern(folder)}/{table}.*.parquet")


def database_folder(database: Path) -> str:
    """SQL for the folder that the database is in now, as a pattern that ends in a slash.

    A view cannot ask for its own file's path. But when a file is opened directly, DuckDB's
    default temp_directory is that path plus ``.tmp``. A reader that attaches a moved file sets the
    variable `eigenindex_folder`. Failing both, the folder is where the database was written.
    """
    temporary = "current_setting('temp_directory')"
    ending = f"{database.name}.tmp"
    folder = (
        "coalesce(getvariable('eigenindex_folder') || '/', "
        f"CASE WHEN parse_filename({temporary}) = {sql.text(ending)} "
        f"THEN left({temporary}, -{len(ending)}) ELSE {sql.text(f'{database.parent}/')} END)"
    )
    # A wildcard in the folder's name must match only itself.
    return rf"regexp_replace({folder}, '[\[*?]', '[\0]', 'g')"
