"""Keeping results out of the folders that Prefect deletes when a flow run ends."""

import re
from pathlib import Path

from eigenindex.errors import refusal
from eigenindex.schemas.definition import Definition

# Prefect does not tell a flow run where these are, so they are known by their names. Python's
# `tempfile` puts eight random characters into each that it makes.
_TEMPORARY = re.compile(
    r""".*/(
        tmp[a-z0-9_]{8}prefect          # a process worker's, unless its pool has a `working_dir`
      | prefect-flow-run-[a-z0-9_]{8}   # that of `prefect flow-run execute`, which containers run
      | runner_storage/[0-9a-f-]{36}    # where a served flow's remote code is fetched to
    )""",
    re.VERBOSE,
)


def require_lasting_results(definition: Definition) -> None:
    """Raise `InputError` if the results would vanish with Prefect's temporary folder."""
    results = definition.results.resolve()
    for folder in results.parents:
        if _is_temporary(folder):
            raise refusal("flow.temporary_folder", path=results, folder=folder)


def _is_temporary(folder: Path) -> bool:
    return _TEMPORARY.fullmatch(folder.as_posix()) is not None
